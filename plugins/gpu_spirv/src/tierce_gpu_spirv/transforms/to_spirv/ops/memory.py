"""Lowers memref: allocations, globals, views and their metadata, loads, stores and copies."""

from __future__ import annotations

from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce.ir.symbols import lookup
from tierce.rewrite import constant_int
from tierce_gpu_spirv.dialects import spirv
from tierce_gpu_spirv.transforms.to_spirv.buffers import (
    allocate,
    castable,
    contiguous_strides,
    element,
    in_workgroup,
    is_workgroup,
    lanes_in,
    load,
    locate,
    static_view,
    store,
    stored_type,
    unaligned,
)
from tierce_gpu_spirv.transforms.to_spirv.emitter import Emitter, Number, Pieces, ToSPIRV, View
from tierce_std.dialects import memref


@ToSPIRV.register(memref.Alloc, memref.Alloca)
def _allocate(op: ir.Operation, e: Emitter) -> View:
    return allocate(e, op.result, is_workgroup(op.result.type))


@ToSPIRV.register(memref.GetGlobal)
def _global(op: memref.GetGlobal, e: Emitter) -> View:
    symbol: Any = lookup(op, op.symbol)
    type, stored = op.result.type, stored_type(e, op.result.type)
    if is_workgroup(type):
        return in_workgroup(e, type, symbol, op.symbol)
    if not symbol.constant or not isinstance(symbol.initial_value, ir.DenseElementsAttr):
        raise Error("names a global that is not a constant; pass it to the kernel as an argument")

    def make(row: Any) -> ir.Value:
        scalars = [e.scalar_attribute(each) for each in symbol.initial_value.scalars()]
        scalars = [ir.IntegerAttr(each.value & 1, stored) if each.type is ir.i1 else each for each in scalars]
        table = e.literal(ir.DenseElementsAttr.of(ir.TensorType((row.count,), stored), scalars), row)
        variable: ir.Operation = spirv.Variable(table, "Function", spirv.PointerType(row, "Function"))
        with e.b.after_value(table):
            return e.b.insert(variable).result

    return static_view(e, type, make, stored)


@ToSPIRV.register(memref.ReinterpretCast)
def _reinterpret(op: memref.ReinterpretCast, e: Emitter) -> View:
    (offset,), sizes, strides = (
        [s if isinstance(s, int) else e.one(s) for s in each] for each in (op.offsets, op.sizes, op.strides)
    )
    return View(e[op.source].buffer, offset, sizes, strides)


@ToSPIRV.register(memref.View)
def _view(op: memref.View, e: Emitter) -> View:
    if not e.is_kernel:
        raise Error("sees bytes as another type, which a Vulkan shader cannot")
    source, type, stored = e[op.source], op.result.type, stored_type(e, op.result.type)
    pointer = element(e, source.buffer.pointer(ir.i8), e.add(source.offset, e.one(op.byte_shift)))
    if stored is not ir.i8:
        pointer = e("Bitcast", pointer, result=spirv.PointerType(stored, pointer.type.storage_class))
    given = iter(e.flat(op.dynamic_sizes))
    sizes: list[Number] = [next(given) if size == ir.DYNAMIC else size for size in type.shape]
    return View(unaligned(castable(e, pointer, stored)), 0, sizes, contiguous_strides(e, sizes))


@ToSPIRV.register(memref.ExtractStridedMetadata)
def _metadata(op: memref.ExtractStridedMetadata, e: Emitter) -> tuple[Any, ...]:
    view = e[op.source]
    return View(view.buffer, 0, (), ()), *([e.position(each)] for each in (view.offset, *view.sizes, *view.strides))


@ToSPIRV.register(memref.Dim)
def _dim(op: memref.Dim, e: Emitter) -> Pieces:
    sizes, position = [e.position(size) for size in e[op.source].sizes], e.one(op.index)
    if (fixed := constant_int(position)) is not None and 0 <= fixed < len(sizes):
        return [sizes[fixed]]
    found = e.position(0)
    for number, size in enumerate(sizes):
        found = e("Select", e("IEqual", position, number), size, found)
    return [found]


ToSPIRV.register(memref.Cast, memref.MemorySpaceCast, memref.AssumeAlignment, memref.DistinctObjects)(
    lambda op, e: tuple(e[value] for value in op.operands)
)
ToSPIRV.register(memref.Dealloc, memref.Prefetch)(lambda op, e: None)
ToSPIRV.register(memref.Rank)(lambda op, e: [e.position(len(e[op.memref].sizes))])


ToSPIRV.register(memref.Load)(lambda op, e: load(e, *locate(e, op.memref, op.indices), e.types(op.result.type)))
ToSPIRV.register(memref.Store)(lambda op, e: store(e, *locate(e, op.memref, op.indices), e[op.value]))


@ToSPIRV.register(memref.Copy)
def _copy(op: memref.Copy, e: Emitter) -> None:
    source, target = e[op.source], e[op.target]

    def nest(depth: int, read: Number, written: Number) -> None:
        if depth == len(source.sizes):
            scale, types = lanes_in(op.source.type), e.types(op.source.type.element)
            store(e, target.buffer, e.multiply(written, scale), load(e, source.buffer, e.multiply(read, scale), types))
            return

        def step(state: Pieces) -> Pieces:
            moved = (e.multiply(state[0], view.strides[depth]) for view in (source, target))
            nest(depth + 1, *map(e.add, (read, written), moved))
            return [e("IAdd", state[0], 1)]

        e.repeat([e.position(0)], lambda state: [e("SLessThan", state[0], source.sizes[depth]), *state], step)

    nest(0, source.offset, target.offset)
