"""The logarithm, and the functions that are made from it."""

from __future__ import annotations

import math

from tierce import ir
from tierce_std.dialects import arith
from tierce_std.transforms.approximation.exponential import LN2, LOG2_E, exp
from tierce_std.transforms.approximation.precision import Precision
from tierce_std.transforms.arith.formulas import Term


def split(x: Term, p: Precision, subnormal: bool) -> tuple[Term, Term]:
    """e and m - 1, where x = 2^e m and m is within a factor of sqrt 2 of 1. x is positive and finite."""
    if subnormal:
        tiny = x < math.ldexp(1, 1 - p.type.format.bias)
        x = x.unless(tiny, x * 2.0**64)
    bits = x.bits()
    exponent = (bits - ir.FloatAttr.of(math.sqrt(0.5), p.type).bits) >> p.fraction_bits
    f = (bits - (exponent << p.fraction_bits)).as_float(p.type) - 1.0
    e = exponent.resized(ir.i32).cast(arith.SIToFP, p.type)
    return e.unless(tiny, e - 64.0) if subnormal else e, f


def _parts(x: Term, p: Precision, subnormal: bool) -> tuple[Term, Term]:
    """The same, with ln m."""
    e, f = split(x, p, subnormal)
    if "log" in p.polynomials:
        return e, (f * f).fma(f.polynomial(p.polynomials["log"]), f)
    # ln m = 2 atanh s, and 2s = f - sf, which keeps the quotient's error out of the leading term.
    s = f / (f + 2.0)
    z = s * s
    return e, s.fma(z.fma(z.polynomial(p.polynomials["atanh"]), -f), f)


def _with_specials(value: Term, x: Term) -> Term:
    return x.unless(x < math.inf, value).unless(x <= 0.0, x.like(math.nan).unless(x.equals(0.0), -math.inf))


def log(x: Term, p: Precision) -> Term:
    e, rest = _parts(x, p, subnormal=not p.is_widened)
    return _with_specials(e.fma(LN2, rest), x)


def log2(x: Term, p: Precision) -> Term:
    e, rest = _parts(x, p, subnormal=not p.is_widened)
    return _with_specials(rest.fma(LOG2_E, e), x)


def log10(x: Term, p: Precision) -> Term:
    return log(x, p) * (1 / math.log(10))


def log1p(x: Term, p: Precision) -> Term:
    u = x + 1.0
    e, rest = _parts(u, p, subnormal=False)
    lost = (x - (u - 1.0)) / u
    return _with_specials(e.fma(LN2, rest + lost), u).unless(x.equals(0.0), x)


def asinh(x: Term, p: Precision) -> Term:
    a = abs(x)
    finite = a.at_most(1e100)
    return log1p(a + finite * finite / (finite.fma(finite, 1.0).sqrt() + 1.0), p).with_sign_of(x)


def acosh(x: Term, p: Precision) -> Term:
    t = x - 1.0
    return log1p(t + (t * (t + 2.0)).sqrt(), p).unless(x < 1.0, math.nan)


def atanh(x: Term, p: Precision) -> Term:
    a = abs(x)
    return (log1p((a + a) / (1.0 - a), p) * 0.5).with_sign_of(x)


def cbrt(x: Term, p: Precision) -> Term:
    return exp(log(abs(x), p) * (1 / 3), p).with_sign_of(x)
