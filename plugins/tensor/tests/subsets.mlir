// RUN: tierce opt %s --fold-tensor-subset-ops | FileCheck %s

// CHECK-LABEL: @update_of_a_slice
// CHECK-NEXT: %[[NEW:.*]] = tensor.insert_slice %arg1 into %arg0[4] [2] [2] : tensor<2xf32> into tensor<16xf32>
// CHECK-NEXT: return %[[NEW]]
func.func @update_of_a_slice(%whole: tensor<16xf32>, %pair: tensor<2xf32>) -> tensor<16xf32> {
  %old = tensor.extract_slice %whole[2] [4] [2] : tensor<16xf32> to tensor<4xf32>
  %new = tensor.insert_slice %pair into %old[1] [2] [1] : tensor<2xf32> into tensor<4xf32>
  %back = tensor.insert_slice %new into %whole[2] [4] [2] : tensor<4xf32> into tensor<16xf32>
  return %back : tensor<16xf32>
}

// The rest of the slice comes from another tensor, so both insertions are needed.
// CHECK-LABEL: @update_of_another
// CHECK-COUNT-2: tensor.insert_slice
func.func @update_of_another(%whole: tensor<16xf32>, %other: tensor<4xf32>, %pair: tensor<2xf32>) -> tensor<16xf32> {
  %new = tensor.insert_slice %pair into %other[1] [2] [1] : tensor<2xf32> into tensor<4xf32>
  %back = tensor.insert_slice %new into %whole[2] [4] [2] : tensor<4xf32> into tensor<16xf32>
  return %back : tensor<16xf32>
}
