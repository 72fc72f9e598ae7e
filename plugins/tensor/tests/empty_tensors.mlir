// RUN: tierce opt %s --eliminate-empty-tensors | FileCheck %s
// RUN: tierce opt %s --empty-tensor-to-alloc-tensor | FileCheck %s --check-prefix=ALLOC

// ALLOC-NOT: tensor.empty
// ALLOC: bufferization.alloc_tensor() : tensor<2xf32>
// ALLOC-NOT: tensor.empty

// CHECK-LABEL: @offset_moves_up
// CHECK-NEXT: %[[AT:.*]] = arith.divui
// CHECK-NEXT: %[[PLACE:.*]] = tensor.extract_slice %arg0[%[[AT]]] [2] [1]
// CHECK-NEXT: tensor.insert %arg1 into %[[PLACE]]
func.func @offset_moves_up(%whole: tensor<8xf32>, %x: f32, %i: index) -> tensor<8xf32> {
  %empty = tensor.empty() : tensor<2xf32>
  %piece = tensor.insert %x into %empty[%i] : tensor<2xf32>
  %at = arith.divui %i, %i : index
  %joined = tensor.insert_slice %piece into %whole[%at] [2] [1] : tensor<2xf32> into tensor<8xf32>
  return %joined : tensor<8xf32>
}

// CHECK-LABEL: @division_stays_behind_its_check
// CHECK-NEXT: tensor.empty
func.func @division_stays_behind_its_check(%whole: tensor<8xf32>, %x: f32, %i: index, %ok: i1) -> tensor<8xf32> {
  %empty = tensor.empty() : tensor<2xf32>
  %piece = tensor.insert %x into %empty[%i] : tensor<2xf32>
  cf.assert %ok, "the divisor is 0"
  %at = arith.divui %i, %i : index
  %joined = tensor.insert_slice %piece into %whole[%at] [2] [1] : tensor<2xf32> into tensor<8xf32>
  return %joined : tensor<8xf32>
}
