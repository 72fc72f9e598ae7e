"""Moves reshapes out from between generics, where they would keep them from fusing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tierce import ir
from tierce.ir import AffineDim, AffineExpr, AffineMap, Value
from tierce.rewrite import Builder, Rewriter, pattern
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms import remaking
from tierce_linalg.transforms.analysis import generics
from tierce_linalg.transforms.analysis.ordering import must_keep_order
from tierce_std.dialects import indexing
from tierce_std.dialects.mixed import Groups, Size, as_value, collapsed_shape
from tierce_tensor.dialects import tensor


def collapse(b: Builder, value: Value, groups: Groups) -> Value:
    """A tensor with one dimension for each group. A scalar stays as it is."""
    if not isinstance(value.type, ir.TensorType) or len(groups) == value.type.rank:
        return value
    return b(tensor.CollapseShape.build(value, groups))


def expand(b: Builder, value: Value, groups: Groups, sizes: Sequence[Size], type: ir.TensorType) -> Value:
    """Undo `collapse` for a tensor of this type and these sizes."""
    if len(groups) == type.rank:
        return value
    # A size that the type leaves open must stay so, or the collapsed type would not fit.
    listed = [as_value(b, size) if extent == ir.DYNAMIC else extent for size, extent in zip(sizes, type.shape)]
    return b(tensor.ExpandShape.build(value, groups, listed))


def _operand_groups(map: AffineMap, runs: Sequence[Sequence[int]]) -> list[list[int]] | None:
    """How an operand collapses when each run of loops becomes one loop, or None if it cannot."""
    starts = {run[0]: list(run) for run in runs}
    merged = {loop for run in runs for loop in run}
    loops, groups, position = [generics.plain_loop(result) for result in map.results], [], 0
    while position < len(loops):
        first = loops[position]
        run = None if first is None else starts.get(first)
        if run and loops[position : position + len(run)] == run:
            groups.append(list(range(position, position + len(run))))
        elif map.results[position].used_dims() & merged:
            return None
        else:
            groups.append([position])
        position += len(groups[-1])
    return groups


@pattern(linalg.Generic)
def sink_expansion(op: linalg.Generic, rewriter: Rewriter) -> None:
    """Work on a generic's result as it is, and expand afterwards."""
    if not generics.on_tensors(op) or generics.reuses_inputs(op):
        return
    for value, map in zip(op.inputs, op.indexing_maps):
        source, loops = value.owner, map.positions()
        if not isinstance(source, tensor.ExpandShape) or not isinstance(source.source.owner, linalg.Generic):
            continue
        runs = [[loops[i] for i in group] for group in source.reassociation if len(group) > 1] if loops else []
        if runs and _collapse_loops(op, runs, rewriter):
            return


def _collapse_loops(op: linalg.Generic, runs: list[list[int]], rewriter: Rewriter) -> bool:
    """Make one loop of each run of loops, if every operand can follow."""
    kinds, indices = op.iterator_types, op.index_ops()
    groups = [found for map in op.indexing_maps if (found := _operand_groups(map, runs)) is not None]
    if len(groups) < len(op.operands) or any(index.dim in run for index in indices for run in runs):
        return False
    for run in runs:
        if len({kinds[loop] for loop in run}) > 1:
            return False
        # The order of iterations survives only if the loops already follow one another.
        if run != list(range(run[0], run[0] + len(run))) and (kinds[run[0]] != "parallel" or must_keep_order(op)):
            return False
    kept = [loop for loop in range(len(kinds)) if not any(loop in run[1:] for run in runs)]
    renamed: list[AffineExpr] = [AffineDim(kept.index(loop) if loop in kept else 0) for loop in range(len(kinds))]
    maps = [
        AffineMap.of(len(kept), (map.results[group[0]].replace(renamed) for group in each))
        for map, each in zip(op.indexing_maps, groups)
    ]
    remaking.reindex(indices, renamed, len(kept), rewriter)
    replace_with_collapsed(op, op.operands, groups, maps, [kinds[loop] for loop in kept], rewriter)
    return True


def _sizes_before_collapse(value: Value, position: int) -> tuple[int, ...] | None:
    """The sizes that a dimension is made of, if a reshape has made it of several of a generic's."""
    reshape = value.owner
    if not isinstance(reshape, tensor.CollapseShape) or not isinstance(reshape.source.owner, linalg.Generic):
        return None
    group = reshape.reassociation[position]
    return tuple(reshape.source.type.shape[dim] for dim in group) if len(group) > 1 else None


@pattern(linalg.Generic)
def sink_collapse(op: linalg.Generic, rewriter: Rewriter) -> None:
    """Split a parallel loop that a reshape has made of several, if it is a batch or every input is so reshaped."""
    maps = [map.positions() for map in op.indexing_maps]
    if not generics.on_tensors(op) or None in maps or op.index_ops():
        return
    splits: dict[int, list[tuple[int, ...] | None]] = {}
    for value, loops in zip(op.inputs, maps):
        for position, loop in enumerate(loops or ()):
            splits.setdefault(loop, []).append(_sizes_before_collapse(value, position))
    for loop, found in splits.items():
        sizes = next(filter(None, found), None)
        if sizes is None or ir.DYNAMIC in sizes or 1 in sizes or loop in op.reduction_dims:
            continue
        wanted = len(found) == len(op.inputs) if generics.reuses_inputs(op) else set(found) == {sizes}
        if wanted and generics.is_static(op):
            _split_loop(op, loop, sizes, rewriter)
            return


class SplitOperand(NamedTuple):
    value: Value
    map: AffineMap
    groups: Groups
    """What collapses it again."""


def split_operand(b: Builder, value: Value, map: AffineMap, loop: int, sizes: Sequence[int]) -> SplitOperand:
    """An operand, whose map is a projected permutation, once a static loop has become several of these sizes."""
    extra, loops, groups, shape = len(sizes) - 1, list[int](), list[list[int]](), list[int]()
    for old, size in zip(map.positions() or (), linalg.shape_of(value), strict=True):
        new = range(loop, loop + len(sizes)) if old == loop else [old + extra if old > loop else old]
        groups.append(list(range(len(loops), len(loops) + len(new))))
        loops += new
        shape += sizes if old == loop else [size]
    if len(shape) > len(groups):
        whole = zip(map.positions() or (), indexing.sizes_of(b, value), strict=True)
        expanded = [part for old, size in whole for part in (sizes if old == loop else [size])]
        value = tensor.cast(b, value, value.type.with_shape(collapsed_shape(shape, groups)))
        value = expand(b, value, groups, expanded, value.type.with_shape(shape))
    return SplitOperand(value, AffineMap.projection(map.dims + extra, loops), groups)


def _split_loop(op: linalg.Generic, loop: int, sizes: tuple[int, ...], rewriter: Rewriter) -> None:
    split = [split_operand(rewriter, value, map, loop, sizes) for value, map in zip(op.operands, op.indexing_maps)]
    operands, maps, groups = zip(*split, strict=True)
    kinds = [*op.iterator_types[:loop], *["parallel"] * len(sizes), *op.iterator_types[loop + 1 :]]
    results = remaking.remake(op, rewriter, operands, maps, kinds).results
    rewriter.replace(op, [collapse(rewriter, *pair) for pair in zip(results, groups[len(op.inputs) :])])


@pattern(tensor.ExpandShape, tensor.CollapseShape)
def reshape_fill(op: tensor.ExpandShape | tensor.CollapseShape, rewriter: Rewriter) -> None:
    """A fill can be made in any shape."""
    source = op.source.owner
    if not generics.is_elementwise(source) or not op.result.type.is_static:
        return
    if not source.defines(value := source.body.block.terminator.operands[0]):
        rewriter.replace(op, remaking.fill(rewriter, value, tensor.empty_like(rewriter, op.result)))


@pattern(tensor.ExtractSlice)
def slice_before_moving(op: tensor.ExtractSlice, rewriter: Rewriter) -> None:
    """A slice of a transpose or broadcast is the same of a slice, which its users can then absorb."""
    source = op.source.owner
    if not generics.only_moves(source) or len(source.inputs) != 1 or source.parent is not op.parent:
        return
    read, written = (map.positions() for map in source.indexing_maps)
    if not read or not written or op.dropped_dims or not op.result.type.is_static:
        return
    dims = [written.index(loop) for loop in read]
    offsets, sizes, strides = ([each[dim] for dim in dims] for each in (op.offsets, op.sizes, op.strides))
    sliced = rewriter(tensor.ExtractSlice.build(source.inputs[0], offsets, sizes, strides))
    rewriter.replace(op, source.with_operands([sliced, tensor.empty_like(rewriter, op.result)]))


def replace_with_collapsed(
    op: linalg.Generic,
    operands: Sequence[Value],
    groups: Sequence[Groups],
    maps: Sequence[AffineMap],
    iterator_types: Sequence[str],
    rewriter: Rewriter,
) -> linalg.Generic:
    """Replace a generic with one on its collapsed operands, whose results are expanded again."""
    collapsed = [collapse(rewriter, value, each) for value, each in zip(operands, groups)]
    new = remaking.remake(op, rewriter, collapsed, maps, iterator_types)
    results = [
        expand(rewriter, result, each, indexing.sizes_of(rewriter, init), init.type)
        for result, init, each in zip(new.results, op.inits, groups[len(op.inputs) :])
    ]
    rewriter.replace(op, results)
    return new
