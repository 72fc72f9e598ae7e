"""From a shaped value to its sizes, with as few dim ops as possible."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tierce import ir, plugins
from tierce.interfaces import Interface
from tierce.rewrite import Builder, Rewriter, constant_int
from tierce_std.dialects.mixed import Size, as_extent, as_value

Sizes = Interface[Callable[[Any, int, int, Builder], Size | None]]("sizes")
"""`fn(op, result_index, position, b)` gives the size of a result's dimension in terms of the op's operands."""

DIM_OPS: dict[type, type[ir.Operation]] = {}
"""For each class of shaped types, the op that takes such a value and an index and gives a size."""


def measured_dim(value: ir.Value) -> tuple[ir.Value, int] | None:
    """The ranked value and the dimension of it that a dim op has measured."""
    op = value.owner
    if not isinstance(op, ir.Operation) or type(op) not in DIM_OPS.values():
        return None
    shaped, position = op.operands[0], constant_int(op.operands[1])
    return (shaped, position) if position is not None and 0 <= position < getattr(shaped.type, "rank", 0) else None


def derived_size(b: Builder, value: ir.Value, position: int) -> Size | None:
    """The size of a dimension, if the op that defines the value can tell it."""
    rule = Sizes.of(value.owner)
    return rule(value.owner, value.index, position, b) if rule else None


def dim(b: Builder, value: ir.Value, position: int) -> Size:
    """The size of one dimension of a ranked value."""
    size: Size | None = value.type.shape[position]
    if size == ir.DYNAMIC:
        size = derived_size(b, value, position)
    if size is None:
        if type(value.type) not in DIM_OPS:
            plugins.find_dialect("memref" if isinstance(value.type, ir.MemRefType) else "tensor")
        size = b(DIM_OPS[type(value.type)](value, as_value(b, position)))
    return as_extent(size)


def sizes_of(b: Builder, value: ir.Value) -> list[Size]:
    return [dim(b, value, position) for position in range(value.type.rank)]


def fold_dim(op: ir.Operation, constants: object) -> ir.Attribute | None:
    """The fold of a dim op whose dimension is static."""
    measured = measured_dim(op.result)
    size = measured[0].type.shape[measured[1]] if measured else ir.DYNAMIC
    return None if size == ir.DYNAMIC else ir.IntegerAttr(size, ir.index)


def fold_rank(op: ir.Operation, constants: object) -> ir.Attribute | None:
    """The fold of a rank op whose operand is ranked."""
    type = op.operands[0].type
    return ir.IntegerAttr(type.rank, ir.index) if isinstance(type, ir.ShapedType) else None


def size_from_producer(op: ir.Operation, rewriter: Rewriter) -> None:
    """The pattern that replaces a dim op with the size that the op which made its operand can tell."""
    measured = measured_dim(op.result)
    if measured and (size := derived_size(rewriter, *measured)) is not None:
        rewriter.replace(op, as_value(rewriter, size))
