"""Conversions between number types."""

from __future__ import annotations

from typing import ClassVar

from tierce import ir
from tierce.dialect import (
    AnyMemRef,
    Elementwise,
    FloatLike,
    IntegerLike,
    IntegerOrIndex,
    Pure,
    SameShape,
    SignlessInteger,
    any_of,
    attribute,
    container_of,
    like,
    operand,
    optional_attribute,
    result,
    template,
)
from tierce_std.dialects.arith.base import FAST_MATH_FORMAT, NO_FLAGS, FastMath, Overflow, RoundingMode, dialect

_FixedWidth = like(SignlessInteger)
_Indexable = any_of(IntegerLike, container_of(AnyMemRef, IntegerOrIndex))
_Bits = any_of(SignlessInteger, ir.FloatType)
_Bitcastable = any_of(like(_Bits), container_of(AnyMemRef, _Bits))
_WIDTH_RELATIONS = {-1: "narrower than", 0: "as wide as", 1: "wider than"}
_TYPES = "attr-dict `:` type($source) `to` type($result)"
_SCALED_TYPES = "attr-dict `:` type($source) `,` type($scale) `to` type($result)"


@template(traits=[Elementwise, Pure, SameShape], format=f"$source {_TYPES}")
class Cast(ir.Operation):
    """Converts each element to another type."""

    source, result = operand(), result()
    widens: ClassVar[int | None] = None
    """The sign that the result's width less the source's must have, if that matters."""

    def fault(self, source: ir.Type, result: ir.Type) -> str | None:
        """Why elements of these types do not suit the op, if they do not."""
        if self.widens is None:
            return None
        growth = ir.bit_width(result) - ir.bit_width(source)
        if (growth > 0) - (growth < 0) == self.widens:
            return None
        return f"the result must be {_WIDTH_RELATIONS[self.widens]} the operand"

    def verify(self) -> None:
        source, result = self.operands[0].type, self.result.type
        fault = self.fault(ir.element_type(source), ir.element_type(result))
        if AnyMemRef[source] != AnyMemRef[result]:
            fault = "either both are memrefs or neither is"
        elif not AnyMemRef[source] and getattr(source, "shape", None) != getattr(result, "shape", None):
            fault = "they must have the same dimensions"
        elif getattr(source, "encoding", None) is not getattr(result, "encoding", None):
            fault = "they must have the same encoding"
        if fault:
            raise self.error(f"operand type '{source}' and result type '{result}' are cast incompatible: {fault}")


@template()
class IntegerCast(Cast):
    """Changes an integer's width."""

    source, result = operand(_FixedWidth), result(_FixedWidth)


@template()
class IntegerToFloat(Cast):
    """Gives the float nearest to an integer."""

    source, result = operand(_FixedWidth), result(FloatLike)


@template()
class FloatToInteger(Cast):
    """Rounds a float towards zero."""

    source, result = operand(FloatLike), result(_FixedWidth)


@template()
class IndexConversion(Cast):
    """Converts to or from index."""

    source, result = operand(_Indexable), result(_Indexable)

    def fault(self, source: ir.Type, result: ir.Type) -> str | None:
        return "exactly one must hold index" if (source is ir.index) == (result is ir.index) else None


_row = dialect.derive
ExtUI = _row(IntegerCast, "extui", summary="Widens an integer with zeros.", widens=1)
ExtSI = _row(IntegerCast, "extsi", summary="Widens an integer with its sign.", widens=1)
UIToFP = _row(IntegerToFloat, "uitofp", summary="The float nearest to an unsigned integer.")
SIToFP = _row(IntegerToFloat, "sitofp", summary="The float nearest to a signed integer.")
FPToUI = _row(FloatToInteger, "fptoui", summary="Rounds a float towards zero, to an unsigned integer.")
FPToSI = _row(FloatToInteger, "fptosi", summary="Rounds a float towards zero, to a signed integer.")
IndexCast = _row(IndexConversion, "index_cast", summary="Converts to or from index, extending the sign.")
IndexCastUI = _row(IndexConversion, "index_castui", summary="Converts to or from index, extending with zeros.")


@dialect.op("trunci", format=f"$source (`overflow` `` $overflow_flags^)? {_TYPES}")
class TruncI(IntegerCast):
    """Keeps an integer's low bits."""

    overflow_flags = attribute(Overflow, default=NO_FLAGS, key="overflowFlags")
    widens = -1


@dialect.op()
class Bitcast(Cast):
    """Reads the same bits as another type."""

    source, result = operand(_Bitcastable), result(_Bitcastable)
    widens = 0


@dialect.op("extf", format=f"$source {FAST_MATH_FORMAT} {_TYPES}")
class ExtF(Cast):
    """Widens a float."""

    source, result = operand(FloatLike), result(FloatLike)
    fastmath = attribute(FastMath, default=NO_FLAGS)
    widens = 1


@dialect.op("truncf", format=f"$source ($roundingmode^)? {FAST_MATH_FORMAT} {_TYPES}")
class TruncF(Cast):
    """Narrows a float, by default to the nearest."""

    source, result = operand(FloatLike), result(FloatLike)
    roundingmode = optional_attribute(RoundingMode)
    fastmath = attribute(FastMath, default=NO_FLAGS)
    widens = -1


@dialect.op("scaling_extf", format=f"$source `,` $scale {FAST_MATH_FORMAT} {_SCALED_TYPES}")
class ScalingExtF(Cast):
    """Widens a float and multiplies it by a scale's power of two."""

    source, scale, result = operand(FloatLike), operand(FloatLike), result(FloatLike)
    fastmath = attribute(FastMath, default=NO_FLAGS)
    widens = 1


@dialect.op("scaling_truncf", format=f"$source `,` $scale ($roundingmode^)? {FAST_MATH_FORMAT} {_SCALED_TYPES}")
class ScalingTruncF(Cast):
    """Divides a float by a scale's power of two and narrows it."""

    source, scale, result = operand(FloatLike), operand(FloatLike), result(FloatLike)
    roundingmode = optional_attribute(RoundingMode)
    fastmath = attribute(FastMath, default=NO_FLAGS)
    widens = -1
