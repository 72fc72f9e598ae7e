"""Applies the ops that rewrite all inside their targets: patterns, passes and bufferization."""

from __future__ import annotations

from tierce import ir
from tierce_transform import schedule
from tierce_transform.dialects import transform
from tierce_transform.dialects.transform import TransformOp
from tierce_transform.dialects.transform.rewrites import LAYOUTS
from tierce_transform.interpreter.state import Fatal, Patterns
from tierce_transform.interpreter.steps import Given, Step, for_each, refuse_options, without_options
from tierce_transform.transforms.pattern_sets import PATTERN_SETS, PatternSet, apply_sets, fold_empty_tensors


@Patterns.register(*(transform.op_class(f"apply_patterns.{name}") for name in PATTERN_SETS))
def _named_set(op: TransformOp) -> PatternSet:
    name = op.name.removeprefix("transform.apply_patterns.")
    return fold_empty_tensors(op.fold_single_use_only) if name == "tensor.fold_tensor_empty" else PATTERN_SETS[name]


@for_each("apply_patterns")
def _apply_patterns(op: TransformOp, target: ir.Operation, step: Step) -> None:
    sets = []
    for descriptor in (inner for block in op.patterns.blocks for inner in block.ops):
        if (describe := Patterns.of(descriptor)) is None:
            raise Fatal(f"tierce does not support applying '{descriptor.name}'")
        sets.append(describe(descriptor))
    apply_sets(target, sets, cse=op.apply_cse)


def _option(value: ir.Attribute) -> object:
    if isinstance(value, ir.ArrayAttr):
        return list(map(_option, value.values))
    if isinstance(value, ir.IntegerAttr) and value.type is ir.i1:
        return bool(value.value)
    return getattr(value, "value", True)


@for_each("apply_registered_pass")
def _apply_pass(op: TransformOp, target: ir.Operation, step: Step) -> Given:
    options = {key: _option(value) for key, value in op.options.entries} if op.options else {}
    if op.pass_name == "one-shot-bufferize" and step.state.compiling and options.get("bufferize-function-boundaries"):
        options["protect-arguments"] = True
    if op.pass_name == "transform-interpreter" and target.contains(op):
        raise Fatal("a script may not apply itself")
    schedule.apply_registered_pass(target, op.pass_name, options)
    return [target]


@for_each("bufferization.one_shot_bufferize")
def _bufferize(op: TransformOp, target: ir.Operation, step: Step) -> Given:
    refuse_options(op, "test_analysis_only", "dump_alias_sets", "print_conflicts")
    schedule.one_shot_bufferize(
        target,
        linalg_copies=op.memcpy_op == "linalg.copy",
        bufferize_function_boundaries=op.bufferize_function_boundaries,
        function_boundary_type_conversion=LAYOUTS[op.function_boundary_type_conversion or "InferLayoutMap"],
        allow_unknown_ops=op.allow_unknown_ops,
        protect_arguments=step.state.compiling and op.bufferize_function_boundaries,
    )
    return [target]


@for_each("structured.eliminate_empty_tensors", "bufferization.eliminate_empty_tensors")
def _eliminate_empty_tensors(op: TransformOp, target: ir.Operation, step: Step) -> None:
    schedule.apply_registered_pass(target, "eliminate-empty-tensors")


@for_each("bufferization.buffer_loop_hoisting")
def _hoist_buffers(op: TransformOp, target: ir.Operation, step: Step) -> None:
    schedule.apply_registered_pass(target, "buffer-loop-hoisting")


without_options("bufferization.empty_tensor_to_alloc_tensor", schedule.empty_tensor_to_alloc_tensor)
without_options("apply_cse", schedule.apply_cse)
without_options("apply_dce", schedule.apply_dce)
without_options("apply_licm", schedule.apply_licm)
