"""Reads and writes the attributes that most upgrades meet, in whichever encoding a release gave them."""

from __future__ import annotations

from tierce import ir
from tierce.diagnostics import Error
from tierce.ir import Operation

SEGMENTS = "operandSegmentSizes"

UNTYPED_EXTREMA = ("max", "min", "maxf", "minf")
"""The kinds of reduction that served integers and floats alike, or did not say what they did with NaN."""


def typed_extremum(kind: str, type: ir.Type) -> str:
    """Today's name for one of `UNTYPED_EXTREMA` on values of a type."""
    return kind.removesuffix("f") + ("numf" if isinstance(ir.element_type(type), ir.FloatType) else "si")


def set_segments(op: Operation, *sizes: int) -> None:
    op.attributes[SEGMENTS] = ir.DenseArrayAttr(ir.i32, sizes)


def integers(attribute: ir.Attribute) -> tuple[int, ...]:
    """The numbers in a list of any of the three spellings."""
    if isinstance(attribute, ir.DenseArrayAttr):
        return attribute.values
    if isinstance(attribute, ir.ArrayAttr | ir.DenseElementsAttr):
        items = attribute.values if isinstance(attribute, ir.ArrayAttr) else attribute.scalars()
        numbers = tuple(item.value for item in items if isinstance(item, ir.IntegerAttr))
        if len(numbers) == len(items):
            return numbers
    raise Error(f"expected a list of integers, but found {attribute}")


def integer(attribute: ir.Attribute) -> int:
    (number,) = integers(ir.ArrayAttr((attribute,)))
    return number


def static_sizes(attribute: ir.Attribute) -> tuple[int, ...]:
    """A list of sizes, in which -1 stood for a dynamic one."""
    return tuple(ir.DYNAMIC if size == -1 else size for size in integers(attribute))


def segments(op: Operation) -> tuple[int, ...]:
    """How many operands an op has in each group."""
    return integers(op.attributes[SEGMENTS])
