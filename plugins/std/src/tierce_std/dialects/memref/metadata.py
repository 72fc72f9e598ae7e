"""From a memref value to its sizes, and to its offset and strides within the buffer that it views."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tierce import ir
from tierce.rewrite import Builder
from tierce_std.dialects import arith, indexing
from tierce_std.dialects.indexing import DIM_OPS, Sizes
from tierce_std.dialects.memref import buffers, views
from tierce_std.dialects.memref.layouts import layout_of
from tierce_std.dialects.mixed import Size, as_size, as_value

DIM_OPS[ir.MemRefType] = DIM_OPS[ir.UnrankedMemRefType] = buffers.Dim


@Sizes.register(buffers.Allocation, buffers.Realloc, views.View, views.ExpandShape, views.ReinterpretCast)
def _given_size(op: Any, _: int, position: int, b: Builder) -> Size:
    size: Size = op.sizes[position]
    return size


@Sizes.register(views.SubView)
def _window_size(op: views.SubView, _: int, position: int, b: Builder) -> Size:
    return op.sizes[op.kept_dims[position]]


@Sizes.register(views.Cast, views.MemorySpaceCast, views.AssumeAlignment, views.DistinctObjects)
def _same_size(op: ir.Operation, result: int, position: int, b: Builder) -> Size | None:
    source = op.operands[result]
    return indexing.dim(b, source, position) if isinstance(source.type, ir.MemRefType) else None


@Sizes.register(views.Transpose)
def _permuted_size(op: views.Transpose, _: int, position: int, b: Builder) -> Size:
    return indexing.dim(b, op.source, op.positions[position])


@Sizes.register(views.CollapseShape)
def _joined_size(op: views.CollapseShape, _: int, position: int, b: Builder) -> Size:
    return indexing.product(b, [indexing.dim(b, op.source, inner) for inner in op.reassociation[position]])


class Metadata(NamedTuple):
    """`base` is a memref of any rank whose buffer is the one viewed; `offset` counts from that buffer's start."""

    base: ir.Value
    offset: Size
    sizes: list[Size]
    strides: list[Size]


def contiguous_strides(b: Builder, sizes: Sequence[Size], innermost: Size = 1) -> list[Size]:
    return [indexing.product(b, [*sizes[position + 1 :], innermost]) for position in range(len(sizes))]


def _of_buffer(b: Builder, value: ir.Value) -> Metadata:
    type, layout = value.type, layout_of(value.type)
    sizes = indexing.sizes_of(b, value)
    if type.layout is None:
        return Metadata(value, 0, sizes, contiguous_strides(b, sizes))
    if ir.DYNAMIC not in (layout.offset, *layout.strides):
        return Metadata(value, layout.offset, sizes, list(layout.strides))
    _, offset, *rest = b.insert(views.ExtractStridedMetadata.build(value)).results
    return Metadata(value, offset, sizes, list(rest[type.rank :]))


def _of_subview(b: Builder, op: views.SubView, source: Metadata) -> Metadata:
    rank, kept, sizes, steps = len(source.sizes), op.kept_dims, op.sizes, op.strides
    moved = sum((ir.AffineDim(1 + i) * ir.AffineDim(1 + rank + i) for i in range(rank)), start=indexing.D0 + 0)
    offset = indexing.apply(b, moved, [source.offset, *op.offsets, *source.strides])
    strides = [indexing.product(b, [source.strides[position], steps[position]]) for position in kept]
    return Metadata(source.base, offset, [sizes[position] for position in kept], strides)


def _of_expansion(b: Builder, op: views.ExpandShape, source: Metadata) -> Metadata:
    sizes = op.sizes
    strides: list[Size] = [] if op.reassociation else [1] * len(sizes)
    for group, stride in zip(op.reassociation, source.strides, strict=True):
        strides += contiguous_strides(b, [sizes[position] for position in group], stride)
    return source._replace(sizes=sizes, strides=strides)


def _of_collapse(b: Builder, op: views.CollapseShape, source: Metadata) -> Metadata:
    sizes = [indexing.product(b, [source.sizes[position] for position in group]) for group in op.reassociation]
    if op.source.type.layout is None:
        return source._replace(sizes=sizes, strides=contiguous_strides(b, sizes))
    strides = []
    for group in op.reassociation:
        # The stride is that of the innermost dimension with more than one element.
        stride = source.strides[group[0]]
        for position in group[1:]:
            size, inner = source.sizes[position], source.strides[position]
            if not isinstance(size, int):
                is_unit = b(arith.CmpI(size, as_value(b, 1), "eq"))
                stride = b(arith.Select(is_unit, as_value(b, stride), as_value(b, inner)))
            elif size != 1:
                stride = inner
        strides.append(stride)
    return source._replace(sizes=sizes, strides=strides)


def _of_transpose(b: Builder, op: views.Transpose, source: Metadata) -> Metadata:
    sizes, strides = ([items[position] for position in op.positions] for items in (source.sizes, source.strides))
    return source._replace(sizes=sizes, strides=strides)


_THROUGH: dict[type, Callable[[Builder, Any, Metadata], Metadata]] = {
    views.SubView: _of_subview,
    views.ExpandShape: _of_expansion,
    views.CollapseShape: _of_collapse,
    views.Transpose: _of_transpose,
    views.Cast: lambda b, op, source: source,
}


def is_derived(value: ir.Value) -> bool:
    """Whether `strided_metadata` can look through the op that defines a value."""
    op = value.owner
    if not isinstance(op, ir.Operation) or type(op) not in _THROUGH:
        return isinstance(op, views.ReinterpretCast)
    return _is_strided(op.operands[0])


def _is_strided(value: ir.Value) -> bool:
    return isinstance(value.type, ir.MemRefType) and value.type.strided() is not None


def buffer_under(value: ir.Value) -> ir.Value:
    """The memref that a chain of views and casts starts from."""
    while is_derived(value) or isinstance(value.owner, views.ExtractStridedMetadata):
        assert isinstance(value.owner, ir.Operation)
        if not _is_strided(value.owner.operands[0]):
            break
        value = value.owner.operands[0]
    return value


def strided_metadata(b: Builder, value: ir.Value) -> Metadata:
    """Where a strided memref lies in the buffer under its views, casts and reshapes. Known parts are ints."""
    op = value.owner
    if isinstance(op, views.ReinterpretCast):
        found = Metadata(buffer_under(value), op.offsets[0], op.sizes, op.strides)
    elif isinstance(op, ir.Operation) and is_derived(value):
        found = _THROUGH[type(op)](b, op, strided_metadata(b, op.operands[0]))
    else:
        found = _of_buffer(b, value)

    def known(stated: int, computed: Size) -> Size:
        return as_size(computed) if stated == ir.DYNAMIC else stated

    layout = layout_of(value.type)
    sizes, strides = list(map(known, value.type.shape, found.sizes)), list(map(known, layout.strides, found.strides))
    return Metadata(found.base, known(layout.offset, found.offset), sizes, strides)
