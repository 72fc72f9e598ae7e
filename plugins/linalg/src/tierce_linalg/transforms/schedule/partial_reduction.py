"""Reduces in parts, whose partial results one more op then merges: tile by tile in loops, or all in one op."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from tierce import ir
from tierce.ir import AffineDim, AffineMap
from tierce.rewrite import Builder, Rewriter
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms import remaking
from tierce_linalg.transforms.analysis.reductions import Combiner, combiner
from tierce_linalg.transforms.building import copy_discardable, filled, in_place_of
from tierce_linalg.transforms.generalize import generalize
from tierce_linalg.transforms.graph.reshapes import split_operand
from tierce_linalg.transforms.tiling import Box, Span, TileBuilder
from tierce_linalg.transforms.tiling.loops import Update, build_loops, plan_cuts
from tierce_linalg.transforms.tiling.structured import StructuredTiling, insert_tile
from tierce_std.dialects import arith, indexing, mixed
from tierce_std.dialects.indexing import D0, D1
from tierce_std.dialects.mixed import Size, static_shape
from tierce_tensor.dialects import bufferization, tensor
from tierce_vector.dialects import vector


class TiledReduction(NamedTuple):
    fills: list[ir.Operation]
    """For each result, the op that starts its partial results."""
    op: linalg.Structured
    merges: list[linalg.Reduce]
    loops: list[ir.Operation]


class SplitReduction(NamedTuple):
    init: ir.Operation
    """Makes the tensor of the partial results."""
    fill: linalg.Fill
    op: linalg.Generic
    merge: linalg.Generic


def _neutral(b: Builder, how: Combiner) -> ir.Value:
    return arith.constant(b, vector.identity(how.kind, how.value.type), how.value.type)


def _merge(b: Builder, partial: ir.Value, init: ir.Value, how: Combiner, dimensions: Sequence[int]) -> linalg.Reduce:
    body = linalg.body_for([partial, init])
    with b.at(body.block):
        step = b.insert(how.op.create(body.block.arguments, [how.value.type], dict(how.op.attributes)))
        b.insert(linalg.Yield(step.results))
    return b.insert(linalg.Reduce([partial], [init], tuple(dimensions), [init.type], body))


def _allow_overflow(combiners: Sequence[Combiner]) -> None:
    """What the flags promised held only for the original order."""
    for how in combiners:
        how.op.attributes.pop("overflowFlags", None)


def _checked_combiners(op: linalg.Structured) -> list[Combiner]:
    if not op.has_tensor_semantics:
        raise op.error("cannot be reduced in parts: it works on buffers")
    if any(map.positions() is None or map.used_dims() & set(op.reduction_dims) for map in op.init_maps):
        raise op.error("cannot be reduced in parts: its inits must be indexed by parallel loops alone")
    combiners = [found for number in range(len(op.inits)) if (found := combiner(op, number))]
    if len(combiners) != len(op.inits) or any(isinstance(each.value.type, ir.ShapedType) for each in combiners):
        raise op.error("cannot be reduced in parts: it is not known to be an associative reduction")
    return combiners


def _partial_loops(op: linalg.Structured, cuts: Collection[int], chosen: Collection[int], parallel: bool) -> list[int]:
    """Those of the loops to be cut that get partial results."""
    if stray := set(chosen).difference(op.reduction_dims):
        raise op.error(f"has no reduction loop {min(stray)}")
    reductions = [loop for loop in cuts if loop in op.reduction_dims]
    split = [loop for loop in reductions if loop in chosen or not chosen]
    if not split:
        raise op.error("has no reduction loop among those to be tiled")
    if parallel and split != reductions:
        raise op.error("cannot be tiled in parallel along a reduction loop that has no partial results")
    if any(loop not in reductions and loop not in map.used_dims() for loop in cuts for map in op.init_maps):
        raise op.error("cannot be reduced in parts along a parallel loop that some init lacks")
    return split


def tile_reduction(
    op: linalg.Structured,
    sizes: Sequence[Size],
    rewriter: Rewriter,
    *,
    parallel: bool = False,
    reduction_dims: Collection[int] = (),
) -> TiledReduction:
    """Tile loops, reductions among them, where 0 leaves a loop whole.

    In `scf.for` loops there is a partial result for each position in a tile, which makes the tile elementwise. If
    `parallel`, there is one for each tile of an `scf.forall`. `reduction_dims` limits that to some of the loops.
    """
    combiners, cuts, tiling = _checked_combiners(op), plan_cuts(op, sizes), StructuredTiling()
    split = _partial_loops(op, cuts, reduction_dims, parallel)
    _allow_overflow(combiners)
    b, kinds = TileBuilder(op, rewriter), list(op.iterator_types)
    extra: list[Size] = [cuts[loop] for loop in split]
    if parallel:
        pairs = ([tiling.loop_range(op, loop, b), cuts[loop]] for loop in split)
        extra = [indexing.apply(b, D0.ceildiv(D1), pair) for pair in pairs]
    else:
        kinds = ["parallel" if loop in split else kind for loop, kind in enumerate(kinds)]
    partials = []
    for init, how in zip(op.inits, combiners, strict=True):
        start = _neutral(b, how)
        partials.append(filled(b, start, [*(span.size for span in b.spans(init, [None] * init.type.rank)), *extra]))
    added = [0 if parallel else AffineDim(loop) for loop in split]
    maps = [AffineMap.of(len(kinds), [*map.results, *added]) for map in op.init_maps]
    tiles: list[linalg.Structured] = []

    def slot(span: Span | None, step: Size) -> Span:
        assert span is not None
        if parallel:
            return Span(indexing.apply(b, D0 // D1, [span.offset, step]), 1)
        return Span(0, span.size)

    def body(box: Box, carried: Sequence[ir.Value]) -> list[Update]:
        inputs = [b.read(value, tiling.operand_box(op, at, box, b)) for at, value in enumerate(op.inputs)]
        slots = [slot(box[loop], cuts[loop]) for loop in split]
        boxes = [[*b.spans(init, tiling.result_box(op, at, box, b)), *slots] for at, init in enumerate(op.inits)]
        inits = [b.slice(whole, spans) for whole, spans in zip(carried, boxes, strict=True)]
        tile = linalg.Generic.build(inputs, inits, [*op.indexing_maps[: len(inputs)], *maps], kinds, op.body.clone())
        copy_discardable(op, tile)
        tiles.append(insert_tile(tile, box, b))
        return list(map(Update, tile.results, boxes))

    loops = build_loops(op, cuts, partials, b, parallel, body)
    merges = [
        _merge(b, partial, init, how, range(init.type.rank, partial.type.rank))
        for partial, init, how in zip(loops[0].results, op.inits, combiners, strict=True)
    ]
    rewriter.replace(op, [merge.result for merge in merges])
    b.drop_unused()
    fills = [value.owner for value in partials if isinstance(value.owner, ir.Operation)]
    return TiledReduction(fills, tiles[0], merges, loops)


def _split_fault(op: linalg.Structured, factor: int, position: int) -> str | None:
    if len(op.results) != 1 or not op.reduction_dims or factor < 2:
        return "that takes a reduction with one result, and a factor of at least 2"
    if (extent := op.static_loop_ranges()[op.reduction_dims[0]]) <= 0 or extent % factor:
        return f"its first reduction loop is not a static multiple of {factor}; tile the reduction instead"
    if any(map.positions() is None for map in op.indexing_maps):
        return "its indexing maps are not all projected permutations"
    if not 0 <= position <= op.result.type.rank:
        return f"its partial results cannot have a dimension {position}"
    return None


def split_reduction(
    op: linalg.Structured,
    factor: int,
    rewriter: Rewriter,
    *,
    position: int = 0,
    inner_parallel: bool = False,
    allocate: bool = False,
) -> SplitReduction:
    """Make a parallel loop of `factor` steps, and a shorter reduction, of the first reduction loop.

    The parallel one is the outer unless `inner_parallel`, and is dimension `position` of the partial results. With
    `allocate`, those start from a `bufferization.alloc_tensor`.
    """
    if fault := _split_fault(op, factor, position):
        raise op.error(f"cannot be split: {fault}")
    (how,), (init,), loop = _checked_combiners(op), op.inits, op.reduction_dims[0]
    _allow_overflow([how])
    b, length = in_place_of(op, rewriter), op.static_loop_ranges()[loop] // factor
    sizes, parallel_loop = ((length, factor), loop + 1) if inner_parallel else ((factor, length), loop)
    kinds = list(op.iterator_types)
    kinds.insert(parallel_loop, "parallel")
    *inputs, output = (split_operand(b, value, map, loop, sizes) for value, map in zip(op.operands, op.indexing_maps))

    indices, shape = list(output.map.results), indexing.sizes_of(b, init)
    indices.insert(position, AffineDim(parallel_loop))
    shape.insert(position, factor)
    storage = _storage(b, shape, init.type.element, allocate)
    fill = b.insert(linalg.Fill.build(_neutral(b, how), storage.result))

    operands = [*(each.value for each in inputs), fill.result]
    maps = [*(each.map for each in inputs), AffineMap.of(len(kinds), indices)]
    split = remaking.remake(op, b, operands, maps, kinds)
    old_loops: list[ir.AffineExpr] = [AffineDim(each) for each in range(len(kinds)) if each != loop + 1]
    old_loops[loop] = AffineDim(loop) * sizes[1] + AffineDim(loop + 1)
    remaking.reindex(split.index_ops(), old_loops, len(kinds), b)

    initial = tensor.cast(b, init, init.type.with_shape(static_shape(shape[:position] + shape[position + 1 :])))
    merge = generalize(_merge(b, split.result, initial, how, [position]), b)
    b.replace(op, tensor.cast(b, merge.result, init.type))
    return SplitReduction(storage, fill, split, merge)


def _storage(b: Builder, sizes: Sequence[Size], element: ir.Type, allocate: bool) -> ir.Operation:
    if not allocate:
        return b.insert(tensor.Empty.build(sizes, element))
    dynamic, shape = mixed.split(sizes)
    return b.insert(bufferization.AllocTensor(dynamic_sizes=dynamic, result=ir.TensorType(shape, element)))
