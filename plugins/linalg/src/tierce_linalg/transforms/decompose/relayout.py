"""Spells `linalg.pack` and `linalg.unpack` as a transpose between a reshape and a pad or slice."""

from __future__ import annotations

from typing import NamedTuple

from tierce import ir
from tierce.rewrite import Builder, Rewriter
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.building import in_place_of
from tierce_std.dialects import indexing
from tierce_std.dialects.indexing import D0, D1, D2
from tierce_std.dialects.mixed import Size, collapsed_shape, static_shape
from tierce_tensor.dialects import tensor


class LoweredPack(NamedTuple):
    pad: tensor.Pad | None
    expand: tensor.ExpandShape | None
    transpose: linalg.Transpose


class LoweredUnPack(NamedTuple):
    empty: tensor.Empty
    transpose: linalg.Transpose
    collapse: tensor.CollapseShape | None
    slice: tensor.ExtractSlice | None


class _Strips(NamedTuple):
    """The packed tensor with each tile's dimension back beside the one that it was cut from."""

    order: list[int]
    """The packed dimension that each of its own is."""
    groups: list[list[int]]
    """Its dimensions for each plain one."""
    sizes: list[Size]

    @staticmethod
    def of(op: linalg.Relayout, b: Builder) -> _Strips:
        order, groups = list[int](), []
        for dims in op.packed_dims:
            groups.append(list(range(len(order), len(order) + len(dims))))
            order += dims
        return _Strips(order, groups, [indexing.dim(b, op.packed, position) for position in order])


def lower_pack(op: linalg.Pack, rewriter: Rewriter) -> LoweredPack:
    """Replace a pack with a pad to whole tiles, if it needs one, an expand_shape and a transpose."""
    b = in_place_of(op, rewriter)
    order, groups, sizes = _Strips.of(op, b)
    source, pad, expand = op.source, None, None
    if op.padding_value:
        high: list[Size] = [0] * len(groups)
        for position in op.inner_dims_pos:
            operands = [*(sizes[each] for each in groups[position]), indexing.dim(b, source, position)]
            high[position] = indexing.apply(b, D0 * D1 - D2, operands)
        if any(size != 0 for size in high):
            source = (pad := b.insert(tensor.Pad.build(source, [0] * len(high), high, op.padding_value))).result
    source = tensor.cast(b, source, source.type.with_shape(collapsed_shape(static_shape(sizes), groups)))
    if op.inner_dims_pos:
        source = (expand := b.insert(tensor.ExpandShape.build(source, groups, sizes))).result
    permutation = ir.inverse_permutation(order)
    dest = tensor.cast(b, op.dest, op.dest.type.with_shape(source.type.shape[each] for each in permutation))
    transpose = b.insert(linalg.Transpose.build(source, dest, permutation))
    rewriter.replace(op, tensor.cast(b, transpose.result, op.result.type))
    return LoweredPack(pad, expand, transpose)


def lower_unpack(op: linalg.UnPack, rewriter: Rewriter) -> LoweredUnPack:
    """Replace an unpack with a transpose, a collapse_shape and, if there may be padding to drop, a slice."""
    b = in_place_of(op, rewriter)
    order, groups, sizes = _Strips.of(op, b)
    empty = b.insert(tensor.Empty.build(sizes, op.source.type.element))
    shape = [empty.result.type.shape[order.index(position)] for position in range(len(order))]
    transpose = b.insert(
        linalg.Transpose.build(tensor.cast(b, op.source, op.source.type.with_shape(shape)), empty.result, order)
    )
    value, collapse, slice = transpose.result, None, None
    if op.inner_dims_pos:
        value = (collapse := b.insert(tensor.CollapseShape.build(value, groups))).result
    if not all(ir.DYNAMIC != value.type.shape[at] == op.dest.type.shape[at] for at in op.inner_dims_pos):
        slice = b.insert(tensor.ExtractSlice.build(value, [0] * len(groups), indexing.sizes_of(b, op.dest)))
        value = slice.result
    rewriter.replace(op, tensor.cast(b, value, op.result.type))
    return LoweredUnPack(empty, transpose, collapse, slice)
