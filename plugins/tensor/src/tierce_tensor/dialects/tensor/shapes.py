"""The ops that ask about or change a tensor's type and shape, leaving its elements as they are."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from tierce import ir
from tierce.dialect import (
    AnyTensor,
    Constraint,
    I64Array,
    IntegerOrIndex,
    NoMemoryEffect,
    Pure,
    RankedTensor,
    any_of,
    attribute,
    container_of,
    operand,
    result,
    variadic_operand,
)
from tierce.interfaces import CanSpeculate
from tierce_std.dialects.indexing import DIM_OPS, measured_dim
from tierce_std.dialects.mixed import (
    DynamicIndexList,
    Groups,
    Reassociation,
    Size,
    collapsed_shape,
    merge,
    split,
    verify_list,
    verify_reshape,
)
from tierce_tensor.dialects.tensor.base import dialect

_CAST = "$source attr-dict `:` type($source) `to` type($result)"
_Numbers = container_of(AnyTensor, any_of(ir.IntegerType, ir.FloatType, description="integer or floating-point"))
_HasDimensions = Constraint(
    "non-0-ranked or unranked tensor", lambda type: AnyTensor[type] and getattr(type, "rank", 1) > 0
)


def _verify_cast(op: ir.Operation, same_elements: bool) -> None:
    source, type = op.operands[0].type, op.result.type
    ranked = isinstance(source, ir.TensorType) and isinstance(type, ir.TensorType)
    if not same_elements or (ranked and not ir.compatible_shapes(source.shape, type.shape)):
        raise op.error(f"operand type '{source}' and result type '{type}' are cast incompatible")


@dialect.op(traits=[Pure], format=_CAST)
class Cast(ir.Operation):
    """The same tensor under a type that says more, or less, about its shape."""

    source, result = operand(AnyTensor), result(AnyTensor)

    def verify(self) -> None:
        _verify_cast(self, self.source.type.element is self.result.type.element)

    def result_name(self) -> str:
        return "cast"


@dialect.op(traits=[Pure], format=_CAST)
class Bitcast(ir.Operation):
    """The bits of each element, read as another type of the same width."""

    source, result = operand(_Numbers), result(_Numbers)

    def verify(self) -> None:
        _verify_cast(self, ir.bit_width(self.source.type) == ir.bit_width(self.result.type))


@dialect.op(traits=[NoMemoryEffect], format="attr-dict $source `,` $index `:` type($source)")
class Dim(ir.Operation):
    """The size of one dimension."""

    source, index, result = operand(_HasDimensions), operand(ir.index), result(ir.index)

    def result_name(self) -> str:
        return "dim"


DIM_OPS[ir.TensorType] = DIM_OPS[ir.UnrankedTensorType] = Dim


@CanSpeculate.register(Dim)
def _dimension_exists(op: Dim) -> bool:
    return measured_dim(op.result) is not None


@dialect.op(traits=[Pure], format="$tensor attr-dict `:` type($tensor)")
class Rank(ir.Operation):
    """The number of dimensions."""

    tensor, result = operand(AnyTensor), result(ir.index)

    def result_name(self) -> str:
        return "rank"


def _verify_same_elements(op: ir.Operation) -> None:
    if op.operands[0].type.element is not op.result.type.element:
        raise op.error("needs the same element type in its source and its result")


@dialect.op(traits=[Pure], format="$source `(` $shape `)` attr-dict `:` functional-type(operands, results)")
class Reshape(ir.Operation):
    """The same elements in row-major order, in the shape that a tensor lists."""

    source, shape = operand(AnyTensor), operand(container_of(RankedTensor, IntegerOrIndex, ranks=(1,)))
    result = result(AnyTensor)

    def verify(self) -> None:
        _verify_same_elements(self)
        source, type, (length,) = self.source.type, self.result.type, self.shape.type.shape
        if not isinstance(type, ir.TensorType):
            return
        if isinstance(source, ir.TensorType) and source.is_static and type.is_static and source.size != type.size:
            raise self.error(f"needs the same number of elements in '{source}' and '{type}'")
        if length == ir.DYNAMIC:
            raise self.error("cannot use a shape operand of dynamic length to make a ranked tensor")
        if length != type.rank:
            raise self.error(f"has a shape operand of length {length} for a result of rank {type.rank}")

    def result_name(self) -> str:
        return "reshape"


@dialect.op(traits=[Pure], format="$source $reassociation attr-dict `:` type($source) `into` type($result)")
class CollapseShape(ir.Operation):
    """Merges groups of neighbouring dimensions."""

    source, reassociation, result = operand(RankedTensor), attribute(Reassociation), result(RankedTensor)

    @classmethod
    def build(cls, source: ir.Value, reassociation: Groups) -> Self:
        return cls(source, reassociation, source.type.with_shape(collapsed_shape(source.type.shape, reassociation)))

    def verify(self) -> None:
        verify_reshape(self, self.source.type.shape, self.result.type.shape, self.reassociation)
        _verify_same_elements(self)

    def result_name(self) -> str:
        return "collapsed"


@dialect.op(
    traits=[Pure],
    format="""$source $reassociation `output_shape` custom<DynamicIndexList>($output_shape, $static_output_shape)
        attr-dict `:` type($source) `into` type($result)""",
    directives=[DynamicIndexList],
)
class ExpandShape(ir.Operation):
    """Splits each dimension into a group of dimensions."""

    source, output_shape = operand(RankedTensor), variadic_operand(ir.index)
    reassociation, static_output_shape = attribute(Reassociation), attribute(I64Array)
    result = result(RankedTensor)

    @classmethod
    def build(cls, source: ir.Value, reassociation: Groups, sizes: Sequence[Size]) -> Self:
        dynamic, shape = split(sizes)
        return cls(source, dynamic, reassociation, shape, source.type.with_shape(shape))

    @property
    def sizes(self) -> list[Size]:
        listed = zip(merge(self.static_output_shape, self.output_shape), self.result.type.shape, strict=True)
        return [size if known == ir.DYNAMIC else known for size, known in listed]

    def verify(self) -> None:
        verify_list(self, "output_shape", self.result.type.rank, self.static_output_shape, self.output_shape)
        verify_reshape(self, self.result.type.shape, self.source.type.shape, self.reassociation)
        _verify_same_elements(self)

    def result_name(self) -> str:
        return "expanded"
