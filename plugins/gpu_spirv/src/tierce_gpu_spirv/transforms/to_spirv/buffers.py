"""Memory in SPIR-V. Every buffer is a row of scalars, which aligned vectors and atomics may see as another type."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce.rewrite import constant_int
from tierce_gpu.dialects import gpu
from tierce_gpu_spirv.dialects import spirv
from tierce_gpu_spirv.dialects.spirv.enums import StorageClass
from tierce_gpu_spirv.dialects.spirv.types import component, length, size_of
from tierce_gpu_spirv.transforms.to_spirv.emitter import Buffer, Emitter, Number, Pieces, View


def is_workgroup(type: Any) -> bool:
    return type.memory_space in (gpu.WORKGROUP, StorageClass.wrap("Workgroup"), ir.IntegerAttr(3, ir.i64))


def stored_type(e: Emitter, type: ir.MemRefType) -> ir.Type:
    """The scalar that memory holds. A truth value takes a byte, as on the host."""
    scalar = e.scalar(ir.element_type(type.element))
    return ir.i8 if scalar is ir.i1 else scalar


def lanes_in(type: Any) -> int:
    """How many scalars lie between one element of a memref and the next."""
    *outer, row = getattr(type.element, "shape", ()) or (1,)
    return int(math.prod(outer) * (1 << (row - 1).bit_length()))


def castable(e: Emitter, pointer: ir.Value, stored: ir.Type) -> Buffer:
    """The buffer behind a pointer to its first scalar, or to all of it."""

    def seen_as(type: ir.Type) -> ir.Value | None:
        if type is stored:
            return pointer
        if not e.is_kernel:
            return None
        return e("Bitcast", pointer, result=spirv.PointerType(type, pointer.type.storage_class))

    return Buffer(stored, seen_as)


def unaligned(whole: Buffer) -> Buffer:
    """For memory that nothing aligns for vectors."""
    return Buffer(whole.stored, lambda seen: None if isinstance(seen, ir.VectorType) else whole.pointer(seen))


def static_view(e: Emitter, type: ir.MemRefType, make: Callable[[ir.Type], ir.Value], stored: ir.Type) -> View:
    """`make` gives a pointer to new memory for an array type."""
    layout = type.strided()
    if not type.is_static or layout is None or ir.DYNAMIC in (layout.offset, *layout.strides):
        raise Error(f"allocates a '{type}', but SPIR-V needs static sizes and strides")
    count = layout.offset + 1 + sum((size - 1) * step for size, step in zip(type.shape, layout.strides, strict=True))
    pointer = make(spirv.ArrayType(max(count, 1) * lanes_in(type), stored))
    return View(unaligned(castable(e, pointer, stored)), layout.offset, type.shape, layout.strides)


def in_workgroup(e: Emitter, type: ir.MemRefType, key: object, name: str) -> View:
    """The workgroup memory that belongs to `key`: an allocation's result, or a global."""
    stored = stored_type(e, type)
    if stored in e.held_as_integers:
        stored = ir.IntegerType(ir.bit_width(stored))
    return static_view(e, type, lambda row: e.address(key, name, spirv.PointerType(row, "Workgroup")), stored)


def allocate(e: Emitter, value: ir.Value, shared: bool) -> View:
    if shared:
        return in_workgroup(e, value.type, value, "workgroup")
    return static_view(e, value.type, e.variable, stored_type(e, value.type))


def contiguous_strides(e: Emitter, sizes: Sequence[Number]) -> list[Number]:
    strides: list[Number] = [1] * len(sizes)
    for position in range(len(sizes) - 1, 0, -1):
        strides[position - 1] = e.multiply(strides[position], sizes[position])
    return strides


def locate(e: Emitter, source: ir.Value, indices: Sequence[ir.Value]) -> tuple[Buffer, Number]:
    """The buffer of an element, and how many scalars into it that lies."""
    view = e[source]
    position = view.offset
    for index, stride in zip(indices, view.strides, strict=True):
        position = e.add(position, e.multiply(e.one(index), stride))
    return view.buffer, e.multiply(position, lanes_in(source.type))


def element(e: Emitter, pointer: Any, position: Number) -> ir.Value:
    """A pointer into a row: one in a shader's block, an array, or what follows a kernel's pointer."""
    pointee = pointer.type.pointee
    if isinstance(pointee, spirv.StructType):
        return e("AccessChain", pointer, [e.constant(0, ir.i32), e.position(position)])
    if isinstance(pointee, spirv.ArrayType):
        return e("AccessChain", pointer, [e.position(position)])
    return e("InBoundsPtrAccessChain", pointer, e.position(position))


def _divisor(e: Emitter, value: Number, depth: int = 8) -> int:
    """The greatest of 1, 2 and 4 that surely divides a value."""
    if (number := constant_int(value)) is not None:
        return math.gcd(number, 4)
    assert not isinstance(value, int)
    op: Any = value.owner
    name = getattr(op, "name", "").removeprefix("spirv.")
    if depth and (value in e.induction or name in ("IAdd", "ISub", "IMul", "SConvert", "UConvert")):
        found = [_divisor(e, each, depth - 1) for each in e.induction.get(value) or op.operands]
        return min(math.prod(found), 4) if name == "IMul" else min(found)
    return 1 << min(abs(constant_int(op.rhs) or 0), 2) if name == "ShiftLeftLogical" else 1


def _pointers(e: Emitter, buffer: Buffer, position: Number, count: int, alignment: int) -> Pieces:
    """One pointer to `count` scalars together, which a shader has only if they are aligned, or else one to each."""
    aligned = count in (2, 4) and (alignment >= count * size_of(buffer.stored) or _divisor(e, position) >= count)
    if aligned and (wide := buffer.pointer(ir.VectorType((count,), buffer.stored))):
        whole = position // count if isinstance(position, int) else e("ShiftRightLogical", position, count // 2)
        return [element(e, wide, whole)]
    row: Any = buffer.pointer(buffer.stored)
    if e.is_kernel and count in (2, 4) and (space := row.type.storage_class) != "Function":
        unaligned = spirv.PointerType(ir.VectorType((count,), buffer.stored), space)
        return [e("Bitcast", element(e, row, position), result=unaligned)]
    return [element(e, row, e.add(position, lane)) for lane in range(count)]


def _access(pointer: ir.Value) -> dict[str, Any]:
    """A vector that `_pointers` found at any scalar has only that scalar's alignment."""
    if not isinstance(pointer.owner, spirv.Bitcast):
        return {}
    return {"memory_access": {"Aligned"}, "alignment": size_of(component(pointer.type.pointee))}


def held_as(e: Emitter, value: ir.Value, type: ir.Type) -> ir.Value:
    """Memory may hold a float as its bits, a truth value as a byte, and an index as wide as the host's."""
    source = component(value.type)
    return e.bitcast(value, type) if source.width == ir.bit_width(type) else e.resize(value, type, source is not ir.i1)


def load(
    e: Emitter, buffer: Buffer, position: Number, types: Sequence[ir.Type], alignment: int | None = None
) -> Pieces:
    count = length(types[0]) or 1
    rows = (_pointers(e, buffer, e.add(position, i * count), count, alignment or 0) for i in range(len(types)))
    return [held_as(e, e.join([e("Load", at, **_access(at)) for at in row]), component(types[0])) for row in rows]


def store(e: Emitter, buffer: Buffer, position: Number, pieces: Pieces, alignment: int | None = None) -> None:
    count = length(pieces[0].type) or 1
    for i, piece in enumerate(held_as(e, each, buffer.stored) for each in pieces):
        pointers = _pointers(e, buffer, e.add(position, i * count), count, alignment or 0)
        for pointer, value in zip(pointers, e.lanes([piece]) if len(pointers) > 1 else [piece], strict=True):
            e("Store", pointer, value, **_access(pointer))
