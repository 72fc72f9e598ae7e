"""The ops that take vectors apart and put them together: by position, by slice and by element."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from tierce import ir
from tierce.dialect import (
    I64,
    Constraint,
    I64Array,
    Pure,
    SameElementType,
    Variable,
    array_of,
    attribute,
    container_of,
    operand,
    result,
    variadic_operand,
    variadic_result,
)
from tierce_std.dialects import mixed
from tierce_std.dialects.mixed import DynamicIndexList, Size
from tierce_vector.dialects.vector.base import (
    POISON,
    AnyVector,
    FixedVector,
    RankedVector,
    check_same_element,
    dialect,
    dims_of,
    part_type,
)

_Any, _Ranked, _Fixed = Variable(AnyVector), Variable(RankedVector), Variable(FixedVector)
_Row = Constraint("vector of rank 1", lambda type: AnyVector[type] and type.rank == 1)
_Scalable = Variable(Constraint("scalable vector of rank 1", lambda type: _Row[type] and bool(type.scalable)))
_Integers = array_of(I64)


class _Positioned(ir.Operation):
    """The base of the ops that name a position in the leading dimensions of a vector."""

    dynamic_position: Sequence[ir.Value]
    static_position: tuple[int, ...]

    @property
    def position(self) -> list[Size]:
        return mixed.merge(self.static_position, self.dynamic_position)

    @property
    def whole_type(self) -> ir.VectorType:
        """The type that the position indexes into."""
        raise NotImplementedError

    def _verify_position(self, part: ir.Type) -> None:
        whole, static = self.whole_type, self.static_position
        if static.count(ir.DYNAMIC) != len(self.dynamic_position):
            raise self.error("has a mismatch between its dynamic and static positions")
        if len(static) > whole.rank:
            raise self.error("expected a position of rank no greater than the vector's rank")
        for number, (index, size) in enumerate(zip(static, whole.shape)):
            if index != ir.DYNAMIC and not POISON <= index < size:
                raise self.error(f"expected position #{number} to be at least 0 and less than {size}, or poison (-1)")
        if part is not (expected := part_type(whole, len(static))):
            raise self.error(f"expected {expected} at a position of rank {len(static)} in {whole}, but got {part}")


@dialect.op(
    traits=[Pure],
    format="""$source `` custom<DynamicIndexList>($dynamic_position, $static_position) attr-dict
        `:` type($result) `from` type($source)""",
    directives=[DynamicIndexList],
)
class Extract(_Positioned):
    """The scalar or smaller vector at a position in a vector's leading dimensions."""

    source, dynamic_position = operand(AnyVector), variadic_operand(ir.index)
    static_position = attribute(I64Array)
    result = result()

    @classmethod
    def build(cls, source: ir.Value, position: Sequence[Size]) -> Self:
        return cls(source, *mixed.split(position), part_type(source.type, len(position)))

    @property
    def whole_type(self) -> ir.VectorType:
        type: ir.VectorType = self.source.type
        return type

    @property
    def wraps_scalar(self) -> bool:
        """Whether it gives an element as a vector of one, which MLIR allows."""
        whole, part = self.source.type, self.result.type
        return len(self.static_position) == whole.rank and part is ir.VectorType((1,), whole.element)

    def verify(self) -> None:
        self._verify_position(self.source.type.element if self.wraps_scalar else self.result.type)


@dialect.op(
    traits=[Pure],
    format="""$value `,` $dest custom<DynamicIndexList>($dynamic_position, $static_position) attr-dict
        `:` type($value) `into` type($dest)""",
    directives=[DynamicIndexList],
)
class Insert(_Positioned):
    """`dest` with a scalar or smaller vector at a position in its leading dimensions."""

    value, dest, dynamic_position = operand(), operand(_Any), variadic_operand(ir.index)
    static_position = attribute(I64Array)
    result = result(_Any)

    @classmethod
    def build(cls, value: ir.Value, dest: ir.Value, position: Sequence[Size]) -> Self:
        return cls(value, dest, *mixed.split(position))

    @property
    def whole_type(self) -> ir.VectorType:
        type: ir.VectorType = self.dest.type
        return type

    def verify(self) -> None:
        self._verify_position(self.value.type)


def _verify_slice(
    op: ExtractStridedSlice | InsertStridedSlice, whole: ir.VectorType, sizes: Sequence[int], indexed: int = 0
) -> None:
    if any(stride != 1 for stride in op.strides):
        raise op.error("expected strides to be 1")
    for number, (offset, size, (limit, scalable)) in enumerate(zip(op.offsets, sizes, dims_of(whole))):
        if offset < 0 or size < 1 or offset + size > limit:
            raise op.error(f"has a slice of {size} at offset {offset}, outside the {limit} of dimension {number}")
        if scalable and size != limit and number >= indexed:
            raise op.error(f"expected the slice to span the scalable dimension {number}")


@dialect.op(traits=[Pure], format="$source attr-dict `:` type($source) `to` type($result)")
class ExtractStridedSlice(ir.Operation):
    """A box cut from a vector's leading dimensions."""

    source = operand(RankedVector)
    offsets, sizes, strides = attribute(_Integers), attribute(_Integers), attribute(_Integers)
    result = result(RankedVector)

    @classmethod
    def build(cls, source: ir.Value, offsets: Sequence[int], sizes: Sequence[int]) -> Self:
        return cls(source, offsets, sizes, [1] * len(sizes))

    def infer_result_types(self) -> Sequence[ir.Type]:
        return [self.source.type.with_shape(self.sizes + self.source.type.shape[len(self.sizes) :])]

    def verify(self) -> None:
        if not len(self.offsets) == len(self.sizes) == len(self.strides):
            raise self.error("expected offsets, sizes and strides of the same length")
        if len(self.offsets) > self.source.type.rank:
            raise self.error("expected no more offsets than the vector has dimensions")
        _verify_slice(self, self.source.type, self.sizes)


@dialect.op(traits=[Pure, SameElementType], format="$value `,` $dest attr-dict `:` type($value) `into` type($dest)")
class InsertStridedSlice(ir.Operation):
    """`dest` with a box replaced by `value`, which lies along its trailing dimensions."""

    value, dest = operand(RankedVector), operand(_Ranked)
    offsets, strides = attribute(_Integers), attribute(_Integers)
    result = result(_Ranked)

    def verify(self) -> None:
        part, whole = self.value.type, self.dest.type
        if len(self.offsets) != whole.rank:
            raise self.error("expected an offset for each dimension of the destination")
        if len(self.strides) != part.rank:
            raise self.error("expected a stride for each dimension of the source")
        if (leading := whole.rank - part.rank) < 0:
            raise self.error("expected the source's rank to be no greater than the destination's")
        if [dim.scalable for dim in dims_of(part)] != [dim.scalable for dim in dims_of(whole)[leading:]]:
            raise self.error("expected the same dimensions to be scalable in the source and the destination")
        _verify_slice(self, whole, (1,) * leading + part.shape, leading)


def _verify_multiple(op: ScalableExtract | ScalableInsert, part: ir.VectorType) -> None:
    if op.pos % part.size:
        raise op.error(f"expected the position to be a multiple of the length {part.size}")


@dialect.op(
    "scalable.extract",
    traits=[Pure, SameElementType],
    format="$source `[` $pos `]` attr-dict `:` type($result) `from` type($source)",
)
class ScalableExtract(ir.Operation):
    """A run of the elements of a scalable vector."""

    source, pos, result = operand(_Scalable), attribute(I64), result(_Row)

    def verify(self) -> None:
        _verify_multiple(self, self.result.type)


@dialect.op(
    "scalable.insert",
    traits=[Pure, SameElementType],
    format="$value `,` $dest `[` $pos `]` attr-dict `:` type($value) `into` type($dest)",
)
class ScalableInsert(ir.Operation):
    """A scalable vector with a run of its elements replaced."""

    value, dest, pos, result = operand(_Row), operand(_Scalable), attribute(I64), result(_Scalable)

    def verify(self) -> None:
        _verify_multiple(self, self.value.type)


@dialect.op(traits=[Pure], format="$elements attr-dict `:` type($result)")
class FromElements(ir.Operation):
    """The vector of these scalars, in row-major order."""

    elements, result = variadic_operand(_Fixed.derive(ir.element_type)), result(_Fixed)

    def verify(self) -> None:
        if len(self.elements) != self.result.type.size:
            raise self.error(f"expected {self.result.type.size} elements, but found {len(self.elements)}")


@dialect.op(traits=[Pure], format="$source attr-dict `:` type($source)")
class ToElements(ir.Operation):
    """A vector's scalars, in row-major order."""

    source, elements = operand(AnyVector), variadic_result()

    def infer_result_types(self) -> Sequence[ir.Type]:
        return [self.source.type.element] * int(self.source.type.size)


@dialect.op(traits=[Pure], format="$v1 `,` $v2 $mask attr-dict `:` type($v1) `,` type($v2)")
class Shuffle(ir.Operation):
    """The slices that `mask` picks, along the first dimension, from `v1` followed by `v2`."""

    v1, v2, mask, result = operand(FixedVector), operand(FixedVector), attribute(I64Array), result(RankedVector)

    def infer_result_types(self) -> Sequence[ir.Type]:
        if not self.mask:
            raise self.error("expected a mask that is not empty")
        return [self.v1.type.with_shape((len(self.mask), *self.v1.type.shape[1:]))]

    def verify(self) -> None:
        check_same_element(self, self.v1, self.v2)
        first, second = self.v1.type.shape, self.v2.type.shape
        if len(first) != len(second) or first[1:] != second[1:]:
            raise self.error("expected operands whose shapes differ in the first dimension only")
        count = first[0] + second[0] if first else 2
        for number, index in enumerate(self.mask):
            if not POISON <= index < count:
                raise self.error(f"has mask index #{number} out of range: {index} is not less than {count}")


@dialect.op(traits=[Pure], format="attr-dict `:` type($result)")
class Step(ir.Operation):
    """The vector 0, 1, 2 and so on."""

    result = result(container_of(AnyVector, ir.index, ranks=(1,)))


@dialect.op("vscale", traits=[Pure], format="attr-dict")
class VectorScale(ir.Operation):
    """The number that the sizes of scalable dimensions are multiplied by."""

    result = result(ir.index)

    def result_name(self) -> str:
        return "vscale"
