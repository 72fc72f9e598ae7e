"""Lists that mix constants with SSA values: in Python, as the two fields that an op keeps, and in text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from tierce import ir
from tierce.diagnostics import Error
from tierce.dialect import Directive, Parser, Printer
from tierce.ir import DYNAMIC
from tierce.rewrite import Builder, constant_int
from tierce_std.dialects import arith

Size: TypeAlias = int | ir.Value
"""An index that is either a known constant or a value."""


def merge(static: Iterable[int], dynamic: Iterable[ir.Value]) -> list[Size]:
    """`static`, with the next value of `dynamic` in place of each DYNAMIC."""
    values = iter(dynamic)
    try:
        return [next(values) if size == DYNAMIC else size for size in static]
    except StopIteration:
        raise Error("there are fewer values than dynamic entries in a list of sizes") from None


def static_shape(sizes: Iterable[Size]) -> tuple[int, ...]:
    """The ints as they are, and DYNAMIC for each value."""
    return tuple([size if isinstance(size, int) else DYNAMIC for size in sizes])


def split(sizes: Sequence[Size]) -> tuple[list[ir.Value], tuple[int, ...]]:
    """The inverse of `merge`, as (dynamic, static)."""
    return [size for size in sizes if not isinstance(size, int)], static_shape(sizes)


def as_size(value: Size) -> Size:
    """An int for a constant, and any other value as it is."""
    known = constant_int(value)
    return value if known is None or known == DYNAMIC else known


def as_extent(value: Size) -> Size:
    """As `as_size`, but a negative constant stays a value, since no type or verifier would take it."""
    known = constant_int(value)
    return value if known is None or known < 0 else known


def as_value(b: Builder, size: Size) -> ir.Value:
    """A constant op for an int, and a value as it is."""
    return arith.constant(b, size, ir.index) if isinstance(size, int) else size


def parse_list(parser: Parser, opening: str, closing: str) -> list[Size]:
    """The caller resolves the values, which need not be indices."""

    def item() -> Size:
        return parser.operand() if parser.token.startswith("%") else parser.integer_of(ir.i64)

    return parser.delimited(opening, closing, item)


def spell_list(printer: Printer, sizes: Iterable[Size]) -> str:
    """Without brackets."""
    return ", ".join(str(size) if isinstance(size, int) else printer.name(size) for size in sizes)


def index_list(name: str, opening: str, closing: str) -> Directive:
    """A directive for a mixed list between these brackets."""

    def write(printer: Printer, dynamic: Sequence[ir.Value], static: Sequence[int]) -> None:
        printer.write(opening + spell_list(printer, merge(static, dynamic)) + closing)

    return Directive(name, lambda parser: split(parse_list(parser, opening, closing)), write)


DynamicIndexList = index_list("DynamicIndexList", "[", "]")
"""`[4, %n]`, for `custom<DynamicIndexList>($dynamic, $static)`."""


def verify_list(op: ir.Operation, noun: str, count: int, static: Sequence[int], dynamic: Sequence[ir.Value]) -> None:
    """Check that a mixed list has `count` items, and a value for each that is DYNAMIC."""
    if len(static) != count:
        raise op.error(f"expected {count} {noun} values, got {len(static)}")
    if static.count(DYNAMIC) != len(dynamic):
        raise op.error(f"expected {static.count(DYNAMIC)} dynamic {noun} values, got {len(dynamic)}")
