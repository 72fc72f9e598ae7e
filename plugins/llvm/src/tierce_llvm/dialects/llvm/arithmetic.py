"""Arithmetic, comparisons, casts and selection."""

from __future__ import annotations

from collections.abc import Callable
from operator import gt, lt
from typing import ClassVar

from tierce.dialect import (
    Commutative,
    Constraint,
    Kind,
    NoMemoryEffect,
    Pure,
    Variable,
    any_of,
    attribute,
    flag,
    integer_enum,
    operand,
    result,
    template,
)
from tierce.ir import Operation, Type, VectorType, bit_width, element_type, i1, with_element
from tierce_llvm.dialects.llvm.attributes import FastMath, Overflow
from tierce_llvm.dialects.llvm.base import dialect
from tierce_llvm.dialects.llvm.layout import bits_of
from tierce_llvm.dialects.llvm.types import (
    Aggregate,
    AnyValue,
    Booleans,
    Floats,
    Integers,
    Pointers,
    PointerType,
)

_I, _F, _T, _C = Variable(Integers), Variable(Floats), Variable(AnyValue), Variable(any_of(Integers, Pointers))
_BINARY = "$lhs `,` $rhs attr-dict `:` type($result)"
_CAST = "$source attr-dict `:` type($source) `to` type($result)"
_COMPARE = "$predicate $lhs `,` $rhs attr-dict `:` type($lhs)"


def fastmath_field() -> frozenset[str]:
    return attribute(FastMath, default=frozenset(), key="fastmathFlags")


def lanes_of(type: Type) -> tuple[tuple[int, ...], tuple[int, ...]] | None:
    """What vectors with equally many elements have in common. A scalar gives None."""
    return (type.shape, type.scalable) if isinstance(type, VectorType) else None


@template(traits=[NoMemoryEffect], format=_BINARY)
class IntegerBinary(Operation):
    """An instruction on two integers, or two vectors of them."""

    lhs, rhs, result = operand(_I), operand(_I), result(_I)


@template(traits=[Pure], format="$lhs `,` $rhs ($overflow_flags^)? attr-dict `:` type($result)")
class _Wrapping(IntegerBinary):
    overflow_flags = attribute(Overflow, default=frozenset(), key="overflowFlags")


@template(format=f"(`exact` $is_exact^)? {_BINARY}")
class _Exact(IntegerBinary):
    is_exact = flag(key="isExact")


@dialect.op(traits=[Pure, Commutative], format=f"(`disjoint` $is_disjoint^)? {_BINARY}")
class Or(IntegerBinary):
    """Bitwise or."""

    is_disjoint = flag(key="isDisjoint")


Add = dialect.derive(_Wrapping, "add", Commutative, summary="Integer addition.")
Sub = dialect.derive(_Wrapping, "sub", summary="Integer subtraction.")
Mul = dialect.derive(_Wrapping, "mul", Commutative, summary="Integer multiplication.")
Shl = dialect.derive(_Wrapping, "shl", summary="Shift left.")
UDiv = dialect.derive(_Exact, "udiv", summary="Unsigned division.")
SDiv = dialect.derive(_Exact, "sdiv", summary="Signed division, rounded towards zero.")
LShr = dialect.derive(_Exact, "lshr", Pure, summary="Shift right, filling with zeros.")
AShr = dialect.derive(_Exact, "ashr", Pure, summary="Shift right, filling with the sign.")
URem = dialect.derive(IntegerBinary, "urem", summary="Unsigned remainder.")
SRem = dialect.derive(IntegerBinary, "srem", summary="Signed remainder, with the sign of the dividend.")
And = dialect.derive(IntegerBinary, "and", Pure, Commutative, summary="Bitwise and.")
XOr = dialect.derive(IntegerBinary, "xor", Pure, Commutative, summary="Bitwise exclusive or.")


@template(traits=[Pure], format=_BINARY)
class FloatBinary(Operation):
    """An instruction on two floats, or two vectors of them."""

    lhs, rhs, result = operand(_F), operand(_F), result(_F)
    fastmath = fastmath_field()


FAdd = dialect.derive(FloatBinary, "fadd", summary="Floating-point addition.")
FSub = dialect.derive(FloatBinary, "fsub", summary="Floating-point subtraction.")
FMul = dialect.derive(FloatBinary, "fmul", summary="Floating-point multiplication.")
FDiv = dialect.derive(FloatBinary, "fdiv", summary="Floating-point division.")
FRem = dialect.derive(FloatBinary, "frem", summary="Floating-point remainder, as C's fmod.")


@dialect.op("fneg", traits=[Pure], format="$source attr-dict `:` type($result)")
class FNeg(Operation):
    """Flips the sign of a float."""

    source, result = operand(_F), result(_F)
    fastmath = fastmath_field()


def _predicates(cases: str) -> Kind[str]:
    kind = integer_enum(cases.split())
    kind.spell = lambda attribute, _: f'"{kind.unwrap(attribute)}"'
    return kind


IntegerPredicate = _predicates("eq ne slt sle sgt sge ult ule ugt uge")
FloatPredicate = _predicates("_false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno _true")


@dialect.op("icmp", traits=[Pure], format=_COMPARE)
class ICmp(Operation):
    """Compares integers or pointers."""

    lhs, rhs = operand(_C), operand(_C)
    predicate = attribute(IntegerPredicate)
    result = result(_C.derive(lambda type: with_element(type, i1)))


@dialect.op("fcmp", traits=[Pure], format=_COMPARE)
class FCmp(Operation):
    """Compares floats."""

    lhs, rhs = operand(_F), operand(_F)
    predicate = attribute(FloatPredicate)
    fastmath = fastmath_field()
    result = result(_F.derive(lambda type: with_element(type, i1)))


@dialect.op(
    traits=[Pure], format="$condition `,` $true_value `,` $false_value attr-dict `:` type($condition) `,` type($result)"
)
class Select(Operation):
    """One of two values, chosen as a whole or lane by lane."""

    condition, true_value, false_value, result = operand(Booleans), operand(_T), operand(_T), result(_T)
    fastmath = fastmath_field()

    def verify(self) -> None:
        if lanes_of(self.condition.type) not in (None, lanes_of(self.result.type)):
            raise self.error("needs a scalar condition, or one with as many elements as its result")


@dialect.op(traits=[Pure], format="$source attr-dict `:` type($source)")
class Freeze(Operation):
    """Its operand, with any poison replaced by some fixed value."""

    source, result = operand(_T), result(_T)


@template(traits=[Pure], format=_CAST)
class Cast(Operation):
    """Converts each element to another type."""

    source, result = operand(), result()
    widths: ClassVar[Callable[[int, int], bool] | None] = None
    """How the widths of the source's and the result's elements must compare."""

    def verify(self) -> None:
        source, target, widths = self.source.type, self.result.type, type(self).widths
        if lanes_of(source) != lanes_of(target):
            raise self.error(f"needs input and output of the same shape, not {source} and {target}")
        if widths and not widths(bit_width(source), bit_width(target)):
            raise self.error(f"needs an output {'wider' if widths is lt else 'narrower'} than its input")


@template(format=f"(`nneg` $non_neg^)? {_CAST}")
class _UnsignedCast(Cast):
    non_neg = flag(key="nonNeg")


@template(format="$source ($overflow_flags^)? attr-dict `:` type($source) `to` type($result)")
class _WrappingCast(Cast):
    overflow_flags = attribute(Overflow, default=frozenset(), key="overflowFlags")


def _cast(
    name: str,
    source: Constraint,
    target: Constraint,
    summary: str,
    widths: Callable[[int, int], bool] | None = None,
    base: type[Cast] = Cast,
) -> type[Cast]:
    return dialect.derive(base, name, summary=summary, source=operand(source), result=result(target), widths=widths)


SExt = _cast("sext", Integers, Integers, "Widens an integer, copying its sign.", lt)
ZExt = _cast("zext", Integers, Integers, "Widens an integer with zeros.", lt, _UnsignedCast)
Trunc = _cast("trunc", Integers, Integers, "Keeps the low bits of an integer.", gt, _WrappingCast)
FPExt = _cast("fpext", Floats, Floats, "Widens a float.", lt)
FPTrunc = _cast("fptrunc", Floats, Floats, "Rounds a float to a narrower type.", gt)
SIToFP = _cast("sitofp", Integers, Floats, "The float nearest to a signed integer.")
UIToFP = _cast("uitofp", Integers, Floats, "The float nearest to an unsigned integer.", base=_UnsignedCast)
FPToSI = _cast("fptosi", Floats, Integers, "Rounds a float towards zero, to a signed integer.")
FPToUI = _cast("fptoui", Floats, Integers, "Rounds a float towards zero, to an unsigned integer.")
IntToPtr = _cast("inttoptr", Integers, Pointers, "The pointer with an address.")
PtrToInt = _cast("ptrtoint", Pointers, Integers, "The address in a pointer.")
AddrSpaceCast = _cast("addrspacecast", Pointers, Pointers, "A pointer as seen from another address space.")

_NonAggregate = Constraint("LLVM-compatible non-aggregate type", lambda t: AnyValue[t] and not Aggregate[t])


@dialect.op()
class Bitcast(Cast):
    """The same bits as another type."""

    source, result = operand(_NonAggregate), result(_NonAggregate)

    def verify(self) -> None:
        source, target = self.source.type, self.result.type
        if any(isinstance(element_type(type), PointerType) for type in (source, target)) and source is not target:
            raise self.error("can only cast pointers to pointers of the same shape and address space")
        if bits_of(source) != bits_of(target):
            raise self.error(f"needs types of the same size, not {source} and {target}")
