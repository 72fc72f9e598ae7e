"""The canonical patterns of slices. None makes a slice differ from the insertion that puts it back."""

from __future__ import annotations

from tierce import ir
from tierce.interfaces import Canonicalize
from tierce.rewrite import Rewriter, constant_int
from tierce_std.dialects import indexing
from tierce_std.dialects.mixed import Box, Size, static_shape
from tierce_tensor.dialects import tensor
from tierce_tensor.dialects.tensor.casting import replace_through_cast, without_cast
from tierce_tensor.dialects.tensor.patterns.casts import set_operand
from tierce_tensor.dialects.tensor.patterns.creation import uniform_like


def _more_static(op: tensor.Slice, whole: ir.Value) -> Box | None:
    """The box, with constants as ints. None if that shows the slice out of bounds, as it may be in dead code."""
    box = op.with_constants()
    return None if box.fault(whole.type.shape) else box


def _slice_type(op: tensor.Slice, sizes: list[Size]) -> ir.Type:
    type: ir.Type = op.slice_type.with_shape(static_shape(sizes[position] for position in op.kept_dims))
    return type


@Canonicalize.register(tensor.ExtractSlice)
def _simplify_extraction(op: tensor.ExtractSlice, rewriter: Rewriter) -> None:
    source = without_cast(op.source)
    if uniform := uniform_like(source, op.kept_sizes, rewriter):
        replace_through_cast(op, uniform, rewriter)
    elif source is not op.source or any(constant_int(value) is not None for value in op.operands[1:]):
        box = _more_static(op, source)
        if box and (source, *box) != (op.source, op.offsets, op.sizes, op.strides):
            replace_through_cast(op, tensor.ExtractSlice.build(source, *box, _slice_type(op, box.sizes)), rewriter)


def merge_extractions(op: tensor.ExtractSlice, rewriter: Rewriter) -> None:
    if isinstance(outer := op.source.owner, tensor.ExtractSlice):
        box = indexing.compose_slices(rewriter, outer, op)
        rewriter.replace(op, tensor.ExtractSlice.build(outer.source, *box, op.result.type))


def _is_updated(value: ir.Value) -> bool:
    """Whether any part of a tensor is inserted into, so that slices of it may be the places where results are made."""
    return any(isinstance(user, tensor.SliceInsertion) and user.dest is value for user in value.users)


@Canonicalize.register(tensor.ExtractSlice)
def _slice_of_slice(op: tensor.ExtractSlice, rewriter: Rewriter) -> None:
    outer = op.source.owner
    if isinstance(outer, tensor.ExtractSlice) and not (_is_updated(op.source) or _is_updated(outer.source)):
        merge_extractions(op, rewriter)


@Canonicalize.register(tensor.SliceInsertion)
def _simplify_insertion(op: tensor.SliceInsertion, rewriter: Rewriter) -> None:
    dest = without_cast(op.dest) if op.results else op.dest
    if dest is op.dest and all(constant_int(value) is None for value in op.operands[2:]):
        return
    box = _more_static(op, dest)
    if not box or (dest, *box) == (op.dest, op.offsets, op.sizes, op.strides):
        return
    type = _slice_type(op, box.sizes)
    with rewriter.before(op.anchor):
        source = tensor.cast(rewriter, op.source, type)
    new = op.build(source, dest, *box)
    if op.results:
        replace_through_cast(op, new, rewriter)
    else:
        rewriter.replace(op, new)


@Canonicalize.register(tensor.InsertSlice)
def _skip_overwritten(op: tensor.InsertSlice, rewriter: Rewriter) -> None:
    if isinstance(earlier := op.dest.owner, tensor.InsertSlice) and op.has_box_of(earlier):
        set_operand(op, 1, earlier.dest, rewriter)
