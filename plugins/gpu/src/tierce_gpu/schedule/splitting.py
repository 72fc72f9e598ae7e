"""`gpu-split-reductions`: where there are too few results to occupy a device, reduces parts of the depth side by side.

The parts are a new parallel loop, and a second generic combines their results.
"""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.ir import AffineDim, AffineMap, Value
from tierce.rewrite import Rewriter
from tierce_gpu.schedule import structure
from tierce_gpu.schedule.candidates import host_functions, host_ops, is_harmless, is_launchable, is_whole
from tierce_gpu.schedule.model import Model
from tierce_gpu.schedule.tilings import best_split
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms import remaking
from tierce_linalg.transforms.analysis import generics
from tierce_linalg.transforms.analysis.reductions import combiner
from tierce_linalg.transforms.building import generic
from tierce_linalg.transforms.graph import lifting
from tierce_std.dialects import arith, indexing
from tierce_std.dialects.mixed import Size, as_value
from tierce_tensor.dialects import tensor
from tierce_vector.dialects import vector

_FEWEST_PARTS, _MOST_PARTS = 4, 512
_ALIGNED = 4
"""Parts whose length is a multiple of this can be read in vectors."""
_UNKNOWN_DEPTH = 1 << 20
"""What a depth of unknown length is taken to be when there is only a handful of results."""


def split_reductions(op: ir.Operation, *, device: Sequence[str] = (), strict_fp: bool = False) -> None:
    """The number of parts depends on the device, and so does the rounding of a sum."""
    model = Model.parse(device)
    for inner in [inner for function in host_functions(op) for inner in host_ops(function)]:
        if not isinstance(inner, linalg.Generic) or len(inner.inits) != 1:
            continue
        loop = _loop_to_split(inner) if structure.can_reorder(inner, strict_fp) else None
        if loop is not None and (parts := _parts(inner, loop, model)) > 1:
            if is_whole(inner):
                _split(inner, loop, parts)
            elif is_launchable(inner):
                _split(lifting.lift(inner), loop, parts)


def _loop_to_split(op: linalg.Generic) -> int | None:
    results = [result for map in op.indexing_maps for result in map.results]
    mixed = {loop for result in results if not isinstance(result, AffineDim) for loop in result.used_dims()}
    repeated = {
        loop for map in op.indexing_maps for loop in op.reduction_dims if map.results.count(AffineDim(loop)) > 1
    }
    loops = [loop for loop in op.reduction_dims if loop not in mixed | repeated]
    plain = is_harmless(op) and not op.index_ops()
    return max(loops, key=lambda loop: structure.length(op, [loop]), default=None) if plain else None


def _parts(op: linalg.Generic, loop: int, model: Model) -> int:
    kind, extents = structure.classify(op, model, False), op.static_loop_ranges()
    if kind == "contraction" and (contraction := structure.as_contraction(op)):
        return 1 if ir.DYNAMIC in extents else best_split(contraction, extents[loop], model)
    results, depth = structure.length(op, generics.parallel_dims(op)), structure.length(op, op.reduction_dims)
    if kind != "rows" or not results:
        return 1
    if extents[loop] == ir.DYNAMIC and results < structure.SHORT:
        depth = _UNKNOWN_DEPTH
    threads_for_part, shortest_part = (32, 512) if structure.runs_across(op) and results > 1 else (512, 8192)
    parts = min(model.busy // (results * threads_for_part), depth // shortest_part, _MOST_PARTS)
    if parts < _FEWEST_PARTS:
        return 1
    if extents[loop] == ir.DYNAMIC:
        return parts
    parts = min(parts, extents[loop])
    return next((count for count in range(parts, parts // 2, -1) if extents[loop] % (_ALIGNED * count) == 0), parts)


def _split(op: linalg.Generic, loop: int, parts: int) -> None:
    b, sum, count = Rewriter.ahead_of(op), combiner(op, 0), len(op.iterator_types)
    assert sum is not None
    extent, init, element = op.loop_ranges(b)[loop], op.inits[0], sum.value.type
    is_even = isinstance(extent, int) and extent % parts == 0
    size = indexing.apply(
        b, AffineDim(0) // parts if is_even else AffineDim(0).ceildiv(_ALIGNED * parts) * _ALIGNED, [extent]
    )
    excess = indexing.apply(b, AffineDim(0) * parts - AffineDim(1), [size, extent])
    neutral = arith.constant(b, vector.identity(sum.kind, element), element)
    inputs, maps = [], []
    for value, map in zip(op.inputs, op.indexing_maps):
        results = list(map.results)
        if AffineDim(loop) in results:
            dim = results.index(AffineDim(loop))
            value = _cut(b, value, dim, [parts, size], excess)
            results.insert(dim, AffineDim(count))
        inputs.append(value)
        maps.append(AffineMap.of(count + 1, results))
    if excess != 0:
        with b.before(sum.op):
            part, step = (b.insert(linalg.Index(each)).result for each in (count, loop))
            position = b(arith.AddI(b(arith.MulI(part, as_value(b, size))), step))
            kept = b(arith.Select(b(arith.CmpI(position, as_value(b, extent), "ult")), sum.value, neutral))
        sum.op.set_operand(sum.op.operands.index(sum.value), kept)
    rank = init.type.rank
    empty = b.insert(tensor.Empty.build([parts, *indexing.sizes_of(b, init)], element)).result
    start = remaking.fill(b, neutral, empty)
    maps.append(AffineMap.of(count + 1, [AffineDim(count), *op.init_maps[0].results]))
    partial = remaking.remake(op, b, [*inputs, start], maps, [*op.iterator_types, "parallel"])
    final_maps = [AffineMap.identity(rank + 1), AffineMap.minor_identity(rank + 1, rank)]
    b.replace(
        op, generic(b, [partial.result], init, final_maps, lambda part, total: vector.combine(b, sum.kind, total, part))
    )


def _cut(b: Rewriter, value: Value, dim: int, sizes: list[Size], excess: Size) -> Value:
    """Pad a dimension and make it two. Kernels read through both ops."""
    before, rank = indexing.sizes_of(b, value), value.type.rank
    if excess != 0:
        high = [excess if i == dim else 0 for i in range(rank)]
        value = b(tensor.Pad.build(value, [0] * rank, high, arith.constant(b, 0, value.type.element)))
    shape = [*before[:dim], *sizes, *before[dim + 1 :]]
    merged = [size if isinstance(size, int) else ir.DYNAMIC for size in before]
    merged[dim] = sizes[0] * sizes[1] if isinstance(sizes[0], int) and isinstance(sizes[1], int) else ir.DYNAMIC
    groups = [[i] if i < dim else [i, i + 1] if i == dim else [i + 1] for i in range(rank)]
    return b(tensor.ExpandShape.build(tensor.cast(b, value, value.type.with_shape(merged)), groups, shape))
