"""The builtin types."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Literal, Self

from tierce.diagnostics import Error
from tierce.ir.affine import AffineDim, AffineMap
from tierce.ir.floats import FORMATS, FloatFormat
from tierce.ir.interning import Attribute, Show, Type, interned

DYNAMIC = -(2**63)
"""A size, stride or offset known only at run time. It is upstream's value, as generic ops spell it out."""

_MAX_INTEGER_WIDTH = 2**24 - 1


def spell_size(size: int) -> str:
    return "?" if size == DYNAMIC else str(size)


def spell_results(types: Sequence[Type], show: Show) -> str:
    """What follows `->`: one type bare, any other number in parentheses."""
    if len(types) == 1 and not isinstance(types[0], FunctionType):
        return show(types[0])
    return f"({', '.join(map(show, types))})"


@interned
class IntegerType(Type):
    width: int
    signedness: Literal["", "s", "u"] = ""

    def check(self) -> None:
        if self.width > _MAX_INTEGER_WIDTH:
            raise Error(f"integer bitwidth is limited to {_MAX_INTEGER_WIDTH} bits")

    def spell(self, show: Show) -> str:
        return f"{self.signedness}i{self.width}"


@interned
class IndexType(Type):
    @property
    def width(self) -> int:
        """The width that attributes store and every back end computes in."""
        return 64

    def spell(self, show: Show) -> str:
        return "index"


@interned
class FloatType(Type):
    name: str

    @property
    def format(self) -> FloatFormat:
        return FORMATS[self.name]

    @property
    def width(self) -> int:
        return FORMATS[self.name].width

    def spell(self, show: Show) -> str:
        return self.name


@interned
class NoneType(Type):
    def spell(self, show: Show) -> str:
        return "none"


@interned
class ComplexType(Type):
    element: Type

    def check(self) -> None:
        if not isinstance(self.element, IntegerType | FloatType):
            raise Error(f"invalid element type for complex: {self.element}")

    def spell(self, show: Show) -> str:
        return f"complex<{show(self.element)}>"


@interned
class TupleType(Type):
    types: tuple[Type, ...]

    def spell(self, show: Show) -> str:
        return f"tuple<{', '.join(map(show, self.types))}>"


@interned
class FunctionType(Type):
    inputs: tuple[Type, ...]
    results: tuple[Type, ...]

    def spell(self, show: Show) -> str:
        return f"({', '.join(map(show, self.inputs))}) -> {spell_results(self.results, show)}"


@interned
class OpaqueType(Type):
    """A type of an unregistered dialect, kept as its text."""

    text: str

    def spell(self, show: Show) -> str:
        return self.text


def _check_element(container: str, element: Type, builtin: tuple[type[Type], ...]) -> None:
    from_dialect = isinstance(element, OpaqueType) or type(element).__module__ != __name__
    if not (from_dialect or isinstance(element, (IntegerType, IndexType, FloatType, *builtin))):
        raise Error(f"invalid {container} element type {element}")


def _spell_shaped(keyword: str, sizes: Iterable[str], parts: Iterable[Type | Attribute | None], show: Show) -> str:
    listed = ", ".join(show(part) for part in parts if part is not None)
    return f"{keyword}<{''.join(size + 'x' for size in sizes)}{listed.removesuffix(' : i64')}>"


@interned
class ShapedType(Type):
    """A ranked tensor, memref or vector."""

    shape: tuple[int, ...]
    element: Type

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_static(self) -> bool:
        return DYNAMIC not in self.shape

    @property
    def size(self) -> int:
        """The number of elements, or DYNAMIC."""
        return math.prod(self.shape) if self.is_static else DYNAMIC

    def with_shape(self, shape: Iterable[int]) -> Self:
        return type(self)(tuple(shape), *self.parameters()[1:])

    def with_element(self, element: Type) -> Self:
        return type(self)(self.shape, element, *self.parameters()[2:])

    def _check_sizes(self) -> None:
        if any(size < 0 and size != DYNAMIC for size in self.shape):
            raise Error(f"invalid dimension size in {list(self.shape)}")


@interned
class VectorType(ShapedType):
    scalable: tuple[int, ...] = ()
    """The positions of the scalable dimensions."""

    def check(self) -> None:
        _check_element("vector", self.element, ())
        if any(size <= 0 for size in self.shape):
            raise Error("vector types must have positive constant sizes")

    def spell(self, show: Show) -> str:
        sizes = (f"[{size}]" if i in self.scalable else str(size) for i, size in enumerate(self.shape))
        return _spell_shaped("vector", sizes, [self.element], show)


@interned
class TensorType(ShapedType):
    encoding: Attribute | None = None

    def check(self) -> None:
        _check_element("tensor", self.element, (ComplexType, VectorType))
        self._check_sizes()

    def spell(self, show: Show) -> str:
        return _spell_shaped("tensor", map(spell_size, self.shape), [self.element, self.encoding], show)


@interned
class StridedLayout(Attribute):
    strides: tuple[int, ...]
    offset: int = 0

    def spell(self, show: Show) -> str:
        offset = f", offset: {spell_size(self.offset)}" if self.offset else ""
        return f"strided<[{', '.join(map(spell_size, self.strides))}]{offset}>"


def row_major_strides(shape: Sequence[int]) -> tuple[int, ...]:
    """The strides of a contiguous array; those outside a dynamic size are dynamic."""
    strides, running = [], 1
    for size in reversed(shape):
        strides.append(running)
        running = DYNAMIC if DYNAMIC in (size, running) else running * size
    return tuple(reversed(strides))


@interned
class MemRefType(ShapedType):
    layout: Attribute | None = None
    """None for the identity layout, which has no other spelling."""
    memory_space: Attribute | None = None

    def check(self) -> None:
        _check_element("memref", self.element, (ComplexType, VectorType, MemRefType, UnrankedMemRefType))
        self._check_sizes()
        if isinstance(self.layout, StridedLayout) and len(self.layout.strides) != self.rank:
            raise Error(f"expected the number of strides to match the rank, {self.rank}")
        if isinstance(self.layout, AffineMap) and self.layout.dims != self.rank:
            raise Error(f"memref layout mismatch between rank and affine map: {self.rank} != {self.layout.dims}")

    def strided(self) -> StridedLayout | None:
        """The strides and offset, or None if the layout has none."""
        if self.layout is None:
            # Upstream leaves the strides outside an empty dimension unstated, and the types of views follow from them.
            return StridedLayout(row_major_strides([size or DYNAMIC for size in self.shape]))
        if isinstance(self.layout, StridedLayout):
            return self.layout
        if not isinstance(self.layout, AffineMap) or len(self.layout.results) != 1:
            return None
        strides = [0] * self.rank
        terms, offset = self.layout.results[0].linear()
        for term, factor in terms.items():
            if isinstance(term, AffineDim):
                strides[term.position] = DYNAMIC if strides[term.position] == DYNAMIC else factor
            elif not term.used_dims():
                offset = DYNAMIC
            elif (scaled := term.scaled_dim()) is not None:
                strides[scaled] = DYNAMIC
            else:
                return None
        return StridedLayout(tuple(strides), offset)

    def with_layout(self, layout: Attribute | None) -> MemRefType:
        return MemRefType(self.shape, self.element, layout, self.memory_space)

    def spell(self, show: Show) -> str:
        parts = [self.element, self.layout, self.memory_space]
        return _spell_shaped("memref", map(spell_size, self.shape), parts, show)


@interned
class UnrankedTensorType(Type):
    element: Type

    def check(self) -> None:
        TensorType((), self.element)

    def spell(self, show: Show) -> str:
        return _spell_shaped("tensor", "*", [self.element], show)


@interned
class UnrankedMemRefType(Type):
    element: Type
    memory_space: Attribute | None = None

    def check(self) -> None:
        MemRefType((), self.element)

    def spell(self, show: Show) -> str:
        return _spell_shaped("memref", "*", [self.element, self.memory_space], show)


AnyMemRefType = MemRefType | UnrankedMemRefType


def element_type(type: Type) -> Type:
    """The elements of a tensor, memref or vector; any other type is its own."""
    return type.element if isinstance(type, ShapedType | UnrankedTensorType | UnrankedMemRefType) else type


def with_element(type: Type, element: Type) -> Type:
    """`element` in the same container as the elements of `type`."""
    if isinstance(type, ShapedType):
        return type.with_element(element)
    if isinstance(type, UnrankedTensorType):
        return UnrankedTensorType(element)
    if isinstance(type, UnrankedMemRefType):
        return UnrankedMemRefType(element, type.memory_space)
    return element


def bit_width(type: Type) -> int:
    """The width of a number, or of each element of a container of numbers."""
    element = element_type(type)
    if isinstance(element, ComplexType):
        return 2 * bit_width(element.element)
    if not isinstance(element, IntegerType | IndexType | FloatType):
        raise Error(f"{element} has no bit width")
    return element.width


def element_bytes(type: Type) -> int:
    """About what one element takes in memory, for cost models. What is no number is taken for a pointer."""
    element = element_type(type)
    if isinstance(element, VectorType):
        return element.size * element_bytes(element)
    is_number = isinstance(element, IntegerType | IndexType | FloatType | ComplexType)
    return max(1, (bit_width(element if is_number else index) + 7) // 8)


def has_sign(type: Type) -> bool:
    """Whether it is an integer that says that it is signed or unsigned, which arith's ops do not take."""
    return isinstance(type, IntegerType) and bool(type.signedness)


def compatible_shapes(one: Sequence[int], other: Sequence[int]) -> bool:
    """Whether two shapes may be equal at run time."""
    return len(one) == len(other) and all(a == b or DYNAMIC in (a, b) for a, b in zip(one, other, strict=True))


i1, i8, i16, i32, i64 = (IntegerType(width) for width in (1, 8, 16, 32, 64))
f16, bf16, f32, f64 = (FloatType(name) for name in ("f16", "bf16", "f32", "f64"))
index = IndexType()
none = NoneType()
