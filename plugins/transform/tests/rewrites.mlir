// RUN: tierce opt %s --split-input-file --transform-interpreter --test-transform-dialect-erase-schedule | FileCheck %s

// CHECK-LABEL: @clean_ups
// CHECK: arith.mulf
// CHECK: scf.for
// CHECK-NOT: arith.mulf
// CHECK-NOT: arith.negf
// CHECK-NOT: scf.for
// CHECK: return
!op = !transform.any_op
func.func @clean_ups(%x: f32, %n: index, %buffer: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %square = arith.mulf %x, %x : f32
    %again = arith.mulf %x, %x : f32
    %unused = arith.negf %square : f32
    memref.store %square, %buffer[%i] : memref<?xf32>
    scf.for %once = %c0 to %c1 step %c1 {
      memref.store %again, %buffer[%once] : memref<?xf32>
    }
  }
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %function = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    transform.apply_dce to %function : !op
    transform.apply_cse to %function : !op
    %loops = transform.structured.match interface{LoopLikeInterface} in %function : (!op) -> !op
    %inner, %outer = transform.split_handle %loops : (!op) -> (!op, !op)
    transform.loop.promote_if_one_iteration %inner : !op
    transform.apply_licm to %outer : !op
    transform.yield
  }
}

// -----

// An empty tensor that has other uses is left to its slice.
// CHECK-LABEL: @empty_tensors
// CHECK-NEXT: %[[SHARED:.*]] = bufferization.alloc_tensor() : tensor<8xf32>
// CHECK-NEXT: tensor.extract_slice %[[SHARED]]
// CHECK-NEXT: bufferization.alloc_tensor() : tensor<3xf32>
!op = !transform.any_op
func.func @empty_tensors() -> (tensor<8xf32>, tensor<2xf32>, tensor<3xf32>) {
  %shared = tensor.empty() : tensor<8xf32>
  %0 = tensor.extract_slice %shared[0] [2] [1] : tensor<8xf32> to tensor<2xf32>
  %lone = tensor.empty() : tensor<9xf32>
  %1 = tensor.extract_slice %lone[0] [3] [1] : tensor<9xf32> to tensor<3xf32>
  return %shared, %0, %1 : tensor<8xf32>, tensor<2xf32>, tensor<3xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %function = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    transform.apply_patterns to %function {
      transform.apply_patterns.tensor.fold_tensor_empty {fold_single_use_only = true}
    } : !op
    %empty = transform.structured.match ops{["tensor.empty"]} in %function : (!op) -> !op
    %allocated = transform.bufferization.empty_tensor_to_alloc_tensor %empty : (!op) -> !op
    transform.yield
  }
}

// -----

// Sizes come from a parameter and from the payload, and the padding value is spelled as a string.
// CHECK-LABEL: @sizes_from_handles
// CHECK: %[[STEP:.*]] = arith.addi
// CHECK: scf.for {{.*}} step %c3
// CHECK: scf.for {{.*}} step %[[STEP]]
// CHECK: arith.constant 2.5
!op = !transform.any_op
!matrix = tensor<8x8xf32>
func.func @sizes_from_handles(%a: !matrix, %n: index) -> !matrix {
  %step = arith.addi %n, %n : index
  %0 = linalg.exp ins(%a : !matrix) outs(%a : !matrix) -> !matrix
  return %0 : !matrix
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %exp = transform.structured.match ops{["linalg.exp"]} in %root : (!op) -> !op
    %step = transform.structured.match ops{["arith.addi"]} in %root : (!op) -> !op
    %three = transform.param.constant 3 : i64 -> !transform.any_param
    %tile, %loops:2 = transform.structured.tile_using_for %exp tile_sizes [%three, %step]
      : (!op, !transform.any_param, !op) -> (!op, !op, !op)
    %padded, %pads, %copies = transform.structured.pad %tile {padding_dimensions = [0], padding_values = ["2.5"]}
      : (!op) -> (!op, !op, !op)
    transform.yield
  }
}
