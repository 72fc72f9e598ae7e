"""`linalg-fold-unit-extent-dims`: drops loops that run once, and dimensions of size 1, from ops on tensors."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import TypeVar

from tierce import ir
from tierce.ir import AffineConstant, AffineDim, AffineExpr, AffineMap, Value
from tierce.rewrite import Rewriter, apply_patterns, pattern
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms import remaking
from tierce_linalg.transforms.analysis import generics
from tierce_linalg.transforms.graph.reshapes import collapse, expand, replace_with_collapsed
from tierce_std.dialects import indexing
from tierce_std.dialects.mixed import as_value
from tierce_tensor.dialects import tensor

_T = TypeVar("_T")


def fold_unit_dims(op: ir.Operation, *, use_rank_reducing_slices: bool = False) -> None:
    """Reshapes take the place of what is dropped; those between two rewritten ops cancel.

    With `use-rank-reducing-slices`, those that are left become slices and insertions.
    """
    written = set(op.walk()) if use_rank_reducing_slices else set()
    apply_patterns(op, [drop_from_generic, drop_from_pad, drop_from_slice, drop_from_concat], canonical=True)
    if use_rank_reducing_slices:
        for inner in op.walk():
            if isinstance(inner, tensor.CollapseShape | tensor.ExpandShape) and inner not in written:
                _as_slice(inner)


def _as_slice(reshape: tensor.CollapseShape | tensor.ExpandShape) -> None:
    """Spell a reshape as a slice or an insertion, if it only drops or adds dimensions of size 1."""
    source, result, drops = reshape.source, reshape.result, isinstance(reshape, tensor.CollapseShape)
    full = source if drops else result
    if any(sum(full.type.shape[dim] != 1 for dim in group) > 1 for group in reshape.reassociation):
        return
    b, origin = Rewriter.ahead_of(reshape), [0] * full.type.rank
    sizes = [
        as_value(b, size) if extent == ir.DYNAMIC else extent
        for size, extent in zip(indexing.sizes_of(b, full), full.type.shape, strict=True)
    ]
    if drops:
        b.replace(reshape, tensor.ExtractSlice.build(source, origin, sizes, None, result.type))
    else:
        b.replace(reshape, tensor.InsertSlice.build(source, tensor.empty_like(b, result), origin, sizes))


def _groups_dropping(rank: int, dropped: Collection[int]) -> list[list[int]]:
    """The collapse that drops unit dimensions: each joins the next that stays, or else the last."""
    groups, pending = list[list[int]](), list[int]()
    for position in range(rank):
        pending.append(position)
        if position not in dropped:
            groups.append(pending)
            pending = []
    if groups:
        groups[-1] += pending
    return groups


def _without(items: Iterable[_T], dropped: Collection[int]) -> list[_T]:
    return [item for position, item in enumerate(items) if position not in dropped]


def _is_plain(value: Value) -> bool:
    return not isinstance(value.type, ir.TensorType) or value.type.encoding is None


def drop_unit_loops(op: linalg.Generic, rewriter: Rewriter) -> linalg.Generic | None:
    """Replace a generic with a smaller one, and give that; None if there is nothing that can be dropped."""
    if not generics.on_tensors(op) or not all(map(_is_plain, op.operands)):
        return None
    kept = [loop for loop, extent in enumerate(op.static_loop_ranges()) if extent != 1]
    count, zero = len(op.iterator_types), AffineConstant(0)
    renamed: list[AffineExpr] = [AffineDim(kept.index(loop)) if loop in kept else zero for loop in range(count)]
    results = [[result.replace(renamed) for result in each.results] for each in op.indexing_maps]
    dropped = [
        {position for position, result in enumerate(each) if result is zero and value.type.shape[position] == 1}
        for value, each in zip(op.operands, results)
    ]
    if len(kept) == count and not any(dropped):
        return None
    trimmed = [_windows_of_one(old, new, kept) for old, new in zip(op.indexing_maps, results)]
    if any(trimmed[len(op.inputs) :]):
        return None
    operands = [_trim(op, value, loops, rewriter) if loops else value for value, loops in zip(op.operands, trimmed)]
    maps = [AffineMap.of(len(kept), _without(each, gone)) for each, gone in zip(results, dropped)]
    remaking.reindex(op.index_ops(), renamed, len(kept), rewriter)
    groups = [_groups_dropping(len(each), gone) for each, gone in zip(results, dropped)]
    return replace_with_collapsed(op, operands, groups, maps, [op.iterator_types[loop] for loop in kept], rewriter)


@pattern(linalg.Generic)
def drop_from_generic(op: linalg.Generic, rewriter: Rewriter) -> None:
    drop_unit_loops(op, rewriter)


def _windows_of_one(old: AffineMap, new: list[AffineExpr], kept: list[int]) -> dict[int, int]:
    """The dimensions whose index has become just a loop, each with the old number of that loop."""
    return {
        position: kept[after.position]
        for position, (before, after) in enumerate(zip(old.results, new))
        if isinstance(after, AffineDim) and not isinstance(before, AffineDim)
    }


def _trim(op: linalg.Generic, value: Value, loops: dict[int, int], rewriter: Rewriter) -> Value:
    """A dimension that just a loop indexes must be exactly as long as that loop, where a window's may be longer."""
    ranges, sizes = op.loop_ranges(rewriter), indexing.sizes_of(rewriter, value)
    sizes = [ranges[loops[position]] if position in loops else size for position, size in enumerate(sizes)]
    return rewriter(tensor.ExtractSlice.build(value, [0] * len(sizes), sizes))


@pattern(tensor.Pad)
def drop_from_pad(op: tensor.Pad, rewriter: Rewriter) -> None:
    type, value = op.result.type, generics.outside_padding(op)
    dropped = {i for i, size in enumerate(op.source.type.shape) if size == 1 and (op.low[i], op.high[i]) == (0, 0)}
    if not dropped or value is None or not type.is_static or not op.source.type.is_static:
        return
    groups = _groups_dropping(type.rank, dropped)
    low, high = _without(op.low, dropped), _without(op.high, dropped)
    if all(isinstance(size, int) for size in low + high) and groups:
        padded = rewriter(tensor.Pad.build(collapse(rewriter, op.source, groups), low, high, value))
        rewriter.replace(op, expand(rewriter, padded, groups, type.shape, type))


@pattern(tensor.ExtractSlice)
def drop_from_slice(op: tensor.ExtractSlice, rewriter: Rewriter) -> None:
    """Only where the unit dimensions came from a reshape, which can then move on to meet its inverse."""
    source, type = op.source, op.result.type
    dropped = {i for i, size in enumerate(source.type.shape) if size == 1 and op.sizes[i] == 1}
    if not dropped or not isinstance(source.owner, tensor.ExpandShape) or type.rank != source.type.rank:
        return
    groups = _groups_dropping(type.rank, dropped)
    offsets, sizes, strides = (_without(each, dropped) for each in (op.offsets, op.sizes, op.strides))
    sliced = rewriter(tensor.ExtractSlice.build(collapse(rewriter, source, groups), offsets, sizes, strides))
    rewriter.replace(op, expand(rewriter, sliced, groups, op.sizes, type))


@pattern(tensor.Concat)
def drop_from_concat(op: tensor.Concat, rewriter: Rewriter) -> None:
    type = op.result.type
    dropped = {i for i, size in enumerate(type.shape) if size == 1 and i != op.dim}
    if dropped and all(value.type.is_static for value in (*op.operands, op.result)):
        groups = _groups_dropping(type.rank, dropped)
        inputs = [collapse(rewriter, value, groups) for value in op.operands]
        shape = _without(type.shape, dropped)
        joined = tensor.Concat(inputs, op.dim - sum(i < op.dim for i in dropped), type.with_shape(shape))
        rewriter.replace(op, expand(rewriter, rewriter(joined), groups, type.shape, type))
