"""The canonical patterns of the ops that make tensors. Most move static sizes into types."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.effects import effects_of
from tierce.interfaces import Canonicalize
from tierce.ir import DYNAMIC
from tierce.rewrite import Builder, Rewriter, constant_of
from tierce_std.dialects import arith
from tierce_std.dialects.mixed import Size, as_extent, split, static_shape
from tierce_tensor.dialects import tensor
from tierce_tensor.dialects.tensor.casting import is_as_static, replace_through_cast, without_cast


def _resized(op: ir.Operation, sizes: Sequence[Size]) -> ir.Operation:
    """An empty, splat or generated tensor like the op's, of other sizes."""
    dynamic, shape = split(sizes)
    operands = [op.input, *dynamic] if isinstance(op, tensor.Splat) else dynamic
    return op.create(
        operands, [op.result.type.with_shape(shape)], dict(op.attributes), [each.clone() for each in op.regions]
    )


def uniform_like(value: ir.Value, sizes: Sequence[Size], b: Builder) -> ir.Operation | None:
    """If a tensor is empty or a splat, one like it of other sizes."""
    if isinstance(value.owner, tensor.Empty | tensor.Splat):
        return _resized(value.owner, sizes)
    element = ir.uniform_scalar(constant_of(value))
    if element is None or ir.has_sign(element.type):  # arith has no scalar constants with a sign
        return None
    return tensor.Splat.build(arith.constant(b, element, element.type), sizes)


@Canonicalize.register(tensor.Empty, tensor.Splat, tensor.Generate)
def _constant_sizes(op: tensor.Empty | tensor.Splat | tensor.Generate, rewriter: Rewriter) -> None:
    if not op.result.type.is_static and (sizes := list(map(as_extent, op.sizes))) != op.sizes:
        replace_through_cast(op, _resized(op, sizes), rewriter)


@Canonicalize.register(tensor.Extract)
def _compute_one_element(op: tensor.Extract, rewriter: Rewriter) -> None:
    source = op.tensor.owner
    if isinstance(source, tensor.Generate) and len(op.tensor.users) == 1 and effects_of(source) == []:
        rewriter.replace(op, rewriter.clone_body(source.body.block, op.indices))


@Canonicalize.register(tensor.Pad)
def _more_static_pad(op: tensor.Pad, rewriter: Rewriter) -> None:
    source, low, high = without_cast(op.source), list(map(as_extent, op.low)), list(map(as_extent, op.high))
    if not op.nofold and not any(static_shape(low + high)):
        replace_through_cast(op, source, rewriter)
    elif (source, low, high) != (op.source, op.low, op.high):
        new = tensor.Pad.build(source, low, high, op.body.clone(), nofold=op.nofold)
        new.attributes = op.attributes | new.attributes
        if ir.compatible_shapes(inferred := new.result.type.shape, op.result.type.shape):
            new.result.type = op.result.type.with_shape(map(max, inferred, op.result.type.shape))
        replace_through_cast(op, new, rewriter)


@Canonicalize.register(tensor.Concat)
def _more_static_concat(op: tensor.Concat, rewriter: Rewriter) -> None:
    inputs = [without_cast(value) for value in op.inputs if value.type.shape[op.dim] != 0] or list(op.inputs)
    columns = enumerate(zip(*(value.type.shape for value in inputs), strict=True))
    if any(axis != op.dim and len(set(sizes) - {DYNAMIC}) > 1 for axis, sizes in columns):
        return
    if inputs != list(op.inputs) or not is_as_static(op.result.type, op.result.type.with_shape(op.inferred_shape)):
        replace_through_cast(op, tensor.Concat.build(inputs, op.dim), rewriter)
