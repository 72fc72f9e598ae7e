"""Vectorises the ops that only move elements: `tensor.pad`, `tensor.insert_slice`, `linalg.pack` and `unpack`."""

import math
from collections.abc import Sequence

from tierce import ir
from tierce.rewrite import Builder
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.vectorize.boxes import read_box, why_no_vector_of, why_not_covered, write_box
from tierce_linalg.transforms.vectorize.interface import Vectorization, Vectorizer, VectorSizes
from tierce_std.dialects import indexing, mixed
from tierce_std.dialects.mixed import Size
from tierce_tensor.dialects import tensor
from tierce_vector.dialects import vector


class PadVectorizer(Vectorizer):
    def refusal(self, op: tensor.Pad, sizes: VectorSizes) -> str | None:
        if op.padding_value is None:
            return "its padding depends on the position"
        if any(ir.DYNAMIC < amount < 0 for amount in op.static_low + op.static_high):
            return "its padding is negative"
        return why_no_vector_of(op.result.type.element) or why_not_covered(op.result.type.shape, sizes, "dimension")

    def extents(self, op: tensor.Pad, b: Builder) -> Sequence[Size]:
        return indexing.sizes_of(b, op.result)

    def build(self, op: tensor.Pad, b: Builder, sizes: VectorSizes) -> Sequence[ir.Value]:
        type, padding = op.result.type, op.padding_value
        assert padding is not None
        if isinstance(padding.owner, ir.Operation) and op.defines(padding):
            padding = b.clone(padding.owner).result
        shape, inner, outer = sizes or type.shape, indexing.sizes_of(b, op.source), self.extents(op, b)
        padded = b(tensor.Empty.build(outer, type.element))
        if all(mixed.as_size(amount) == 0 for amount in op.low):
            padded = write_box(b, read_box(b, op.source, inner, shape, padding), padded, outer)
        else:
            background = b(vector.Broadcast(padding, ir.VectorType(tuple(shape), type.element)))
            padded = write_box(b, background, padded, outer)
            tight = [extent if extent > 0 else size for extent, size in zip(op.source.type.shape, shape)]
            padded = write_box(b, read_box(b, op.source, inner, tight, padding), padded, inner, op.low)
        return [tensor.cast(b, padded, type)]


class InsertionVectorizer(Vectorizer):
    def refusal(self, op: tensor.InsertSlice, sizes: VectorSizes) -> str | None:
        if any(stride != 1 for stride in op.strides):
            return "it has strides"
        return why_no_vector_of(op.source.type.element) or why_not_covered(op.source.type.shape, sizes, "dimension")

    def extents(self, op: tensor.InsertSlice, b: Builder) -> Sequence[Size]:
        return [op.sizes[dim] for dim in op.kept_dims]

    def build(self, op: tensor.InsertSlice, b: Builder, sizes: VectorSizes) -> Sequence[ir.Value]:
        shape, full_rank = sizes or op.source.type.shape, [1] * op.dest.type.rank
        for dim, size in zip(op.kept_dims, shape, strict=True):
            full_rank[dim] = size
        value = read_box(b, op.source, self.extents(op, b), shape, None)
        value = b(vector.ShapeCast(value, value.type.with_shape(full_rank)))
        return [write_box(b, value, op.dest, op.sizes, op.offsets)]


def _static_tiles(op: linalg.Relayout) -> tuple[int, ...]:
    return mixed.static_shape(map(mixed.as_size, op.tiles))


def _packed_shape(op: linalg.Relayout, sizes: VectorSizes) -> tuple[int, ...]:
    """Vector sizes are those of the packed side, whose tiles may be left out."""
    if sizes is None:
        return tuple(op.packed.type.shape)
    return (*sizes, *_static_tiles(op)) if len(sizes) == op.plain.type.rank else tuple(sizes)


class RelayoutVectorizer(Vectorizer):
    def refusal(self, op: linalg.Relayout, sizes: VectorSizes) -> str | None:
        tiles, shape = _static_tiles(op), _packed_shape(op, sizes)
        if ir.DYNAMIC in tiles:
            return "its tile sizes are dynamic"
        if fault := why_not_covered(op.packed.type.shape, None if sizes is None else shape, "packed dimension"):
            return fault
        if shape[op.plain.type.rank :] != tiles:
            return f"the last vector sizes must be its tile sizes, {list(tiles)}"
        return why_no_vector_of(op.source.type.element)

    def extents(self, op: linalg.Relayout, b: Builder) -> Sequence[Size]:
        return indexing.sizes_of(b, op.packed)

    def build(self, op: linalg.Relayout, b: Builder, sizes: VectorSizes) -> Sequence[ir.Value]:
        packed = ir.VectorType(_packed_shape(op, sizes), op.source.type.element)
        plain = packed.with_shape(math.prod(packed.shape[dim] for dim in dims) for dims in op.packed_dims)
        order, counts = [dim for dims in op.packed_dims for dim in dims], indexing.sizes_of(b, op.source)
        if isinstance(op, linalg.Pack):
            value = read_box(b, op.source, counts, plain.shape, op.padding_value)
            value = b(vector.ShapeCast(value, packed.with_shape(packed.shape[dim] for dim in order)))
            value = b(vector.Transpose(value, ir.inverse_permutation(order)))
        else:
            value = b(vector.Transpose(read_box(b, op.source, counts, packed.shape, None), order))
            value = b(vector.ShapeCast(value, plain))
        return [write_box(b, value, op.dest, indexing.sizes_of(b, op.dest))]


Vectorization.register(tensor.Pad)(PadVectorizer())
Vectorization.register(tensor.InsertSlice)(InsertionVectorizer())
Vectorization.register(linalg.Relayout)(RelayoutVectorizer())
