"""The circular functions and their inverses."""

from __future__ import annotations

import math

from tierce_std.transforms.approximation.coefficients import HALF_TURNS
from tierce_std.transforms.approximation.precision import Precision
from tierce_std.transforms.arith.formulas import Term


def _half_turns(x: Term) -> tuple[Term, Term]:
    """The two parts of a 1/pi that is exact enough for an f32 of this size, however near a multiple of pi it is."""
    a, (_, *first) = abs(x), HALF_TURNS[0]
    high, low = map(x.like, first)
    for exponent, *parts in HALF_TURNS[1:]:
        reached = a >= 2.0**exponent
        high, low = high.unless(reached, parts[0]), low.unless(reached, parts[1])
    return high, low


def _wave(x: Term, high: Term, low: Term, p: Precision, cosine: bool) -> Term:
    """sin(pi (n + r)) is sin(pi r), with the sign flipped if n is odd."""
    shifter = math.ldexp(1.5, p.fraction_bits)
    shifted = x.fma(high, 0.5) + shifter if cosine else x.fma(high, shifter)
    n = shifted - shifter
    r = x.fma(low, x.fma(high, 0.5 - n if cosine else -n))
    value = r * (r * r).polynomial((math.pi, *p.polynomials["sin"]))
    return (value.bits() ^ (shifted.bits() << p.type.width - 1)).as_float(p.type)


def sin(x: Term, p: Precision) -> Term:
    return _wave(x, *_half_turns(x), p, cosine=False)


def cos(x: Term, p: Precision) -> Term:
    return _wave(x, *_half_turns(x), p, cosine=True)


def tan(x: Term, p: Precision) -> Term:
    parts = _half_turns(x)
    return _wave(x, *parts, p, cosine=False) / _wave(x, *parts, p, cosine=True)


def _angle(ratio: Term, steep: Term, p: Precision) -> Term:
    """atan of a ratio in [0, 1], or of its reciprocal where `steep`."""
    if "atan" in p.polynomials:
        z = ratio * ratio
        angle = (ratio * z).fma(z.polynomial(p.polynomials["atan"]), ratio)
    else:  # by its series, about 0 or about 1
        t = ratio.unless(far := ratio > 0.5, (ratio - 1.0) / (ratio + 1.0))
        angle = (t * (z := t * t)).fma(z.polynomial([(-1) ** k / (2 * k + 1) for k in range(1, 27)]), t)
        angle = angle.unless(far, angle + math.pi / 4)
    return angle.unless(steep, math.pi / 2 - angle)


def atan(x: Term, p: Precision) -> Term:
    a = abs(x)
    steep = a > 1.0
    return _angle(a.unless(steep, 1.0 / a), steep, p).with_sign_of(x)


def atan2(y: Term, x: Term, p: Precision) -> Term:
    rise, run = abs(y), abs(x)
    steep = rise > run
    ratio = rise.unless(steep, run) / run.unless(steep, rise)
    # 0 / 0 is to be 0, and inf / inf 1.
    angle = _angle(ratio.unless(rise.equals(run), x.like(1.0).unless(run.equals(0.0), 0.0)), steep, p)
    return angle.unless(x.bits() < 0, math.pi - angle).with_sign_of(y)


def asin(x: Term, p: Precision) -> Term:
    return atan2(x, x.fma(-x, 1.0).sqrt(), p)


def acos(x: Term, p: Precision) -> Term:
    return atan2(x.fma(-x, 1.0).sqrt(), x, p)
