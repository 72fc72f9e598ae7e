"""The math dialect."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tierce import ir
from tierce.diagnostics import Error
from tierce_interp.elementwise import elementwise, floats, mnemonic
from tierce_interp.elementwise.functions import FUNCTIONS
from tierce_interp.elementwise.integers import Kernel, by_element, integers

BIT_COUNTS: dict[str, Callable[[int, int], int]] = {
    "ctlz": lambda bits, width: width - bits.bit_length(),
    "cttz": lambda bits, width: (bits & -bits).bit_length() - 1 if bits else width,
    "ctpop": lambda bits, width: bits.bit_count(),
}


@elementwise(*[f"math.{name}" for name in FUNCTIONS])
def _function(op: ir.Operation, source: ir.Type, result: ir.Type) -> Kernel:
    return FUNCTIONS[mnemonic(op)]


@elementwise("math.sincos")
def _sincos(op: ir.Operation, source: ir.Type, result: ir.Type) -> Kernel:
    return lambda x: (FUNCTIONS["sin"](x), FUNCTIONS["cos"](x))


@elementwise("math.isnormal")
def _is_normal(op: ir.Operation, source: ir.FloatType, result: ir.Type) -> Kernel:
    smallest = floats.smallest_normal(source)
    return lambda x: np.isfinite(x) & (abs(floats.widen(x)) >= smallest)


@elementwise("math.absi")
def _absolute(op: ir.Operation, source: ir.Type, result: ir.Type) -> Kernel:
    kind = integers(source)
    return lambda x: kind.wrap(abs(kind.signed(x)))


@elementwise(*[f"math.{name}" for name in BIT_COUNTS])
def _count_bits(op: ir.Operation, source: ir.Type, result: ir.Type) -> Kernel:
    kind, count = integers(source), BIT_COUNTS[mnemonic(op)]
    counts = by_element(lambda bits: count(bits, kind.width))
    return lambda x: kind.wrap(counts(kind.unsigned(x)))


@elementwise("math.ipowi")
def _integer_power(op: ir.Operation, source: ir.Type, result: ir.Type) -> Kernel:
    kind = integers(source)

    def power(base: int, exponent: int) -> int:
        if exponent < 0 and not base:
            raise Error(f"divides by zero: it raises 0 to the power {exponent}")
        return pow(base, abs(exponent), kind.mask + 1) if exponent >= 0 or abs(base) == 1 else 0

    return lambda a, b: kind.wrap(by_element(power)(kind.signed(a), kind.signed(b)))


@elementwise("math.fpowi")
def float_power(op: ir.Operation, source: ir.Type, result: ir.Type) -> Kernel:
    read = integers(ir.element_type(op.operands[1].type)).signed

    def kernel(base: Any, exponent: Any) -> Any:
        power = read(exponent)
        # The sign is worked out apart, since a large odd power is even once it is a float.
        magnitude = floats.precisely(lambda x: np.power(abs(x), np.asarray(power).astype(x.dtype)))(base)
        return np.where(np.signbit(base) & (power % 2 == 1), -magnitude, magnitude)[()]

    return kernel
