// RUN: tierce run %s --backend interp | FileCheck %s
// RUN: tierce run %s --backend cpu | FileCheck %s

// Vector accesses at the edges of a buffer, where disabled lanes must touch nothing.

memref.global "private" constant @digits : memref<3x4xf32> =
  dense<[[0.0, 1.0, 2.0, 3.0], [10.0, 11.0, 12.0, 13.0], [20.0, 21.0, 22.0, 23.0]]>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %pad = arith.constant -1.0 : f32
  %rest = arith.constant dense<-2.0> : vector<4xf32>
  %digits = memref.get_global @digits : memref<3x4xf32>

  // CHECK: ( ( 12, 22, -1 ), ( 13, 23, -1 ), ( -1, -1, -1 ) )
  %turned = vector.transfer_read %digits[%c1, %c2], %pad {permutation_map = affine_map<(i, j) -> (j, i)>}
    : memref<3x4xf32>, vector<3x3xf32>
  vector.print %turned : vector<3x3xf32>

  // The mask is in the buffer's order: one row and two columns.
  // CHECK-NEXT: ( ( 10, -1 ), ( 11, -1 ), ( -1, -1 ) )
  %corner = vector.create_mask %c1, %c2 : vector<2x3xi1>
  %masked = vector.transfer_read %digits[%c1, %c0], %pad, %corner {permutation_map = affine_map<(i, j) -> (j, i)>}
    : memref<3x4xf32>, vector<3x2xf32>
  vector.print %masked : vector<3x2xf32>

  // CHECK-NEXT: ( ( 11, 11 ), ( 21, 21 ), ( -1, -1 ) )
  %spread = vector.transfer_read %digits[%c1, %c1], %pad
    {permutation_map = affine_map<(i, j) -> (i, 0)>, in_bounds = [false, true]} : memref<3x4xf32>, vector<3x2xf32>
  vector.print %spread : vector<3x2xf32>

  // CHECK-NEXT: ( 22, 23, -2, -2 )
  %two = vector.create_mask %c2 : vector<4xi1>
  %tail = vector.maskedload %digits[%c2, %c2], %two, %rest : memref<3x4xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.print %tail : vector<4xf32>

  // CHECK-NEXT: ( 13, -2, 10, 12 )
  %some = arith.constant dense<[true, false, true, true]> : vector<4xi1>
  %places = arith.constant dense<[3, 1000000, 0, 2]> : vector<4xi32>
  %gathered = vector.gather %digits[%c1, %c0] [%places], %some, %rest
    : memref<3x4xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.print %gathered : vector<4xf32>

  // CHECK-NEXT: ( -2, 13, 10, 12 )
  // CHECK-NEXT: ( -2, -2, 13, 10 )
  %line = memref.alloca() : memref<4xf32>
  vector.store %rest, %line[%c0] : memref<4xf32>, vector<4xf32>
  vector.compressstore %line[%c1], %some, %gathered : memref<4xf32>, vector<4xi1>, vector<4xf32>
  %compressed = vector.load %line[%c0] : memref<4xf32>, vector<4xf32>
  vector.print %compressed : vector<4xf32>
  %expanded = vector.expandload %line[%c0], %some, %rest : memref<4xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.print %expanded : vector<4xf32>

  // CHECK-NEXT: ( 10, 13, 22, 23 )
  vector.scatter %line[%c0] [%places], %some, %gathered : memref<4xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
  vector.transfer_write %tail, %line[%c2] : vector<4xf32>, memref<4xf32>
  %written = vector.load %line[%c0] : memref<4xf32>, vector<4xf32>
  vector.print %written : vector<4xf32>
  return
}
