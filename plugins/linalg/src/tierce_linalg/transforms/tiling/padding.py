"""Tiling for `tensor.pad`: a smaller pad of a slice, or a `tensor.generate` where a tile is wholly padding."""

from __future__ import annotations

from functools import reduce
from typing import NamedTuple

from tierce import ir
from tierce.ir import AffineConstant
from tierce_linalg.transforms.building import copy_discardable, shift_uses
from tierce_linalg.transforms.tiling.interface import Box, Span, Tileable, TileBuilder, Tiling
from tierce_std.dialects import arith, indexing, scf
from tierce_std.dialects.indexing import D0, D1, D2, D3
from tierce_std.dialects.mixed import Size, as_size, as_value, static_shape
from tierce_tensor.dialects import tensor

_ZERO = AffineConstant(0)


class _Part(NamedTuple):
    """What a tile of a pad holds along one dimension."""

    source: Span | None
    """Its size is not positive if the tile lies wholly in the padding."""
    low: Size
    high: Size


def _padded_part(b: TileBuilder, span: Span, before: Size, extent: Size) -> _Part:
    """For a source of `extent` elements that starts `before` into the result."""
    start = indexing.maximum(b, [D0 - D1, _ZERO], [span.offset, before])
    stop = indexing.minimum(b, [D0 + D1 - D2, D3], [*span, before, extent])
    length = indexing.apply(b, D0 - D1, [stop, start])
    low = indexing.maximum(b, [D1 - D0, _ZERO], [span.offset, before])
    return _Part(Span(start, length), low, indexing.apply(b, D0 - D1 - D2, [span.size, length, low]))


class PadTiling(Tileable):
    def tile(self, op: tensor.Pad, box: Box, b: TileBuilder) -> ir.Operation:
        parts, maybe_empty = list[_Part](), list[Size]()
        for position, (span, low, high) in enumerate(zip(box, op.low, op.high, strict=True)):
            if span is None:
                parts.append(_Part(None, low, high))
            elif as_size(low) == as_size(high) == 0:
                parts.append(_Part(span, 0, 0))
            else:
                parts.append(part := _padded_part(b, span, as_size(low), b.size(op.source, position)))
                if part.source and not indexing.Solver().at_most(1, part.source.size):
                    maybe_empty.append(part.source.size)
        spans = b.spans(op.result, box)
        if not maybe_empty:
            return _pad(op, parts, spans, b)
        if any(isinstance(length, int) for length in maybe_empty):
            return _generate(op, spans, b)
        tests = [b(arith.CmpI(as_value(b, length), as_value(b, 0), "sle")) for length in maybe_empty]
        is_empty = reduce(lambda one, other: b(arith.OrI(one, other)), tests)
        branch = b.insert(scf.If.build(is_empty, [_tile_type(op, spans)]))
        with b.at(branch.then_region.block):
            b.insert(scf.Yield(_generate(op, spans, b).results))
        with b.at(branch.else_region.block):
            b.insert(scf.Yield(_pad(op, parts, spans, b).results))
        return branch


def _tile_type(op: tensor.Pad, spans: list[Span]) -> ir.TensorType:
    type: ir.TensorType = op.result.type
    return type.with_shape(static_shape(span.size for span in spans))


def _pad(op: tensor.Pad, parts: list[_Part], spans: list[Span], b: TileBuilder) -> ir.Operation:
    source, type = b.read(op.source, [part.source for part in parts]), _tile_type(op, spans)
    low, high = [part.low for part in parts], [part.high for part in parts]
    padded = tensor.Pad.build(source, low, high, op.body.clone(), nofold=op.nofold)
    # A pad's type may say more than its operands do, but not less.
    if type.with_shape(map(max, type.shape, padded.result.type.shape)) is type:
        padded.result.type = type
        return _insert(op, padded, spans, b)
    return b.insert(tensor.Cast(_insert(op, padded, spans, b).result, type))


def _generate(op: tensor.Pad, spans: list[Span], b: TileBuilder) -> ir.Operation:
    sizes = [span.size for span in spans if not isinstance(span.size, int)]
    return _insert(op, tensor.Generate(sizes, _tile_type(op, spans), op.body.clone()), spans, b)


def _insert(op: tensor.Pad, tile: ir.Operation, spans: list[Span], b: TileBuilder) -> ir.Operation:
    """Insert a pad or generate, whose body must still see positions in the whole result."""
    copy_discardable(op, tile)
    block = b.insert(tile).regions[0].block
    with b.at(block, block.first):
        for argument, span in zip(block.arguments, spans, strict=True):
            shift_uses(b, argument, span.offset)
    return tile


Tiling.register(tensor.Pad)(PadTiling())
