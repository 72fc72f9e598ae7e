"""The exponential, and the functions that are made from it."""

from __future__ import annotations

import math

from tierce import ir
from tierce_std.dialects import arith
from tierce_std.transforms.approximation.precision import Precision
from tierce_std.transforms.arith.formulas import Term

LN2, LOG2_E = math.log(2), 1 / math.log(2)
LN2_REST = 2.3190468138462996e-17  # what the nearest double leaves out


def _remainder(x: Term, n: Term, step: int, p: Precision) -> Term:
    """x - n step ln 2."""
    high = ir.FloatAttr.of(LN2, p.type).value
    rough = n.fma(-step * high, x)
    return rough if p.is_widened else n.fma(-step * (LN2 - high + LN2_REST), rough)


def exp(x: Term, p: Precision, base_two: bool = False) -> Term:
    """2^n e^r, for a whole n and a small r."""
    low, high = (limit * LOG2_E if base_two else limit for limit in p.exp_range)
    x = x.at_least(low).at_most(high)
    # No float is 2^n near overflow and underflow. With an even n it is the square of one, which is cheaper.
    step = 1 if p.ldexp or p.is_widened else 2
    shifted = x.fma((1 if base_two else LOG2_E) / step, p.shifter)
    if p.ldexp:
        exponent = (shifted.bits() - ir.FloatAttr.of(p.shifter, p.type).bits).resized(ir.i32)
        n = exponent.cast(arith.SIToFP, p.type)
    else:
        n = shifted - p.shifter
    r = n.fma(-step, x) * LN2 if base_two else _remainder(x, n, step, p)
    value = r.polynomial((1.0, *p.polynomials["exp" if step == 1 else "exp_double_range"]))
    if p.ldexp:
        return p.ldexp(value, exponent)
    scale = p.power_of_two(shifted)
    return value * scale if step == 1 else value * scale * scale


def exp2(x: Term, p: Precision) -> Term:
    return exp(x, p, base_two=True)


def expm1(x: Term, p: Precision) -> Term:
    clamped = x.at_least(-40.0).at_most(p.exp_range[1])
    # Half of 2^n, since the whole may overflow where the result does not.
    shifted = clamped.fma(LOG2_E, p.shifter - 1)
    r, half = _remainder(clamped, shifted - (p.shifter - 1), 1, p), p.power_of_two(shifted)
    small = (r * r).fma(r.polynomial(p.polynomials["expm1"]), r)
    return (half.fma(small, half - 0.5) * 2.0).unless(abs(x) < 2.0**-60, x)


def tanh(x: Term, p: Precision) -> Term:
    """v / (1 - v), where v = -expm1(-2x) / 2. The signs are so placed that a zero keeps its own."""
    x = x.at_least(-20.0).at_most(20.0)
    shifted = x.fma(-2 * LOG2_E, p.shifter)
    # One part of ln 2 is enough: where its error grows, the result is flat.
    r, scale = (p.shifter - shifted).fma(-LN2 / 2, x), p.power_of_two(shifted)
    series = [coefficient * (-2) ** power for power, coefficient in enumerate(p.polynomials["expm1"], 1)]
    v = scale.fma((r * r).fma(r.polynomial(series), r), -scale.fma(0.5, -0.5))
    return v / (1.0 - v)


def sinh(x: Term, p: Precision) -> Term:
    grown = expm1(abs(x), p)
    return ((grown + grown / (grown + 1.0)) * 0.5).with_sign_of(x)


def cosh(x: Term, p: Precision) -> Term:
    grown = exp(x, p)
    return grown.fma(0.5, 0.5 / grown)


def _erfc_of_positive(a: Term, p: Precision, polynomial: str) -> Term:
    reciprocal = 1.0 / (a + 3.0)
    return ((a - 3.0) * reciprocal).polynomial(p.polynomials[polynomial]) * reciprocal * exp(-a * a, p)


def erfc(x: Term, p: Precision) -> Term:
    tail = _erfc_of_positive(abs(x).at_most(11.0), p, "erfc")
    return tail.unless(x < 0.0, 2.0 - tail)


def erf(x: Term, p: Precision) -> Term:
    if p.type is ir.f32:
        # erfc = (1 + v / 4k)^-4 for a v that is nearly a polynomial, and may be rough where erf nears 1.
        a, k = abs(x).at_most(4.0), ir.FloatAttr.of(math.sqrt(math.pi) / 2, ir.f32).value
        v = (a * a).fma(a.polynomial(p.polynomials["erf_root"]), a)
        y = (v * (1 / (8 * k))).fma(v, v)
        z = (y * (1 / (4 * k))).fma(y, y)
        return (z / (z + k)).with_sign_of(x)
    a = abs(x).at_most(6.0)
    near = a.fma((a * a).polynomial((2 / math.sqrt(math.pi) - 1, *p.polynomials["erf"])), a)
    return near.unless(a > 1.0, 1.0 - _erfc_of_positive(a, p, "erf_tail")).with_sign_of(x)
