"""Powers of floats and of integers."""

from __future__ import annotations

from collections.abc import Callable
from math import inf, nan

from tierce import ir
from tierce_std.dialects import arith, math
from tierce_std.transforms.approximation.exponential import exp
from tierce_std.transforms.approximation.logarithmic import log
from tierce_std.transforms.approximation.precision import Precision
from tierce_std.transforms.arith.formulas import Term

_MAX_PLAIN, _MAX_WIDENED = 4, 1024
"""The greatest exponents for which repeated multiplication is exact enough, in the same type and in a wider one."""


_Power = Callable[[Term, Term, Precision], Term]


def _plain_power(a: Term, y: Term, p: Precision) -> Term:
    return exp(y * log(a, p), p)


def _signed_power(x: Term, y: Term, odd: Term, p: Precision, power: _Power) -> Term:
    a = abs(x)
    one = y.equals(0.0) | x.equals(1.0) | (a.equals(1.0) & abs(y).equals(inf))
    magnitude = power(a, y, p).unless(one, 1.0)
    return magnitude.unless(odd, magnitude.with_sign_of(x))


def powf(x: Term, y: Term, p: Precision, power: _Power = _plain_power) -> Term:
    half, fractional = y * 0.5, y.apply(math.Trunc).differs(y)
    value = _signed_power(x, y, abs(half - half.apply(math.Trunc)).equals(0.5), p, power)
    return value.unless(fractional & (x < 0.0) & (x > -inf), nan)


def fpowi(x: Term, n: Term, p: Precision, power: _Power = _plain_power) -> Term:
    n = n.cast(arith.IndexCast, ir.i64) if n.element is ir.index else n
    return _signed_power(x, n.cast(arith.SIToFP, p.type), n.resized(ir.i1), p, power)


def _multiply_out(x: Term, exponent: int) -> Term:
    value = x if exponent else x.like(1)
    for digit in f"{exponent:b}"[1:]:
        value = value * value * x if digit == "1" else value * value
    return value


def constant_power(x: Term, exponent: float) -> Term | None:
    """A power with a known exponent, if there is a short way to it."""
    if not x.is_float:
        return _multiply_out(x, int(exponent)) if exponent >= 0 else None
    if exponent == 0.5:
        return abs(x.sqrt()).unless(x.equals(-inf), inf)
    if not abs(exponent) <= _MAX_WIDENED or exponent % 1:
        return None
    plain = -1 <= exponent <= _MAX_PLAIN
    if not plain and x.element is not ir.f32:
        return None
    value = _multiply_out(x if plain else x.resized(ir.f64), abs(int(exponent)))
    return (1.0 / value if exponent < 0 else value).resized(x.element)


def ipowi(base: Term, exponent: Term) -> Term:
    value, square = base.like(1), base
    for bit in range(base.element.width - 1):
        square = square * square if bit else base
        value = value.unless((exponent & 1 << bit).differs(0), value * square)
    return value.unless((exponent < 0) & base.differs(1) & base.differs(-1), 0)
