// RUN: tierce opt %s --linalg-raise-extracts | mlir-opt | FileCheck %s

#matrix = {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}

// The row is as long as the loop. Nothing says that the other tensor is, so it keeps its extraction.
// CHECK-LABEL: @broadcast
// CHECK: linalg.generic {{.*}} ins(%arg0 : tensor<?xf32>)
// CHECK-NOT: tensor.extract %arg0
// CHECK: tensor.extract %arg1
func.func @broadcast(%row: tensor<?xf32>, %other: tensor<?xf32>) -> tensor<4x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %length = tensor.dim %row, %c0 : tensor<?xf32>
  %empty = tensor.empty(%length) : tensor<4x?xf32>
  %0 = linalg.generic #matrix outs(%empty : tensor<4x?xf32>) {
  ^bb0(%out: f32):
    %j = linalg.index 1 : index
    %is_one = arith.cmpi eq, %length, %c1 : index
    %at = arith.select %is_one, %c0, %j : index
    %x = tensor.extract %row[%at] : tensor<?xf32>
    %y = tensor.extract %other[%j] : tensor<?xf32>
    %sum = arith.addf %x, %y : f32
    linalg.yield %sum : f32
  } -> tensor<4x?xf32>
  return %0 : tensor<4x?xf32>
}
