// RUN: tierce opt %s --expand-strided-metadata --mlir-print-local-scope | FileCheck %s --check-prefix=META
// RUN: tierce opt %s --fold-memref-alias-ops --mlir-print-local-scope | FileCheck %s --check-prefix=ALIAS
// RUN: tierce opt %s --expand-realloc --memref-expand | FileCheck %s --check-prefix=EXPAND
// RUN: tierce opt %s --expand-realloc --memref-expand --expand-strided-metadata | mlir-opt

// META-LABEL: @views
// META: %[[OFFSET:.*]] = affine.apply affine_map<(d0) -> (d0 * 12 + 1)>(%arg1)
// META: memref.reinterpret_cast %{{.*}} to offset: [%[[OFFSET]]], sizes: [2, 2], strides: [6, 3]
// META-NOT: memref.subview
// ALIAS-LABEL: @views
// ALIAS: %[[COLUMN:.*]] = affine.apply affine_map<(d0) -> (d0 * 9 + 1)>(%arg2)
// ALIAS: memref.load %arg0[%arg1, %[[COLUMN]]]
func.func @views(%m: memref<4x12xf32>, %i: index, %j: index) -> f32 {
  %row = memref.subview %m[%i, 1][1, 4][1, 3] : memref<4x12xf32> to memref<4xf32, strided<[3], offset: ?>>
  %box = memref.expand_shape %row [[0, 1]] output_shape [2, 2] : memref<4xf32, strided<[3], offset: ?>> into memref<2x2xf32, strided<[6, 3], offset: ?>>
  %x = memref.load %box[%j, %j] : memref<2x2xf32, strided<[6, 3], offset: ?>>
  return %x : f32
}

// ALIAS-LABEL: @affine_access
// ALIAS: affine.store %arg1, %arg0[%{{.*}} floordiv 12, %{{.*}} mod 12]
func.func @affine_access(%m: memref<4x12xf32>, %x: f32) {
  %flat = memref.collapse_shape %m [[0, 1]] : memref<4x12xf32> into memref<48xf32>
  affine.for %i = 0 to 48 {
    affine.store %x, %flat[%i] : memref<48xf32>
  }
  return
}

// EXPAND-LABEL: @grow
// EXPAND: scf.if
// EXPAND: memref.alloc(%arg1)
// EXPAND: memref.copy
// EXPAND: memref.dealloc %arg0
// EXPAND: else
// EXPAND: memref.reinterpret_cast %arg0
// EXPAND: %[[ROWS:.*]] = memref.load
// EXPAND: memref.reinterpret_cast %{{.*}} to offset: [0], sizes: [%[[ROWS]], 2], strides: [2, 1]
func.func @grow(%m: memref<4xf32>, %n: index, %shape: memref<2xindex>) -> memref<?x2xf32> {
  %more = memref.realloc %m(%n) : memref<4xf32> to memref<?xf32>
  %pairs = memref.reshape %more(%shape) : (memref<?xf32>, memref<2xindex>) -> memref<?x2xf32>
  return %pairs : memref<?x2xf32>
}

// META-LABEL: @address
// META-NEXT: memref.extract_aligned_pointer_as_index %arg0
func.func @address(%m: memref<8xf32>) -> index {
  %part = memref.subview %m[2][2][1] : memref<8xf32> to memref<2xf32, strided<[1], offset: 2>>
  %0 = memref.extract_aligned_pointer_as_index %part : memref<2xf32, strided<[1], offset: 2>> -> index
  return %0 : index
}
