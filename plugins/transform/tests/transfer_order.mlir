// RUN: tierce opt %s --transform-interpreter | FileCheck %s --check-prefix=ORDERED
// RUN: tierce opt %s --transform-interpreter=entry-point=permuted | FileCheck %s --check-prefix=PERMUTED

// ORDERED: %[[READ:.*]] = vector.transfer_read {{.*}} {in_bounds = [true, true]} : memref<2x3xf32>, vector<2x3xf32>
// ORDERED-NEXT: vector.transpose %[[READ]], [1, 0]
// ORDERED: %[[TURNED:.*]] = vector.transpose %{{.*}}, [1, 0] : vector<3x2xf32> to vector<2x3xf32>
// ORDERED-NEXT: vector.transfer_write %[[TURNED]], {{.*}} {in_bounds = [true, true]} : vector<2x3xf32>, memref<2x3xf32>
// PERMUTED: vector.transfer_read {{.*}}permutation_map{{.*}} vector<3x2xf32>
// PERMUTED-NOT: vector.transpose
// PERMUTED: vector.transfer_write {{.*}}permutation_map{{.*}} vector<3x2xf32>
!op = !transform.any_op
#turned = affine_map<(i, j) -> (j, i)>

func.func @swap(%m: memref<2x3xf32>, %new: vector<3x2xf32>, %pad: f32) -> vector<3x2xf32> {
  %c0 = arith.constant 0 : index
  %old = vector.transfer_read %m[%c0, %c0], %pad {in_bounds = [true, true], permutation_map = #turned}
      : memref<2x3xf32>, vector<3x2xf32>
  vector.transfer_write %new, %m[%c0, %c0] {in_bounds = [true, true], permutation_map = #turned}
      : vector<3x2xf32>, memref<2x3xf32>
  return %old : vector<3x2xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %function = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    %done = transform.structured.vectorize_children_and_apply_patterns %function : (!op) -> !op
    transform.yield
  }
  transform.named_sequence @permuted(%root: !op {transform.readonly}) {
    %function = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    %done = transform.structured.vectorize_children_and_apply_patterns %function
        {disable_transfer_permutation_map_lowering_patterns} : (!op) -> !op
    transform.yield
  }
}
