"""Constants, and which attributes may stand for the values of a type."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Self

from tierce.diagnostics import Error
from tierce.dialect import (
    AnyAttr,
    ConstantLike,
    Pure,
    attribute,
    result,
    template,
)
from tierce.ir import (
    ArrayAttr,
    Attribute,
    ElementsAttr,
    FloatAttr,
    FloatType,
    IntegerAttr,
    IntegerType,
    Operation,
    StringAttr,
    Type,
    VectorType,
    i8,
    number_attr,
    type_of,
)
from tierce.ir.elements import DenseElementsAttr
from tierce_llvm.dialects.llvm.attributes import UndefAttr, ZeroAttr
from tierce_llvm.dialects.llvm.base import dialect
from tierce_llvm.dialects.llvm.types import AnyValue, ArrayType, StructType, flatten, member_types


def string_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def string_type(text: str) -> ArrayType:
    return ArrayType(len(string_bytes(text)), i8)


def _fits_number(number: Type, type: Type) -> bool:
    """Integer attributes may be of any width, and the floats that LLVM lacks are integers there."""
    if isinstance(type, IntegerType):
        return not isinstance(number, FloatType) or number.width == type.width
    return number is type


def fitted(value: Attribute, type: Type) -> Attribute:
    """An attribute as a constant of a type, or else an error. The verifier leaves most globals unchecked."""
    if isinstance(value, FloatAttr) and isinstance(type, FloatType) and value.type is not type:
        return FloatAttr.of(value.value, type)  # a global's literal need not say its type
    if reason := misfit(value, type):
        raise Error(reason)
    return value


def misfit(value: Attribute, type: Type) -> str | None:
    """Why an attribute cannot be a constant of a type, or None if it can."""
    if isinstance(value, ZeroAttr | UndefAttr):
        return None
    if isinstance(value, StringAttr):
        wanted = string_type(value.value)
        return None if type is wanted else f"a string of this length has type {wanted}"
    if isinstance(value, IntegerAttr | FloatAttr):
        return None if _fits_number(value.type, type) else f"{value} is no value of type {type}"
    if isinstance(value, ElementsAttr):
        count, element = flatten(type)
        fits = type is not element and count == value.type.size and _fits_number(value.type.element, element)
        return None if fits else f"the elements of {value.type} do not fill {type}"
    if not isinstance(value, ArrayAttr):
        return "only integers, floats, strings, elements and arrays of those are constants"
    if not isinstance(type, ArrayType | StructType) or len(members := member_types(type)) != len(value.values):
        return f"an array attribute of {len(value.values)} does not match {type}"
    return next(filter(None, map(misfit, value.values, members)), None)


@dialect.op("mlir.constant", traits=[ConstantLike], format="`(` $value `)` attr-dict `:` type($result)")
class Constant(Operation):
    """A number, string or aggregate that is known at compile time."""

    value, result = attribute(AnyAttr), result(AnyValue)

    @classmethod
    def build(cls, value: int | float, type: Type) -> Self:
        """A number, or a vector that has it in every lane."""
        return cls(
            DenseElementsAttr.splat(type, value) if isinstance(type, VectorType) else number_attr(value, type), type
        )

    def infer_result_types(self) -> Sequence[Type] | None:
        return None if self.results or (type := type_of(self.value)) is None else [type]

    def verify(self) -> None:
        if reason := misfit(self.value, self.result.type):
            raise self.error(f"has a value that does not match its type: {reason}")


@template(traits=[Pure], format="attr-dict `:` type($result)")
class KeywordConstant(Operation):
    """A constant that LLVM spells as one word, whatever its type."""

    keyword: ClassVar[str]
    result = result(AnyValue)


Undef = dialect.derive(KeywordConstant, "mlir.undef", keyword="undef", summary="A value whose bits may be anything.")
Poison = dialect.derive(KeywordConstant, "mlir.poison", keyword="poison", summary="A value that must not matter.")
Zero = dialect.derive(KeywordConstant, "mlir.zero", keyword="zeroinitializer", summary="A value of all zero bits.")
