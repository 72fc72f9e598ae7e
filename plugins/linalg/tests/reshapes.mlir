// RUN: tierce opt %s --linalg-generalize-named-ops --linalg-fold-unit-extent-dims --linalg-fuse-elementwise-ops | mlir-opt | FileCheck %s

!flat = tensor<6x4xf32>
!cube = tensor<2x3x4xf32>

// CHECK-LABEL: @expansion_sinks
// CHECK: math.exp
// CHECK-NEXT: math.tanh
// CHECK: tensor.expand_shape
func.func @expansion_sinks(%x: !flat, %out: !cube) -> !cube {
  %0 = linalg.exp ins(%x : !flat) outs(%x : !flat) -> !flat
  %1 = tensor.expand_shape %0 [[0, 1], [2]] output_shape [2, 3, 4] : !flat into !cube
  %2 = linalg.tanh ins(%1 : !cube) outs(%out : !cube) -> !cube
  return %2 : !cube
}

// CHECK-LABEL: @collapse_sinks
// CHECK: math.exp
// CHECK-NEXT: math.tanh
// CHECK: tensor.collapse_shape
func.func @collapse_sinks(%x: !cube, %out: !flat) -> !flat {
  %0 = linalg.exp ins(%x : !cube) outs(%x : !cube) -> !cube
  %1 = tensor.collapse_shape %0 [[0, 1], [2]] : !cube into !flat
  %2 = linalg.tanh ins(%1 : !flat) outs(%out : !flat) -> !flat
  return %2 : !flat
}

// CHECK-LABEL: @unit_dimension_of_a_concatenation
// CHECK: tensor.concat dim(0) {{.*}} -> tensor<6xf32>
func.func @unit_dimension_of_a_concatenation(%x: tensor<1x3xf32>) -> tensor<1x6xf32> {
  %0 = tensor.concat dim(1) %x, %x : (tensor<1x3xf32>, tensor<1x3xf32>) -> tensor<1x6xf32>
  return %0 : tensor<1x6xf32>
}
