// RUN: tierce opt %s --canonicalize | FileCheck %s
// RUN: tierce opt %s --canonicalize | mlir-opt

// CHECK-LABEL: @constants_reach_types
// CHECK: memref.alloc() : memref<8x8xf32>
// CHECK: memref.subview %{{.*}}[2, 0] [1, 8] [1, 1] : memref<8x8xf32> to memref<8xf32, strided<[1], offset: 16>>
// CHECK-NOT: memref.cast
func.func @constants_reach_types(%i: index) -> f32 {
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  %m = memref.alloc(%c8, %c8) : memref<?x?xf32>
  %v = memref.subview %m[%c2, 0][1, %c8][1, 1] : memref<?x?xf32> to memref<?xf32, strided<[1], offset: ?>>
  %x = memref.load %v[%i] : memref<?xf32, strided<[1], offset: ?>>
  return %x : f32
}

// CHECK-LABEL: @out_of_bounds_stays_dynamic
// CHECK: memref.subview %arg0[%c9]
func.func @out_of_bounds_stays_dynamic(%m: memref<8xf32>) -> memref<2xf32, strided<[1], offset: ?>> {
  %c9 = arith.constant 9 : index
  %v = memref.subview %m[%c9][2][1] : memref<8xf32> to memref<2xf32, strided<[1], offset: ?>>
  return %v : memref<2xf32, strided<[1], offset: ?>>
}

// CHECK-LABEL: @subview_of_subview
// CHECK-NEXT: memref.subview %arg0[3, 6] [1, 2] [1, 6] : memref<8x32xf32> to memref<2xf32, strided<[6], offset: 102>>
// CHECK-NEXT: return
func.func @subview_of_subview(%m: memref<8x32xf32>) -> memref<2xf32, strided<[6], offset: 102>> {
  %a = memref.subview %m[3, 4][1, 10][1, 2] : memref<8x32xf32> to memref<10xf32, strided<[2], offset: 100>>
  %b = memref.subview %a[1][2][3] : memref<10xf32, strided<[2], offset: 100>> to memref<2xf32, strided<[6], offset: 102>>
  return %b : memref<2xf32, strided<[6], offset: 102>>
}

// CHECK-LABEL: @copy_onto_itself
// CHECK-NEXT: return
func.func @copy_onto_itself(%m: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %m, %c0 : memref<?xf32>
  %all = memref.subview %m[0][%n][1] : memref<?xf32> to memref<?xf32, strided<[1]>>
  memref.copy %all, %m : memref<?xf32, strided<[1]>> to memref<?xf32>
  return
}

// CHECK-LABEL: @size_of_a_buffer_that_is_never_read
// CHECK-NEXT: return %arg0
func.func @size_of_a_buffer_that_is_never_read(%n: index, %x: f32) -> index {
  %c0 = arith.constant 0 : index
  %m = memref.alloc(%n) : memref<?x4xf32>
  %flat = memref.collapse_shape %m [[0, 1]] : memref<?x4xf32> into memref<?xf32>
  memref.store %x, %flat[%c0] : memref<?xf32>
  %d = memref.dim %m, %c0 : memref<?x4xf32>
  memref.dealloc %m : memref<?x4xf32>
  return %d : index
}

// CHECK-LABEL: @buffer_that_escapes
// CHECK: memref.alloc
// CHECK: memref.store
func.func @buffer_that_escapes(%cell: memref<memref<4xf32>>) {
  %m = memref.alloc() : memref<4xf32>
  memref.store %m, %cell[] : memref<memref<4xf32>>
  return
}

// CHECK-LABEL: @another_split_of_the_same_product
// CHECK: memref.collapse_shape
// CHECK: memref.expand_shape
func.func @another_split_of_the_same_product(%m: memref<?x?xf32>, %a: index, %b: index) -> memref<?x?xf32> {
  %flat = memref.collapse_shape %m [[0, 1]] : memref<?x?xf32> into memref<?xf32>
  %new = memref.expand_shape %flat [[0, 1]] output_shape [%a, %b] : memref<?xf32> into memref<?x?xf32>
  return %new : memref<?x?xf32>
}

// CHECK-LABEL: @casts_that_only_forget
// CHECK-DAG: %[[RANK:.*]] = arith.constant 2
// CHECK-DAG: %[[SIZE:.*]] = arith.constant 6
// CHECK-DAG: %[[STRIDE:.*]] = arith.constant 4
// CHECK-NOT: memref.
// CHECK: return %[[RANK]], %[[SIZE]], %[[STRIDE]]
func.func @casts_that_only_forget(%m: memref<6x4xf32>) -> (index, index, index) {
  %c0 = arith.constant 0 : index
  %any = memref.cast %m : memref<6x4xf32> to memref<*xf32>
  %rank = memref.rank %any : memref<*xf32>
  %size = memref.dim %any, %c0 : memref<*xf32>
  %vague = memref.cast %m : memref<6x4xf32> to memref<?x?xf32>
  %parts:6 = memref.extract_strided_metadata %vague : memref<?x?xf32> -> memref<f32>, index, index, index, index, index
  return %rank, %size, %parts#4 : index, index, index
}

// CHECK-LABEL: @reinterpreted_twice
// CHECK-NEXT: memref.reinterpret_cast %arg0 to offset: [0], sizes: [2], strides: [1]
// CHECK-NEXT: memref.cast
// CHECK-NEXT: return
func.func @reinterpreted_twice(%m: memref<8xf32>, %n: index) -> memref<?xf32> {
  %c2 = arith.constant 2 : index
  %a = memref.reinterpret_cast %m to offset: [0], sizes: [%n], strides: [1] : memref<8xf32> to memref<?xf32>
  %b = memref.reinterpret_cast %a to offset: [0], sizes: [%c2], strides: [1] : memref<?xf32> to memref<?xf32>
  return %b : memref<?xf32>
}

// CHECK-LABEL: @scope_without_allocas
// CHECK-NEXT: memref.load
func.func @scope_without_allocas(%m: memref<f32>) -> f32 {
  %0 = memref.alloca_scope -> (f32) {
    %x = memref.load %m[] : memref<f32>
    memref.alloca_scope.return %x : f32
  }
  return %0 : f32
}
