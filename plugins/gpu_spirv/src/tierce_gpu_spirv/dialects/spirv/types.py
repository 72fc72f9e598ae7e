"""The dialect's types, and the sets of types that its ops take."""

from __future__ import annotations

from typing import Any, Self, TypeAlias

from tierce import ir
from tierce.diagnostics import Error
from tierce.dialect import Constraint, Parser, any_of
from tierce_gpu_spirv.dialects.spirv.base import dialect
from tierce_gpu_spirv.dialects.spirv.enums import Decoration, MatrixUse, Scope, StorageClass

Decorations: TypeAlias = tuple[tuple[str, ir.Attribute | None], ...]

Integer = Constraint("8/16/32/64-bit integer", lambda t: isinstance(t, ir.IntegerType) and t.width in (8, 16, 32, 64))
Float = Constraint("16/32/64-bit float", lambda t: t in (ir.f16, ir.f32, ir.f64))
AnyFloat = any_of(Float, ir.bf16)
Numerical = any_of(Integer, AnyFloat)
Scalar = any_of(Numerical, ir.i1)


def vector_of(element: Constraint, lengths: tuple[int, ...] = (2, 3, 4, 8, 16)) -> Constraint:
    def test(t: ir.Type) -> bool:
        return (
            isinstance(t, ir.VectorType) and t.rank == 1 and not t.scalable and t.size in lengths and element[t.element]
        )

    return Constraint(f"vector of {element.description} values of length {'/'.join(map(str, lengths))}", test)


def or_vector(element: Constraint) -> Constraint:
    return any_of(element, vector_of(element))


class SpirvType(ir.Type):
    """The base of the dialect's own types."""

    __slots__ = ()


Vector = vector_of(Scalar)
AnySpirv = any_of(Scalar, Vector, SpirvType, description="a SPIR-V type")


def _check_member(type: ir.Type) -> None:
    if not AnySpirv[type]:
        raise Error(f"cannot use '{type}' to compose SPIR-V types")


def _count(parser: Parser) -> int:
    if parser.token.startswith("0x"):  # a count of 0, which the lexer takes for hexadecimal
        raise parser.error("expected a count greater than 0")
    count = parser.integer()
    parser.times()
    return count


def _element(parser: Parser) -> ir.Type:
    if not parser.accept("vector"):  # the lexer takes a vector type apart only in `4xvector<2xf32>`
        return parser.type()
    parser.expect("<")
    return parser.closing(ir.VectorType((_count(parser),), parser.type()), ">")


def _stride(parser: Parser) -> int:
    stride = 0
    if parser.accept(","):
        parser.expect("stride", "=")
        if (stride := parser.integer()) <= 0:
            raise parser.error("ArrayStride must be greater than zero", parser.position - 1)
    return parser.closing(stride, ">")


def _spell_stride(stride: int) -> str:
    return f", stride={stride}>" if stride else ">"


@dialect.type("ptr")
@ir.interned
class PointerType(SpirvType):
    pointee: ir.Type
    storage_class: str

    def check(self) -> None:
        _check_member(self.pointee)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.expect("<")
        return cls(parser.closing(parser.type(), ","), parser.closing(parser.one_of(StorageClass.cases), ">"))

    def spell(self, show: ir.Show) -> str:
        return f"!spirv.ptr<{show(self.pointee)}, {self.storage_class}>"


@dialect.type("array")
@ir.interned
class ArrayType(SpirvType):
    count: int
    element: ir.Type
    stride: int = 0

    def check(self) -> None:
        _check_member(self.element)
        if self.count <= 0:
            raise Error("expected array length greater than 0")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.expect("<")
        return cls(_count(parser), _element(parser), _stride(parser))

    def spell(self, show: ir.Show) -> str:
        return f"!spirv.array<{self.count} x {show(self.element)}{_spell_stride(self.stride)}"


@dialect.type("rtarray")
@ir.interned
class RuntimeArrayType(SpirvType):
    element: ir.Type
    stride: int = 0

    def check(self) -> None:
        _check_member(self.element)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.expect("<")
        return cls(parser.type(), _stride(parser))

    def spell(self, show: ir.Show) -> str:
        return f"!spirv.rtarray<{show(self.element)}{_spell_stride(self.stride)}"


@dialect.type("matrix")
@ir.interned
class MatrixType(SpirvType):
    count: int
    element: ir.Type
    """The type of a column."""

    def check(self) -> None:
        if not 2 <= self.count <= 4 or not vector_of(AnyFloat, (2, 3, 4))[self.element]:
            raise Error("a matrix must have 2, 3 or 4 columns, each a vector of 2, 3 or 4 floats")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.expect("<")
        return cls(_count(parser), parser.closing(_element(parser), ">"))

    def spell(self, show: ir.Show) -> str:
        return f"!spirv.matrix<{self.count} x {show(self.element)}>"


@dialect.type("coopmatrix")
@ir.interned
class CooperativeMatrixType(SpirvType):
    rows: int
    columns: int
    element: ir.Type
    scope: str
    use: str

    def check(self) -> None:
        _check_member(self.element)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.expect("<")
        rows, columns, element = _count(parser), _count(parser), parser.closing(parser.type(), ",")
        scope = parser.closing(parser.one_of(Scope.cases), ",")
        return cls(rows, columns, element, scope, parser.closing(parser.one_of(MatrixUse.cases), ">"))

    def spell(self, show: ir.Show) -> str:
        return f"!spirv.coopmatrix<{self.rows}x{self.columns}x{show(self.element)}, {self.scope}, {self.use}>"


def _decoration(parser: Parser) -> tuple[str, ir.Attribute | None]:
    return parser.one_of(Decoration.cases), parser.attribute() if parser.accept("=") else None


def _spell_decorations(decorations: Decorations) -> list[str]:
    return [name if value is None else f"{name}={str(value).removesuffix(' : i64')}" for name, value in decorations]


@ir.interned
class Member(ir.Attribute):
    type: ir.Type
    offset: int | None = None
    decorations: Decorations = ()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        type, offset, decorations = parser.type(), None, []
        if parser.accept("["):
            if parser.token[:1].isdigit():
                offset = parser.integer()
            if parser.token != "]" and (offset is None or parser.accept(",")):
                decorations = parser.comma_list(lambda: _decoration(parser))
            parser.expect("]")
        return cls(type, offset, tuple(decorations))

    def spell(self, show: ir.Show) -> str:
        notes = ([] if self.offset is None else [str(self.offset)]) + _spell_decorations(self.decorations)
        return show(self.type) + (f" [{', '.join(notes)}]" if notes else "")


@dialect.type("struct")
@ir.interned
class StructType(SpirvType):
    members: tuple[Member, ...]
    decorations: Decorations = ()
    name: str = ""
    is_reference: bool = False
    """Whether this only names a struct that it lies inside."""

    @staticmethod
    def of(*types: ir.Type) -> StructType:
        return StructType(tuple(map(Member, types)))

    def check(self) -> None:
        for member in self.members:
            _check_member(member.type)
        if len({member.offset is None for member in self.members}) > 1:
            raise Error("offset specification must be given for all members")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.expect("<")
        name = "" if parser.token == "(" else parser.keyword()
        if name and parser.accept(">"):
            return cls((), (), name, True)
        if name:
            parser.expect(",")
        members = parser.delimited("(", ")", lambda: Member.parse(parser))
        decorations = parser.comma_list(lambda: _decoration(parser)) if parser.accept(",") else []
        return parser.closing(cls(tuple(members), tuple(decorations), name), ">")

    def spell(self, show: ir.Show) -> str:
        members = [] if self.is_reference else [f"({', '.join(member.spell(show) for member in self.members)})"]
        return f"!spirv.struct<{', '.join(filter(None, [self.name, *members, *_spell_decorations(self.decorations)]))}>"


Composite = any_of(Vector, ArrayType, RuntimeArrayType, StructType, MatrixType, CooperativeMatrixType)


def length(type: ir.Type) -> int | None:
    """How many parts a composite has, if that is known. A scalar counts as one."""
    if isinstance(type, ArrayType | MatrixType):
        return type.count
    if isinstance(type, StructType):
        return len(type.members)
    if isinstance(type, RuntimeArrayType | CooperativeMatrixType):
        return None
    return type.size if isinstance(type, ir.VectorType) else 1


def part(type: Any, position: int | None) -> ir.Type:
    """The type of one part of a composite. Only a struct needs the position to be known."""
    if not Composite[type]:
        raise Error(f"cannot extract from non-composite type '{type}'")
    count = length(type)
    if position is not None and (position < 0 or (count is not None and position >= count)):
        raise Error(f"index {position} out of bounds for '{type}'")
    if not isinstance(type, StructType):
        element: ir.Type = type.element
        return element
    if position is None:
        raise Error("index must be an integer spirv.Constant to access element of spirv.struct")
    return type.members[position].type


def component(type: Any) -> Any:
    """The scalar type of a vector or a matrix. Any other type is its own."""
    return component(type.element) if isinstance(type, ir.VectorType | MatrixType | CooperativeMatrixType) else type


def size_of(type: Any) -> int:
    """The bytes that a scalar or vector takes up in an array."""
    return int(component(type).width // 8 * (4 if length(type) == 3 else length(type)))
