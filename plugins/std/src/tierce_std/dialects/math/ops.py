"""The ops of the math dialect: a table of those with one or two operands of one type, and then the rest."""

from __future__ import annotations

from tierce import ir
from tierce.dialect import (
    Dialect,
    Elementwise,
    FloatLike,
    IntegerLike,
    Pure,
    Variable,
    attribute,
    operand,
    result,
    template,
)
from tierce_std.dialects import arith
from tierce_std.dialects.arith import FAST_MATH_FORMAT, NO_FLAGS, FastMath, FloatBinary, FloatUnary

dialect = Dialect("math", arith.materialize)
_I, _F = Variable(IntegerLike), Variable(FloatLike)


@template(traits=[Elementwise, Pure], format="$source attr-dict `:` type($result)")
class IntegerUnary(ir.Operation):
    """An operation on one integer."""

    source, result = operand(_I), result(_I)


@template(traits=[Elementwise, Pure], format="$source attr-dict `:` type($source)")
class Classification(ir.Operation):
    """Tests what kind of number a float is."""

    source, result = operand(_F), result(_F.derive(arith.bool_like))
    fastmath = attribute(FastMath, default=NO_FLAGS)


_row = dialect.derive
AbsF = _row(FloatUnary, "absf", summary="Clears a float's sign.")
Acos = _row(FloatUnary, "acos", summary="The inverse cosine.")
Acosh = _row(FloatUnary, "acosh", summary="The inverse hyperbolic cosine.")
Asin = _row(FloatUnary, "asin", summary="The inverse sine.")
Asinh = _row(FloatUnary, "asinh", summary="The inverse hyperbolic sine.")
Atan = _row(FloatUnary, "atan", summary="The inverse tangent.")
Atanh = _row(FloatUnary, "atanh", summary="The inverse hyperbolic tangent.")
Cbrt = _row(FloatUnary, "cbrt", summary="The cube root.")
Ceil = _row(FloatUnary, "ceil", summary="Rounds up to a whole number.")
Cos = _row(FloatUnary, "cos", summary="The cosine.")
Cosh = _row(FloatUnary, "cosh", summary="The hyperbolic cosine.")
Erf = _row(FloatUnary, "erf", summary="The error function.")
Erfc = _row(FloatUnary, "erfc", summary="One less the error function.")
Exp = _row(FloatUnary, "exp", summary="e to a power.")
Exp2 = _row(FloatUnary, "exp2", summary="Two to a power.")
ExpM1 = _row(FloatUnary, "expm1", summary="e to a power, less one.")
Floor = _row(FloatUnary, "floor", summary="Rounds down to a whole number.")
Log = _row(FloatUnary, "log", summary="The natural logarithm.")
Log10 = _row(FloatUnary, "log10", summary="The logarithm to base ten.")
Log1p = _row(FloatUnary, "log1p", summary="The natural logarithm of one more than a number.")
Log2 = _row(FloatUnary, "log2", summary="The logarithm to base two.")
Round = _row(FloatUnary, "round", summary="Rounds to the nearest whole number, ties away from zero.")
RoundEven = _row(FloatUnary, "roundeven", summary="Rounds to the nearest whole number, ties to even.")
Rsqrt = _row(FloatUnary, "rsqrt", summary="One over the square root.")
Sin = _row(FloatUnary, "sin", summary="The sine.")
Sinh = _row(FloatUnary, "sinh", summary="The hyperbolic sine.")
Sqrt = _row(FloatUnary, "sqrt", summary="The square root.")
Tan = _row(FloatUnary, "tan", summary="The tangent.")
Tanh = _row(FloatUnary, "tanh", summary="The hyperbolic tangent.")
Trunc = _row(FloatUnary, "trunc", summary="Rounds towards zero to a whole number.")
Atan2 = _row(FloatBinary, "atan2", summary="The angle of the point (rhs, lhs).")
CopySign = _row(FloatBinary, "copysign", summary="The magnitude of one float with the sign of another.")
PowF = _row(FloatBinary, "powf", summary="A float to a float power.")
AbsI = _row(IntegerUnary, "absi", summary="An integer's magnitude.")
CountLeadingZeros = _row(IntegerUnary, "ctlz", summary="Counts the zeros above the highest set bit.")
CountTrailingZeros = _row(IntegerUnary, "cttz", summary="Counts the zeros below the lowest set bit.")
CtPop = _row(IntegerUnary, "ctpop", summary="Counts the set bits.")
IPowI = _row(arith.IntegerBinary, "ipowi", Pure, summary="A signed integer to a signed integer power.")
IsFinite = _row(Classification, "isfinite", summary="Whether a float is neither infinite nor NaN.")
IsInf = _row(Classification, "isinf", summary="Whether a float is infinite.")
IsNaN = _row(Classification, "isnan", summary="Whether a float is NaN.")
IsNormal = _row(Classification, "isnormal", summary="Whether a float is finite, and neither zero nor subnormal.")


@dialect.op(traits=[Elementwise, Pure], format=f"$a `,` $b `,` $c {FAST_MATH_FORMAT} attr-dict `:` type($result)")
class Fma(ir.Operation):
    """a * b + c, rounded once."""

    a, b, c, result = operand(_F), operand(_F), operand(_F), result(_F)
    fastmath = attribute(FastMath, default=NO_FLAGS)


@dialect.op(
    "clampf",
    traits=[Elementwise, Pure],
    format=f"$value `to` ` ` `[` $min `,` $max `]` {FAST_MATH_FORMAT} attr-dict `:` type($result)",
)
class ClampF(ir.Operation):
    """Limits a float to a range."""

    value, min, max, result = operand(_F), operand(_F), operand(_F), result(_F)
    fastmath = attribute(FastMath, default=NO_FLAGS)


@dialect.op(traits=[Elementwise, Pure], format=f"$source {FAST_MATH_FORMAT} attr-dict `:` type($source)")
class Sincos(ir.Operation):
    """The sine and the cosine."""

    source, sin, cos = operand(_F), result(_F), result(_F)
    fastmath = attribute(FastMath, default=NO_FLAGS)


@dialect.op(
    "fpowi",
    traits=[Elementwise, Pure],
    format=f"$lhs `,` $rhs {FAST_MATH_FORMAT} attr-dict `:` type($lhs) `,` type($rhs)",
)
class FPowI(ir.Operation):
    """A float to a signed integer power."""

    lhs, rhs, result = operand(_F), operand(IntegerLike), result(_F)
    fastmath = attribute(FastMath, default=NO_FLAGS)

    def verify(self) -> None:
        if isinstance(self.lhs.type, ir.ShapedType) and ir.element_type(self.rhs.type) is self.rhs.type:
            raise self.error("requires the same shape for all operands and results")
