"""Tiling for `tensor.pad`: a smaller pad of a slice, or a `tensor.generate` where a tile is wholly padding."""

from __future__ import annotations

from functools import reduce

from tierce import ir
from tierce.ir import AffineConstant, AffineDim
from tierce_linalg.transforms.building import copy_discardable
from tierce_linalg.transforms.tiling.interface import Box, Span, Tileable, TileBuilder, Tiling
from tierce_std.dialects import arith, indexing, scf
from tierce_std.dialects.mixed import Size, as_size, as_value, static_shape
from tierce_tensor.dialects import tensor

_A, _B, _C, _D = map(AffineDim, range(4))
_ZERO = AffineConstant(0)


class PadTiling(Tileable):
    def tile(self, op: tensor.Pad, box: Box, b: TileBuilder) -> ir.Operation:
        source, low, high, doubtful = list(box), op.low, op.high, list[Size]()
        for position, span in enumerate(box):
            before, after = as_size(low[position]), as_size(high[position])
            if span is None:
                continue
            if before == after == 0:
                low[position] = high[position] = 0
                continue
            extent = b.size(op.source, position)
            start = indexing.maximum(b, [_A - _B, _ZERO], [span.offset, before])
            stop = indexing.minimum(b, [_A + _B - _C, _D], [*span, before, extent])
            length = indexing.apply(b, _A - _B, [stop, start])
            source[position] = Span(start, length)
            low[position] = indexing.maximum(b, [_B - _A, _ZERO], [span.offset, before])
            high[position] = indexing.apply(b, _A - _B - _C, [span.size, length, low[position]])
            if not indexing.Solver().at_most(1, length):
                doubtful.append(length)
        spans = b.spans(op.result, box)
        type = op.result.type.with_shape(static_shape(span.size for span in spans))

        def pad() -> ir.Operation:
            padded = tensor.Pad.build(b.read(op.source, source), low, high, op.body.clone(), nofold=op.nofold)
            if type.with_shape(map(max, type.shape, padded.result.type.shape)) is type:
                padded.result.type = type
                return _finish(op, padded, spans, b)
            return b.insert(tensor.Cast(_finish(op, padded, spans, b).result, type))  # type: ignore[no-any-return]

        def generate() -> ir.Operation:
            sizes = [span.size for span in spans if not isinstance(span.size, int)]
            return _finish(op, tensor.Generate(sizes, type, op.body.clone()), spans, b)

        if any(isinstance(length, int) for length in doubtful):
            return generate()
        tests = [b(arith.CmpI(as_value(b, each), as_value(b, 0), "sle")) for each in doubtful]
        if not tests:
            return pad()
        branch = scf.If.build(reduce(lambda one, other: b(arith.OrI(one, other)), tests), [type])
        b.insert(branch)
        for region, build in zip(branch.regions, (generate, pad), strict=True):
            with b.at(region.block):
                b.insert(scf.Yield(build().results))
        return branch


def _finish(op: tensor.Pad, tile: ir.Operation, spans: list[Span], b: TileBuilder) -> ir.Operation:
    """Insert a pad or generate, whose body must still see positions in the whole result."""
    copy_discardable(op, tile)
    b.insert(tile)
    block = tile.regions[0].block
    with b.at(block, block.first):
        for argument, span in zip(block.arguments, spans, strict=True):
            if users := set(argument.users):
                position = as_value(b, indexing.apply(b, _A + _B, [argument, span.offset]))
                argument.replace_uses(position, users.__contains__)
    return tile


Tiling.register(tensor.Pad)(PadTiling())
