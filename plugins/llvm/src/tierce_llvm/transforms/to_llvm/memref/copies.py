"""`ToLLVM` for `memref.copy`: a `memmove` for each contiguous run, or `memrefCopy` if a memref is unranked."""

from __future__ import annotations

from typing import NamedTuple

from tierce import ir
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering import LLVMConverter, ToLLVM, accesses, allocation, library, unranked
from tierce_llvm.transforms.lowering.types import UNRANKED, convert_type, stored_type
from tierce_std.dialects import memref
from tierce_std.dialects.mixed import Size


class _Loop(NamedTuple):
    size: Size
    source_stride: Size
    target_stride: Size


def _copy_loops(b: LLVMConverter, function: llvm.Func, element: ir.Type, in_runs: bool) -> None:
    """Fill a function of the source, the target, the fields of each `_Loop` and, if `in_runs`, the bytes in a run."""
    source, target, *numbers = function.arguments
    body, latches = function.body, []
    for loop in map(_Loop, numbers[::3], numbers[1::3], numbers[2::3]):
        head, inside, after = (body.insert(ir.Block(types)) for types in ([ir.i64], [], []))
        b.insert(llvm.Br.build(head, [b.constant(0)]))
        b.block, (count,) = head, head.arguments
        b.insert(llvm.CondBr.build(b(llvm.ICmp(count, b.value(loop.size), "slt")), inside, after))
        b.block = inside
        source = b.advance(source, b.multiply(count, loop.source_stride), element)
        target = b.advance(target, b.multiply(count, loop.target_stride), element)
        latches.append((head, after))
    if in_runs:
        allocation.copy_bytes(b, target, source, numbers[-1], "memmove")
    else:
        alignment = accesses.element_alignment(element)
        b.insert(llvm.Store(b(llvm.Load(source, alignment, result=element)), target, alignment))
    for head, after in reversed(latches):
        b.insert(llvm.Br.build(head, [b.value(b.add(head.arguments[0], 1))]))
        b.block = after
    b.insert(llvm.Return())


def _copy_ranked(op: memref.Copy, b: LLVMConverter) -> None:
    source, target = b.descriptor(op.source), b.descriptor(op.target)
    element = convert_type(op.source.type.element)
    element = stored_type(element) if isinstance(element, ir.IntegerType) else element
    sizes = [one if isinstance(one, int) else other for one, other in zip(source.sizes, target.sizes)]
    loops = [loop for loop in map(_Loop, sizes, source.strides, target.strides) if loop.size != 1]
    run: Size = 1  # how many elements lie side by side in both
    while (
        loops
        and (op.source.type.layout is None or loops[-1].source_stride == run)
        and (op.target.type.layout is None or loops[-1].target_stride == run)
    ):
        run = b.multiply(run, loops.pop().size)
    size = b.multiply(run, llvm.size_of(element))
    if not loops:
        # Views of one buffer may overlap. LLVM makes this a memcpy where it sees that they cannot.
        allocation.copy_bytes(b, target.origin, source.origin, size, "memmove")
        return
    numbers = [number for loop in loops for number in loop] + [size] * (run != 1)
    arguments = [source.origin, target.origin, *map(b.value, numbers)]

    def build(function: llvm.Func) -> None:
        function.always_inline = True  # so that the static sizes and strides count
        _copy_loops(b, function, element, run != 1)

    library.call_helper(b, "tierce_copy", arguments, llvm.void, build, element)


def _copy_unranked(op: memref.Copy, b: LLVMConverter) -> None:
    slots = []
    for value in op.operands:
        packed = b.get(value)
        if isinstance(value.type, ir.MemRefType):
            b.insert(llvm.Store(packed, descriptor := b.stack_slot(packed.type)))
            packed = unranked.pack(b, value.type.rank, descriptor)
        slots.append(b.stack_slot(UNRANKED))
        b.insert(llvm.Store(packed, slots[-1]))
    library.call(b, "memrefCopy", [b.constant(llvm.size_of(convert_type(op.source.type.element))), *slots])


@ToLLVM.register(memref.Copy)
def _copy(op: memref.Copy, b: LLVMConverter) -> None:
    if all(isinstance(value.type, ir.MemRefType) for value in op.operands):
        _copy_ranked(op, b)
    else:
        _copy_unranked(op, b)
    b.erase(op)
