// RUN: round-trip %s
// RUN: tierce opt %s --transform-interpreter --verify-diagnostics | FileCheck %s

!op = !transform.any_op
!value = !transform.any_value
!count = !transform.param<i64>

// CHECK: IR printer: the sum
// CHECK-NEXT: arith.addf
// expected-remark @+1 {{parent}}
func.func @payload(%x: f32) -> f32 {
  // expected-remark @+2 {{producer}}
  // expected-remark @+1 {{definition}}
  %square = arith.mulf %x, %x : f32
  // expected-remark @+2 {{consumer}}
  // expected-remark @+1 {{has type f32}}
  %sum = arith.addf %square, %x : f32
  return %sum : f32
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @is_sum(%op: !op {transform.readonly}) -> !op {
    transform.match.operation_name %op ["arith.addf"] : !op
    transform.yield %op : !op
  }
  transform.named_sequence @look_back(%sum: !op {transform.readonly}) -> !op {
    %producer = transform.get_producer_of_operand %sum[0] : (!op) -> !op
    transform.debug.emit_remark_at %producer, "producer" : !op
    %operand = transform.get_operand %sum[except(1)] : (!op) -> !value
    %definition = transform.get_defining_op %operand : (!value) -> !op
    transform.debug.emit_remark_at %definition, "definition" : !op
    %type = transform.get_type %operand : (!value) -> !transform.type
    transform.debug.emit_param_as_remark %type, "has type" at %sum : !transform.type, !op
    transform.yield %producer : !op
  }
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %sum = transform.collect_matching @is_sum in %root : (!op) -> !op
    transform.print %sum {name = "the sum"} : !op
    %product = transform.include @look_back failures(propagate) (%sum) : (!op) -> !op
    %consumers = transform.get_consumers_of_result %product[0] : (!op) -> !op
    %sums = transform.select "arith.addf" in %consumers : (!op) -> !op
    transform.debug.emit_remark_at %sums, "consumer" : !op
    %both = transform.merge_handles %sum, %product : !op
    %function = transform.get_parent_op %both {isolated_from_above, deduplicate} : (!op) -> !op
    transform.debug.emit_remark_at %function, "parent" : !op
    transform.verify %function : !op
    %found = transform.num_associations %both : (!op) -> !count
    %two = transform.param.constant 2 : i64 -> !count
    transform.match.param.cmpi eq %found, %two : !count
    transform.yield
  }
}
