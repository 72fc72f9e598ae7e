"""The run-time checks of the memref ops."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.ir.elements import storage_bytes
from tierce_std.dialects import indexing, memref
from tierce_std.dialects.indexing import D0, D1, D2
from tierce_std.dialects.memref.metadata import buffer_under
from tierce_std.dialects.mixed import Condition, Size
from tierce_std.transforms.checks import shapes
from tierce_std.transforms.checks.checker import Checker, Checks

Checks.register(memref.Access)(lambda op, b: b.check_indices(op.memref, op.indices))
Checks.register(memref.Allocation, memref.Realloc)(lambda op, b: shapes.check_sizes(b, op.sizes))
Checks.register(memref.Copy)(lambda op, b: shapes.check_same_shape(b, op.source, op.target, memref.Rank))
Checks.register(memref.Dim)(lambda op, b: shapes.check_dim(b, op, memref.Rank))
Checks.register(memref.SubView)(lambda op, b: shapes.check_slice(b, op, op.source))
Checks.register(memref.ExpandShape)(shapes.check_expansion)
Checks.register(memref.Reshape)(lambda op, b: shapes.check_reshape(b, op, memref.Load, memref.Rank))


def _is_empty(b: Checker, sizes: Sequence[Size]) -> Condition:
    return b.any(*(b.equal(size, 0) for size in sizes))


def _check_strides(
    b: Checker, found: memref.Metadata, wanted: dict[int, Size], empty: Condition, expectation: str
) -> None:
    for position, stride in wanted.items():
        actual = found.strides[position]
        message = f"source has stride {{}} in dimension {position}, but {expectation} {{}}"
        b.check(b.any(b.equal(actual, stride), b.equal(found.sizes[position], 1), empty), message, actual, stride)


@Checks.register(memref.Cast)
def _cast(op: memref.Cast, b: Checker) -> None:
    source, type = op.source, op.dest.type
    if not isinstance(type, ir.MemRefType) or memref.is_as_static(source.type, type):
        return
    shapes.check_cast(b, source, type, memref.Rank)
    if not isinstance(source.type, ir.MemRefType):
        source = b.insert(memref.Cast(source, memref.vaguest_type(type))).result
    layout = type.strided()
    if layout is None or source.type.strided() is None:
        return
    found = memref.strided_metadata(b, source)
    empty = _is_empty(b, found.sizes)
    if layout.offset != ir.DYNAMIC:
        message = "source has offset {}, but the result type has {}"
        b.check(b.any(b.equal(found.offset, layout.offset), empty), message, found.offset, layout.offset)
    strides = layout.strides if type.layout else memref.contiguous_strides(b, found.sizes)
    stated = {position: stride for position, stride in enumerate(strides) if stride != ir.DYNAMIC}
    _check_strides(b, found, stated, empty, "the result type needs")


@Checks.register(memref.CollapseShape)
def _collapse(op: memref.CollapseShape, b: Checker) -> None:
    if op.source.type.layout is None:
        return
    found, joined = memref.strided_metadata(b, op.source), memref.strided_metadata(b, op.result)
    wanted: dict[int, Size] = {}
    for group, stride in zip(op.reassociation, joined.strides, strict=True):
        if len(group) > 1:
            sizes = [found.sizes[position] for position in group]
            wanted.update(zip(group, memref.contiguous_strides(b, sizes, stride), strict=True))
    _check_strides(b, found, wanted, _is_empty(b, found.sizes), "its group is contiguous only with")


@Checks.register(memref.ReinterpretCast)
def _reinterpretation(op: memref.ReinterpretCast, b: Checker) -> None:
    shapes.check_sizes(b, op.sizes)
    buffer = buffer_under(op.result)
    # Any other memref may be part of a larger buffer, into the rest of which it is legal to reach.
    if not isinstance(buffer.owner, memref.Allocation | memref.GetGlobal) or buffer.type.layout is not None:
        return
    low = high = op.offsets[0]
    for size, stride in zip(op.sizes, op.strides, strict=True):
        ends = [D0, D0 + (D1 - 1) * D2]
        low, high = indexing.minimum(b, ends, [low, size, stride]), indexing.maximum(b, ends, [high, size, stride])
    count = indexing.product(b, indexing.sizes_of(b, buffer))
    inside = b.any(b.all(b.within(low, count), b.within(high, count)), _is_empty(b, op.sizes))
    b.check(inside, "spans the elements {} to {} of a buffer of {}", low, high, count)


@Checks.register(memref.View)
def _view(op: memref.View, b: Checker) -> None:
    shapes.check_sizes(b, op.sizes)
    element = op.result.type.element
    scalar, lanes = (element.element, element.size) if isinstance(element, ir.VectorType) else (element, 1)
    is_number = isinstance(scalar, ir.IntegerType | ir.IndexType | ir.FloatType | ir.ComplexType)
    width = (storage_bytes(scalar) if lanes == 1 else ir.bit_width(scalar) // 8) * lanes if is_number else 0
    needed, available = indexing.product(b, [*op.sizes, width]), b.dim(op.source, 0)
    room = indexing.apply(b, D0 - D1, [available, op.byte_shift])
    inside = b.all(b.within(op.byte_shift, available, inclusive=True), b.at_most(needed, room))
    b.check(inside, "needs {} bytes from byte {} of a buffer of {}", needed, op.byte_shift, available)


@Checks.register(memref.DmaStart)
def _transfer(op: memref.DmaStart, b: Checker) -> None:
    transfer = op.parts()
    for buffer, *indices in (transfer.source, transfer.target, transfer.tag):
        b.check_indices(buffer, indices)
