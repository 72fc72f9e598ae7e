"""Tiling for the linalg ops that are not structured: softmax, pack and unpack."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tierce import ir
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.analysis.divisibility import known_divisor
from tierce_linalg.transforms.building import copy_discardable
from tierce_linalg.transforms.tiling.interface import Box, Span, Tileable, TileBuilder, Tiling
from tierce_std.dialects import indexing
from tierce_std.dialects.indexing import D0, D1, D2, D3
from tierce_std.dialects.mixed import Size, as_size
from tierce_tensor.dialects import tensor


def _insert_like(op: ir.Operation, tile: ir.Operation, b: TileBuilder) -> ir.Operation:
    copy_discardable(op, tile)
    return b.insert(tile)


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
        source = [box[dims[0]] for dims in op.packed_dims]
        for position, tile in zip(op.inner_dims_pos, op.tiles, strict=True):
            if span := source[position]:
                extent = b.size(op.source, position)
                divides = isinstance(extent, int) and isinstance(tile, int) and extent % tile == 0
                limits = [D1 * D2]
                if op.padding_value and not divides:  # the last tile reaches past the source
                    limits.append(D3 - D0 * D2)
                size = indexing.minimum(b, limits, [*span, tile, extent])
                source[position] = Span(indexing.apply(b, D0 * D1, [span.offset, tile]), size)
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
                    before = skipped[position] = indexing.apply(b, D0 % D1, [span.offset, tile])
                first = indexing.apply(b, D0 // D1, [span.offset, tile])
                count = indexing.apply(b, (D0 + D1).ceildiv(D2), [before, span.size, tile])
                outer[position] = Span(first, count)
        source = b.read(op.source, [*(outer[position] for position in op.outer_order), *[None] * len(op.tiles)])
        if skipped:
            sizes = [span.size for span in b.spans(op.dest, box)]
            offsets = [skipped.get(position, 0) for position in range(len(box))]
            widened = [indexing.apply(b, D0 + D1, pair) for pair in zip(offsets, sizes, strict=True)]
            dest = b(tensor.Empty.build(widened, op.dest.type.element))
        else:
            dest = b.slice(op.dest, box)
        tiled = _insert_like(op, linalg.UnPack.build(source, dest, op.inner_dims_pos, op.tiles, op.outer_dims_perm), b)
        return b.insert(tensor.ExtractSlice.build(tiled.result, offsets, sizes)) if skipped else tiled


Tiling.register(linalg.Softmax)(SoftmaxTiling())
Tiling.register(linalg.Pack)(PackTiling())
Tiling.register(linalg.UnPack)(UnPackTiling())
