"""The llvm dialect's types, which builtin types may stand beside them, and the constraints on both."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import ClassVar, Self

from tierce.diagnostics import Error
from tierce.dialect import Constraint, Parser, SignlessInteger, any_of, container_of
from tierce.ir import FloatType, IntegerType, Show, Type, VectorType, i1, interned
from tierce.ir.attributes import quote
from tierce_llvm.dialects.llvm.base import dialect

FLOAT_NAMES = {"f16": "half", "bf16": "bfloat", "f32": "float", "f64": "double", "f80": "x86_fp80", "f128": "fp128"}


def _nested(parser: Parser) -> Type:
    """Inside an llvm type, another may drop its prefix."""
    if parser.token not in dialect.types:
        return parser.type()
    return parser.located(lambda: dialect.types[parser.advance()](parser))


def _spell_nested(types: Sequence[Type], show: Show) -> str:
    return ", ".join(show(type).removeprefix("!llvm.") for type in types)


@interned
class _KeywordType(Type):
    keyword: ClassVar[str]

    def spell(self, show: Show) -> str:
        return f"!llvm.{self.keyword}"


@dialect.type("void")
@interned
class VoidType(_KeywordType):
    """The result of a function that has none."""

    keyword = "void"


@dialect.type("token")
@interned
class TokenType(_KeywordType):
    """A value that only intrinsics may look at."""

    keyword = "token"


@dialect.type("ptr")
@interned
class PointerType(Type):
    """An address, which says nothing of what lies there."""

    address_space: int = 0

    def check(self) -> None:
        if not 0 <= self.address_space < 1 << 24:
            raise Error(f"invalid address space {self.address_space}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls(parser.closing(parser.integer(), ">") if parser.accept("<") else 0)

    def spell(self, show: Show) -> str:
        return f"!llvm.ptr<{self.address_space}>" if self.address_space else "!llvm.ptr"


@dialect.type("array")
@interned
class ArrayType(Type):
    """A fixed number of elements, one after another."""

    size: int
    element: Type

    def check(self) -> None:
        if self.size < 0:
            raise Error("an array's size cannot be negative")
        if isinstance(self.element, VoidType | TokenType | FuncType):
            raise Error(f"invalid array element type: {self.element}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.expect("<")
        size = parser.integer()
        parser.times()
        return cls(size, parser.closing(_nested(parser), ">"))

    def spell(self, show: Show) -> str:
        return f"!llvm.array<{self.size} x {_spell_nested([self.element], show)}>"


@dialect.type("struct")
@interned
class StructType(Type):
    """Fields of any types. One with a name may be opaque, which is to say that its fields are unknown."""

    elements: tuple[Type, ...]
    packed: bool = False
    name: str | None = None
    opaque: bool = False

    def check(self) -> None:
        for element in self.elements:
            if isinstance(element, VoidType | TokenType | FuncType):
                raise Error(f"invalid LLVM structure element type: {element}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.expect("<")
        name = parser.closing(parser.string(), ",") if parser.token.startswith('"') else None
        if name is not None and parser.accept("opaque"):
            return parser.closing(cls((), False, name, True), ">")
        packed = parser.accept("packed")
        return parser.closing(cls(tuple(parser.delimited("(", ")", lambda: _nested(parser))), packed, name), ">")

    def spell(self, show: Show) -> str:
        body = "opaque" if self.opaque else f"{'packed ' * self.packed}({_spell_nested(self.elements, show)})"
        return f"!llvm.struct<{'' if self.name is None else quote(self.name) + ', '}{body}>"


@dialect.type("func")
@interned
class FuncType(Type):
    """A function's signature. `result` is `void` if it returns nothing."""

    result: Type
    inputs: tuple[Type, ...]
    variadic: bool = False

    def check(self) -> None:
        if isinstance(self.result, FuncType):
            raise Error(f"invalid function result type: {self.result}")
        for type in self.inputs:
            if isinstance(type, VoidType | FuncType):
                raise Error(f"invalid function argument type: {type}")

    @property
    def results(self) -> tuple[Type, ...]:
        return () if self.result is void else (self.result,)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.expect("<")
        result = _nested(parser)
        listed = parser.delimited("(", ")", lambda: None if parser.accept("...") else _nested(parser))
        if None in listed[:-1]:
            raise Error("'...' must end the list of arguments")
        return parser.closing(cls(result, tuple(filter(None, listed)), None in listed), ">")

    def spell(self, show: Show) -> str:
        inputs = ", ".join(filter(None, [_spell_nested(self.inputs, show), "..." * self.variadic]))
        return f"!llvm.func<{_spell_nested([self.result], show)} ({inputs})>"


void, ptr = VoidType(), PointerType()


@cache
def is_compatible(type: Type) -> bool:
    """Whether LLVM has this type."""
    if isinstance(type, IntegerType):
        return not type.signedness
    if isinstance(type, FloatType):
        return type.name in FLOAT_NAMES
    if isinstance(type, VectorType):
        return type.rank == 1 and is_compatible(type.element)
    if isinstance(type, ArrayType):
        return is_compatible(type.element)
    if isinstance(type, StructType):
        return all(map(is_compatible, type.elements))
    if isinstance(type, FuncType):
        return all(map(is_compatible, (type.result, *type.inputs)))
    return isinstance(type, PointerType | _KeywordType)


def member_types(type: Type) -> Sequence[Type]:
    """Those of a struct, an array or a vector, in order."""
    if isinstance(type, StructType):
        return type.elements
    assert isinstance(type, ArrayType | VectorType)
    return [type.element] * type.size


def member_type(aggregate: Type, position: Sequence[int]) -> Type:
    """The type found at a position in nested arrays and structs."""
    for number in position:
        if not isinstance(aggregate, ArrayType | StructType):
            raise Error(f"expected an LLVM array or struct to index, but got {aggregate}")
        if not 0 <= number < (aggregate.size if isinstance(aggregate, ArrayType) else len(aggregate.elements)):
            raise Error(f"position {number} is out of bounds for {aggregate}")
        aggregate = aggregate.element if isinstance(aggregate, ArrayType) else aggregate.elements[number]
    return aggregate


def flatten(type: Type) -> tuple[int, Type]:
    """How many elements nested arrays and vectors have in all, and of which type."""
    count = 1
    while isinstance(type, ArrayType | VectorType):
        count, type = count * type.size, type.element
    return count, type


def vector_of(element: Constraint | Type) -> Constraint:
    return container_of(AnyVector, element)


def scalar_or_vector(element: Constraint | Type) -> Constraint:
    return any_of(element, vector_of(element))


AnyValue = Constraint("LLVM-compatible type", lambda t: is_compatible(t) and not isinstance(t, VoidType | FuncType))
AnyVector = Constraint("LLVM-compatible vector", lambda t: isinstance(t, VectorType) and is_compatible(t))
AnyPointer = any_of(PointerType, description="LLVM pointer")
AnyFloat = Constraint("LLVM floating-point type", lambda t: isinstance(t, FloatType) and is_compatible(t))
Aggregate = Constraint("LLVM aggregate", lambda t: isinstance(t, ArrayType | StructType) and is_compatible(t))
Integers, Floats, Pointers = map(scalar_or_vector, (SignlessInteger, AnyFloat, AnyPointer))
Booleans = scalar_or_vector(i1)
