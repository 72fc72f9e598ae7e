"""Lowers memref's atomic updates: to an instruction where there is one, and otherwise to a loop that exchanges."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce_gpu_spirv.transforms.to_spirv.buffers import (
    element,
    held_as,
    is_workgroup,
    load,
    locate,
    store,
)
from tierce_gpu_spirv.transforms.to_spirv.emitter import Emitter, Pieces, ToSPIRV
from tierce_gpu_spirv.transforms.to_spirv.formulas import apply
from tierce_std.dialects import memref

_ATOMICS = {"addi": "IAdd", "andi": "And", "ori": "Or", "xori": "Xor", "assign": "Exchange"}
_ATOMICS |= {"maxs": "SMax", "mins": "SMin", "maxu": "UMax", "minu": "UMin"}


def _scope(pointer: ir.Value) -> str:
    return "Workgroup" if pointer.type.storage_class == "Workgroup" else "Device"


def _exchange(e: Emitter, op: Any, update: Callable[[ir.Value], ir.Value]) -> Pieces:
    """Compare and exchange until no one else got between. A narrow element is updated within its 32-bit word."""
    buffer, position = locate(e, op.memref, op.indices)
    type, width = e.scalar(op.result.type), ir.bit_width(buffer.stored)
    own = element(e, buffer.pointer(buffer.stored), position)
    if own.type.storage_class == "Function":
        old = load(e, buffer, position, [type])
        store(e, buffer, position, [update(old[0])])
        return old
    if (words := buffer.pointer(ir.IntegerType(max(width, 32)))) is None:
        raise Error(f"needs an atomic update of '{type}' in workgroup memory, which a Vulkan shader lacks")
    narrow, position = ir.IntegerType(width), e.position(position)
    if width < 32:
        shift = e("IMul", e("BitwiseAnd", e.resize(position, ir.i32), 32 // width - 1), width)
        position = e("ShiftRightLogical", position, 16 // width)
    pointer, relaxed = element(e, words, position), frozenset[str]()

    def attempt(state: Pieces) -> Pieces:
        (word,) = state
        bits = e.resize(e("ShiftRightLogical", word, shift), narrow) if width < 32 else word
        new = held_as(e, update(old := held_as(e, bits, type)), narrow)
        if width < 32:
            new = e("BitwiseXor", word, e("ShiftLeftLogical", e.resize(e("BitwiseXor", bits, new), ir.i32), shift))
        seen = e("AtomicCompareExchange", pointer, new, word, _scope(pointer), relaxed, relaxed)
        return [e("INotEqual", seen, word), seen, old]

    return e.repeat([e("Load", pointer)], attempt, lambda passed: passed[:1])[1:]


def _instruction(op: memref.AtomicRMW, e: Emitter) -> str | None:
    type = e.scalar(op.value.type)
    if op.kind == "addf":
        is_offered = e.target.has(f"AtomicFloat{ir.bit_width(type)}AddEXT") and not is_workgroup(op.memref.type)
        return "EXT.AtomicFAdd" if is_offered else None
    return f"Atomic{_ATOMICS[op.kind]}" if op.kind in _ATOMICS and type in (ir.i32, ir.i64) else None


@ToSPIRV.register(memref.AtomicRMW)
def _atomic(op: memref.AtomicRMW, e: Emitter) -> Pieces:
    value, kind = e.one(op.value), op.kind
    if name := _instruction(op, e):
        buffer, position = locate(e, op.memref, op.indices)
        if (pointer := element(e, buffer.pointer(buffer.stored), position)).type.storage_class != "Function":
            return [e(name, pointer, value, _scope(pointer), frozenset())]
    formula = f"{kind}i" if kind in ("maxs", "mins", "maxu", "minu") else kind
    return _exchange(e, op, lambda old: value if kind == "assign" else apply(e, formula, old, value))


ToSPIRV.register(memref.GenericAtomicRMW)(
    lambda op, e: _exchange(e, op, lambda old: e.body(op.atomic_body.block, [old])[0])
)
