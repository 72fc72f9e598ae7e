// RUN: tierce opt %s --linalg-hoist-constants | mlir-opt | FileCheck %s

#shifted = {indexing_maps = [affine_map<(i) -> ((i + 3) mod 4)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
#beyond = {indexing_maps = [affine_map<(i) -> ((i * 2) mod 6)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
!row = tensor<4xf32>

// An op that reads out of bounds stays behind, with its check.
// CHECK: func @main.prepare(%arg0: tensor<4xf32>) -> (
// CHECK: math.exp
// CHECK-NOT: math.tanh
// CHECK: func @main(
// CHECK-NOT: math.exp
// CHECK: math.tanh
func.func @main(%weights: !row {tierce.constant}) -> (!row, !row) {
  %empty = tensor.empty() : !row
  %0 = linalg.generic #shifted ins(%weights : !row) outs(%empty : !row) {
  ^bb0(%x: f32, %out: f32):
    %y = math.exp %x : f32
    linalg.yield %y : f32
  } -> !row
  %1 = linalg.generic #beyond ins(%weights : !row) outs(%empty : !row) {
  ^bb0(%x: f32, %out: f32):
    %y = math.tanh %x : f32
    linalg.yield %y : f32
  } -> !row
  return %0, %1 : !row, !row
}
