"""Arithmetic, comparisons and selection."""

from __future__ import annotations

from typing import Self

from tierce import ir
from tierce.dialect import (
    BoolLike,
    Commutative,
    Elementwise,
    FloatLike,
    IntegerLike,
    NoMemoryEffect,
    Parser,
    Printer,
    Pure,
    Variable,
    attribute,
    flag,
    integer_enum,
    operand,
    result,
    template,
)
from tierce.interfaces import CanSpeculate
from tierce.rewrite import constant_of
from tierce_std.dialects.arith.base import (
    FAST_MATH_FORMAT,
    NO_FLAGS,
    FastMath,
    Overflow,
    dialect,
)
from tierce_std.dialects.arith.predicates import FLOAT_PREDICATES, INTEGER_PREDICATES

_I, _F, _T = Variable(IntegerLike), Variable(FloatLike), Variable()
_TYPED = "attr-dict `:` type($result)"


def bool_like(type: ir.Type) -> ir.Type:
    """i1, in the container that `type` has."""
    return ir.with_element(type, ir.i1)


@template(traits=[Elementwise, NoMemoryEffect], format=f"$lhs `,` $rhs {_TYPED}")
class IntegerBinary(ir.Operation):
    """An operation on two integers."""

    lhs, rhs, result = operand(_I), operand(_I), result(_I)


@template(traits=[Pure], format=f"$lhs `,` $rhs (`overflow` `` $overflow_flags^)? {_TYPED}")
class Overflowing(IntegerBinary):
    """An operation that wraps round, unless its flags make that poison."""

    overflow_flags = attribute(Overflow, default=NO_FLAGS, key="overflowFlags")


@template(format=f"$lhs `,` $rhs (`exact` $is_exact^)? {_TYPED}")
class PossiblyExact(IntegerBinary):
    """An operation that drops low bits, unless its flag makes that poison."""

    is_exact = flag(key="isExact")


@template(traits=[Elementwise, Pure], format=f"$lhs `,` $rhs {FAST_MATH_FORMAT} {_TYPED}")
class FloatBinary(ir.Operation):
    """An operation on two floats."""

    lhs, rhs, result = operand(_F), operand(_F), result(_F)
    fastmath = attribute(FastMath, default=NO_FLAGS)


@template(traits=[Elementwise, Pure], format=f"$source {FAST_MATH_FORMAT} {_TYPED}")
class FloatUnary(ir.Operation):
    """An operation on one float."""

    source, result = operand(_F), result(_F)
    fastmath = attribute(FastMath, default=NO_FLAGS)


@template(traits=[Elementwise, Pure, Commutative], format="$lhs `,` $rhs attr-dict `:` type($lhs)")
class ExtendedMultiply(ir.Operation):
    """A product as its low and high halves."""

    lhs, rhs, low, high = operand(_I), operand(_I), result(_I), result(_I)


_row = dialect.derive
AddI = _row(Overflowing, "addi", Commutative, summary="The sum of two integers.")
SubI = _row(Overflowing, "subi", summary="The difference of two integers.")
MulI = _row(Overflowing, "muli", Commutative, summary="The product of two integers.")
ShLI = _row(Overflowing, "shli", summary="Shifts left.")
ShRUI = _row(PossiblyExact, "shrui", Pure, summary="Shifts right, filling with zeros.")
ShRSI = _row(PossiblyExact, "shrsi", Pure, summary="Shifts right, filling with the sign.")
DivUI = _row(PossiblyExact, "divui", summary="The unsigned quotient, rounded down.")
DivSI = _row(PossiblyExact, "divsi", summary="The signed quotient, rounded towards zero.")
CeilDivUI = _row(IntegerBinary, "ceildivui", summary="The unsigned quotient, rounded up.")
CeilDivSI = _row(IntegerBinary, "ceildivsi", summary="The signed quotient, rounded up.")
FloorDivSI = _row(IntegerBinary, "floordivsi", summary="The signed quotient, rounded down.")
RemUI = _row(IntegerBinary, "remui", summary="The unsigned remainder.")
RemSI = _row(IntegerBinary, "remsi", summary="The signed remainder, which has the dividend's sign.")
AndI = _row(IntegerBinary, "andi", Pure, Commutative, summary="Bitwise and.")
OrI = _row(IntegerBinary, "ori", Pure, Commutative, summary="Bitwise or.")
XOrI = _row(IntegerBinary, "xori", Pure, Commutative, summary="Bitwise exclusive or.")
MaxSI = _row(IntegerBinary, "maxsi", Pure, Commutative, summary="The greater of two signed integers.")
MaxUI = _row(IntegerBinary, "maxui", Pure, Commutative, summary="The greater of two unsigned integers.")
MinSI = _row(IntegerBinary, "minsi", Pure, Commutative, summary="The lesser of two signed integers.")
MinUI = _row(IntegerBinary, "minui", Pure, Commutative, summary="The lesser of two unsigned integers.")
MulSIExtended = _row(ExtendedMultiply, "mulsi_extended", summary="The low and high halves of a signed product.")
MulUIExtended = _row(ExtendedMultiply, "mului_extended", summary="The low and high halves of an unsigned product.")
NegF = _row(FloatUnary, "negf", summary="Flips a float's sign.")
AddF = _row(FloatBinary, "addf", Commutative, summary="The sum of two floats.")
SubF = _row(FloatBinary, "subf", summary="The difference of two floats.")
MulF = _row(FloatBinary, "mulf", Commutative, summary="The product of two floats.")
DivF = _row(FloatBinary, "divf", summary="The quotient of two floats.")
RemF = _row(FloatBinary, "remf", summary="The remainder of two floats, which has the dividend's sign.")
MaximumF = _row(FloatBinary, "maximumf", Commutative, summary="The greater float, or NaN if either is; -0 < +0.")
MinimumF = _row(FloatBinary, "minimumf", Commutative, summary="The lesser float, or NaN if either is; -0 < +0.")
MaxNumF = _row(FloatBinary, "maxnumf", Commutative, summary="The greater float, or the other if one is NaN.")
MinNumF = _row(FloatBinary, "minnumf", Commutative, summary="The lesser float, or the other if one is NaN.")

SIGNED_DIVISIONS = (DivSI, CeilDivSI, FloorDivSI, RemSI)
UNSIGNED_DIVISIONS = (DivUI, CeilDivUI, RemUI)


def has_safe_divisor(op: ir.Operation, signed: bool) -> bool:
    """Whether a division's second operand is a constant, none of whose elements can make it fault."""
    divisor = constant_of(op.operands[1])
    numbers = divisor.stored() if isinstance(divisor, ir.DenseElementsAttr) else [divisor]
    harmful = {0, ir.wrap_integer(-1, ir.element_type(op.result.type))} if signed else {0}
    return all(isinstance(number, ir.IntegerAttr) and number.value not in harmful for number in numbers)


CanSpeculate.register(*SIGNED_DIVISIONS)(lambda op: has_safe_divisor(op, signed=True))
CanSpeculate.register(*UNSIGNED_DIVISIONS)(lambda op: has_safe_divisor(op, signed=False))


@dialect.op(
    "addui_extended",
    traits=[Elementwise, Pure, Commutative],
    format="$lhs `,` $rhs attr-dict `:` type($sum) `,` type($overflow)",
)
class AddUIExtended(ir.Operation):
    """An unsigned sum and its carry."""

    lhs, rhs, sum, overflow = operand(_I), operand(_I), result(_I), result(_I.derive(bool_like))


@dialect.op("cmpi", traits=[Elementwise, Pure], format="$predicate `,` $lhs `,` $rhs attr-dict `:` type($lhs)")
class CmpI(ir.Operation):
    """Compares two integers."""

    lhs, rhs, result = operand(_I), operand(_I), result(_I.derive(bool_like))
    predicate = attribute(integer_enum(INTEGER_PREDICATES))


@dialect.op(
    "cmpf",
    traits=[Elementwise, Pure],
    format=f"$predicate `,` $lhs `,` $rhs {FAST_MATH_FORMAT} attr-dict `:` type($lhs)",
)
class CmpF(ir.Operation):
    """Compares two floats. With a NaN, an ordered predicate is false and an unordered one true."""

    lhs, rhs, result = operand(_F), operand(_F), result(_F.derive(bool_like))
    predicate = attribute(integer_enum(FLOAT_PREDICATES))
    fastmath = attribute(FastMath, default=NO_FLAGS)


@dialect.op(traits=[Elementwise, Pure])
class Select(ir.Operation):
    """One of two values, chosen whole or element by element."""

    condition, true_value, false_value, result = operand(BoolLike), operand(_T), operand(_T), result(_T)

    def verify(self) -> None:
        found, wanted = self.condition.type, bool_like(self.result.type)
        if found is not ir.i1 and found is not wanted:
            raise self.error(f"condition must be i1 or have the shape of the result, '{wanted}', but got '{found}'")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        values = [parser.closing(parser.operand(), ","), parser.closing(parser.operand(), ","), parser.operand()]
        attributes = parser.closing(parser.attribute_dict(), ":")
        condition: ir.Type = ir.i1
        type = parser.type()
        if parser.accept(","):
            condition, type = type, parser.type()
        return cls.create(parser.resolve(values, [condition, type, type]), [type], attributes)

    def print(self, printer: Printer) -> None:
        typed = [self.result] if self.condition.type is ir.i1 else [self.condition, self.result]
        printer.write(f" {printer.names(self.operands)}{printer.attribute_dict(self)} : {printer.types_of(typed)}")
