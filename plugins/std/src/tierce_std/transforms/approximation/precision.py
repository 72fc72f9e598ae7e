"""How a function is to be computed: in which type, how exactly, and with what help from the target."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from tierce import ir
from tierce_std.transforms.approximation import coefficients
from tierce_std.transforms.arith.formulas import Term


class Precision(NamedTuple):
    type: ir.FloatType
    polynomials: dict[str, tuple[float, ...]]
    exp_range: tuple[float, float]
    """Outside this, exp is zero or infinite."""
    ldexp: Callable[[Term, Term], Term] | None = None
    """Multiplies a float by two to an integer power, where that is one instruction."""

    @property
    def is_widened(self) -> bool:
        """Whether this is f64 arithmetic for f32 arguments and results, so that nothing overflows or is subnormal."""
        return self.polynomials is coefficients.WIDENED

    @property
    def fraction_bits(self) -> int:
        return self.type.format.mantissa_bits

    @property
    def shifter(self) -> float:
        """Adding this rounds a float to a whole number, and leaves that plus the exponent bias in the low bits."""
        return math.ldexp(1.5, self.fraction_bits) + self.type.format.bias

    def power_of_two(self, shifted: Term) -> Term:
        """2^n from n + `shifter`, for an n that gives a normal float."""
        return (shifted.bits() << self.fraction_bits).as_float(self.type)


SINGLE = Precision(ir.f32, coefficients.SINGLE, (-120.0, 89.0))
DOUBLE = Precision(ir.f64, coefficients.DOUBLE, (-800.0, 710.0))
WIDENED = Precision(ir.f64, coefficients.WIDENED, (-200.0, 200.0))
