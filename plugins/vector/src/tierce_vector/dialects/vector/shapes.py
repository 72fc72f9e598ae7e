"""The ops that rearrange, repeat or reinterpret a whole vector."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.dialect import I64Array, Pure, Variable, attribute, operand, result
from tierce_vector.dialects.vector.base import (
    AnyVector,
    Dim,
    RankedVector,
    check_same_element,
    dialect,
    dims_of,
    from_dims,
)

_CAST = "$source attr-dict `:` type($source) `to` type($result)"
_Half, _RankedHalf = Variable(AnyVector), Variable(RankedVector)


@dialect.op(traits=[Pure], format=_CAST)
class Broadcast(ir.Operation):
    """Repeats a scalar or vector along new leading dimensions and along those of size 1."""

    source, result = operand(), result(AnyVector)

    def verify(self) -> None:
        check_same_element(self, self.source, self.result)
        source, target = dims_of(self.source.type), dims_of(self.result.type)
        if len(source) > len(target):
            raise self.error("has a source of higher rank than its result")
        for one, other in zip(reversed(source), reversed(target)):
            if one not in (other, Dim(1)):
                raise self.error(f"has a dimension mismatch between {self.source.type} and {self.result.type}")


@dialect.op(traits=[Pure], format=_CAST)
class ShapeCast(ir.Operation):
    """The same elements, in the same row-major order, in another shape."""

    source, result = operand(AnyVector), result(AnyVector)

    def verify(self) -> None:
        check_same_element(self, self.source, self.result)
        source, target = self.source.type, self.result.type
        if source.size != target.size:
            raise self.error(f"has {source.size} elements in its source, but {target.size} in its result")
        if len(source.scalable) != len(target.scalable):
            raise self.error("has a different number of scalable dimensions in its source and its result")


@dialect.op("bitcast", traits=[Pure], format=_CAST)
class BitCast(ir.Operation):
    """The bits of each row, read as elements of another type."""

    source, result = operand(AnyVector), result(AnyVector)

    def verify(self) -> None:
        source, target = self.source.type, self.result.type
        if source.rank != target.rank or source.shape[:-1] != target.shape[:-1]:
            raise self.error("expected source and result shapes that differ in the last dimension only")
        if source.size * ir.bit_width(source) != target.size * ir.bit_width(target):
            raise self.error("expected the rows of its source and its result to have the same number of bits")


@dialect.op(traits=[Pure], format="$vector `,` $permutation attr-dict `:` type($vector) `to` type($result)")
class Transpose(ir.Operation):
    """Permutes dimensions: the result's dimension `i` is the operand's `permutation[i]`."""

    vector, permutation, result = operand(AnyVector), attribute(I64Array), result(AnyVector)

    def infer_result_types(self) -> Sequence[ir.Type]:
        dims = dims_of(self.vector.type)
        if sorted(self.permutation) != list(range(len(dims))):
            raise self.error(f"expected a permutation of {len(dims)} dimensions, but got {list(self.permutation)}")
        return [from_dims((dims[i] for i in self.permutation), self.vector.type.element)]


@dialect.op(traits=[Pure], format="$lhs `,` $rhs attr-dict `:` type($lhs) `->` type($result)")
class Interleave(ir.Operation):
    """The elements of `lhs` and `rhs` in turn, along the last dimension."""

    lhs, rhs, result = operand(_Half), operand(_Half), result(RankedVector)

    def infer_result_types(self) -> Sequence[ir.Type]:
        *leading, last = self.lhs.type.shape or (1,)
        return [self.lhs.type.with_shape((*leading, 2 * last))]


@dialect.op(traits=[Pure], format="$source attr-dict `:` type($source) `->` type($res1)")
class Deinterleave(ir.Operation):
    """The elements at even and at odd positions of the last dimension."""

    source, res1, res2 = operand(RankedVector), result(_RankedHalf), result(_RankedHalf)

    def infer_result_types(self) -> Sequence[ir.Type]:
        *leading, last = self.source.type.shape
        if last % 2:
            raise self.error("expected an even number of elements in the last dimension")
        return [self.source.type.with_shape((*leading, last // 2))] * 2
