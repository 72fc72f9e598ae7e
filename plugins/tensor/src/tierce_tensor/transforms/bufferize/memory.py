"""The memref types and ops that bufferization makes: layouts, allocations and loops over elements."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tierce import ir
from tierce.ir import DYNAMIC
from tierce.rewrite import Builder
from tierce_std.dialects import memref, scf
from tierce_std.dialects.mixed import Size, as_value

ALIGNMENT = 64


def buffer_type(type: Any, any_layout: bool = False) -> ir.Type:
    """The memref type for a tensor type, with the identity layout or with one that fits all strided buffers."""
    if isinstance(type, ir.UnrankedTensorType):
        return ir.UnrankedMemRefType(type.element)
    layout = ir.StridedLayout((DYNAMIC,) * type.rank, DYNAMIC) if any_layout else None
    return ir.MemRefType(type.shape, type.element, layout)


def common_type(types: Sequence[ir.MemRefType]) -> ir.Type:
    """The most precise type that memrefs of one shape can all be given."""
    first = types[0]
    if all(type is first for type in types):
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
    return True


def allocate(b: Builder, type: ir.ShapedType, sizes: Sequence[Size], space: ir.Attribute | None = None) -> ir.Value:
    """A buffer with just the static shape of `type`."""
    pairs = zip(type.shape, sizes, strict=True)
    dynamic = [as_value(b, size) for static, size in pairs if static == DYNAMIC]
    return b.insert(memref.Alloc(dynamic, (), ALIGNMENT, ir.MemRefType(type.shape, type.element, None, space))).result


def for_each_index(
    b: Builder, uppers: Sequence[Size], body: Callable[[list[ir.Value]], object], lowers: Sequence[Size] = ()
) -> None:
    """Make a nest of loops, and call `body` with their indices while `b` inserts into the innermost."""
    one = as_value(b, 1)
    starts = [as_value(b, size) for size in lowers] or [as_value(b, 0)] * len(uppers)
    stops = [as_value(b, size) for size in uppers]
    indices = []
    with b.at(b.block, b.anchor):
        for lower, upper in zip(starts, stops, strict=True):
            loop = b.insert(scf.For.build(lower, upper, one))
            b.block, b.anchor = loop.body.block, None
            b.anchor = b.insert(scf.Yield(()))
            indices.append(loop.induction_variable)
        body(indices)
