"""Conversions to and from bf16 and the narrower floats, as integer arithmetic on their bits."""

from __future__ import annotations

from math import inf, ldexp, nan

from tierce import ir
from tierce.ir.floats import FloatFormat
from tierce_std.dialects import arith
from tierce_std.transforms.arith.formulas import Term

SCALE = ir.FloatType("f8E8M0FNU")
"""The type of the scaling casts' scales: a bare exponent."""


def is_emulated(element: ir.FloatType) -> bool:
    """Whether it is bf16 or narrower, which not every target can compute in."""
    return element.width <= 16 and element is not ir.f16


def _decode(x: Term) -> Term:
    """The f32 that equals a narrow float."""
    format: FloatFormat = x.element.format
    code = x.bits().resized(ir.i32)
    if x.element is ir.bf16:
        return (code << 16).as_float(ir.f32)
    if x.element is SCALE:
        return (code << 23).as_float(ir.f32).unless(code.equals(0), 2.0**-127).unless(code.equals(255), nan)
    fraction, sign = format.mantissa_bits, 1 << format.width - 1
    magnitude = code & sign - 1
    value = ((magnitude << 23 - fraction) + (127 - format.bias << 23)).as_float(ir.f32)
    subnormal = magnitude.cast(arith.SIToFP, ir.f32) * ldexp(1, 1 - format.bias - fraction)
    value = value.unless(magnitude < 1 << fraction, subnormal)
    if format.specials == "ieee":
        value = value.unless(magnitude.equals(format.encode(inf)), inf).unless(magnitude > format.encode(inf), nan)
    elif format.specials != "none":
        value = value.unless(magnitude.equals(sign - 1) if format.specials == "ones" else code.equals(sign), nan)
    return value.unless(code >= sign, -value)


def _encode(x: Term, element: ir.FloatType) -> Term:
    """The narrow float nearest to an f32 or f64, ties to even."""
    wide: FloatFormat = x.element.format
    format, bits = element.format, x.bits()
    fraction, dropped = format.mantissa_bits, wide.mantissa_bits - format.mantissa_bits
    magnitude, rebias = bits & (1 << wide.width - 1) - 1, wide.bias - format.bias << fraction
    is_nan, sign = magnitude > wide.encode(inf), 1 << format.width - 1
    if element is SCALE:  # a scale is just the exponent
        code = ((magnitude >> dropped) - rebias).at_least(0).at_most(255)
        return code.resized(ir.i8).as_float(element)
    # Adding just under half of the last kept bit, and that bit itself, rounds a tie to even.
    code = (magnitude + ((1 << dropped - 1) - 1) + (magnitude >> dropped & 1) >> dropped) - rebias
    if rebias:
        # In a sum with this, the last bit is worth the narrow type's least subnormal.
        aligner = ldexp(1, 1 - format.bias + dropped)
        subnormal = (magnitude.as_float(x.element) + aligner).bits() - wide.encode(aligner)
        code = code.unless(magnitude < wide.encode(ldexp(1, 1 - format.bias)), subnormal)
    if rebias or format.specials != "ieee":
        code = code.at_most(sign if format.specials == "negative zero" else format.encode(inf))
    code, negative = code.unless(is_nan, format.encode(nan)), bits < 0
    if format.specials == "negative zero":
        negative &= code.differs(0)
    return code.unless(negative, code | sign).resized(ir.IntegerType(format.width)).as_float(element)


def convert(x: Term, element: ir.FloatType) -> Term:
    """A float as another kind of float, with no conversion to or from a type that LLVM lacks."""
    if x.element is element:
        return x
    if is_emulated(x.element):
        x = _decode(x)
    elif x.element.width < 32 and element.width <= 16:
        x = x.resized(ir.f32)
    return _encode(x, element) if is_emulated(element) else x.resized(element)
