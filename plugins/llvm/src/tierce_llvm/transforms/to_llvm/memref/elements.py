"""`ToLLVM` for the ops of memref that access one element: loads, stores, prefetches and atomic updates."""

from __future__ import annotations

from collections.abc import Callable

from tierce import ir
from tierce.dialect import SingleBlock
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering import LLVMConverter, ToLLVM, accesses
from tierce_llvm.transforms.lowering.elementwise import require_arithmetic
from tierce_llvm.transforms.lowering.numbers import integers_like, reinterpret, resize
from tierce_llvm.transforms.lowering.types import convert_type, stored_type
from tierce_std.dialects import memref

_ATOMIC_KINDS = {
    "addf": "fadd", "addi": "add", "andi": "_and", "ori": "_or", "xori": "_xor", "assign": "xchg", "maxs": "max",
    "mins": "min", "maxu": "umax", "minu": "umin", "maxnumf": "fmax", "minnumf": "fmin", "maximumf": "fmaximum",
    "minimumf": "fminimum",
}  # fmt: skip
ToLLVM.register(memref.Load)(lambda op, b: accesses.load(op, b, op.memref, op.indices))
ToLLVM.register(memref.Store)(lambda op, b: accesses.store(op, b, op.value, op.memref, op.indices))


@ToLLVM.register(memref.Prefetch)
def _prefetch(op: memref.Prefetch, b: LLVMConverter) -> None:
    if op.is_data_cache:  # few targets can prefetch instructions, and a hint may be dropped
        pointer = accesses.address(b, op.memref, op.indices, inbounds=False)
        b.insert(llvm.INTRINSICS["prefetch"](pointer, int(op.is_write), op.locality_hint, 1))
    b.erase(op)


def _update_until_unchanged(
    op: memref.AtomicRMW | memref.GenericAtomicRMW, b: LLVMConverter, update: Callable[[ir.Value], ir.Value]
) -> None:
    """Replace an op with a loop that stores `update(old)` if memory still holds `old`."""
    block, holder = op.parent, op.parent_op
    assert block is not None
    assert block.parent is not None
    if holder is None or SingleBlock in holder.traits:
        return
    type = convert_type(op.result.type)
    word = stored_type(integers_like(type))
    pointer = accesses.address(b, op.memref, op.indices, inbounds=True)
    first = b(llvm.Load(pointer, llvm.size_of(word), ordering="monotonic", result=word))
    rest = block.split(op)
    loop = block.parent.insert(ir.Block([word]), after=block)
    with b.at(block):
        b.insert(llvm.Br.build(loop, [first]))
    with b.at(loop):
        old = reinterpret(b, resize(b, loop.arguments[0], integers_like(type)), type)
        new = resize(b, reinterpret(b, update(old), integers_like(type)), word)
        outcome = b(llvm.AtomicCmpXchg(pointer, loop.arguments[0], new, "acq_rel", "monotonic"))
        found, stored = (b(llvm.ExtractValue(outcome, [i])) for i in range(2))
        b.insert(llvm.CondBr.build(stored, rest, loop, (), [found]))
    b.define(op, old)


@ToLLVM.register(memref.AtomicRMW)
def _atomic(op: memref.AtomicRMW, b: LLVMConverter) -> None:
    if op.kind != "assign":
        require_arithmetic(op)
    value = b.get(op.value)
    if op.kind not in _ATOMIC_KINDS:
        multiply = llvm.FMul if op.kind == "mulf" else llvm.Mul
        _update_until_unchanged(op, b, lambda old: b(multiply(old, value)))
        return
    if stored_type(value.type) is not value.type and op.kind not in ("andi", "ori", "xori", "assign", "maxu", "minu"):
        raise op.error(f"cannot be lowered to LLVM for {op.value.type}, which does not fill its bytes")
    pointer = accesses.address(b, op.memref, op.indices, inbounds=True)
    old = b(llvm.AtomicRMW(pointer, resize(b, value, stored_type(value.type)), _ATOMIC_KINDS[op.kind], "acq_rel"))
    b.define(op, resize(b, old, value.type))


@ToLLVM.register(memref.GenericAtomicRMW)
def _generic_atomic(op: memref.GenericAtomicRMW, b: LLVMConverter) -> None:
    def update(old: ir.Value) -> ir.Value:
        return b.get(b.inline_body(op.atomic_body.block, [old])[0])

    _update_until_unchanged(op, b, update)
