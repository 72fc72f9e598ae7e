"""The ops that make a new tensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from tierce import ir
from tierce.dialect import (
    I64,
    Constraint,
    HasParent,
    I64Array,
    ImplicitTerminator,
    Parser,
    Printer,
    Pure,
    RankedTensor,
    RecursiveEffects,
    Terminator,
    Variable,
    attribute,
    flag,
    operand,
    region,
    result,
    variadic_operand,
)
from tierce.ir import DYNAMIC
from tierce.ir.types import spell_size
from tierce.rewrite import Builder, constant_of
from tierce_std.dialects import arith, indexing
from tierce_std.dialects.mixed import DynamicIndexList, Size, as_value, merge, split, verify_dynamic_sizes, verify_list
from tierce_tensor.dialects.tensor.base import dialect, refines

_Tensor = Variable(RankedTensor)
_StaticTensor = Constraint("statically shaped tensor", lambda type: isinstance(type, ir.TensorType) and type.is_static)


@dialect.op(traits=[Pure], format="`(` $dynamic_sizes `)` attr-dict `:` type($result)")
class Empty(ir.Operation):
    """A tensor of a given shape whose elements are unspecified."""

    dynamic_sizes, result = variadic_operand(ir.index), result(RankedTensor)

    @classmethod
    def build(cls, sizes: Sequence[Size], element: ir.Type, encoding: ir.Attribute | None = None) -> Self:
        dynamic, shape = split(sizes)
        return cls(dynamic, ir.TensorType(shape, element, encoding))

    @property
    def sizes(self) -> list[Size]:
        return merge(self.result.type.shape, self.operands)

    def verify(self) -> None:
        verify_dynamic_sizes(self, self.dynamic_sizes)


def empty_like(
    b: Builder, value: ir.Value, order: Sequence[int] | None = None, *, type: ir.TensorType | None = None
) -> ir.Value:
    """An empty tensor whose dimension i is as long as dimension `order[i]` of a value."""
    order = range(value.type.rank) if order is None else order
    type = type or value.type.with_shape(value.type.shape[position] for position in order)
    dynamic = [position for position, size in zip(order, type.shape, strict=True) if size == DYNAMIC]
    return b(Empty([as_value(b, indexing.dim(b, value, position)) for position in dynamic], type))


@dialect.op(traits=[Pure], format="$input (`[` $dynamic_sizes^ `]`)? attr-dict `:` type($result)")
class Splat(ir.Operation):
    """A tensor with the same value in every element."""

    input, dynamic_sizes = operand(_Tensor.derive(ir.element_type)), variadic_operand(ir.index)
    result = result(_Tensor)

    @classmethod
    def build(cls, value: ir.Value, sizes: Sequence[Size]) -> Self:
        dynamic, shape = split(sizes)
        return cls(value, dynamic, ir.TensorType(shape, value.type))

    @property
    def sizes(self) -> list[Size]:
        return merge(self.result.type.shape, self.dynamic_sizes)

    def verify(self) -> None:
        verify_dynamic_sizes(self, self.dynamic_sizes)

    def result_name(self) -> str:
        return "splat"


def constant_like(b: Builder, number: float, value: ir.Value) -> ir.Value:
    """A number with the type of a scalar, vector or ranked tensor, and with its sizes if those are dynamic."""
    type = value.type
    if not isinstance(type, ir.TensorType) or type.is_static:
        return arith.constant(b, number, type)
    sizes = [as_value(b, indexing.dim(b, value, i)) for i, size in enumerate(type.shape) if size == DYNAMIC]
    return b(Splat(arith.constant(b, number, type.element), sizes, type))


@dialect.op(traits=[Pure])
class FromElements(ir.Operation):
    """A tensor of the given elements, in row-major order."""

    elements, result = variadic_operand(), result(_StaticTensor)

    def verify(self) -> None:
        type = self.result.type
        if len(self.elements) != type.size or any(value.type is not type.element for value in self.elements):
            raise self.error(f"needs {type.size} operands of type '{type.element}' to make '{type}'")

    def result_name(self) -> str:
        return "from_elements"

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        elements, attributes = parser.operands(), parser.attribute_dict()
        parser.expect(":")
        position = parser.position
        if not _StaticTensor[type := parser.type()]:
            raise parser.error(f"expected a statically shaped tensor type, but found '{type}'", position)
        return cls.create([parser.resolve_one(value, ir.element_type(type)) for value in elements], [type], attributes)

    def print(self, printer: Printer) -> None:
        elements = f" {printer.names(self.elements)}" if self.elements else ""
        printer.write(f"{elements}{printer.attribute_dict(self)} : {printer.show(self.result.type)}")


@dialect.op(
    traits=[Pure, Terminator, HasParent("tensor.generate", "tensor.pad")], format="$value attr-dict `:` type($value)"
)
class Yield(ir.Operation):
    """Gives one element of a `tensor.generate` or of the padding of a `tensor.pad`."""

    value = operand()


def _verify_element_body(op: ir.Operation) -> None:
    block, type = op.regions[0].block, op.result.type
    if len(block.arguments) != type.rank:
        raise op.error(f"expected the block to have {type.rank} arguments, one for each dimension")
    for argument in block.arguments:
        if argument.type is not ir.index:
            raise op.error(f"expected block argument {argument.index + 1} to be an index")
    if block.terminator.operands[0].type is not type.element:
        raise op.error(f"expected the body to yield the tensor's element type, '{type.element}'")


@dialect.op(
    traits=[RecursiveEffects, ImplicitTerminator("tensor.yield")],
    format="$dynamic_extents $body attr-dict `:` type($result)",
)
class Generate(ir.Operation):
    """A tensor whose elements a region computes from their positions."""

    dynamic_extents, result, body = variadic_operand(ir.index), result(RankedTensor), region()

    @property
    def sizes(self) -> list[Size]:
        return merge(self.result.type.shape, self.operands)

    def verify(self) -> None:
        verify_dynamic_sizes(self, self.dynamic_extents)
        _verify_element_body(self)

    def result_name(self) -> str:
        return "generated"


def _static_sum(*sizes: int) -> int:
    return DYNAMIC if DYNAMIC in sizes else sum(sizes)


@dialect.op(
    traits=[Pure, ImplicitTerminator("tensor.yield")],
    format="""$source (`nofold` $nofold^)? `low` `` custom<DynamicIndexList>($dynamic_low, $static_low)
        `high` `` custom<DynamicIndexList>($dynamic_high, $static_high)
        $body attr-dict `:` type($source) `to` type($result)""",
    directives=[DynamicIndexList],
)
class Pad(ir.Operation):
    """A tensor with more elements before and after each dimension, which a region computes."""

    source, dynamic_low, dynamic_high = operand(RankedTensor), variadic_operand(ir.index), variadic_operand(ir.index)
    static_low, static_high, nofold = attribute(I64Array), attribute(I64Array), flag()
    result, body = result(RankedTensor), region()

    @classmethod
    def build(
        cls,
        source: ir.Value,
        low: Sequence[Size],
        high: Sequence[Size],
        padding_value: ir.Value | ir.Region,
        result_type: ir.Type | None = None,
        nofold: bool = False,
    ) -> Self:
        """`padding_value` may also be the whole body."""
        (dynamic_low, static_low), (dynamic_high, static_high) = split(low), split(high)
        if isinstance(padding_value, ir.Region):
            body = padding_value
        else:
            body = ir.Region(ir.Block([ir.index] * source.type.rank))
            body.block.insert(Yield(padding_value))
        type = result_type or source.type.with_shape(map(_static_sum, source.type.shape, static_low, static_high))
        return cls(source, dynamic_low, dynamic_high, static_low, static_high, nofold, type, body)

    @property
    def low(self) -> list[Size]:
        return merge(self.static_low, self.dynamic_low)

    @property
    def high(self) -> list[Size]:
        return merge(self.static_high, self.dynamic_high)

    @property
    def padding_value(self) -> ir.Value | None:
        """The one value of all the padding: a value from outside, or a constant that may lie inside the body."""
        value = self.body.block.terminator.operands[0]
        return value if value.block is not self.body.block or constant_of(value) else None

    @property
    def inferred_shape(self) -> tuple[int, ...]:
        """What the static parts of the source and the padding say of the result, which may itself say more."""
        return tuple(map(_static_sum, self.source.type.shape, self.static_low, self.static_high))

    def verify(self) -> None:
        source, type = self.source.type, self.result.type
        verify_list(self, "low padding", source.rank, self.static_low, self.dynamic_low)
        verify_list(self, "high padding", source.rank, self.static_high, self.dynamic_high)
        shape = self.inferred_shape
        if not refines(type.shape, shape):
            listed = "x".join(map(spell_size, shape))
            raise self.error(f"specified type '{type}' does not match the inferred shape {listed}")
        _verify_element_body(self)

    def result_name(self) -> str:
        return "padded"


@dialect.op(traits=[Pure], format="`dim` `(` $dim `)` $inputs attr-dict `:` functional-type($inputs, $result)")
class Concat(ir.Operation):
    """Joins tensors along one dimension."""

    inputs, dim, result = variadic_operand(RankedTensor), attribute(I64), result(RankedTensor)

    @classmethod
    def build(cls, inputs: Sequence[ir.Value], dim: int) -> Self:
        return cls(inputs, dim, inputs[0].type.with_shape(_joined_shape(inputs, dim)))

    @property
    def inferred_shape(self) -> list[int]:
        return _joined_shape(self.inputs, self.dim)

    def verify(self) -> None:
        type = self.result.type
        if not self.inputs:
            raise self.error("requires at least one input")
        if any(value.type.rank != type.rank for value in self.inputs):
            raise self.error("needs inputs of the same rank as its result")
        if any(value.type.element is not type.element for value in self.inputs):
            raise self.error("needs inputs of the same element type as its result")
        if not 0 <= self.dim < type.rank:
            raise self.error(f"concatenation dim {self.dim} must be less than the rank, {type.rank}")
        for position in range(type.rank):
            if position != self.dim and len({value.type.shape[position] for value in self.inputs} - {DYNAMIC}) > 1:
                raise self.error(f"has inputs whose sizes differ along non-concatenated dimension {position}")
        if not ir.compatible_shapes(self.inferred_shape, type.shape):
            inferred = type.with_shape(self.inferred_shape)
            raise self.error(f"result type '{type}' does not match the inferred type '{inferred}'")

    def result_name(self) -> str:
        return "concat"


def _joined_shape(inputs: Sequence[ir.Value], dim: int) -> list[int]:
    columns = zip(*(value.type.shape for value in inputs), strict=True)
    return [_static_sum(*sizes) if position == dim else max(sizes) for position, sizes in enumerate(columns)]
