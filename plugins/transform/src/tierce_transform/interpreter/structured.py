"""Applies the ops that pad, pack, respell or vectorise one op."""

from __future__ import annotations

from tierce import ir
from tierce.text.parser import Parser
from tierce_linalg.dialects import linalg
from tierce_transform import schedule
from tierce_transform.dialects.transform import TransformOp
from tierce_transform.interpreter.state import Fatal
from tierce_transform.interpreter.steps import Given, Step, for_each, refuse_options, without_options
from tierce_transform.transforms.guards import check_vector_sizes


def _padding_value(value: ir.Attribute, type: ir.Type) -> ir.Attribute:
    return Parser(value.value).attribute(type) if isinstance(value, ir.StringAttr) else value


@for_each("structured.pad")
def _pad(op: TransformOp, target: ir.Operation, step: Step) -> Given:
    pairs = zip(op.padding_values, target.operands)
    padded = schedule.pad(
        target,
        op.padding_dimensions,
        multiples=step.integers("pad_to_multiple_of"),
        values=[_padding_value(value, ir.element_type(operand.type)) for value, operand in pairs],
        nofold=list(map(bool, op.nofold_flags)),
        to_bounds=not op.use_prescribed_tensor_shapes,
        copy_back=None if op.copy_back_op == "none" else op.copy_back_op,
    )
    return list(padded)


@for_each("structured.vectorize")
def _vectorize(op: TransformOp, target: ir.Operation, step: Step) -> None:
    sizes = step.integers("vector_sizes")
    if step.state.checked and target.parent:
        step.state.hidden.update(check_vector_sizes(target, sizes))
    schedule.vectorize(target, sizes, checked=False)


@for_each("structured.vectorize_children_and_apply_patterns")
def _vectorize_children(op: TransformOp, target: ir.Operation, step: Step) -> Given:
    refuse_options(op, "flatten_1d_depthwise_conv")
    schedule.vectorize_children(
        target,
        padding=op.vectorize_padding,
        contract=not op.disable_multi_reduction_to_contract_patterns,
        fold_extensions=op.fold_type_extensions_into_contract,
        order_transfers=not op.disable_transfer_permutation_map_lowering_patterns,
    )
    return [target]


@for_each("structured.interchange")
def _interchange(op: TransformOp, target: ir.Operation, step: Step) -> Given:
    return [schedule.interchange(target, op.iterator_interchange)]


@for_each("structured.pack")
def _pack(op: TransformOp, target: ir.Operation, step: Step) -> Given:
    return [schedule.pack(target, step.sizes("packed_sizes")).op]


@for_each("structured.lower_pack")
def _lower_pack(op: TransformOp, target: ir.Operation, step: Step) -> Given:
    return schedule.lower_pack(target)


@for_each("structured.lower_unpack")
def _lower_unpack(op: TransformOp, target: ir.Operation, step: Step) -> Given:
    return schedule.lower_unpack(target)


@for_each("structured.promote")
def _promote(op: TransformOp, target: ir.Operation, step: Step) -> Given:
    refuse_options(op, "mapping")
    wants_full_tiles = op.use_full_tiles_by_default or any(op.use_full_tile_buffers)
    if wants_full_tiles and any(ir.DYNAMIC in linalg.shape_of(value) for value in target.operands):
        raise Fatal("tierce does not support full-tile buffers for tiles of dynamic size; pad the op instead")
    promoted = schedule.promote(
        target,
        op.operands_to_promote or None,
        alignment=op.alignment,
        memory_space=op.memory_space,
        on_stack=op.use_alloca,
    )
    return [promoted]


without_options("structured.generalize", schedule.generalize)
without_options("structured.specialize", schedule.specialize)
without_options("structured.decompose", schedule.decompose)
without_options("structured.decompose_interface", schedule.decompose_interface)
without_options("structured.convert_to_loops", schedule.convert_to_loops)
without_options("structured.rewrite_in_destination_passing_style", schedule.rewrite_in_destination_passing_style)
