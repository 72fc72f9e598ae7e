"""amdgpu ops in; rocdl ops, with the arithmetic for their descriptors and offsets, out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tierce import ir
from tierce.builtin import UnrealizedConversionCast
from tierce.rewrite import Builder, Rewriter
from tierce_gpu.llvm_targets.conversion import SPACE_NUMBERS, as_memref
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering.numbers import reinterpret
from tierce_llvm.transforms.lowering.types import convert_type
from tierce_rocdl.chips import Chip
from tierce_rocdl.dialects import amdgpu, rocdl
from tierce_rocdl.transforms import buffers
from tierce_rocdl.transforms.buffers import Place
from tierce_rocdl.transforms.views import View
from tierce_std.dialects import arith, memref, mixed, scf

_LARGEST_EXTENT = (1 << 32) - 2 * buffers.WIDEST_ACCESS
"""In bytes. It leaves room for an offset that is beyond every descriptor, and does not wrap round."""

_CACHE_SWIZZLE = 1 << 14
"""The bit above a descriptor's stride that makes it the stride of the cache's swizzling."""

# LLVM numbers the dialect's address spaces from 7, in the order of their declaration.
SPACE_NUMBERS.update(zip(map(amdgpu.AddressSpace.wrap, amdgpu.AddressSpace.cases), (7, 8, 9)))


def _fat_buffer(op: amdgpu.FatRawBufferCast, b: Builder, chip: Chip) -> ir.Value:
    """LLVM turns the accesses through such a pointer into buffer instructions."""
    view, type = View(b, op.source), op.result.type
    offset = 0 if op.reset_offset else view.offset
    base, count = view.address(view.apply(arith.SubI, 0, offset)), view.apply(arith.AddI, offset, view.extent())
    descriptor = view.descriptor(base, count, _LARGEST_EXTENT, chip.descriptor_flags(op.bounds_check))
    made: Any = descriptor.owner  # its class comes from a table
    with b.before(made):
        made.num_records = op.valid_bytes or made.num_records
        if op.cache_swizzle_stride and "cache-swizzle" in chip.features:
            stride = b(arith.ExtUI(op.cache_swizzle_stride, result=ir.i16))
            made.stride = b(arith.OrI(stride, arith.constant(b, _CACHE_SWIZZLE, ir.i16)))
    flat = ir.MemRefType((ir.DYNAMIC,), type.element, None, type.memory_space)
    whole, layout = as_memref(b, b(llvm.AddrSpaceCast(descriptor, rocdl.FAT_BUFFER)), flat), type.strided()

    def as_stated(sizes: Sequence[mixed.Size], stated: Sequence[int]) -> list[mixed.Size]:
        return [mixed.as_value(b, size) if known == ir.DYNAMIC else known for size, known in zip(sizes, stated)]

    sizes, strides = as_stated(view.sizes, type.shape), as_stated(view.strides, layout.strides)
    cast = memref.ReinterpretCast.build(whole, as_stated([offset], [layout.offset])[0], sizes, strides)
    return b(memref.Cast(b.insert(cast).result, type))


def _place(b: Builder, op: amdgpu.BufferAccess, chip: Chip) -> Place:
    view = View(b, op.memref)
    descriptor = view.descriptor(
        view.address(0), view.extent(), _LARGEST_EXTENT, chip.descriptor_flags(op.bounds_check)
    )
    # Unclamped, an index far outside would wrap round to a byte offset inside.
    position = view.apply(arith.MinUI, view.start_of(op), _LARGEST_EXTENT // view.bytes)
    offset = b(arith.IndexCast(view.apply(arith.MulI, position, view.bytes), result=ir.i32))
    return Place(descriptor, offset)


def _cast(b: Builder, value: ir.Value, type: ir.Type) -> ir.Value:
    return value if value.type is type else b.insert(UnrealizedConversionCast([value], [type])).result


def _bits(op: amdgpu.BufferAccess) -> int:
    type = convert_type(op.value.type)
    element = ir.element_type(type)
    is_plain = isinstance(element, ir.IntegerType | ir.FloatType) and element.width in (8, 16, 32, 64, 128)
    if not is_plain or ir.bit_width(op.value.type) != ir.bit_width(element):
        raise op.error(f"cannot move {op.value.type} through a buffer")
    bits = ir.bit_width(element) * (type.size if isinstance(type, ir.VectorType) else 1)
    if bits > 8 * buffers.WIDEST_ACCESS:
        raise op.error(f"moves {bits} bits, but a buffer access can move no more than {8 * buffers.WIDEST_ACCESS}")
    return bits


def _swap(b: Builder, new: ir.Value, expected: ir.Value, place: Place, bits: ir.Type) -> ir.Value:
    data = [reinterpret(b, value, bits) for value in (new, expected)]
    return buffers.access(b, "atomic.cmpswap", data, place, [bits]).result


def _has_instruction(kind: str, type: ir.Type, chip: Chip) -> bool:
    """Whether the chip has the update, and keeps NaNs and subnormals in it as arith does."""
    if kind == "fadd":
        return f"exact-fadd-{ir.element_type(type)}" in chip.features
    return kind != "fmax"


def _update_in_a_loop(b: Builder, kind: str, value: ir.Value, place: Place, bits: ir.Type) -> None:
    """Beyond the extent both the load and the swap give 0, which ends the loop."""
    loop = b.insert(scf.While.build([buffers.load(b, bits, place)], [bits]))
    before, after = loop.before.block, loop.after.block
    with b.at(before):
        (expected,) = before.arguments
        combine = arith.AddF if kind == "fadd" else arith.MaxNumF
        found = _swap(b, b(combine(reinterpret(b, expected, value.type), value)), expected, place, bits)
        b.insert(scf.Condition(b(arith.CmpI(found, expected, "ne")), [found]))
    with b.at(after):
        b.insert(scf.Yield(after.arguments))


def _access(op: amdgpu.BufferAccess, b: Builder, chip: Chip) -> list[ir.Value]:
    bits, type, place = ir.IntegerType(_bits(op)), convert_type(op.value.type), _place(b, op, chip)
    if isinstance(op, amdgpu.RawBufferLoad):
        return [_cast(b, buffers.load(b, type, place), op.value.type)]
    if isinstance(op, amdgpu.RawBufferAtomicCmpswap):
        if bits.width not in (32, 64):
            raise op.error(f"can swap only 32 or 64 bits, not {op.value.type}")
        found = _swap(b, _cast(b, op.src, type), _cast(b, op.cmp, type), place, bits)
        return [_cast(b, reinterpret(b, found, type), op.value.type)]
    kind = amdgpu.ATOMICS.get(op.__class__)
    if kind is None:
        buffers.store(b, _cast(b, op.value, type), place)
    elif _has_instruction(kind, type, chip):
        buffers.access(b, f"atomic.{kind}", [op.value], place)
    else:
        _update_in_a_loop(b, kind, op.value, place, bits)
    return []


def lower_amdgpu(scope: ir.Operation, chip: Chip) -> None:
    for op in scope.walk():
        if op.definition.dialect is not amdgpu.dialect:
            continue
        b = Rewriter.ahead_of(op)
        if isinstance(op, amdgpu.BufferAccess):
            b.replace(op, _access(op, b, chip))
        elif isinstance(op, amdgpu.FatRawBufferCast):
            b.replace(op, [_fat_buffer(op, b, chip)])
        elif isinstance(op, amdgpu.SchedBarrier):
            b.replace(op, rocdl.SchedBarrier(sum(1 << amdgpu.SCHEDULING_CLASSES.index(each) for each in op.opts)))
        else:
            b.replace(op, rocdl.Barrier())
