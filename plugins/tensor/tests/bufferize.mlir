// RUN: tierce opt %s --one-shot-bufferize=protect-arguments | FileCheck %s
// RUN: tierce opt %s --one-shot-bufferize | mlir-opt

// CHECK: memref.global "private" constant @[[TABLE:.*]] : memref<2xi8> = dense<[1, 2]> {alignment = 64
// CHECK-NOT: memref.global

// CHECK-LABEL: @results_are_new
// CHECK-DAG: memref.copy %arg0, %[[A:[a-z_0-9]*]]
// CHECK-DAG: %[[G:.*]] = memref.get_global @[[TABLE]]
// CHECK-DAG: memref.copy %[[G]], %[[B:[a-z_0-9]*]]
// CHECK-DAG: memref.copy %[[C:alloc[a-z_0-9]*]], %[[D:[a-z_0-9]*]]
// CHECK: return %[[A]], %[[B]], %[[C]], %[[D]]
func.func @results_are_new(%t: tensor<2xi8>, %x: i8) -> (tensor<2xi8>, tensor<2xi8>, tensor<2xi8>, tensor<2xi8>) {
  %table = arith.constant dense<[1, 2]> : tensor<2xi8>
  %made = tensor.from_elements %x, %x : tensor<2xi8>
  return %t, %table, %made, %made : tensor<2xi8>, tensor<2xi8>, tensor<2xi8>, tensor<2xi8>
}

// CHECK-LABEL: @big_splat
// CHECK-NOT: memref.copy
// CHECK: memref.collapse_shape
// CHECK-NEXT: return
func.func @big_splat(%i: index, %x: f32) -> tensor<1000000xf32> {
  %zeros = arith.constant dense<0.0> : tensor<1000x1000xf32>
  %set = tensor.insert %x into %zeros[%i, %i] : tensor<1000x1000xf32>
  %flat = tensor.collapse_shape %set [[0, 1]] : tensor<1000x1000xf32> into tensor<1000000xf32>
  return %flat : tensor<1000000xf32>
}

// CHECK-LABEL: @writable
// CHECK-NEXT: memref.store %arg2, %arg0
func.func @writable(%t: tensor<4xf32> {bufferization.writable = true}, %i: index, %x: f32) -> f32 {
  %set = tensor.insert %x into %t[%i] : tensor<4xf32>
  %read = tensor.extract %set[%i] : tensor<4xf32>
  return %read : f32
}

// CHECK-LABEL: @only_rows_collapse
// CHECK: memref.collapse_shape {{.*}} into memref<16xf32, strided<[1], offset: 8>>
// CHECK: memref.copy
// CHECK: memref.collapse_shape {{.*}} into memref<16xf32>
func.func @only_rows_collapse(%t: tensor<8x8xf32>, %i: index) -> (f32, f32) {
  %rows = tensor.extract_slice %t[1, 0] [2, 8] [1, 1] : tensor<8x8xf32> to tensor<2x8xf32>
  %a = tensor.collapse_shape %rows [[0, 1]] : tensor<2x8xf32> into tensor<16xf32>
  %columns = tensor.extract_slice %t[0, 1] [8, 2] [1, 1] : tensor<8x8xf32> to tensor<8x2xf32>
  %b = tensor.collapse_shape %columns [[0, 1]] : tensor<8x2xf32> into tensor<16xf32>
  %x = tensor.extract %a[%i] : tensor<16xf32>
  %y = tensor.extract %b[%i] : tensor<16xf32>
  return %x, %y : f32, f32
}

// A write in one branch does not disturb a read in the other.
// CHECK-LABEL: @branches
// CHECK-NOT: memref.copy
// CHECK: return
func.func private @branches(%t: tensor<4xf32>, %if: i1, %i: index, %x: f32) -> tensor<4xf32> {
  %r = scf.if %if -> tensor<4xf32> {
    %set = tensor.insert %x into %t[%i] : tensor<4xf32>
    scf.yield %set : tensor<4xf32>
  } else {
    scf.yield %t : tensor<4xf32>
  }
  return %r : tensor<4xf32>
}

// A buffer that may be written is never the argument's own, even where the rank has been cast away.
// CHECK-LABEL: @unranked_buffer
// CHECK: memref.copy %arg0, %[[COPY:[a-z_0-9]*]]
// CHECK-NEXT: %[[UNRANKED:.*]] = memref.cast %[[COPY]]
// CHECK-NEXT: return %[[UNRANKED]]
func.func @unranked_buffer(%t: tensor<4xf32>) -> memref<*xf32> {
  %unranked = tensor.cast %t : tensor<4xf32> to tensor<*xf32>
  %buffer = bufferization.to_buffer %unranked : tensor<*xf32> to memref<*xf32>
  return %buffer : memref<*xf32>
}
