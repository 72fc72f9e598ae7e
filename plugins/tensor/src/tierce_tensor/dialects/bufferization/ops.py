"""The ops of the bufferization dialect, and their effects on memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from tierce import ir
from tierce.dialect import (
    AnyAttr,
    AnyMemRef,
    AnyShaped,
    AnyTensor,
    Dialect,
    Parser,
    Printer,
    Pure,
    RankedTensor,
    flag,
    operand,
    optional_attribute,
    optional_operand,
    optional_result,
    result,
    variadic_operand,
    variadic_result,
)
from tierce.interfaces import Effect, Effects
from tierce_std.dialects import arith
from tierce_std.dialects.mixed import Size, merge, verify_dynamic_sizes
from tierce_tensor.dialects.destination import Destination, is_tensor

dialect = Dialect("bufferization", arith.materialize)
ACCESS = "bufferization.access"
"""On an argument of a declaration, it says that the function only reads or writes the buffer."""


@dialect.op()
class AllocTensor(ir.Operation):
    """A tensor that gets a buffer of its own, with unspecified elements or with those of `copy`."""

    dynamic_sizes, copy, size_hint = variadic_operand(ir.index), optional_operand(AnyTensor), optional_operand(ir.index)
    memory_space, result = optional_attribute(AnyAttr), result(RankedTensor)

    @property
    def sizes(self) -> list[Size]:
        """The sizes, when there is no `copy`."""
        return merge(self.result.type.shape, self.dynamic_sizes)

    def verify(self) -> None:
        if self.copy is None:
            verify_dynamic_sizes(self, self.dynamic_sizes)
        elif self.dynamic_sizes:
            raise self.error("takes no dynamic sizes when it copies a tensor")
        elif self.copy.type is not self.result.type:
            raise self.error(f"must have the type of the tensor that it copies, '{self.copy.type}'")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        sizes, copy, size_hint = parser.delimited("(", ")", parser.index_operand), None, None
        if parser.accept("copy"):
            parser.expect("(")
            copy = parser.operand()
            parser.expect(")")
        if parser.accept("size_hint"):
            parser.expect("=")
            size_hint = parser.index_operand()
        attributes = parser.attribute_dict()
        parser.expect(":")
        type = parser.type()
        op = cls(sizes, copy and parser.resolve_one(copy, type), size_hint, None, type)
        op.attributes = attributes | op.attributes
        return op

    def print(self, printer: Printer) -> None:
        copy = f" copy({printer.name(self.copy)})" if self.copy else ""
        hint = f" size_hint={printer.name(self.size_hint)}" if self.size_hint else ""
        attributes = printer.attribute_dict(self, self.definition.segment_keys)
        printer.write(
            f"({printer.names(self.dynamic_sizes)}){copy}{hint}{attributes} : {printer.show(self.result.type)}"
        )


@dialect.op(format="$tensor attr-dict `:` type($tensor)")
class DeallocTensor(ir.Operation):
    """Says that a tensor's storage is no longer needed."""

    tensor = operand(AnyTensor)


@dialect.op(format="$input attr-dict `:` type($input) `to` type($result)")
class Clone(ir.Operation):
    """A new buffer with the elements of another."""

    input, result = operand(AnyMemRef), result(AnyMemRef)


def _verify_same_array(op: ir.Operation, one: ir.Type, other: ir.Type, exact: bool = True) -> None:
    if ir.element_type(one) is not ir.element_type(other):
        raise op.error(f"requires the same element type in '{one}' and '{other}'")
    shape, other_shape = getattr(one, "shape", None), getattr(other, "shape", None)
    if (shape is None) != (other_shape is None):
        raise op.error(f"requires '{one}' and '{other}' to have the same shape: both ranked, or neither")
    if shape != other_shape and (exact or not ir.compatible_shapes(shape or (), other_shape or ())):
        raise op.error(f"requires the same shape in '{one}' and '{other}'")


@dialect.op(
    format="""$source `in` (`restrict` $restrict^)? (`writable` $writable^)? $dest
        attr-dict `:` functional-type(operands, results)"""
)
class MaterializeInDestination(ir.Operation):
    """Guarantees that a tensor's elements end up in the buffer of `dest`, a tensor or a memref."""

    source, dest, restrict, writable = operand(AnyTensor), operand(AnyShaped), flag(), flag()
    output = optional_result(AnyTensor)

    def verify(self) -> None:
        dest = self.dest.type
        if is_tensor(self.dest):
            if ir.types_of(self.results) != [dest]:
                raise self.error("must have one result, of the type of its tensor 'dest'")
            if self.restrict or self.writable:
                raise self.error("can be 'restrict' or 'writable' only with a memref destination")
        elif not AnyMemRef[dest]:
            raise self.error("needs a tensor or a memref as 'dest'")
        elif self.results:
            raise self.error("has no result when 'dest' is a memref")
        elif not self.writable:
            raise self.error("must be 'writable' when 'dest' is a memref")
        _verify_same_array(self, self.source.type, dest, exact=False)


@dialect.op(
    format="""$buffer (`restrict` $restrict^)? (`writable` $writable^)?
        attr-dict `:` type($buffer) `to` type($result)"""
)
class ToTensor(ir.Operation):
    """The elements of a buffer, as a tensor."""

    buffer, restrict, writable, result = operand(AnyMemRef), flag(), flag(), result(AnyTensor)

    def verify(self) -> None:
        _verify_same_array(self, self.buffer.type, self.result.type)


@dialect.op(traits=[Pure], format="$tensor (`read_only` $read_only^)? attr-dict `:` type($tensor) `to` type($result)")
class ToBuffer(ir.Operation):
    """The buffer that holds, or will hold, a tensor."""

    tensor, read_only, result = operand(AnyTensor), flag(), result(AnyMemRef)

    def verify(self) -> None:
        _verify_same_array(self, self.tensor.type, self.result.type)


@dialect.op(
    format="""(` ` `(` $memrefs^ `:` type($memrefs) `)` `if` ` ` `(` $conditions `)`)?
        (`retain` ` ` `(` $retained^ `:` type($retained) `)`)? attr-dict"""
)
class Dealloc(ir.Operation):
    """Frees, once each, the buffers whose condition holds and that no retained memref is a view of.

    Each result says whether a retained memref is a view of a buffer that would otherwise have been freed.
    """

    memrefs, conditions, retained = variadic_operand(AnyMemRef), variadic_operand(ir.i1), variadic_operand(AnyMemRef)
    outputs = variadic_result(ir.i1)

    def infer_result_types(self) -> Sequence[ir.Type]:
        return [ir.i1] * len(self.retained)

    def verify(self) -> None:
        if len(self.memrefs) != len(self.conditions):
            raise self.error("must have the same number of conditions as memrefs to deallocate")


Destination.register(MaterializeInDestination)(lambda _: range(1, 2))
Effects.register(AllocTensor)(lambda op: [Effect("allocate", op.result)])
Effects.register(Clone)(
    lambda op: [Effect("read", op.input), Effect("allocate", op.result), Effect("write", op.result)]
)
Effects.register(MaterializeInDestination)(lambda op: [] if op.results else [Effect("write", op.dest)])
Effects.register(ToTensor)(lambda op: [Effect("read", op.buffer)])
