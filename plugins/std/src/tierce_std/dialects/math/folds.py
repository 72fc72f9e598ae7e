"""Folds of the math dialect: computed in double precision, and left where the library would report an error."""

from __future__ import annotations

import math as library
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from tierce import ir
from tierce.interfaces import Fold, Folded
from tierce_std.dialects import math
from tierce_std.dialects.arith.evaluation import (
    Constants,
    evaluate_floats,
    evaluate_integers,
    signed,
    uniform_float,
    uniform_integer,
    unsigned,
)


def _to_whole(function: Callable[[float], int]) -> Callable[[float], float]:
    return lambda x: library.copysign(function(x), x) if library.isfinite(x) else x


def _fma(a: float, b: float, c: float) -> float | Fraction:
    # A result of zero takes its sign from the float operations, which are exact then.
    return Fraction(a) * Fraction(b) + Fraction(c) or a * b + c


def _clamp(value: float, low: float, high: float) -> float | None:
    return value if low < value < high else low if value < low < high else high if low < high < value else None


_SAME_NAME = (
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "copysign", "cos", "cosh", "erf", "erfc", "exp",
    "exp2", "expm1", "isfinite", "isinf", "isnan", "log", "log10", "log1p", "log2", "sin", "sinh", "sqrt", "tan",
    "tanh",
)  # fmt: skip
_FLOAT_RULES: dict[type[ir.Operation], Callable[..., Any]] = {
    **{math.dialect.ops[f"math.{name}"]: getattr(library, name) for name in _SAME_NAME},
    math.AbsF: library.fabs,
    math.Ceil: _to_whole(library.ceil),
    math.Floor: _to_whole(library.floor),
    math.Trunc: _to_whole(library.trunc),
    math.RoundEven: _to_whole(round),
    math.Round: _to_whole(lambda x: library.floor(abs(Fraction(x)) + Fraction(1, 2))),
    math.Rsqrt: lambda x: 1 / library.sqrt(x),
    math.PowF: library.pow,
    math.FPowI: lambda x, n: library.pow(x, n) if abs(n) < 2**53 else None,
    math.Fma: _fma,
    math.ClampF: _clamp,
}


@Fold.register(*_FLOAT_RULES)
def _fold_float(op: ir.Operation, constants: Constants) -> Folded | None:
    return None if None in constants else evaluate_floats(constants, op.result.type, _FLOAT_RULES[type(op)])


@Fold.register(math.PowF, math.FPowI, math.IPowI)
def _first_power(op: ir.Operation, constants: Constants) -> Folded | None:
    return op.operands[0] if 1 in (uniform_float(constants[1]), uniform_integer(constants[1])) else None


@Fold.register(math.AbsF, math.AbsI, math.Ceil, math.Floor, math.Round, math.RoundEven, math.Trunc)
def _idempotent(op: ir.Operation, constants: Constants) -> Folded | None:
    return op.operands[0] if type(op.operands[0].owner) is type(op) else None


@Fold.register(math.IsNormal)
def _fold_is_normal(op: math.Classification, constants: Constants) -> Folded | None:
    element = ir.element_type(op.source.type)
    assert isinstance(element, ir.FloatType)
    least = library.ldexp(1, bool(element.format.mantissa_bits) - element.format.bias)
    return evaluate_floats(constants, op.result.type, lambda x: least <= abs(x) < library.inf)


@Fold.register(math.Sincos)
def _fold_sincos(op: math.Sincos, constants: Constants) -> list[Folded] | None:
    sine, cosine = (evaluate_floats(constants, op.source.type, each) for each in (library.sin, library.cos))
    return [sine, cosine] if sine and cosine else None


def _power(base: int, exponent: int, width: int) -> int | None:
    if exponent >= 0 or abs(base) == 1:
        return pow(base, abs(exponent), 1 << width)
    return 0 if base else None


# Each takes the width after the operands.
_INTEGER_RULES: dict[type[ir.Operation], tuple[Callable[[ir.IntegerAttr], int], Callable[..., int | None]]] = {
    math.AbsI: (signed, lambda x, width: abs(x)),
    math.CountLeadingZeros: (unsigned, lambda x, width: width - x.bit_length()),
    math.CountTrailingZeros: (unsigned, lambda x, width: (x & -x).bit_length() - 1 if x else width),
    math.CtPop: (unsigned, lambda x, width: x.bit_count()),
    math.IPowI: (signed, _power),
}


@Fold.register(*_INTEGER_RULES)
def _fold_integer(op: ir.Operation, constants: Constants) -> Folded | None:
    (read, function), result = _INTEGER_RULES[type(op)], op.result.type
    return evaluate_integers(constants, result, read, lambda *numbers: function(*numbers, ir.bit_width(result)))
