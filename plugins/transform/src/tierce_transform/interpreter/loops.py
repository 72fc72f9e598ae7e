"""Applies the ops that rewrite loops."""

from __future__ import annotations

from tierce import ir
from tierce_transform import schedule
from tierce_transform.dialects.transform import TransformOp
from tierce_transform.interpreter.steps import Given, Step, for_each, without_options


@for_each("loop.unroll")
def _unroll(op: TransformOp, target: ir.Operation, step: Step) -> None:
    schedule.unroll(target, op.factor)


@for_each("loop.unroll_and_jam")
def _unroll_and_jam(op: TransformOp, target: ir.Operation, step: Step) -> None:
    schedule.unroll_and_jam(target, op.factor)


@for_each("loop.peel")
def _peel(op: TransformOp, target: ir.Operation, step: Step) -> Given:
    other = schedule.peel(target, front=op.peel_front)
    if other is None and op.fail_if_already_divisible:
        raise target.error("has no partial step to peel")
    return [other, target] if op.peel_front else [target, other]


@for_each("loop.outline")
def _outline(op: TransformOp, target: ir.Operation, step: Step) -> Given:
    return schedule.outline(target, op.func_name)


@for_each("loop.forall_to_for")
def _forall_to_for(op: TransformOp, target: ir.Operation, step: Step) -> Given:
    return schedule.forall_to_for(target)


@for_each("loop.forall_to_parallel")
def _forall_to_parallel(op: TransformOp, target: ir.Operation, step: Step) -> Given:
    return [schedule.forall_to_parallel(target)]


@for_each("loop.parallel_for_to_nested_fors")
def _parallel_to_for(op: TransformOp, target: ir.Operation, step: Step) -> Given:
    return schedule.parallel_for_to_nested_fors(target)


without_options("loop.coalesce", schedule.coalesce)
without_options("loop.promote_if_one_iteration", schedule.promote_if_one_iteration)
without_options("loop.hoist_loop_invariant_subsets", schedule.hoist_loop_invariant_subsets)
without_options("structured.hoist_redundant_vector_transfers", schedule.hoist_redundant_vector_transfers)
