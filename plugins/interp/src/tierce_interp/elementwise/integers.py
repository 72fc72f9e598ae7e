"""Integer arithmetic at any width, on Python ints and on arrays of them.

Each op is a formula on its operands read as signed or unsigned numbers, whose result is wrapped. Where MLIR gives
poison, as for a shift by the width or more, the formula gives some number.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np

from tierce import ir
from tierce.diagnostics import Error
from tierce_interp.values import Array, storage_dtype

Kernel = Callable[..., Any]


class Integers:
    """The integers of one type. Arrays are computed on in 64 bits, or as Python ints if that is too few."""

    def __init__(self, type: ir.Type) -> None:
        self.width = ir.bit_width(type)
        self.dtype = storage_dtype(type)
        self.mask = (1 << self.width) - 1
        self.sign = 1 << self.width >> 1
        # What `wrap` takes off: i1 and unsigned types are held as they read unsigned.
        self.bias = self.sign if ir.wrap_integer(-1, type) < 0 else 0

    def unsigned(self, value: Any) -> Any:
        if isinstance(value, int) or self.width > 64:
            return value & self.mask
        return value.astype(np.uint64) & np.uint64(self.mask)

    def signed(self, value: Any) -> Any:
        if self.bias and (isinstance(value, int) or self.width > 64):
            return value
        if isinstance(value, int):
            return (value ^ self.sign) - self.sign
        spare = 64 - self.width
        return value.astype(np.int64, copy=False) if self.bias else value.astype(np.int64) << spare >> spare

    def wrap(self, value: Any) -> Any:
        if isinstance(value, int):
            return (value + self.bias & self.mask) - self.bias
        if self.width > 64 or value.dtype.hasobject:
            return np.asarray((value.astype(object) + self.bias & self.mask) - self.bias, self.dtype)
        if self.width == 8 * self.dtype.itemsize:
            return value.astype(self.dtype, copy=False)
        bits = (value.astype(np.uint64) & np.uint64(self.mask)).astype(np.int64)
        return ((bits ^ self.bias) - self.bias).astype(self.dtype)

    def join(self, lanes: Iterable[Any]) -> int:
        """The bits of some lanes as one number. The first lane has the lowest."""
        return sum((int(lane) & self.mask) << position * self.width for position, lane in enumerate(lanes))

    def split(self, bits: int, count: int) -> Array:
        """The inverse of `join`."""
        return np.array([self.wrap(bits >> position * self.width) for position in range(count)], self.dtype)

    def reader(self, signed: bool) -> Kernel:
        return self.signed if signed else self.unsigned


integers = cache(Integers)


def by_element(function: Kernel) -> Kernel:
    """A function of Python numbers, extended to arrays."""

    def apply(*operands: Any) -> Any:
        if not any(isinstance(operand, np.ndarray | np.generic) for operand in operands):
            return function(*operands)
        return np.asarray(np.frompyfunc(function, len(operands), 1)(*operands), object)

    return apply


def _divisor(value: Any) -> Any:
    if not (value if isinstance(value, int) else np.all(value)):
        raise Error("divides by zero")
    return value


def _floor_divide(a: Any, b: Any) -> Any:
    return a // _divisor(b)


def _ceil_divide(a: Any, b: Any) -> Any:
    return _floor_divide(a, b) + (a % b != 0)


def _truncating_divide(a: Any, b: Any) -> Any:
    return _floor_divide(a, b) + ((a % b != 0) & ((a < 0) != (b < 0)))


def _maximum(a: Any, b: Any) -> Any:
    return max(a, b) if isinstance(a, int) and isinstance(b, int) else np.maximum(a, b)


def _minimum(a: Any, b: Any) -> Any:
    return min(a, b) if isinstance(a, int) and isinstance(b, int) else np.minimum(a, b)


# name: (whether the operands read as signed, formula)
BINARY: dict[str, tuple[bool, Kernel]] = {
    "addi": (True, operator.add),
    "subi": (True, operator.sub),
    "muli": (True, operator.mul),
    "andi": (True, operator.and_),
    "ori": (True, operator.or_),
    "xori": (True, operator.xor),
    "divsi": (True, _truncating_divide),
    "divui": (False, _floor_divide),
    "ceildivsi": (True, _ceil_divide),
    "ceildivui": (False, _ceil_divide),
    "floordivsi": (True, _floor_divide),
    "remsi": (True, lambda a, b: a - _truncating_divide(a, b) * b),
    "remui": (False, lambda a, b: a % _divisor(b)),
    "maxsi": (True, _maximum),
    "maxui": (False, _maximum),
    "minsi": (True, _minimum),
    "minui": (False, _minimum),
    "shli": (False, operator.lshift),
    "shrui": (False, operator.rshift),
    "shrsi": (True, operator.rshift),
}

ORDERINGS: dict[str, Kernel] = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


def binary(name: str, type: ir.Type) -> Kernel:
    """What the op of arith with this name computes."""
    signed, formula = BINARY[name]
    kind = integers(type)
    read, wrap = kind.reader(signed), kind.wrap
    if name.startswith("sh"):
        return lambda a, b: wrap(formula(read(a), read(b) % (kind.width or 1)))
    return lambda a, b: wrap(formula(read(a), read(b)))


def compare(predicate: str, type: ir.Type) -> Kernel:
    read, ordering = integers(type).reader(predicate[0] != "u"), ORDERINGS[predicate[-2:]]
    return lambda a, b: ordering(read(a), read(b))


def convert(source: ir.Type, result: ir.Type, signed: bool) -> Kernel:
    """Extend or truncate."""
    read, wrap = integers(source).reader(signed), integers(result).wrap
    return lambda value: wrap(read(value))
