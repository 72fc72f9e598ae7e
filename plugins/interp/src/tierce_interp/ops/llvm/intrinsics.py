"""The `llvm.intr.*` ops that compute on numbers and vectors."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tierce import ir
from tierce.diagnostics import Error
from tierce_interp import values
from tierce_interp.elementwise import apply, combine, elementwise, floats
from tierce_interp.elementwise.integers import Kernel, by_element, integers
from tierce_interp.evaluation import Frame, Step, evaluates, prepares
from tierce_interp.library.libm import LIBM
from tierce_interp.ops import math
from tierce_interp.ops.llvm.arithmetic import BINARY
from tierce_llvm.dialects import llvm


def _names(*names: str) -> list[str]:
    return [f"llvm.intr.{name}" for each in names for name in each.split()]


def _intrinsic(op: ir.Operation) -> str:
    """The key of an op in `llvm.INTRINSICS`."""
    return op.name.removeprefix("llvm.intr.")


_FAR = 9999  # an exponent beyond that of any float, which numpy's ldexp still takes
_FLOATS: dict[str, Kernel] = {
    **{name: kernel for name, kernel in LIBM.items() if name in llvm.INTRINSICS},
    "fmuladd": floats.fma,
    "exp10": floats.precisely(lambda x: np.power(10.0, x)),
    "ldexp": lambda x, power: floats.narrow(np.ldexp(floats.widen(x), np.clip(power, -_FAR, _FAR)), x.dtype),
}
elementwise(*_names(*_FLOATS))(lambda op, source, result: _FLOATS[_intrinsic(op)])
elementwise(*_names("powi"))(math.float_power)

# Formulas on the width and on operands that are read unsigned.
_BITS: dict[str, Callable[..., int]] = {
    **{name: lambda width, bits, count=count: count(bits, width) for name, count in math.BIT_COUNTS.items()},
    "abs": lambda width, bits: min(bits, (1 << width) - bits),
    "bitreverse": lambda width, bits: int(f"{bits:0{width}b}"[::-1], 2),
    "bswap": lambda width, bits: int.from_bytes(bits.to_bytes(width // 8, "little"), "big"),
    "fshl": lambda width, high, low, by: (high << width | low) << by % width >> width,
    "fshr": lambda width, high, low, by: (high << width | low) >> by % width,
}
_EXACT: dict[str, Kernel] = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}


@elementwise(*_names(*_BITS))
def _bits(op: ir.Operation, source: ir.Type, result: ir.Type) -> Kernel:
    llvm.check_signature(op)
    kind, formula = integers(source), _BITS[_intrinsic(op)]
    each = by_element(lambda *operands: formula(kind.width, *operands))
    return lambda *operands: kind.wrap(each(*map(kind.unsigned, operands)))


def _exact(op: ir.Operation, type: ir.Type) -> tuple[Kernel, int, int]:
    """For `sadd.sat` and its like: the result at no limited width, and the least and greatest that the type holds."""
    kind, name = integers(type), _intrinsic(op)
    read, formula = kind.reader(name[0] == "s"), by_element(_EXACT.get(name[1:4], lambda a, b: a << b % kind.width))
    low = -kind.sign if name[0] == "s" else 0
    return lambda a, b: formula(read(a), read(b)), low, low + kind.mask


@elementwise(*_names(*[name for name in llvm.INTRINSICS if name.endswith(".sat")]))
def _saturating(op: ir.Operation, source: ir.Type, result: ir.Type) -> Kernel:
    exact, low, high = _exact(op, source)
    return lambda a, b: integers(source).wrap(by_element(lambda x: min(max(x, low), high))(exact(a, b)))


@evaluates(*_names(*[name for name in llvm.INTRINSICS if name.endswith(".with.overflow")]))
def _overflowing(op: ir.Operation, frame: Frame) -> Any:
    element = ir.element_type(op.operands[0].type)
    exact, low, high = _exact(op, element)

    def kernel(a: Any, b: Any) -> Any:
        whole = np.asarray(exact(a, b), object)
        return integers(element).wrap(whole), np.asarray((whole < low) | (whole > high), bool)

    outcome = apply(kernel, [frame.array(value) for value in op.operands])
    return tuple(map(values.as_type, outcome, op.result.type.elements))


@elementwise(*_names("scmp ucmp"))
def _three_way(op: ir.Operation, source: ir.Type, result: ir.Type) -> Kernel:
    read, order = integers(source).reader(_intrinsic(op) == "scmp"), by_element(lambda a, b: (a > b) - (a < b))
    return lambda a, b: integers(result).wrap(order(read(a), read(b)))


@elementwise(*_names("lround llround lrint llrint"))
def _round_to_integer(op: ir.Operation, source: ir.Type, result: ir.Type) -> Kernel:
    return lambda x: floats.to_integer(result, True)(LIBM[_intrinsic(op).lstrip("l")](x))


@elementwise(*_names("is.fpclass"))
def _is_of_class(op: Any, source: ir.FloatType, result: ir.Type) -> Kernel:
    """The bits of the mask stand for signalling NaNs, quiet ones, and then the classes from -inf up to +inf."""
    bits_of = floats.bitcast(source, ir.IntegerType(source.width))
    quiet_bit, negative_zero, positive_zero = source.format.mantissa_bits - 1, 5, 6

    def kernel(value: Any) -> Any:
        size, smallest = abs(floats.widen(value)), floats.smallest_normal(source)
        level = np.asarray(size > 0, int) + (size >= smallest) + np.isinf(size)  # zero, subnormal, normal, infinite
        of_number = np.where(np.signbit(value), negative_zero - level, positive_zero + level)
        return op.bit >> np.where(np.isnan(size), bits_of(value) >> quiet_bit & 1, of_number) & 1 == 1

    return kernel


@evaluates(*_names("sincos frexp"))
def _pair(op: ir.Operation, frame: Frame) -> Any:
    llvm.check_signature(op)

    def kernel(x: Any) -> Any:
        if _intrinsic(op) == "sincos":
            return LIBM["sin"](x), LIBM["cos"](x)
        fraction, exponent = np.frexp(floats.widen(x))
        return fraction.astype(x.dtype), exponent.astype(values.storage_dtype(op.result.type.elements[1]))

    return tuple(map(values.as_type, apply(kernel, [frame.array(op.operands[0])]), op.result.type.elements))


_REDUCTIONS = {"fmax": "maxnum", "fmin": "minnum", "fmaximum": "maximum", "fminimum": "minimum"}


@evaluates(*_names(*[name for name in llvm.INTRINSICS if name.startswith("vector.reduce.")]))
def _reduce(op: ir.Operation, frame: Frame) -> Any:
    kind, (*start, source) = op.name.rpartition(".")[2], op.operands
    name = BINARY.get(kind) or BINARY[f"intr.{_REDUCTIONS.get(kind, kind)}"]
    total, *rest = *map(frame.array, start), *(values.take(frame[source], i) for i in range(source.type.size))
    for lane in rest:
        total = combine(name, op.result.type, total, lane)
    return values.as_scalar(total)


def _as_matrix(array: Any, rows: int, columns: int) -> Any:
    return values.transpose(values.reshape(array, (columns, rows)), (1, 0))


@evaluates(*_names("matrix.multiply"))
def _multiply(op: Any, frame: Frame) -> Any:
    llvm.check_signature(op)
    lhs = _as_matrix(frame[op.lhs], op.lhs_rows, op.lhs_columns)
    rhs, type = _as_matrix(frame[op.rhs], op.lhs_columns, op.rhs_columns), op.result.type
    suffix = "f" if isinstance(type.element, ir.FloatType) else "i"
    total, *rest = (
        combine(f"mul{suffix}", type, values.take(lhs, (None, ..., k)), values.take(rhs, (k, ..., None)))
        for k in range(op.lhs_columns)
    )
    for term in rest:
        total = combine(f"add{suffix}", type, total, term)
    return values.reshape(total, (-1,))


def _lanes(op: ir.Operation) -> Any:
    return np.arange(op.result.type.size)


def _active_lanes(op: ir.Operation, start: int, end: int) -> Any:
    read = integers(op.operands[0].type).unsigned
    return _lanes(op) < min(max(read(end) - read(start), 0), op.result.type.size)


def _assume(op: ir.Operation, holds: Any, *bundles: Any) -> None:
    if not holds:
        raise Error("assumes what is not true")


def _trap(op: ir.Operation) -> None:
    raise Error("stopped the program")


# Functions of the op and of its operands' values.
_OTHERS: dict[str, Callable[..., Any]] = {
    "stepvector": lambda op: integers(op.result.type.element).wrap(_lanes(op)),
    "get.active.lane.mask": _active_lanes,
    "vector.extract": lambda op, source: values.take(source, slice(op.pos, op.pos + op.result.type.size)),
    "vector.insert": lambda op, dest, source: values.replace(dest, slice(op.pos, op.pos + source.shape[0]), source),
    "vector.interleave2": lambda op, *pair: values.move(lambda *each: np.stack(each, -1).reshape(-1), *pair),
    "vector.deinterleave2": lambda op, both: tuple(values.take(both, slice(i, None, 2)) for i in (0, 1)),
    "matrix.transpose": lambda op, matrix: values.reshape(_as_matrix(matrix, op.rows, op.columns), (-1,)),
    "expect expect.with.probability threadlocal.address": lambda op, value, *expected: value,
    "ptrmask": lambda op, pointer, mask: pointer & mask,
    "is.constant": lambda op, value: 0,
    "lifetime.start lifetime.end prefetch": lambda op, pointer: None,
    "assume": _assume,
    "trap debugtrap": _trap,
}
_BY_NAME = {name: function for names, function in _OTHERS.items() for name in names.split()}


@prepares(*_names(*_BY_NAME))
def _other(op: ir.Operation) -> Step:
    llvm.check_signature(op)
    function = _BY_NAME[_intrinsic(op)]
    return lambda frame: function(op, *frame.all(op.operands))
