// RUN: tierce opt %s --lower-vector --split-input-file --verify-diagnostics

func.func @on_tensor(%t: tensor<4xf32>, %i: index, %x: f32) -> vector<4xf32> {
  // expected-error @+1 {{run one-shot-bufferize first}}
  %0 = vector.transfer_read %t[%i], %x : tensor<4xf32>, vector<4xf32>
  return %0 : vector<4xf32>
}

// -----

func.func @scalable(%v: vector<2x[4]xf32>) -> vector<[4]x2xf32> {
  // expected-error @+1 {{scalable vectors are not supported}}
  %0 = vector.transpose %v, [1, 0] : vector<2x[4]xf32> to vector<[4]x2xf32>
  return %0 : vector<[4]x2xf32>
}

// -----

func.func @mixed_scan(%v: vector<2x3xf32>, %start: vector<2xi32>) -> vector<2xi32> {
  // expected-error @+1 {{different element types}}
  %0:2 = vector.scan <add>, %v, %start {inclusive = true, reduction_dim = 1} : vector<2x3xf32>, vector<2xi32>
  return %0#1 : vector<2xi32>
}
