"""`linalg-choose-layouts`: reorders the dimensions of intermediate tensors so that channels come last.

A convolution is quickest with the loop that only its filter varies in innermost. Its result takes that order,
and whatever reads the result follows it, so that a whole network transposes only where it has to.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tierce import ir
from tierce.ir import AffineDim, AffineMap, Value
from tierce.rewrite import Rewriter
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms import remaking
from tierce_linalg.transforms.analysis import generics
from tierce_linalg.transforms.analysis.ordering import must_keep_order
from tierce_linalg.transforms.analysis.reductions import combiner
from tierce_tensor.dialects import tensor

_FEWEST_CHANNELS = 8


class _Moved(NamedTuple):
    value: Value
    order: tuple[int, ...]
    """Dimension i of `value` is dimension `order[i]` of the tensor that it stands for."""


def choose_layouts(op: ir.Operation, *, reorder_sums: bool = True) -> None:
    """With `reorder-sums`, a window's reduction loops also take the order in which its input lies in memory.

    Transposes back to the old order are left for `linalg-fuse-elementwise-ops` to absorb or drop.
    """
    moved: dict[Value, _Moved] = {}
    for inner in op.walk():
        rewriter = Rewriter.ahead_of(inner)
        if generics.on_tensors(inner) and len(inner.results) == 1:
            _lay_out_generic(inner, moved, rewriter, reorder_sums)
        elif isinstance(inner, tensor.Pad | tensor.Concat) and inner.operands[0] in moved:
            order = moved[inner.operands[0]].order
            if new := _reordered(inner, order, moved, rewriter):
                _replace(inner, _Moved(new, order), moved, rewriter)


def _replace(op: ir.Operation, new: _Moved, moved: dict[Value, _Moved], rewriter: Rewriter) -> None:
    back = remaking.transpose(rewriter, new.value, ir.inverse_permutation(new.order))
    moved[back := tensor.cast(rewriter, back, op.result.type)] = new
    rewriter.replace(op, back)


def _in_order(value: Value, order: tuple[int, ...], moved: dict[Value, _Moved], rewriter: Rewriter) -> Value:
    """A tensor with its dimensions in this order: one that is at hand, its fill or broadcast again, or a transpose."""
    if value in moved and moved[value].order == order:
        return moved[value].value
    source = value.owner
    if generics.only_moves(source):
        maps = [*source.indexing_maps[:-1], _permuted(source.indexing_maps[-1], order)]
        operands = [*source.inputs, tensor.empty_like(rewriter, value, order)]
        duplicate = source.clone()
        new = remaking.remake(duplicate, rewriter, operands, maps)
        duplicate.erase()
        return new.result
    return remaking.transpose(rewriter, value, order)


def _reordered(
    op: tensor.Pad | tensor.Concat, order: tuple[int, ...], moved: dict[Value, _Moved], rewriter: Rewriter
) -> Value | None:
    if isinstance(op, tensor.Concat):
        inputs = [_in_order(value, order, moved, rewriter) for value in op.operands]
        type = op.result.type.with_shape(op.result.type.shape[i] for i in order)
        return rewriter(tensor.Concat(inputs, order.index(op.dim), type))
    if (padding := generics.outside_padding(op)) is None:
        return None
    low, high = ([sizes[i] for i in order] for sizes in (op.low, op.high))
    return rewriter(tensor.Pad.build(moved[op.source].value, low, high, padding))


def _permuted(map: AffineMap, order: Sequence[int]) -> AffineMap:
    return AffineMap.of(map.dims, (map.results[i] for i in order))


def _lay_out_generic(op: linalg.Generic, moved: dict[Value, _Moved], rewriter: Rewriter, reorder_sums: bool) -> None:
    """Read the inputs where they have moved to, and order the result after a window's input or else a moved one."""
    operands, maps = list(op.operands), list(op.indexing_maps)
    followed = [i for i, value in enumerate(op.inputs) if value in moved]
    for i in followed:
        operands[i], maps[i] = moved[operands[i]].value, _permuted(maps[i], moved[operands[i]].order)
    windows = [i for i, map in enumerate(maps[:-1]) if any(len(result.used_dims()) > 1 for result in map.results)]
    leader = next(iter(windows + sorted(followed, key=lambda i: -len(maps[i].results))), None)
    if leader is None:
        return
    result_loops = maps[-1].positions()
    last = _channel_loop(op, maps, leader)
    if last is None and leader in followed:
        last = generics.plain_loop(maps[leader].results[-1])
    order = None
    if result_loops and last in result_loops[:-1]:
        order = tuple(sorted(range(len(result_loops)), key=lambda i: result_loops[i] == last))
        operands[-1], maps[-1] = _in_order(operands[-1], order, moved, rewriter), _permuted(maps[-1], order)
    if reorder_sums and windows and not op.index_ops() and combiner(op, 0) and not must_keep_order(op):
        maps = _follow_memory(op, maps, maps[leader])
    new = remaking.remake(op, rewriter, operands, maps)
    if order:
        _replace(op, _Moved(new.result, order), moved, rewriter)
    else:
        rewriter.replace(op, new)


def _channel_loop(op: linalg.Generic, maps: Sequence[AffineMap], image: int) -> int | None:
    """The longest parallel loop that only the filter varies in."""
    if not generics.reuses_inputs(op):
        return None
    extents = op.static_loop_ranges()
    loops = set(generics.parallel_dims(op)) - maps[image].used_dims()
    wide = [loop for loop in loops if extents[loop] == ir.DYNAMIC or extents[loop] >= _FEWEST_CHANNELS]
    return max(wide, key=extents.__getitem__, default=None)


def _follow_memory(op: linalg.Generic, maps: Sequence[AffineMap], image: AffineMap) -> list[AffineMap]:
    """The maps with the reduction loops in the order of the dimensions of the image that they index."""
    depth = {loop: position for position, result in enumerate(image.results) for loop in result.used_dims()}
    slots = op.reduction_dims
    slot_of = dict(zip(sorted(slots, key=lambda loop: depth.get(loop, -1)), slots))
    renamed = [AffineDim(slot_of.get(loop, loop)) for loop in range(image.dims)]
    return [remaking.substitute(map, renamed, map.dims) for map in maps]
