// RUN: tierce opt %s --one-shot-bufferize=protect-arguments --split-input-file --verify-diagnostics

func.func @pad(%t: tensor<6xf32>, %x: i32) -> tensor<8xi32> {
  // expected-error @+1 {{its source and its result have different element types}}
  %0 = tensor.pad %t low[1] high[1] {
  ^bb0(%i: index):
    tensor.yield %x : i32
  } : tensor<6xf32> to tensor<8xi32>
  return %0 : tensor<8xi32>
}

// -----

func.func @scatter(%t: tensor<4xf32>, %at: tensor<2x1xi32>, %new: tensor<2xf32>) -> tensor<4xi32> {
  // expected-error @+1 {{does not have the type of its destination}}
  %0 = tensor.scatter %new into %t[%at] scatter_dims([0]) unique
      : (tensor<2xf32>, tensor<4xf32>, tensor<2x1xi32>) -> tensor<4xi32>
  return %0 : tensor<4xi32>
}
