"""`ToLLVM` for the ops of memref that allocate and free buffers."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering import LLVMConverter, ToLLVM, allocation, unranked
from tierce_llvm.transforms.lowering.parts import Descriptor
from tierce_llvm.transforms.lowering.types import convert_type, layout_of, pointer_type
from tierce_std.dialects import memref
from tierce_std.dialects.mixed import Size


def contiguous_descriptor(
    b: LLVMConverter, type: ir.MemRefType, allocated: ir.Value, aligned: ir.Value, sizes: Sequence[Size]
) -> Descriptor:
    pointers = [allocation.in_space(b, pointer, pointer_type(type)) for pointer in (allocated, aligned)]
    return b.describe(type, [*pointers, 0, *sizes, *b.row_major(sizes)])


def extent_factors(op: ir.Operation, type: ir.MemRefType, sizes: list[Size]) -> list[Size]:
    """Factors of the number of elements that a new buffer needs."""
    if type.layout is None:
        return sizes
    layout = layout_of(type)
    if not type.is_static or min(layout.offset, *layout.strides, 0) < 0:
        raise op.error(f"cannot be lowered to LLVM, as the layout of {type} is neither the identity nor static")
    return [type.size and 1 + layout.offset + sum((n - 1) * stride for n, stride in zip(type.shape, layout.strides))]


def _on_heap(op: memref.Alloc | memref.Realloc, b: LLVMConverter) -> Descriptor:
    type, sizes = op.result.type, list(map(b.size, op.sizes))
    element = convert_type(type.element)
    size = allocation.byte_count(b, extent_factors(op, type, sizes), element)
    allocated, aligned = allocation.allocate(b, size, max(op.alignment or 1, llvm.alignment_of(element)))
    return contiguous_descriptor(b, type, allocated, aligned, sizes)


ToLLVM.register(memref.Alloc)(lambda op, b: b.define(op, _on_heap(op, b)))


@ToLLVM.register(memref.Alloca)
def _alloca(op: memref.Alloca, b: LLVMConverter) -> None:
    type, sizes = op.result.type, list(map(b.size, op.sizes))
    count, space = b.multiply(*extent_factors(op, type, sizes)), pointer_type(type).address_space
    pointer = allocation.on_stack(b, op.result, convert_type(type.element), count, op.alignment or None, space)
    b.define(op, contiguous_descriptor(b, type, pointer, pointer, sizes))


@ToLLVM.register(memref.Realloc)
def _realloc(op: memref.Realloc, b: LLVMConverter) -> None:
    old, new = b.descriptor(op.source), _on_heap(op, b)
    kept = b.intrinsic("smin", [b.value(old.sizes[0]), b.value(new.sizes[0])], ir.i64)
    allocation.copy_bytes(
        b, new.origin, old.origin, b.multiply(kept, llvm.size_of(convert_type(op.result.type.element)))
    )
    allocation.free(b, old.allocated)
    b.define(op, new)


@ToLLVM.register(memref.Dealloc)
def _dealloc(op: memref.Dealloc, b: LLVMConverter) -> None:
    allocation.free(b, unranked.pointers_of(b, op.memref)[0])
    b.erase(op)
