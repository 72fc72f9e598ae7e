"""The arith dialect."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from tierce import ir
from tierce_interp import values
from tierce_interp.elementwise import binary, check_shapes, elementwise, floats, integers, mnemonic
from tierce_interp.elementwise.integers import Kernel, by_element
from tierce_interp.evaluation import Frame, Step, evaluates, prepares
from tierce_interp.memory import MemRef
from tierce_std.dialects import arith


@prepares("arith.constant", batched=True)
def constant(op: ir.Operation) -> Step:
    value = values.constant(op.attributes["value"])
    return lambda frame: value


@elementwise(*[f"arith.{name}" for name in (*integers.BINARY, *floats.BINARY)])
def _binary(op: ir.Operation, source: ir.Type, result: ir.Type) -> Kernel:
    return binary(mnemonic(op), source)


@elementwise("arith.negf")
def _negate(op: ir.Operation, source: ir.Type, result: ir.Type) -> Kernel:
    return operator.neg


@elementwise("arith.addui_extended")
def _add_with_carry(op: ir.Operation, source: ir.Type, result: ir.Type) -> Kernel:
    add, below = binary("addi", source), integers.compare("ult", source)
    return lambda a, b: (total := values.as_array(add(a, b), source), below(total, a))


@elementwise("arith.mulsi_extended", "arith.mului_extended")
def _full_product(op: ir.Operation, source: ir.Type, result: ir.Type) -> Kernel:
    kind = integers.integers(source)
    read, high = kind.reader("mulsi" in op.name), by_element(lambda a, b: a * b >> kind.width)
    return lambda a, b: (binary("muli", source)(a, b), kind.wrap(high(read(a), read(b))))


@elementwise("arith.cmpi")
def _compare_integers(op: arith.CmpI, source: ir.Type, result: ir.Type) -> Kernel:
    return integers.compare(op.predicate, source)


@elementwise("arith.cmpf")
def _compare_floats(op: arith.CmpF, source: ir.Type, result: ir.Type) -> Kernel:
    return floats.compare(op.predicate)


@elementwise("arith.extsi", "arith.extui", "arith.trunci", "arith.index_cast", "arith.index_castui")
def _resize(op: ir.Operation, source: ir.Type, result: ir.Type) -> Kernel:
    _refuse_memrefs(op)
    return integers.convert(source, result, signed=not op.name.endswith("ui"))


@elementwise("arith.extf", "arith.truncf")
def _reformat(op: ir.Operation, source: ir.Type, result: ir.Type) -> Kernel:
    dtype, mode = values.storage_dtype(result), getattr(op, "roundingmode", None)
    return lambda value: floats.narrow_with_mode(floats.widen(value), dtype, mode)


@elementwise("arith.scaling_extf", "arith.scaling_truncf")
def _rescale(op: ir.Operation, source: ir.Type, result: ir.Type) -> Kernel:
    dtype, mode = values.storage_dtype(result), getattr(op, "roundingmode", None)
    scaled = operator.mul if "extf" in op.name else operator.truediv

    def kernel(value: Any, scale: Any) -> Any:
        power = np.exp2(np.floor(np.log2(abs(floats.widen(scale)))))  # only the scale's exponent counts
        return floats.narrow_with_mode(scaled(floats.widen(value), power), dtype, mode)

    return kernel


@elementwise("arith.sitofp", "arith.uitofp")
def _to_float(op: ir.Operation, source: ir.Type, result: ir.Type) -> Kernel:
    return floats.from_integer(source, result, signed="sitofp" in op.name)


@elementwise("arith.fptosi", "arith.fptoui")
def _to_integer(op: ir.Operation, source: ir.Type, result: ir.Type) -> Kernel:
    return floats.to_integer(result, signed="fptosi" in op.name)


@elementwise("arith.bitcast")
def _bitcast(op: ir.Operation, source: ir.Type, result: ir.Type) -> Kernel:
    _refuse_memrefs(op)
    return floats.bitcast(source, result)


def _refuse_memrefs(op: ir.Operation) -> None:
    if isinstance(op.result.type, ir.AnyMemRefType):
        raise op.error("has no meaning at run time on a memref")


@evaluates("arith.select", batched=True)
def select(op: ir.Operation, frame: Frame) -> Any:
    condition, chosen, otherwise = op.operands
    flag, type = frame[condition], op.result.type
    if isinstance(flag, int) or isinstance(frame[chosen], MemRef | tuple):
        return frame[chosen if flag else otherwise]
    check_shapes(op, frame)
    return values.as_type(values.select(flag, frame.array(chosen), frame.array(otherwise)), type)
