"""The builtin attributes, bar affine maps and shaped constants."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from tierce.ir.interning import Attribute, Show, Type, interned
from tierce.ir.types import FloatType, IndexType, IntegerType, bit_width, f64, i1, i64

_BARE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_$.]*")
_NEEDS_ESCAPE = re.compile(rb'[^ -~]|["\\]')

Number = int | float


def quote(text: str) -> str:
    """A string literal. Bytes that are not UTF-8 are held in `text` as surrogate escapes."""
    data = text.encode(errors="surrogateescape")
    escaped = _NEEDS_ESCAPE.sub(lambda m: rb"\\" if m[0] == b"\\" else b"\\%02X" % m[0][0], data)
    return f'"{escaped.decode()}"'


def spell_name(name: str) -> str:
    """A dictionary key or symbol name, quoted if it has to be."""
    return name if _BARE_NAME.fullmatch(name) else quote(name)


def spell_entries(entries: Iterable[tuple[str, Attribute]], show: Show) -> str:
    pairs = (spell_name(key) + ("" if value is unit else f" = {show(value)}") for key, value in entries)
    return f"{{{', '.join(pairs)}}}"


def wrap_integer(value: int, type: Type) -> int:
    """The value that `type` keeps of an integer: two's complement, but 0 or 1 for i1 and plain for unsigned."""
    assert isinstance(type, IntegerType | IndexType)
    value &= (1 << type.width) - 1
    if type is i1 or not type.width or (isinstance(type, IntegerType) and type.signedness == "u"):
        return value
    return value - (value >> (type.width - 1) << type.width)


def fits_integer(value: int, type: Type) -> bool:
    """Whether an integer has no more bits than `type`, read as either signed or unsigned."""
    width = bit_width(type)
    return -(1 << width >> 1) <= value < 1 << width


@interned
class IntegerAttr(Attribute):
    """`value` must be as `wrap_integer` gives it; `IntegerAttr.of` sees to that."""

    value: int
    type: Type

    @staticmethod
    def of(value: int, type: Type = i64) -> IntegerAttr:
        return IntegerAttr(wrap_integer(int(value), type), type)

    def literal(self) -> str:
        return ("false", "true")[self.value] if self.type is i1 else str(self.value)

    def spell(self, show: Show) -> str:
        return self.literal() if self.type is i1 else f"{self.value} : {self.type}"


@interned
class FloatAttr(Attribute):
    bits: int
    type: FloatType

    @staticmethod
    def of(value: float, type: FloatType = f64) -> FloatAttr:
        return FloatAttr(type.format.encode(value), type)

    @property
    def value(self) -> float:
        return self.type.format.decode(self.bits)

    def literal(self) -> str:
        return self.type.format.spell(self.bits)

    def spell(self, show: Show) -> str:
        return f"{self.literal()} : {self.type}"


def number_attr(value: Number, type: Type) -> IntegerAttr | FloatAttr:
    """A number as an attribute of an integer, index or float type."""
    return FloatAttr.of(value, type) if isinstance(type, FloatType) else IntegerAttr.of(int(value), type)


@interned
class StringAttr(Attribute):
    value: str
    type: Type | None = None

    def spell(self, show: Show) -> str:
        return quote(self.value) + (f" : {show(self.type)}" if self.type else "")


@interned
class UnitAttr(Attribute):
    def spell(self, show: Show) -> str:
        return "unit"


@interned
class TypeAttr(Attribute):
    value: Type

    def spell(self, show: Show) -> str:
        return show(self.value)


@interned
class SymbolRefAttr(Attribute):
    root: str
    nested: tuple[str, ...] = ()

    def spell(self, show: Show) -> str:
        return "::".join("@" + spell_name(name) for name in (self.root, *self.nested))


@interned
class ArrayAttr(Attribute):
    values: tuple[Attribute, ...]

    def spell(self, show: Show) -> str:
        def element(value: Attribute) -> str:
            return value.literal() if isinstance(value, IntegerAttr) and value.type is i64 else show(value)

        return f"[{', '.join(map(element, self.values))}]"


@interned
class DenseArrayAttr(Attribute):
    """`array<i64: 1, 2>`. Floats are held as their bits."""

    element: Type
    values: tuple[int, ...]

    def spell(self, show: Show) -> str:
        element = self.element
        numbers = (
            FloatAttr(v, element) if isinstance(element, FloatType) else IntegerAttr(v, element) for v in self.values
        )
        return f"array<{element}{': ' if self.values else ''}{', '.join(n.literal() for n in numbers)}>"


@interned
class DictionaryAttr(Attribute):
    entries: tuple[tuple[str, Attribute], ...]
    """Sorted by name; `DictionaryAttr.of` sees to that."""

    @staticmethod
    def of(entries: Mapping[str, Attribute]) -> DictionaryAttr:
        return DictionaryAttr(tuple(sorted(entries.items())))

    def spell(self, show: Show) -> str:
        return spell_entries(self.entries, show)


@interned
class LocationAttr(Attribute):
    """A `loc(...)`, kept as the text between its parentheses with aliases expanded."""

    text: str

    def spell(self, show: Show) -> str:
        return f"loc({self.text})"


@interned
class DistinctAttr(Attribute):
    number: int
    value: Attribute

    def spell(self, show: Show) -> str:
        return f"distinct[{self.number}]<{'' if self.value is unit else show(self.value)}>"


@interned
class OpaqueAttr(Attribute):
    """An attribute of an unregistered dialect, kept as its text."""

    text: str
    type: Type | None = None

    def spell(self, show: Show) -> str:
        return self.text + (f" : {show(self.type)}" if self.type else "")


def type_of(attribute: Attribute) -> Type | None:
    """The type of a number, shaped constant or other typed attribute."""
    found = getattr(attribute, "type", None)
    return found if isinstance(found, Type) else None


unit = UnitAttr()
false, true = IntegerAttr(0, i1), IntegerAttr(1, i1)
