"""Shaped constants: dense, sparse and resource-backed elements."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from tierce.diagnostics import Error
from tierce.ir.attributes import FloatAttr, IntegerAttr, Number, number_attr, quote, spell_name
from tierce.ir.interning import Attribute, Show, Type, interned
from tierce.ir.types import ComplexType, FloatType, ShapedType, bit_width, i1

if TYPE_CHECKING:
    from numpy.typing import NDArray

Scalar = IntegerAttr | FloatAttr

_HEX_ABOVE = 100


def storage_bytes(element: Type) -> int:
    """How many bytes one element takes in a dense constant."""
    if isinstance(element, ComplexType):
        return 2 * storage_bytes(element.element)
    return max(1, (bit_width(element) + 7) // 8)


def _nest(texts: Sequence[str], shape: Sequence[int]) -> str:
    for size in reversed(shape):
        texts = [f"[{', '.join(texts[i : i + size])}]" for i in range(0, len(texts), size or 1)]
    return "".join(texts)


@interned
class DenseElementsAttr(Attribute):
    """`dense<...>` of numbers. Make one with `of`, `splat`, `from_bytes` or `from_array`."""

    bulky: ClassVar[bool] = True
    type: ShapedType
    data: bytes
    """Little-endian, row-major, whole bytes to an element; a splat holds one element only."""

    def check(self) -> None:
        if not self.type.is_static:
            raise Error(f"a constant needs a static shape, unlike {self.type}; `tensor.constant_like` takes any")

    @staticmethod
    def from_bytes(type: ShapedType, data: bytes) -> DenseElementsAttr:
        width = storage_bytes(type.element)
        first = data[:width]
        uniform = data.endswith(first) and data == first * (len(data) // width)
        return DenseElementsAttr(type, b"" if type.size == 0 else first if uniform else data)

    @staticmethod
    def of(type: ShapedType, values: Iterable[Number | Scalar]) -> DenseElementsAttr:
        """From one value or all of them, in row-major order. A complex element takes two."""
        part = type.element.element if isinstance(type.element, ComplexType) else type.element
        width, mask = storage_bytes(part), (1 << bit_width(part)) - 1
        scalars = (v if isinstance(v, Attribute) else number_attr(v, part) for v in values)
        patterns = (s.bits if isinstance(s, FloatAttr) else s.value & mask for s in scalars)
        return DenseElementsAttr.from_bytes(type, b"".join(bits.to_bytes(width, "little") for bits in patterns))

    @staticmethod
    def splat(type: ShapedType, value: Number | Scalar) -> DenseElementsAttr:
        return DenseElementsAttr.of(type, [value])

    @staticmethod
    def from_array(type: ShapedType, array: NDArray[Any]) -> DenseElementsAttr:
        from tierce.ir.arrays import to_bytes

        return DenseElementsAttr.from_bytes(type, to_bytes(array, type.element))

    @property
    def is_splat(self) -> bool:
        return len(self.data) == storage_bytes(self.type.element)

    def stored(self) -> list[Scalar]:
        """The numbers in `data`: one element's for a splat."""
        element = self.type.element
        part = element.element if isinstance(element, ComplexType) else element
        width, data = storage_bytes(part), self.data
        patterns = (int.from_bytes(data[i : i + width], "little") for i in range(0, len(data), width))
        if isinstance(part, FloatType):
            return [FloatAttr(bits, part) for bits in patterns]
        return [IntegerAttr.of(bits, part) for bits in patterns]

    def scalars(self) -> list[Scalar]:
        """Every element, in row-major order."""
        return self.stored() * (self.type.size if self.is_splat else 1)

    def array(self) -> NDArray[Any]:
        """A read-only numpy array. That of a splat takes no memory."""
        from tierce.ir.arrays import from_bytes

        return from_bytes(self.data, self.type)

    def literal(self, hexadecimal_above: int = _HEX_ABOVE) -> str:
        """What stands inside `dense<>`. With a negative limit it is never hexadecimal."""
        element = self.type.element
        if 0 <= hexadecimal_above < self.type.size and not self.is_splat and element is not i1:
            return f'"0x{self.data.hex().upper()}"'
        texts = [scalar.literal() for scalar in self.stored()]
        if isinstance(element, ComplexType):
            texts = [f"({real},{imaginary})" for real, imaginary in zip(texts[::2], texts[1::2], strict=True)]
        return texts[0] if self.is_splat else _nest(texts, self.type.shape)

    def spell(self, show: Show) -> str:
        return f"dense<{self.literal()}> : {show(self.type)}"


@interned
class DenseStringsAttr(Attribute):
    """`dense<...>` of an element type that is no number."""

    type: ShapedType
    values: tuple[str, ...]

    def literal(self) -> str:
        texts = [quote(value) for value in self.values]
        return texts[0] if len(texts) == 1 else _nest(texts, self.type.shape)

    def spell(self, show: Show) -> str:
        return f"dense<{self.literal()}> : {show(self.type)}"


@interned
class SparseElementsAttr(Attribute):
    type: ShapedType
    indices: tuple[tuple[int, ...], ...]
    values: DenseElementsAttr | DenseStringsAttr

    def check(self) -> None:
        for point in self.indices:
            shape = self.type.shape
            if len(point) != len(shape) or not all(0 <= i < size for i, size in zip(point, shape, strict=True)):
                raise Error(f"sparse index {list(point)} is not contained within the shape of {self.type}")
        if self.values.type.shape != (len(self.indices),):
            raise Error(f"expected {len(self.indices)} sparse values, one for each index")

    def array(self) -> NDArray[Any]:
        from tierce.ir.arrays import scatter

        if not isinstance(self.values, DenseElementsAttr):
            raise Error(f"{self.type} does not hold numbers")
        return scatter(self.values.array(), self.indices, self.type.shape)

    def spell(self, show: Show) -> str:
        body = f"{[list(point) for point in self.indices]}, {self.values.literal()}" if self.indices else ""
        return f"sparse<{body}> : {show(self.type)}"


class Resource:
    """A named blob from the end of a file. `data` is None until, and unless, the file gives it."""

    __slots__ = ("alignment", "data", "name")

    def __init__(self, name: str, data: bytes | None = None, alignment: int = 1) -> None:
        self.name = name
        self.data = data
        self.alignment = alignment


@interned
class DenseResourceAttr(Attribute):
    bulky: ClassVar[bool] = True
    type: ShapedType
    resource: Resource

    def array(self) -> NDArray[Any]:
        from tierce.ir.arrays import from_bytes

        data, name = self.resource.data, self.resource.name
        if data is None:
            raise Error(f"the file holds no data for dense_resource<{name}>")
        if len(data) != self.type.size * storage_bytes(self.type.element):
            raise Error(f"dense_resource<{name}> holds {len(data)} bytes, which does not fit {self.type}")
        return from_bytes(data, self.type)

    def spell(self, show: Show) -> str:
        return f"dense_resource<{spell_name(self.resource.name)}> : {show(self.type)}"


ElementsAttr = DenseElementsAttr | SparseElementsAttr | DenseResourceAttr
"""The shaped constants of numbers; each has `type` and `array()`."""


def uniform_scalar(attribute: Attribute | None) -> Scalar | None:
    """A number itself, or the element of a splat of numbers."""
    if isinstance(attribute, IntegerAttr | FloatAttr):
        return attribute
    if isinstance(attribute, DenseElementsAttr) and attribute.is_splat:
        scalars = attribute.stored()
        return scalars[0] if len(scalars) == 1 else None
    return None


def as_dense(value: ElementsAttr) -> DenseElementsAttr:
    """Any shaped constant as a dense one."""
    if isinstance(value, DenseElementsAttr):
        return value
    if isinstance(value, DenseResourceAttr):
        data = value.resource.data
        if data is not None and len(data) == value.type.size * storage_bytes(value.type.element):
            return DenseElementsAttr.from_bytes(value.type, data)
    return DenseElementsAttr.from_array(value.type, value.array())
