"""The llvm dialect's constants, arithmetic and casts, and its ops on vectors and aggregates."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from tierce import ir
from tierce_interp import values
from tierce_interp.elementwise import binary, elementwise, floats, integers, mnemonic
from tierce_interp.elementwise.integers import Kernel
from tierce_interp.evaluation import Frame, Step, evaluates, prepares
from tierce_interp.ops.arith import select
from tierce_interp.ops.llvm import layout
from tierce_llvm.dialects import llvm

# The op of arith that computes the same.
BINARY = {
    **{name: f"{name}i" for name in ("add", "sub", "mul", "and", "or", "xor", "shl")},
    **{f"{sign}{name}": f"{name}{sign}i" for name in ("div", "rem") for sign in "su"},
    **{f"intr.{sign}{name}": f"{name}{sign}i" for name in ("max", "min") for sign in "su"},
    **{f"f{name}": f"{name}f" for name in ("add", "sub", "mul", "div", "rem")},
    **{f"intr.{name}": f"{name}f" for name in ("maxnum", "minnum", "maximum", "minimum")},
    "lshr": "shrui",
    "ashr": "shrsi",
}


@prepares("llvm.mlir.constant", "llvm.mlir.zero", "llvm.mlir.undef", "llvm.mlir.poison")
def _constant(op: ir.Operation) -> Step:
    if isinstance(op, llvm.Constant):
        value = layout.constant(op.value, op.result.type)
    else:
        value = (layout.zero if op.name.endswith("zero") else layout.undefined)(op.result.type)
    return lambda frame: value


@elementwise(*[f"llvm.{name}" for name in BINARY])
def _binary(op: ir.Operation, source: ir.Type, result: ir.Type) -> Kernel:
    return binary(BINARY[mnemonic(op)], source)


elementwise("llvm.fneg")(lambda op, source, result: operator.neg)
elementwise("llvm.icmp")(lambda op, source, result: integers.compare(op.predicate, values.as_number(source)))
elementwise("llvm.fcmp")(lambda op, source, result: floats.compare(op.predicate.removeprefix("_")))
elementwise("llvm.sitofp", "llvm.uitofp")(
    lambda op, source, result: floats.from_integer(source, result, "sitofp" in op.name)
)
elementwise("llvm.fptosi", "llvm.fptoui")(lambda op, source, result: floats.to_integer(result, "fptosi" in op.name))


@elementwise("llvm.sext", "llvm.zext", "llvm.trunc", "llvm.inttoptr", "llvm.ptrtoint", "llvm.addrspacecast")
def _resize(op: ir.Operation, source: ir.Type, result: ir.Type) -> Kernel:
    return integers.convert(values.as_number(source), values.as_number(result), signed=op.name == "llvm.sext")


@elementwise("llvm.fpext", "llvm.fptrunc")
def _reformat(op: ir.Operation, source: ir.Type, result: ir.Type) -> Kernel:
    return lambda value: floats.narrow(floats.widen(value), values.storage_dtype(result))


@evaluates("llvm.bitcast")
def _bitcast(op: llvm.Bitcast, frame: Frame) -> Any:
    layout.encode(cells := layout.scratch(op.source.type), op.source.type, frame[op.source])
    return layout.decode(cells, op.result.type)


evaluates("llvm.select")(select)


def _frozen(value: Any, type: ir.Type) -> Any:
    if isinstance(type, layout.Aggregate):
        return tuple(_frozen(each, member) for each, (_, member) in zip(value, layout.members(type)))
    return values.as_type(values.data_of(value), type)


evaluates("llvm.freeze")(lambda op, frame: _frozen(frame[op.source], op.result.type))


def _lane(op: llvm.ExtractElement | llvm.InsertElement, frame: Frame) -> int | None:
    """None if it is out of range, which gives poison."""
    lane: int = integers.integers(op.position.type).unsigned(int(frame[op.position]))
    return lane if lane < op.vector.type.size else None


@evaluates("llvm.extractelement")
def _extract_element(op: llvm.ExtractElement, frame: Frame) -> Any:
    if (lane := _lane(op, frame)) is None:
        return layout.undefined(op.result.type)
    return values.as_scalar(values.take(frame[op.vector], lane))


@evaluates("llvm.insertelement")
def _insert_element(op: llvm.InsertElement, frame: Frame) -> Any:
    if (lane := _lane(op, frame)) is None:
        return layout.undefined(op.result.type)
    return values.replace(frame[op.vector], lane, frame.array(op.value))


@evaluates("llvm.shufflevector")
def _shuffle(op: llvm.ShuffleVector, frame: Frame) -> Any:
    return values.shuffle(op.result.type, frame[op.v1], frame[op.v2], op.mask)


@evaluates("llvm.extractvalue")
def _extract_value(op: llvm.ExtractValue, frame: Frame) -> Any:
    value = frame[op.container]
    for position in op.position:
        value = value[position]
    return value


def _replaced(container: Any, position: Sequence[int], member: Any) -> Any:
    if not position:
        return member
    at = position[0]
    return (*container[:at], _replaced(container[at], position[1:], member), *container[at + 1 :])


evaluates("llvm.insertvalue")(lambda op, frame: _replaced(frame[op.container], op.position, frame[op.value]))
