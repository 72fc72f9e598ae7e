// RUN: tierce run %s --backend interp | FileCheck %s
// RUN: tierce run %s --backend cpu | FileCheck %s

// Views share their buffer, and the runner functions show their layouts.

memref.global "private" constant @digits : memref<3x4xi32> = dense<[[0, 1, 2, 3], [10, 11, 12, 13], [20, 21, 22, 23]]>
func.func private @printMemrefI32(memref<*xi32>)
func.func private @verifyMemRefI32(memref<*xi32>, memref<*xi32>) -> i64 attributes {llvm.emit_c_interface}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %hundred = arith.constant 100 : i32
  %digits = memref.get_global @digits : memref<3x4xi32>
  %m = memref.alloc() : memref<3x4xi32>
  memref.copy %digits, %m : memref<3x4xi32> to memref<3x4xi32>

  // CHECK: rank = 2 offset = 5 sizes = [2, 2] strides = [2, 4] data =
  // CHECK-NEXT: [11, 21],
  // CHECK-NEXT: [13, 23]]
  %corner = memref.subview %m[1, 1] [2, 2] [1, 2] : memref<3x4xi32> to memref<2x2xi32, strided<[4, 2], offset: 5>>
  %turned = memref.transpose %corner (i, j) -> (j, i)
    : memref<2x2xi32, strided<[4, 2], offset: 5>> to memref<2x2xi32, strided<[2, 4], offset: 5>>
  %turned_any = memref.cast %turned : memref<2x2xi32, strided<[2, 4], offset: 5>> to memref<*xi32>
  call @printMemrefI32(%turned_any) : (memref<*xi32>) -> ()

  // A write through that view shows in a column of the buffer.
  // CHECK-NEXT: {{^}}13{{$}}
  // CHECK-NEXT: rank = 1 offset = 3 sizes = [3] strides = [4] data =
  // CHECK-NEXT: [3, 113, 23]
  %old = memref.atomic_rmw addi %hundred, %turned[%c1, %c0] : (i32, memref<2x2xi32, strided<[2, 4], offset: 5>>) -> i32
  vector.print %old : i32
  %column = memref.subview %m[0, 3] [3, 1] [1, 1] : memref<3x4xi32> to memref<3xi32, strided<[4], offset: 3>>
  %column_any = memref.cast %column : memref<3xi32, strided<[4], offset: 3>> to memref<*xi32>
  call @printMemrefI32(%column_any) : (memref<*xi32>) -> ()

  // CHECK-NEXT: rank = 3 offset = 0 sizes = [2, 2, 3] strides = [6, 3, 1] data =
  // CHECK-NEXT: [0, 1, 2],
  // CHECK-NEXT: [3, 10, 11]],
  // CHECK-NEXT: [12, 113, 20],
  // CHECK-NEXT: [21, 22, 23]]]
  %flat = memref.collapse_shape %m [[0, 1]] : memref<3x4xi32> into memref<12xi32>
  %cube = memref.expand_shape %flat [[0, 1, 2]] output_shape [2, 2, 3] : memref<12xi32> into memref<2x2x3xi32>
  %cube_any = memref.cast %cube : memref<2x2x3xi32> to memref<*xi32>
  call @printMemrefI32(%cube_any) : (memref<*xi32>) -> ()

  // CHECK-NEXT: rank = 1 offset = 0 sizes = [3] strides = [5] data =
  // CHECK-NEXT: [0, 11, 22]
  %diagonal = memref.reinterpret_cast %m to offset: [0], sizes: [3], strides: [5]
    : memref<3x4xi32> to memref<3xi32, strided<[5]>>
  %diagonal_any = memref.cast %diagonal : memref<3xi32, strided<[5]>> to memref<*xi32>
  call @printMemrefI32(%diagonal_any) : (memref<*xi32>) -> ()

  // One element differs from the global.
  // CHECK-NEXT: {{^}}1{{$}}
  %m_any = memref.cast %m : memref<3x4xi32> to memref<*xi32>
  %digits_any = memref.cast %digits : memref<3x4xi32> to memref<*xi32>
  %differences = call @verifyMemRefI32(%m_any, %digits_any) : (memref<*xi32>, memref<*xi32>) -> i64
  vector.print %differences : i64
  memref.dealloc %m : memref<3x4xi32>

  // 1.0 is 0x3F800000, and it survives the growth of its buffer.
  // CHECK-NEXT: ( 0, 0, -128, 63 )
  %bytes = memref.alloc() : memref<8xi8>
  %floats = memref.view %bytes[%c4][] : memref<8xi8> to memref<1xf32>
  %unit = arith.constant 1.0 : f32
  memref.store %unit, %floats[%c0] : memref<1xf32>
  %grown = memref.realloc %bytes : memref<8xi8> to memref<4096xi8>
  %pattern = vector.load %grown[%c4] : memref<4096xi8>, vector<4xi8>
  vector.print %pattern : vector<4xi8>
  memref.dealloc %grown : memref<4096xi8>
  return
}
