"""The conversions to and from 16-bit floats that LLVM calls where the processor has no instruction for them."""

from typing import Any

from llvmlite import ir

from tierce_cpu.runtime.native.language import (
    Native,
    Word,
    builder,
    f16,
    f32,
    f64,
    give,
    give_if,
    i16,
    i32,
    i64,
    minimum,
    native,
    select,
    typed,
    when,
)

_FRACTION = 52
_BIAS = 1023


@native
def _round(bits: Word, fraction: Word) -> None:
    """The bits of the 16-bit float with so many fraction bits that is nearest to a double, ties to even."""
    sign, magnitude = bits >> 63 << 15, bits & (1 << 63) - 1
    infinity = (0 - (1 << fraction)) & 0x7FFF
    give_if(magnitude > 0x7FF << _FRACTION, sign | infinity | 1 << fraction - 1)
    exponent = (magnitude >> _FRACTION) - _BIAS + (1 << 14 - fraction) - 1
    significand = magnitude & (1 << _FRACTION) - 1 | 1 << _FRACTION
    dropped = minimum(_FRACTION - fraction + select(exponent < 1, 1 - exponent, 0), 62)
    rounded = significand + (1 << dropped - 1) - 1 + (significand >> dropped & 1) >> dropped
    # The leading one, and any carry from rounding, add to the exponent.
    give(sign | minimum(select(exponent < 1, 0, exponent - 1 << fraction) + rounded, infinity))


def _truncation(name: str, source: Any, fraction: int) -> Native:
    # A bfloat is returned in the same register as a half, which is the only one of the two that llvmlite names.
    @typed(f16, source, name=name)
    def truncate(value: Word) -> None:
        wide = value if source is f64 else value.to("fpext", f64)
        give(_round(wide.to("bitcast", i64), fraction).to("trunc", i16).to("bitcast", f16))

    return truncate


float_to_half = _truncation("__truncsfhf2", f32, 10)
double_to_half = _truncation("__truncdfhf2", f64, 10)
float_to_bfloat = _truncation("__truncsfbf2", f32, 7)
double_to_bfloat = _truncation("__truncdfbf2", f64, 7)


@typed(f32, f16, name="__extendhfsf2")
def half_to_float(value: Word) -> None:
    bits = value.to("bitcast", i16).to("zext", i32)
    sign, magnitude = bits >> 15 << 31, bits & 0x7FFF
    with when(magnitude >= 0x7C00):
        give((sign | magnitude << 13 | 0x7F800000).to("bitcast", f32))
    with when(magnitude >= 0x400):
        give((sign | (magnitude << 13) + (112 << 23)).to("bitcast", f32))
    subnormal = Word(builder().fmul(magnitude.to("sitofp", f32).value, ir.Constant(f32, 2.0**-24)))
    give((sign | subnormal.to("bitcast", i32)).to("bitcast", f32))
