// RUN: tierce opt %s --transform-interpreter --verify-diagnostics
// RUN: sed 's/foreach_match flatten_results/foreach_match/' %s > %t
// RUN: not tierce opt %t --transform-interpreter 2>&1 | FileCheck %s

// An action may yield several ops in one handle only if the results are flattened.
// CHECK: each handle that an action yields must have exactly one element
!op = !transform.any_op

func.func @payload(%x: f32) -> f32 {
  // expected-remark @+1 {{gathered}}
  %square = arith.mulf %x, %x : f32
  // expected-remark @+1 {{gathered}}
  %sum = arith.addf %square, %x : f32
  return %sum : f32
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @is_sum(%op: !op {transform.readonly}) -> !op {
    transform.match.operation_name %op ["arith.addf"] : !op
    transform.yield %op : !op
  }
  transform.named_sequence @with_producer(%sum: !op {transform.readonly}) -> !op {
    %producer = transform.get_producer_of_operand %sum[0] : (!op) -> !op
    %both = transform.merge_handles %producer, %sum : !op
    transform.yield %both : !op
  }
  transform.named_sequence @__transform_main(%root: !op {transform.consumed}) {
    %same, %all = transform.foreach_match flatten_results in %root @is_sum -> @with_producer : (!op) -> (!op, !op)
    transform.debug.emit_remark_at %all, "gathered" : !op
    transform.yield
  }
}
