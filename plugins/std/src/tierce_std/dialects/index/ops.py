"""The ops of the index dialect, each with the arith op that computes the same."""

from __future__ import annotations

from tierce import ir
from tierce.dialect import (
    Bool,
    Commutative,
    ConstantLike,
    Dialect,
    Index,
    NoMemoryEffect,
    Pure,
    any_of,
    attribute,
    operand,
    result,
    template,
)
from tierce.interfaces import CanSpeculate
from tierce_std.dialects import arith


def _materialize(value: ir.Attribute, type: ir.Type) -> ir.Operation | None:
    if isinstance(value, ir.IntegerAttr) and value.type is type and type in (ir.index, ir.i1):
        return Constant(value) if type is ir.index else BoolConstant(value)
    return arith.materialize(value, type)


dialect = Dialect("index", _materialize)
_Predicate = dialect.enum("cmp_predicate", arith.INTEGER_PREDICATES, bracketed=False)
_Integer = any_of(ir.IntegerType, ir.IndexType)


@template(traits=[NoMemoryEffect], format="$lhs `,` $rhs attr-dict")
class Binary(ir.Operation):
    """An operation on two indices."""

    lhs, rhs, result = operand(ir.index), operand(ir.index), result(ir.index)


@template(traits=[Pure], format="$source attr-dict `:` type($source) `to` type($result)")
class Cast(ir.Operation):
    """Converts between index and an integer."""

    source, result = operand(_Integer), result(_Integer)

    def verify(self) -> None:
        source, target = self.source.type, self.result.type
        if (source is ir.index) == (target is ir.index):
            raise self.error(f"'{source}' and '{target}' are cast incompatible: exactly one must be index")


_row = dialect.derive
Add = _row(Binary, "add", Pure, Commutative, summary="The sum of two indices.")
Sub = _row(Binary, "sub", Pure, summary="The difference of two indices.")
Mul = _row(Binary, "mul", Pure, Commutative, summary="The product of two indices.")
DivS = _row(Binary, "divs", summary="The signed quotient, rounded towards zero.")
DivU = _row(Binary, "divu", summary="The unsigned quotient, rounded down.")
CeilDivS = _row(Binary, "ceildivs", summary="The signed quotient, rounded up.")
CeilDivU = _row(Binary, "ceildivu", summary="The unsigned quotient, rounded up.")
FloorDivS = _row(Binary, "floordivs", summary="The signed quotient, rounded down.")
RemS = _row(Binary, "rems", summary="The signed remainder, which has the dividend's sign.")
RemU = _row(Binary, "remu", summary="The unsigned remainder.")
MaxS = _row(Binary, "maxs", Pure, Commutative, summary="The greater of two signed indices.")
MaxU = _row(Binary, "maxu", Pure, Commutative, summary="The greater of two unsigned indices.")
MinS = _row(Binary, "mins", Pure, Commutative, summary="The lesser of two signed indices.")
MinU = _row(Binary, "minu", Pure, Commutative, summary="The lesser of two unsigned indices.")
Shl = _row(Binary, "shl", Pure, summary="Shifts left.")
ShrS = _row(Binary, "shrs", Pure, summary="Shifts right, filling with the sign.")
ShrU = _row(Binary, "shru", Pure, summary="Shifts right, filling with zeros.")
And = _row(Binary, "and", Pure, Commutative, summary="Bitwise and.")
Or = _row(Binary, "or", Pure, Commutative, summary="Bitwise or.")
XOr = _row(Binary, "xor", Pure, Commutative, summary="Bitwise exclusive or.")
CastS = _row(Cast, "casts", summary="Converts to or from index, extending the sign.")
CastU = _row(Cast, "castu", summary="Converts to or from index, extending with zeros.")

ARITH_EQUIVALENTS: dict[type[ir.Operation], type[ir.Operation]] = {
    Add: arith.AddI, Sub: arith.SubI, Mul: arith.MulI, DivS: arith.DivSI, DivU: arith.DivUI,
    CeilDivS: arith.CeilDivSI, CeilDivU: arith.CeilDivUI, FloorDivS: arith.FloorDivSI, RemS: arith.RemSI,
    RemU: arith.RemUI, MaxS: arith.MaxSI, MaxU: arith.MaxUI, MinS: arith.MinSI, MinU: arith.MinUI, Shl: arith.ShLI,
    ShrS: arith.ShRSI, ShrU: arith.ShRUI, And: arith.AndI, Or: arith.OrI, XOr: arith.XOrI, CastS: arith.IndexCast,
    CastU: arith.IndexCastUI,
}  # fmt: skip
"""The arith op that computes the same."""

SIGNED_DIVISIONS = (DivS, CeilDivS, FloorDivS, RemS)
UNSIGNED_DIVISIONS = (DivU, CeilDivU, RemU)

CanSpeculate.register(*SIGNED_DIVISIONS)(lambda op: arith.has_safe_divisor(op, signed=True))
CanSpeculate.register(*UNSIGNED_DIVISIONS)(lambda op: arith.has_safe_divisor(op, signed=False))


@dialect.op(traits=[Pure], format="$pred `(` $lhs `,` $rhs `)` attr-dict")
class Cmp(ir.Operation):
    """Compares two indices."""

    lhs, rhs, pred, result = operand(ir.index), operand(ir.index), attribute(_Predicate), result(ir.i1)


@dialect.op("sizeof", traits=[Pure], format="attr-dict")
class SizeOf(ir.Operation):
    """The number of bits in an index."""

    result = result(ir.index)


@dialect.op(traits=[ConstantLike], format="attr-dict $value")
class Constant(ir.Operation):
    """A constant index."""

    value, result = attribute(Index), result(ir.index)

    def result_name(self) -> str:
        return f"idx{self.value}"


@dialect.op("bool.constant", traits=[ConstantLike], format="attr-dict $value")
class BoolConstant(ir.Operation):
    """True or false."""

    value, result = attribute(Bool), result(ir.i1)

    def result_name(self) -> str:
        return "true" if self.value else "false"
