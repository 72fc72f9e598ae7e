"""The ops that order memory between invocations: atomics and barriers."""

from __future__ import annotations

from typing import Any

from tierce import ir
from tierce.dialect import (
    attribute,
    operand,
    result,
)
from tierce_gpu_spirv.dialects.spirv import types
from tierce_gpu_spirv.dialects.spirv.enums import MemorySemantics, Scope
from tierce_gpu_spirv.dialects.spirv.families import family
from tierce_gpu_spirv.dialects.spirv.memory import P, Pointee
from tierce_gpu_spirv.dialects.spirv.types import Integer

_ORDERINGS = {"Acquire", "Release", "AcquireRelease", "SequentiallyConsistent"}


def _semantics(op: ir.Operation) -> str | bool:
    listed = (MemorySemantics.unwrap(each) for each in op.attributes.values() if MemorySemantics.accepts(each))
    is_ambiguous = any(len(each & _ORDERINGS) > 1 for each in listed)
    return is_ambiguous and f"expected at most one of {', '.join(sorted(_ORDERINGS))}"


def _atomic(names: str, allowed: Any, values: str, semantics: str = "semantics") -> None:
    fields: dict[str, Any] = {name: attribute(MemorySemantics) for name in semantics.split()}
    fields |= {name: operand(Pointee) for name in values.split()}
    orderings = " ".join(f"${name}" for name in semantics.split())
    operands = " ".join(f"`,` ${name}" for name in values.split())

    def rule(op: Any) -> str | bool:
        return _semantics(op) if allowed[op.result.type] else f"must point to a {allowed.description} value"

    family(
        names, "The instruction {}, which gives the old value.",
        f"$memory_scope {orderings} $pointer {operands} attr-dict `:` type($pointer)", rule,
        traits=(), pointer=operand(P), memory_scope=attribute(Scope), **fields, result=result(Pointee),
    )  # fmt: skip


_atomic(
    "AtomicAnd AtomicOr AtomicXor AtomicIAdd AtomicISub AtomicSMax AtomicSMin AtomicUMax AtomicUMin", Integer, "value"
)
_atomic("AtomicIDecrement AtomicIIncrement", Integer, "")
_atomic("AtomicExchange", types.Numerical, "value")
_atomic("EXT.AtomicFAdd", types.Float, "value")
_atomic(
    "AtomicCompareExchange AtomicCompareExchangeWeak", Integer, "value comparator", "equal_semantics unequal_semantics"
)
family(
    "ControlBarrier", "Waits for the other invocations, and orders memory.",
    "$execution_scope `,` $memory_scope `,` $memory_semantics attr-dict", _semantics, traits=(),
    execution_scope=attribute(Scope), memory_scope=attribute(Scope), memory_semantics=attribute(MemorySemantics),
)  # fmt: skip
family(
    "MemoryBarrier", "Orders memory.", "$memory_scope `,` $memory_semantics attr-dict", _semantics, traits=(),
    memory_scope=attribute(Scope), memory_semantics=attribute(MemorySemantics),
)  # fmt: skip
