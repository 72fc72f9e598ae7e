"""The functions on f64 that a CPU leaves to the C library, for targets that have none.

There is no wider type to compute them in, so where an error would grow, a value is kept as the sum of two floats.
"""

from __future__ import annotations

import math

from tierce import ir
from tierce_std.dialects import arith
from tierce_std.transforms.approximation import exponential, logarithmic, powers
from tierce_std.transforms.approximation.exponential import LN2, LN2_REST, exp
from tierce_std.transforms.approximation.precision import Precision
from tierce_std.transforms.arith.formulas import Term

Pair = tuple[Term, Term]
"""A number as a float and the much smaller rest of it."""

_WORDS = 20  # of 2 / pi, enough for the greatest exponent
_WORD_NUMBER_BITS = 5
_PI_REST, _TWO_THIRDS_REST = 1.2246467991473532e-16, 3.700743415417188e-17  # what the nearest doubles leave out


def _sum(x: Pair, y: Pair) -> Pair:
    high = x[0] + y[0]
    taken = high - x[0]
    return high, ((x[0] - (high - taken)) + (y[0] - taken)) + (x[1] + y[1])


def _product(x: Pair, y: Pair) -> Pair:
    high = x[0] * y[0]
    return high, x[1].fma(y[0], x[0].fma(y[1], x[0].fma(y[0], -high)))


def _exp_of_pair(high: Term, low: Term, p: Precision) -> Term:
    value = exp(high, p)
    return value.unless((value > 0.0) & (value < math.inf), value.fma(low, value))


def _two_over_pi() -> list[int]:
    """Its words of 64 bits, from the one before the point. pi comes from Machin's formula."""
    one = 1 << 64 * (_WORDS + 1)

    def arctangent(of_reciprocal: int) -> int:
        return sum((-1) ** k * (one // of_reciprocal ** (2 * k + 1) // (2 * k + 1)) for k in range(16 * _WORDS))

    pi = 16 * arctangent(5) - 4 * arctangent(239)
    return [ir.wrap_integer((2 * one << 64 * i) // pi, ir.i64) for i in range(_WORDS)]


def _window_of_two_over_pi(start: Term) -> list[Term]:
    """Three words of its bits, from bit `start` on. Vectors cannot index a table, so selects move the words down."""
    words, shift = [start.like(word) for word in _two_over_pi()], start & 63
    for step in (1 << bit for bit in reversed(range(_WORD_NUMBER_BITS))):
        moves = (start & 64 * step).differs(0)
        words = [word.unless(moves, words[min(i + step, len(words) - 1)]) for i, word in enumerate(words[: step + 3])]
    # Two shifts to the right, as one by 64 would be poison.
    return [words[i] << shift | words[i + 1].apply(arith.ShRUI, 1).apply(arith.ShRUI, 63 - shift) for i in range(3)]


def _quarter_turns(x: Term) -> tuple[Term, Term]:
    """n and r, where |x| = n pi / 2 + r. Only the bits of 2 / pi that bear on n modulo 4 are multiplied."""
    a = abs(x)
    bits = a.bits()
    mantissa = (bits & (1 << 52) - 1) | 1 << 52
    # |x| is the mantissa times 2^(exponent - 1075), and the product's top word is to have 62 bits after the point.
    window = _window_of_two_over_pi((bits >> 52) - (1075 - 62))
    carries = [x.emit.b.insert(arith.MulUIExtended(mantissa.value, word.value)).results[1] for word in window[1:]]
    middle = mantissa * window[1] + Term(x.emit, carries[1])
    carried = x.emit(arith.CmpI(middle.value, carries[1], "ult")).resized(ir.i64)
    top = mantissa * window[0] + Term(x.emit, carries[0]) + carried
    n = (top + (1 << 61)) >> 62
    rest = top - (n << 62)
    # The fraction of a quarter turn, in three parts that each fit a double, and scaled to half turns.
    parts = rest >> 20, (rest & 0xFFFFF) << 32 | middle.apply(arith.ShRUI, 32), middle & 0xFFFFFFFF
    first, second, third = (part.cast(arith.SIToFP, ir.f64) * 2.0**n for part, n in zip(parts, (-43, -95, -127)))
    high, low = _product(_sum((first, third), (second, x.like(0.0))), (x.like(math.pi), x.like(_PI_REST)))
    is_small = a < math.pi / 4
    # `a - a` makes NaN of an infinity.
    return n.unless(is_small, 0), (high + low + (a - a)).unless(is_small, a)


def _sine_and_cosine(x: Term) -> tuple[Term, Term]:
    n, r = _quarter_turns(x)
    z, odd = r * r, (n & 1).differs(0)
    sine = (r * z).fma(z.polynomial([(-1) ** k / math.factorial(2 * k + 1) for k in range(1, 9)]), r)
    cosine = z.polynomial([(-1) ** k / math.factorial(2 * k) for k in range(10)])
    sine_sign, cosine_sign = ((n >> 1) << 63) ^ ((x.bits() >> 63) << 63), ((n + 1) >> 1) << 63
    sine, cosine = sine.unless(odd, cosine), cosine.unless(odd, sine)
    return (sine.bits() ^ sine_sign).as_float(ir.f64), (cosine.bits() ^ cosine_sign).as_float(ir.f64)


def sin(x: Term, p: Precision) -> Term:
    return _sine_and_cosine(x)[0]


def cos(x: Term, p: Precision) -> Term:
    return _sine_and_cosine(x)[1]


def tan(x: Term, p: Precision) -> Term:
    sine, cosine = _sine_and_cosine(x)
    return sine / cosine


def _half_exp(a: Term, p: Precision) -> Term:
    """Finite a little further than e^a is."""
    return exp(a - 1.0, p) * (math.e / 2)


def sinh(x: Term, p: Precision) -> Term:
    return exponential.sinh(x, p).unless(abs(x) > 709.0, _half_exp(abs(x), p).with_sign_of(x))


def cosh(x: Term, p: Precision) -> Term:
    return exponential.cosh(abs(x), p).unless(abs(x) > 709.0, _half_exp(abs(x), p))


def asinh(x: Term, p: Precision) -> Term:
    return logarithmic.asinh(x, p).unless(abs(x) > 1e9, (logarithmic.log(abs(x), p) + LN2).with_sign_of(x))


def acosh(x: Term, p: Precision) -> Term:
    return logarithmic.acosh(x, p).unless(x > 1e9, logarithmic.log(x, p) + LN2)


def cbrt(x: Term, p: Precision) -> Term:
    rough = logarithmic.cbrt(x, p)
    refined = (x / (rough * rough) - rough).fma(1 / 3, rough)
    return rough.unless((abs(x) > 0.0) & (abs(x) < math.inf), refined)


def erfc(x: Term, p: Precision) -> Term:
    """By the midpoint rule, in steps of 1/2, on an integral of e^-t^2 / (t^2 + x^2), with the term for its poles."""
    a, zero = abs(x).at_most(28.0), x.like(0.0)
    square, rest = _product((a, zero), (a, zero))
    total = zero, zero
    for t in (k / 2 + 0.25 for k in reversed(range(13))):
        total = _sum(total, (math.exp(-t * t) / math.pi / a.fma(a, t * t), zero))
    high, low = _product(total, (a, -a * rest))
    poles = (2.0 / (exp(a * (4 * math.pi), p) + 1.0)).unless(a > 2 * math.pi, 0.0)
    tail = exp(-square, p).fma(high + low, poles)
    return (1.0 - exponential.erf(x, p)).unless(x > 0.4, tail)


def _log_as_pair(a: Term, p: Precision) -> Pair:
    """ln m = 2 atanh s, in which the first two terms need both floats."""
    (e, f), zero = logarithmic.split(a, p, subnormal=True), a.like(0.0)
    divisor, lost = _sum((f, zero), (a.like(2.0), zero))
    rough = f / divisor
    s = rough, (-rough).fma(lost, (-rough).fma(divisor, f)) / divisor
    z = _product(s, s)
    series = _sum(
        (a.like(2 / 3), a.like(_TWO_THIRDS_REST)), (z[0] * z[0].polynomial([2 / k for k in range(5, 29, 2)]), zero)
    )
    near = _sum((s[0] * 2.0, s[1] * 2.0), _product(_product(z, s), series))
    return _sum(_product((e, zero), (a.like(LN2), a.like(LN2_REST))), near)


def _magnitude(a: Term, y: Term, p: Precision) -> Term:
    high, low = _product(_log_as_pair(a, p), (y, y.like(0.0)))
    return _exp_of_pair((y * logarithmic.log(a, p)).unless((a > 0.0) & (a < math.inf), high), low, p)


def powf(x: Term, y: Term, p: Precision) -> Term:
    return powers.powf(x, y, p, _magnitude)


def fpowi(x: Term, n: Term, p: Precision) -> Term:
    return powers.fpowi(x, n, p, _magnitude)
