// RUN: tierce opt %s --one-shot-bufferize | FileCheck %s --check-prefix=ANY
// RUN: tierce opt %s --one-shot-bufferize=unknown-type-conversion=identity-layout-map | FileCheck %s --check-prefix=IDENTITY

// ANY: bufferization.to_buffer %arg0 read_only : tensor<4xf32> to memref<4xf32, strided<[?], offset: ?>>
// IDENTITY: bufferization.to_buffer %arg0 read_only : tensor<4xf32> to memref<4xf32>
func.func @argument_stays_a_tensor(%t: tensor<4xf32>, %i: index) -> f32 {
  %x = tensor.extract %t[%i] : tensor<4xf32>
  return %x : f32
}

// ANY-LABEL: @indirect_call
// ANY: call_indirect %arg0(%{{.*}}) : (tensor<4xf32>) -> tensor<*xf32>
// ANY: memref.rank
// ANY-NOT: dealloc_tensor
// ANY: return
func.func @indirect_call(%f: (tensor<4xf32>) -> tensor<*xf32>, %t: tensor<4xf32>) -> index {
  %result = func.call_indirect %f(%t) : (tensor<4xf32>) -> tensor<*xf32>
  %rank = tensor.rank %result : tensor<*xf32>
  bufferization.dealloc_tensor %result : tensor<*xf32>
  return %rank : index
}
