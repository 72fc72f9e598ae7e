"""Cuts one loop of a structured op in two, and gives each part an op of its own."""

from __future__ import annotations

from tierce import ir
from tierce.ir import AffineDim
from tierce.rewrite import Rewriter
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.tiling.interface import Span, TileBuilder, redirect_init
from tierce_linalg.transforms.tiling.loops import Update, plan_cuts, tileable
from tierce_std.dialects import indexing
from tierce_std.dialects.indexing import D0, D1
from tierce_std.dialects.mixed import Size


def split(op: linalg.Structured, loop: int, size: Size, rewriter: Rewriter) -> list[ir.Operation]:
    """Replace an op with one for the first `size` iterations of a loop, and one for the rest."""
    count = len(op.iterator_types)
    if not 0 <= loop < count or size == 0:
        raise op.error(f"has {count} loops, so it cannot be split after {size} iterations of loop {loop}")
    plan_cuts(op, [*[0] * loop, size])
    tiling, parts = tileable(op), list[ir.Operation]()
    b = TileBuilder(op, rewriter)
    extent = tiling.loop_range(op, loop, b)
    middle = indexing.minimum(b, [D0, D1], [size, extent])
    rest = indexing.apply(b, D0 - D1, [extent, middle])
    if rest == 0:
        return [op]
    inits = list(op.inits) if op.results else []
    wholes = inits
    for span in (Span(0, middle), Span(_start_of_rest(b, op, loop, middle, extent), rest)):
        b, box = TileBuilder(op, rewriter), [span if each == loop else None for each in range(count)]
        parts.append(tiling.tile(op, box, b))
        updated = []
        for value, init, whole in zip(parts[-1].results, inits, wholes, strict=True):
            if whole is not init:
                redirect_init(value, init, whole)
            update = Update(value, b.spans(init, tiling.result_box(op, value.index, box, b)))
            updated.append(b.insert(update.insertion(b, whole)).result)
        wholes = updated
    rewriter.replace(op, wholes)
    return parts


def _start_of_rest(b: TileBuilder, op: linalg.Structured, loop: int, middle: Size, extent: Size) -> Size:
    """Where the second part starts. If it turns out empty, a window one step past the last may be out of bounds."""
    indices = (expr for map in op.indexing_maps for expr in map.results if loop in expr.used_dims())
    if (isinstance(extent, int) and isinstance(middle, int)) or all(isinstance(expr, AffineDim) for expr in indices):
        return middle
    within = indexing.minimum(b, [D0, D1 - 1], [middle, extent])
    return indexing.maximum(b, [D0, D1], [within, 0])
