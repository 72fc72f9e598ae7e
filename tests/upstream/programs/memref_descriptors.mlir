// RUN: tierce run %s --backend interp | FileCheck %s
// RUN: tierce run %s --backend cpu | FileCheck %s

// Ops that read or remake the fields of a memref, ranked or not.

memref.global "private" constant @digits : memref<3x4xi32> = dense<[[0, 1, 2, 3], [10, 11, 12, 13], [20, 21, 22, 23]]>
memref.global "private" constant @shape : memref<2xindex> = dense<[6, 2]>

func.func @merged(%m: memref<?x?xi32, strided<[?, ?], offset: ?>>, %i: index) -> i32 {
  %flat = memref.collapse_shape %m [[0, 1]]
    : memref<?x?xi32, strided<[?, ?], offset: ?>> into memref<?xi32, strided<[?], offset: ?>>
  %x = memref.load %flat[%i] : memref<?xi32, strided<[?], offset: ?>>
  return %x : i32
}

func.func @copy(%source: memref<*xi32>, %target: memref<*xi32>) -> index {
  memref.copy %source, %target : memref<*xi32> to memref<*xi32>
  %rank = memref.rank %source : memref<*xi32>
  return %rank : index
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %digits = memref.get_global @digits : memref<3x4xi32>

  // CHECK: ( 1, 3, 1, 4, 1 )
  %column = memref.subview %digits[0, 1] [3, 1] [1, 1] : memref<3x4xi32> to memref<3x1xi32, strided<[4, 1], offset: 1>>
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %column
    : memref<3x1xi32, strided<[4, 1], offset: 1>> -> memref<i32>, index, index, index, index, index
  %fields = vector.from_elements %offset, %sizes#0, %sizes#1, %strides#0, %strides#1 : vector<5xindex>
  vector.print %fields : vector<5xindex>

  // CHECK-NEXT: {{^}}12{{$}}
  %row = memref.subview %digits[1, 0] [1, 4] [1, 1] : memref<3x4xi32> to memref<1x4xi32, strided<[4, 1], offset: 4>>
  %any_row = memref.cast %row : memref<1x4xi32, strided<[4, 1], offset: 4>> to memref<?x?xi32, strided<[?, ?], offset: ?>>
  %third = call @merged(%any_row, %c2) : (memref<?x?xi32, strided<[?, ?], offset: ?>>, index) -> i32
  vector.print %third : i32

  // CHECK-NEXT: {{^}}2{{$}}
  // CHECK-NEXT: {{^}}21{{$}}
  %buffer = memref.alloc() {alignment = 64} : memref<3x1xi32>
  %aligned = memref.assume_alignment %buffer, 64 : memref<3x1xi32>
  %source = memref.cast %column : memref<3x1xi32, strided<[4, 1], offset: 1>> to memref<*xi32>
  %target = memref.cast %aligned : memref<3x1xi32> to memref<*xi32>
  %rank = call @copy(%source, %target) : (memref<*xi32>, memref<*xi32>) -> index
  vector.print %rank : index
  memref.prefetch %buffer[%c2, %c0], read, locality<3>, data : memref<3x1xi32>
  %far = memref.memory_space_cast %buffer : memref<3x1xi32> to memref<3x1xi32, 1>
  %last = memref.load %far[%c2, %c0] : memref<3x1xi32, 1>
  vector.print %last : i32
  memref.dealloc %target : memref<*xi32>

  // CHECK-NEXT: {{^}}11{{$}}
  // CHECK-NEXT: {{^}}6{{$}}
  %shape = memref.get_global @shape : memref<2xindex>
  %pairs = memref.reshape %digits(%shape) : (memref<3x4xi32>, memref<2xindex>) -> memref<?x?xi32>
  %sixth = memref.load %pairs[%c2, %c1] : memref<?x?xi32>
  %count = memref.dim %pairs, %c0 : memref<?x?xi32>
  vector.print %sixth : i32
  vector.print %count : index
  return
}
