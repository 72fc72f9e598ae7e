// RUN: tierce opt %s --convert-vector-to-scf="target-rank=2 lower-tensors" --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @ranks
// CHECK: vector.transfer_read {{.*}} vector<2x4xf32>
// CHECK-NOT: vector.transfer_read
// CHECK: return
func.func @ranks(%m: memref<?x?x?xf32>, %i: index, %x: f32) -> (vector<2x4xf32>, vector<2x2x4xf32>) {
  %0 = vector.transfer_read %m[%i, %i, %i], %x : memref<?x?x?xf32>, vector<2x4xf32>
  %1 = vector.transfer_read %m[%i, %i, %i], %x : memref<?x?x?xf32>, vector<2x2x4xf32>
  return %0, %1 : vector<2x4xf32>, vector<2x2x4xf32>
}

// -----

func.func @on_tensor(%t: tensor<?x?x?xf32>, %i: index, %x: f32) -> vector<2x2x4xf32> {
  // expected-error @+1 {{run one-shot-bufferize first}}
  %0 = vector.transfer_read %t[%i, %i, %i], %x : tensor<?x?x?xf32>, vector<2x2x4xf32>
  return %0 : vector<2x2x4xf32>
}
