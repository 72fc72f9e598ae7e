"""Tiles a reduction into partial results, which one more op then merges."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tierce import ir
from tierce.ir import AffineDim, AffineMap
from tierce.rewrite import Builder, Rewriter
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.building import copy_discardable, filled
from tierce_linalg.transforms.reductions import Combiner, combiner
from tierce_linalg.transforms.tiling import Box, Span, TileBuilder
from tierce_linalg.transforms.tiling.loops import Update, build_loops, plan_cuts
from tierce_linalg.transforms.tiling.structured import StructuredTiling, insert_tile
from tierce_std.dialects import arith, indexing
from tierce_std.dialects.mixed import Size
from tierce_vector.dialects import vector


class TiledReduction(NamedTuple):
    fills: list[ir.Operation]
    """For each result, the op that starts its partial results."""
    op: linalg.Structured
    merges: list[linalg.Reduce]
    loops: list[ir.Operation]


def _merge(b: Builder, partial: ir.Value, init: ir.Value, how: Combiner) -> linalg.Reduce:
    body = linalg.body_for([partial, init])
    with b.at(body.block):
        step = how.op.create(body.block.arguments, [how.value.type], dict(how.op.attributes))
        step.attributes.pop("overflowFlags", None)  # they held only for the original order
        b.insert(linalg.Yield(b.insert(step).results))
    dimensions = tuple(range(init.type.rank, partial.type.rank))
    return b.insert(linalg.Reduce([partial], [init], dimensions, [init.type], body))


def _checked_combiners(op: linalg.Structured) -> list[Combiner]:
    if not op.has_tensor_semantics:
        raise op.error("cannot be tiled into partial results: it works on buffers")
    if any(map.positions() is None or map.used_dims() & set(op.reduction_dims) for map in op.init_maps):
        raise op.error("cannot be tiled into partial results: its inits must be indexed by parallel loops alone")
    combiners = [found for number in range(len(op.inits)) if (found := combiner(op, number))]
    if len(combiners) != len(op.inits) or any(isinstance(each.value.type, ir.ShapedType) for each in combiners):
        raise op.error("cannot be tiled into partial results: it is not known to be an associative reduction")
    return combiners


def tile_reduction(
    op: linalg.Structured, sizes: Sequence[Size], rewriter: Rewriter, *, parallel: bool = False
) -> TiledReduction:
    """Tile loops, reductions among them, where 0 leaves a loop whole.

    In `scf.for` loops there is a partial result for each position in a tile, which makes the tile elementwise. If
    `parallel`, there is one for each tile of an `scf.forall`.
    """
    combiners, cuts, tiling = _checked_combiners(op), plan_cuts(op, sizes), StructuredTiling()
    split = [loop for loop in cuts if loop in op.reduction_dims]
    if not split:
        raise op.error("has no reduction loop among those to be tiled")
    if any(loop not in split and loop not in map.used_dims() for loop in cuts for map in op.init_maps):
        raise op.error("cannot be tiled into partial results along a parallel loop that some init lacks")
    b, kinds = TileBuilder(op, rewriter), list(op.iterator_types)
    extra: list[Size] = [cuts[loop] for loop in split]
    if parallel:
        pairs = ([tiling.loop_range(op, loop, b), cuts[loop]] for loop in split)
        extra = [indexing.apply(b, AffineDim(0).ceildiv(AffineDim(1)), pair) for pair in pairs]
    else:
        kinds = ["parallel" if loop in split else kind for loop, kind in enumerate(kinds)]
    partials = []
    for init, how in zip(op.inits, combiners, strict=True):
        start = arith.constant(b, vector.identity(how.kind, init.type.element), init.type.element)
        partials.append(filled(b, start, [*(span.size for span in b.spans(init, [None] * init.type.rank)), *extra]))
    added = [0 if parallel else AffineDim(loop) for loop in split]
    maps = [AffineMap.of(len(kinds), [*map.results, *added]) for map in op.init_maps]
    tiles: list[linalg.Structured] = []

    def slot(span: Span | None, step: Size) -> Span:
        assert span is not None
        if parallel:
            return Span(indexing.apply(b, AffineDim(0) // AffineDim(1), [span.offset, step]), 1)
        return Span(0, span.size)

    def body(box: Box, carried: Sequence[ir.Value]) -> list[Update]:
        inputs = [b.read(value, tiling.operand_box(op, at, box, b)) for at, value in enumerate(op.inputs)]
        slots = [slot(box[loop], cuts[loop]) for loop in split]
        boxes = [[*b.spans(init, tiling.result_box(op, at, box, b)), *slots] for at, init in enumerate(op.inits)]
        inits = [b.slice(whole, spans) for whole, spans in zip(carried, boxes, strict=True)]
        tile = linalg.Generic.build(inputs, inits, [*op.indexing_maps[: len(inputs)], *maps], kinds, op.body.clone())
        copy_discardable(op, tile)
        for number in range(len(inits)):
            if found := combiner(tile, number):
                found.op.attributes.pop("overflowFlags", None)
        tiles.append(insert_tile(tile, box, b))
        return list(zip(tile.results, boxes, strict=True))

    loops = build_loops(op, cuts, partials, b, parallel, body)
    merges = [_merge(b, *parts) for parts in zip(loops[0].results, op.inits, combiners, strict=True)]
    rewriter.replace(op, [merge.result for merge in merges])
    b.drop_unused()
    fills = [value.owner for value in partials if isinstance(value.owner, ir.Operation)]
    return TiledReduction(fills, tiles[0], merges, loops)
