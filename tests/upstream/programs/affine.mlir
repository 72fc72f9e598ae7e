// RUN: tierce run %s --backend interp | FileCheck %s
// RUN: tierce run %s --backend cpu | FileCheck %s

// Affine loops, conditions and index arithmetic.

func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32

  // Pascal's triangle, with a triangular loop and a condition for its edges.
  %pascal = memref.alloc() : memref<8x8xi32>
  affine.for %n = 0 to 8 {
    affine.for %k = 0 to affine_map<(n) -> (n + 1)>(%n) {
      %value = affine.if affine_set<(n, k) : (k - 1 >= 0, n - k - 1 >= 0)>(%n, %k) -> i32 {
        %left = affine.load %pascal[%n - 1, %k - 1] : memref<8x8xi32>
        %right = affine.load %pascal[%n - 1, %k] : memref<8x8xi32>
        %sum = arith.addi %left, %right : i32
        affine.yield %sum : i32
      } else {
        affine.yield %one : i32
      }
      affine.store %value, %pascal[%n, %k] : memref<8x8xi32>
    }
  }
  // CHECK: ( 1, 7, 21, 35, 35, 21, 7, 1 )
  %row = affine.vector_load %pascal[7, 0] : memref<8x8xi32>, vector<8xi32>
  vector.print %row : vector<8xi32>

  // Tiles of 3 cover a row of 8 once.
  // CHECK-NEXT: {{^}}128{{$}}
  %total = affine.for %tile = 0 to 8 step 3 iter_args(%outer = %zero) -> i32 {
    %part = affine.for %k = affine_map<(t) -> (t)>(%tile) to min affine_map<(t) -> (t + 3, 8)>(%tile)
        iter_args(%inner = %outer) -> i32 {
      %x = affine.load %pascal[7, %k] : memref<8x8xi32>
      %next = arith.addi %inner, %x : i32
      affine.yield %next : i32
    }
    affine.yield %part : i32
  }
  vector.print %total : i32

  // Row 4 is 1 4 6 4 1.
  // CHECK-NEXT: {{^}}96{{$}}
  // CHECK-NEXT: {{^}}7{{$}}
  %r:2 = affine.parallel (%k) = (0) to (5) reduce ("muli", "ori") -> (i32, i32) {
    %x = affine.load %pascal[4, %k] : memref<8x8xi32>
    affine.yield %x, %x : i32, i32
  }
  vector.print %r#0 : i32
  vector.print %r#1 : i32
  memref.dealloc %pascal : memref<8x8xi32>

  // floordiv, ceildiv and mod by 4, of -7, -4 and -1.
  // CHECK-NEXT: ( -2, -1, 1 )
  // CHECK-NEXT: ( -1, -1, 0 )
  // CHECK-NEXT: ( -1, 0, 3 )
  affine.for %i = -7 to 0 step 3 {
    %floor = affine.apply affine_map<(i) -> (i floordiv 4)>(%i)
    %ceil = affine.apply affine_map<(i) -> (i ceildiv 4)>(%i)
    %mod = affine.apply affine_map<(i) -> (i mod 4)>(%i)
    %all = vector.from_elements %floor, %ceil, %mod : vector<3xindex>
    %signed = arith.index_cast %all : vector<3xindex> to vector<3xi64>
    vector.print %signed : vector<3xi64>
  }

  // 45296 seconds are 12:34:56, and the digits reversed make 56 * 3600 + 34 * 60 + 12.
  // CHECK-NEXT: ( 12, 34, 56 )
  // CHECK-NEXT: 203652
  %seconds = arith.constant 45296 : index
  %t:3 = affine.delinearize_index %seconds into (60, 60) : index, index, index
  %time = vector.from_elements %t#0, %t#1, %t#2 : vector<3xindex>
  vector.print %time : vector<3xindex>
  %reversed = affine.linearize_index [%t#2, %t#1, %t#0] by (60, 60) : index
  vector.print %reversed : index
  return
}
