"""The ops that make masks, and `vector.mask`, which applies one to another op."""

from __future__ import annotations

from typing import Self

from tierce import ir
from tierce.diagnostics import Error
from tierce.dialect import (
    I64Array,
    NoRegionArguments,
    Parser,
    Predicated,
    Printer,
    Pure,
    RecursiveEffects,
    SingleBlock,
    Terminator,
    attribute,
    operand,
    optional_operand,
    region,
    result,
    variadic_operand,
    variadic_result,
)
from tierce_vector.dialects.vector.base import BoolVector, Dim, Maskable, MaskVector, dialect, dims_of
from tierce_vector.dialects.vector.transfers import TransferRead


def _check_count(op: ir.Operation, count: int) -> None:
    if count != (expected := max(op.result.type.rank, 1)):
        raise op.error(f"must give {expected} sizes for a mask of type {op.result.type}, but gives {count}")


@dialect.op(traits=[Pure], format="$sizes attr-dict `:` type($result)")
class CreateMask(ir.Operation):
    """The mask that is true where each index is less than the size for its dimension."""

    sizes, result = variadic_operand(ir.index), result(BoolVector)

    def verify(self) -> None:
        _check_count(self, len(self.sizes))


@dialect.op(traits=[Pure], format="$mask_dim_sizes attr-dict `:` type($result)")
class ConstantMask(ir.Operation):
    """A `create_mask` of constant sizes."""

    mask_dim_sizes, result = attribute(I64Array), result(BoolVector)

    def verify(self) -> None:
        sizes = self.mask_dim_sizes
        _check_count(self, len(sizes))
        for size, (limit, scalable) in zip(sizes, dims_of(self.result.type) or [Dim(1)]):
            if not 0 <= size <= limit:
                raise self.error(f"has the size {size}, which is out of bounds for a dimension of {limit}")
            if scalable and size not in (0, limit):
                raise self.error("can only set all or none of a scalable dimension")
        if 0 in sizes and any(sizes):
            raise self.error("expected all sizes to be zero, since one is")


@dialect.op(traits=[Pure, Terminator], format="attr-dict ($values^ `:` type($values))?")
class Yield(ir.Operation):
    """Ends the region of a vector op, and gives that op's results."""

    values = variadic_operand()


@dialect.op(traits=[SingleBlock, Predicated, RecursiveEffects, NoRegionArguments])
class Mask(ir.Operation):
    """Runs one op on just the lanes of its iteration space whose mask is true."""

    mask, passthru = operand(MaskVector), optional_operand()
    outputs, body = variadic_result(), region()

    @classmethod
    def build(cls, mask: ir.Value, masked: Maskable, passthru: ir.Value | None = None) -> Self:
        """Wrap a detached op."""
        block = ir.Block()
        block.insert(masked)
        block.insert(Yield(masked.results))
        return cls(mask, passthru, ir.types_of(masked.results), ir.Region(block))

    @property
    def masked_op(self) -> Maskable | None:
        first = self.body.block.first
        return first if isinstance(first, Maskable) else None

    def verify(self) -> None:
        *inner, end = self.body.block.ops
        if len(inner) > 1:
            raise self.error("expects only one operation to mask")
        if not isinstance(end, Yield):
            raise self.error("expects its region to end with 'vector.yield'")
        if ir.types_of(end.values) != ir.types_of(self.results):
            raise self.error("expects its results to match the values that its region yields")
        if not inner:
            return
        if (masked := self.masked_op) is None:
            raise self.error(f"cannot mask '{inner[0].name}'")
        if end.operands != masked.results:
            raise self.error("expects its region to yield the results of the masked operation")
        if self.mask.type is not (expected := masked.mask_type()):
            raise self.error(f"expects a mask of type {expected} for the masked operation")
        if self.passthru and not isinstance(masked, TransferRead):
            raise self.error(f"cannot have a passthru for '{masked.name}'")
        if self.passthru and self.passthru.type is not masked.result.type:
            raise self.error("expects its passthru to have the type of its result")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        mask = parser.operand()
        passthru = parser.operand() if parser.accept(",") else None
        body = parser.region()
        block = body.block if body.blocks else body.insert(ir.Block())
        if not isinstance(block.last, Yield):
            block.insert(Yield(block.last.results if block.last else ()))
        attributes = parser.closing(parser.attribute_dict(), ":")
        operands, types = [parser.resolve_one(mask, parser.type())], parser.arrow_types()
        if passthru:
            if not types:
                raise Error("expects a result if a passthru operand is given")
            operands.append(parser.resolve_one(passthru, types[0]))
        return cls.create(operands, types, attributes, [body])

    def print(self, printer: Printer) -> None:
        inner = self.body.block.first
        assert inner is not None
        printer.write(f" {printer.names(self.operands)} {{ {inner.name}")
        inner.print(printer)
        types = printer.arrow_types(ir.types_of(self.results))
        printer.write(f" }}{printer.attribute_dict(self)} : {printer.show(self.mask.type)}{types}")


def enclosing_mask(op: ir.Operation) -> Mask | None:
    """The `vector.mask` that wraps an op."""
    holder = op.parent_op
    return holder if isinstance(holder, Mask) else None
