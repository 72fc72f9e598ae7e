"""Tiling for the linalg dialect's ops."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tierce import ir
from tierce.ir import AffineDim, AffineExpr
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.building import copy_discardable, shift_uses
from tierce_linalg.transforms.divisibility import known_divisor
from tierce_linalg.transforms.generalize import as_generic
from tierce_linalg.transforms.tiling.interface import Box, Span, Tileable, TileBuilder, Tiling
from tierce_linalg.transforms.tiling.windows import moving_part, reach, window_fault
from tierce_std.dialects import indexing
from tierce_std.dialects.mixed import Size, as_size
from tierce_tensor.dialects import tensor

_FIRST, _SECOND, _THIRD, _FOURTH = map(AffineDim, range(4))


class StructuredTiling(Tileable):
    """A tile is the same op, with the same maps, on the slices that it reaches."""

    def iterator_types(self, op: linalg.Structured) -> Sequence[str]:
        return op.iterator_types

    def loop_range(self, op: linalg.Structured, loop: int, b: TileBuilder) -> Size:
        # An init's size lets fusion see that the tiles cover it.
        sources, operands, first_init = linalg.loop_sources(op.indexing_maps)[loop], op.operands, len(op.inputs)
        i, j = min(sources, key=lambda at: (operands[at[0]].type.shape[at[1]] == ir.DYNAMIC, at[0] < first_init))
        return b.size(operands[i], j)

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
        return Span(offset, indexing.apply(b, _FIRST - _SECOND + _THIRD, extents))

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


def _insert_like(op: ir.Operation, tile: ir.Operation, b: TileBuilder) -> ir.Operation:
    copy_discardable(op, tile)
    b.insert(tile)
    return tile


class SoftmaxTiling(Tileable):
    def iterator_types(self, op: linalg.Softmax) -> Sequence[str]:
        return ["reduction" if loop == op.dimension else "parallel" for loop in range(op.input.type.rank)]

    def loop_range(self, op: linalg.Softmax, loop: int, b: TileBuilder) -> Size:
        return b.size(op.output, loop)

    def refusal(self, op: linalg.Softmax, cuts: Mapping[int, int]) -> str | None:
        return f"each of its elements needs the whole of dimension {op.dimension}" if op.dimension in cuts else None

    def tile(self, op: linalg.Softmax, box: Box, b: TileBuilder) -> ir.Operation:
        source, output = b.read(op.input, box), b.slice(op.output, box)
        return _insert_like(op, linalg.Softmax(source, output, op.dimension, linalg.tensor_types([output])), b)


class PackTiling(Tileable):
    """The loops are the outer dimensions of the result."""

    def iterator_types(self, op: linalg.Pack) -> Sequence[str]:
        return ["parallel"] * op.source.type.rank

    def result_loops(self, op: linalg.Pack, result: int) -> Sequence[int | None]:
        return [*range(op.source.type.rank), *[None] * len(op.inner_dims_pos)]

    def tile(self, op: linalg.Pack, box: Box, b: TileBuilder) -> ir.Operation:
        source = [box[op.outer_order.index(position)] for position in range(len(box))]
        for position, tile in zip(op.inner_dims_pos, op.tiles, strict=True):
            if span := source[position]:
                extent = b.size(op.source, position)
                divides = isinstance(extent, int) and isinstance(tile, int) and extent % tile == 0
                limits = [_SECOND * _THIRD] + [_FOURTH - _FIRST * _THIRD] * bool(op.padding_value and not divides)
                size = indexing.minimum(b, limits, [*span, tile, extent])
                source[position] = Span(indexing.apply(b, _FIRST * _SECOND, [span.offset, tile]), size)
        operands = b.read(op.source, source), b.slice(op.dest, self.result_box(op, 0, box, b))
        tiled = linalg.Pack.build(*operands, op.inner_dims_pos, op.tiles, op.padding_value, op.outer_dims_perm)
        return _insert_like(op, tiled, b)


class UnPackTiling(Tileable):
    """A box that does not start on a tile's edge is cut out of the whole tiles that it touches."""

    def tile(self, op: linalg.UnPack, box: Box, b: TileBuilder) -> ir.Operation:
        outer, skipped = list(box), dict[int, Size]()
        for position, tile in zip(op.inner_dims_pos, op.tiles, strict=True):
            if span := box[position]:
                before: Size = 0
                if not (isinstance(tile := as_size(tile), int) and known_divisor(span.offset) % tile == 0):
                    before = skipped[position] = indexing.apply(b, _FIRST % _SECOND, [span.offset, tile])
                first = indexing.apply(b, _FIRST // _SECOND, [span.offset, tile])
                count = indexing.apply(b, (_FIRST + _SECOND).ceildiv(_THIRD), [before, span.size, tile])
                outer[position] = Span(first, count)
        source = b.read(op.source, [*(outer[position] for position in op.outer_order), *[None] * len(op.tiles)])
        if skipped:
            sizes = [span.size for span in b.spans(op.dest, box)]
            offsets = [skipped.get(position, 0) for position in range(len(box))]
            widened = [indexing.apply(b, _FIRST + _SECOND, pair) for pair in zip(offsets, sizes, strict=True)]
            dest = b(tensor.Empty.build(widened, op.dest.type.element))
        else:
            dest = b.slice(op.dest, box)
        tiled = _insert_like(op, linalg.UnPack.build(source, dest, op.inner_dims_pos, op.tiles, op.outer_dims_perm), b)
        if skipped:
            b.insert(tiled := tensor.ExtractSlice.build(tiled.result, offsets, sizes))
        return tiled


Tiling.register(linalg.Structured)(StructuredTiling())
Tiling.register(linalg.Softmax)(SoftmaxTiling())
Tiling.register(linalg.Pack)(PackTiling())
Tiling.register(linalg.UnPack)(UnPackTiling())
