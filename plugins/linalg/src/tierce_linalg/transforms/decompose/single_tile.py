"""Patterns that spell a pack or unpack of a single tile as a pad, a transpose and slices, with no reshape."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.rewrite import Rewriter, pattern
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.decompose.relayout import lower_pack, lower_unpack
from tierce_std.dialects import indexing
from tierce_std.dialects.indexing import D0, D1
from tierce_std.dialects.mixed import Size, as_size, static_shape
from tierce_tensor.dialects import tensor


def _is_one_tile(op: linalg.Relayout) -> bool:
    return all(size == 1 for size in op.packed.type.shape[: op.plain.type.rank])


def _transpose(b: Rewriter, value: ir.Value, order: Sequence[int]) -> ir.Value:
    if list(order) == sorted(order):
        return value
    return b.insert(linalg.Transpose.build(value, tensor.empty_like(b, value, order), order)).result


def _part(b: Rewriter, value: ir.Value, sizes: Sequence[Size], kept: Sequence[int]) -> ir.Value:
    """The corner of a tensor with these sizes, in just the dimensions `kept`."""
    shape = static_shape(sizes[dim] for dim in kept)
    return b(tensor.ExtractSlice.build(value, [0] * len(sizes), sizes, None, value.type.with_shape(shape)))


def _insert(b: Rewriter, value: ir.Value, dest: ir.Value, kept: Sequence[int]) -> tensor.InsertSlice:
    sizes: list[Size] = [1] * dest.type.rank
    for dim, size in zip(kept, indexing.sizes_of(b, value), strict=True):
        sizes[dim] = size
    shape = static_shape(sizes[dim] for dim in kept)
    return tensor.InsertSlice.build(tensor.cast(b, value, value.type.with_shape(shape)), dest, [0] * len(sizes), sizes)


@pattern(linalg.Pack)
def decompose_pack(op: linalg.Pack, b: Rewriter) -> None:
    if not _is_one_tile(op):
        lower_pack(op, b)
        return
    source, rank, tiled = op.source, op.source.type.rank, sorted(op.inner_dims_pos)
    sizes: list[Size] = [1] * rank
    for dim, tile in zip(op.inner_dims_pos, op.tiles, strict=True):
        sizes[dim] = as_size(tile)
    if op.padding_value:
        pairs = zip(sizes, indexing.sizes_of(b, source), strict=True)
        high = [indexing.apply(b, D0 - D1, pair) if i in tiled else 0 for i, pair in enumerate(pairs)]
        shape = [sizes[i] if i in tiled else size for i, size in enumerate(source.type.shape)]
        type = source.type.with_shape(static_shape(shape))
        source = b.insert(tensor.Pad.build(source, [0] * rank, high, op.padding_value, type)).result
    tile = _transpose(b, _part(b, source, sizes, tiled), [tiled.index(dim) for dim in op.inner_dims_pos])
    b.replace(op, _insert(b, tile, op.dest, range(rank, op.dest.type.rank)))


@pattern(linalg.UnPack)
def decompose_unpack(op: linalg.UnPack, b: Rewriter) -> None:
    if not _is_one_tile(op):
        lower_unpack(op, b)
        return
    rank, tiled, extents = op.dest.type.rank, sorted(op.inner_dims_pos), indexing.sizes_of(b, op.dest)
    sizes: list[Size] = [*[1] * rank, *(extents[dim] for dim in op.inner_dims_pos)]
    tile = _part(b, op.source, sizes, range(rank, len(sizes)))
    b.replace(op, _insert(b, _transpose(b, tile, [op.inner_dims_pos.index(dim) for dim in tiled]), op.dest, tiled))
