"""The memref types and ops that bufferization makes: layouts, allocations and casts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tierce import ir
from tierce.ir import DYNAMIC
from tierce.rewrite import Builder
from tierce_std.dialects import arith, memref, scf
from tierce_std.dialects.mixed import Size, as_value

ALIGNMENT = 64


def _any_layout(rank: int) -> ir.StridedLayout:
    return ir.StridedLayout((DYNAMIC,) * rank, DYNAMIC)


def buffer_type(type: Any, any_layout: bool = False) -> ir.Type:
    """The memref type for a tensor type, with the identity layout or with one that fits all strided buffers."""
    if isinstance(type, ir.UnrankedTensorType):
        return ir.UnrankedMemRefType(type.element)
    layout = _any_layout(type.rank) if any_layout else None
    return ir.MemRefType(type.shape, type.element, layout)


def common_type(types: Sequence[ir.MemRefType]) -> ir.Type:
    """The most precise type that memrefs of one shape can all be given."""
    first = types[0]
    if all(type is first for type in types) or not isinstance(first, ir.ShapedType):
        return first
    if any(type.memory_space is not first.memory_space for type in types):
        return first.with_layout(None)  # the others are copied
    layouts = [memref.layout_of(type) for type in types]
    columns = zip(*((layout.offset, *layout.strides) for layout in layouts), strict=True)
    offset, *strides = (column[0] if len(set(column)) == 1 else DYNAMIC for column in columns)
    return first.with_layout(ir.StridedLayout(tuple(strides), offset))


def fits(type: ir.Type, wanted: ir.Type) -> bool:
    """Whether a cast between two memref types of one shape is sure to hold at run time."""
    if isinstance(type, ir.MemRefType) and isinstance(wanted, ir.MemRefType):
        return type is wanted or (memref.cast_compatible(type, wanted) and memref.is_as_static(type, wanted))
    return getattr(type, "memory_space", None) is getattr(wanted, "memory_space", None)


def allocate(b: Builder, type: ir.ShapedType, sizes: Sequence[Size], space: ir.Attribute | None = None) -> ir.Value:
    """A buffer with just the static shape of `type`."""
    pairs = zip(type.shape, sizes, strict=True)
    dynamic = [as_value(b, size) for static, size in pairs if static == DYNAMIC]
    return b.insert(memref.Alloc(dynamic, (), ALIGNMENT, ir.MemRefType(type.shape, type.element, None, space))).result


def allocate_unranked(b: Builder, like: ir.Value, space: ir.Attribute | None = None) -> memref.Reshape:
    """A buffer with the shape and elements' type of an unranked memref, as a view of a flat allocation."""
    zero, one, rank = as_value(b, 0), as_value(b, 1), b(memref.Rank(like))
    shape = allocate(b, ir.MemRefType((DYNAMIC,), ir.index), [rank])
    count = b.insert(scf.For.build(zero, rank, one, [one]))
    with b.at(count.body.block):
        size = b(memref.Dim(like, count.induction_variable))
        b.insert(memref.Store(size, shape, [count.induction_variable]))
        b.insert(scf.Yield([b(arith.MulI(count.iter_args[0], size))]))
    flat = allocate(b, ir.MemRefType((DYNAMIC,), like.type.element), [count.result], space)
    return b.insert(memref.Reshape(flat, shape, ir.UnrankedMemRefType(like.type.element, space)))


def cast_to_shape(b: Builder, source: ir.Value, type: ir.Type) -> ir.Value:
    """A memref under the type that says of its shape what a tensor type does."""
    element, space = source.type.element, source.type.memory_space
    if not isinstance(type, ir.TensorType):
        return memref.cast(b, source, ir.UnrankedMemRefType(element, space))
    if isinstance(source.type, ir.MemRefType):
        return memref.cast(b, source, source.type.with_shape(type.shape))
    return memref.cast(b, source, ir.MemRefType(type.shape, element, _any_layout(type.rank), space))
