"""Tiling for structured ops."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tierce import ir
from tierce.ir import AffineDim, AffineExpr
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.building import shift_uses
from tierce_linalg.transforms.generalize import as_generic
from tierce_linalg.transforms.tiling.interface import Box, Span, Tileable, TileBuilder, Tiling
from tierce_linalg.transforms.tiling.windows import moving_part, reach, window_fault
from tierce_std.dialects import indexing
from tierce_std.dialects.indexing import D0, D1, D2
from tierce_std.dialects.mixed import Size


class StructuredTiling(Tileable):
    """A tile is the same op, with the same maps, on the slices that it reaches."""

    def iterator_types(self, op: linalg.Structured) -> Sequence[str]:
        return op.iterator_types

    def loop_range(self, op: linalg.Structured, loop: int, b: TileBuilder) -> Size:
        # A static size if there is one, and otherwise an init's, which lets fusion see that the tiles cover it.
        sources, operands, first_init = linalg.loop_sources(op.indexing_maps)[loop], op.operands, len(op.inputs)
        is_dynamic = {(operand, dim): operands[operand].type.shape[dim] == ir.DYNAMIC for operand, dim in sources}
        operand, dim = min(sources, key=lambda source: (is_dynamic[source], source[0] < first_init))
        return b.size(operands[operand], dim)

    def result_loops(self, op: linalg.Structured, result: int) -> Sequence[int | None]:
        exprs = op.init_maps[result].results
        used = [loop for expr in exprs for loop in expr.used_dims()]
        return [e.position if isinstance(e, AffineDim) and used.count(e.position) == 1 else None for e in exprs]

    def result_box(self, op: linalg.Structured, result: int, box: Box, b: TileBuilder) -> Box:
        return self.operand_box(op, len(op.inputs) + result, box, b)

    def refusal(self, op: linalg.Structured, cuts: Mapping[int, int]) -> str | None:
        for number, map in enumerate(op.indexing_maps):
            for expr in map.results:
                if fault := window_fault(expr, map.dims, cuts):
                    return f"the index '{expr}' of its operand #{number} {fault}"
        return None

    def operand_box(self, op: linalg.Structured, operand: int, box: Box, b: TileBuilder) -> Box:
        return [
            box[expr.position] if isinstance(expr, AffineDim) else self._window(op, operand, position, expr, box, b)
            for position, expr in enumerate(op.indexing_maps[operand].results)
        ]

    def _window(
        self, op: linalg.Structured, operand: int, position: int, expr: AffineExpr, box: Box, b: TileBuilder
    ) -> Span | None:
        used = expr.used_dims()
        if not (cut := frozenset(loop for loop in used if box[loop])):
            return None
        moving, rest_rises = moving_part(expr, cut)
        ranges = [self.loop_range(op, loop, b) if loop in used else 0 for loop in range(len(box))]
        spans = [span or Span(0, size) for span, size in zip(box, ranges, strict=True)]
        sizes = [span.size if loop in used else 0 for loop, span in enumerate(spans)]
        offset = indexing.apply(b, moving - moving.evaluate([0] * len(box)), [span.offset for span in spans])
        if rest_rises:
            return Span(offset, reach(b, expr, sizes))
        # Whatever the other terms do, such as reverse a filter, they stay within what the whole op leaves them.
        extents = [b.size(op.operands[operand], position), reach(b, moving, ranges), reach(b, moving, sizes)]
        return Span(offset, indexing.apply(b, D0 - D1 + D2, extents))

    def tile(self, op: linalg.Structured, box: Box, b: TileBuilder) -> linalg.Structured:
        first_init = len(op.inputs)
        operands = [
            (b.read if number < first_init else b.slice)(value, self.operand_box(op, number, box, b))
            for number, value in enumerate(op.operands)
        ]
        tile = op.with_operands(operands)
        if isinstance(tile, linalg.Named) and tile.index_ops():  # its custom form has no body to hold the offsets
            named, tile = tile, as_generic(tile)
            named.erase()
        return insert_tile(tile, box, b)


def insert_tile(tile: linalg.Structured, box: Box, b: TileBuilder) -> linalg.Structured:
    """Insert the op for a box, and have its `linalg.index` ops still count from the start of the whole."""
    b.insert(tile)
    for index in tile.index_ops():
        if (span := box[index.dim]) and span.offset != 0:
            with b.after(index):
                shift_uses(b, index.result, span.offset)
    return tile


Tiling.register(linalg.Structured)(StructuredTiling())
