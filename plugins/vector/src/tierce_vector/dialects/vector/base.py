"""The dialect object, and the attributes, constraints and helpers on vector types that its ops share."""

from collections.abc import Iterable
from typing import NamedTuple

from tierce import ir
from tierce.dialect import Constraint, Dialect, container_of
from tierce_std.dialects import arith

dialect = Dialect("vector", arith.materialize)

POISON = -1
"""The position, in `extract`, `insert` and `shuffle`, that makes the result poison."""

IteratorType = dialect.enum("iterator_type", ["parallel", "reduction"])
Punctuation = dialect.enum("punctuation", ["no_punctuation", "newline", "comma", "open", "close"])

AnyVector = Constraint("vector", lambda type: isinstance(type, ir.VectorType))
RankedVector = Constraint("vector of non-zero rank", lambda type: AnyVector[type] and type.rank > 0)
FixedVector = Constraint("fixed-length vector", lambda type: AnyVector[type] and not type.scalable)
BoolVector = container_of(AnyVector, ir.i1)
MaskVector = container_of(RankedVector, ir.i1)


class Dim(NamedTuple):
    """One dimension of a vector."""

    size: int
    scalable: bool = False


def shape_of(type: ir.Type) -> tuple[int, ...]:
    """A vector's shape. That of a scalar is empty."""
    return type.shape if isinstance(type, ir.VectorType) else ()


def dims_of(type: ir.Type) -> list[Dim]:
    if not isinstance(type, ir.VectorType):
        return []
    return [Dim(size, position in type.scalable) for position, size in enumerate(type.shape)]


def from_dims(dims: Iterable[Dim], element: ir.Type) -> ir.VectorType:
    dims = list(dims)
    scalable = tuple(position for position, dim in enumerate(dims) if dim.scalable)
    return ir.VectorType(tuple(dim.size for dim in dims), element, scalable)


def mask_for(type: ir.Type) -> ir.VectorType:
    """The type of a mask with a lane for each of a vector's."""
    return from_dims(dims_of(type), ir.i1)


def vector_or_scalar(dims: Iterable[Dim], element: ir.Type) -> ir.Type:
    """A vector, or the element itself where there are no dimensions."""
    dims = list(dims)
    return from_dims(dims, element) if dims else element


def part_type(type: ir.VectorType, depth: int = 1) -> ir.Type:
    """What is left of a vector once its first `depth` dimensions are indexed."""
    if type.scalable:
        return vector_or_scalar(dims_of(type)[depth:], type.element)
    return ir.VectorType(type.shape[depth:], type.element) if depth < type.rank else type.element


def check_same_element(op: ir.Operation, *values: ir.Value) -> None:
    first, *others = (value.type.element if AnyVector[value.type] else value.type for value in values)
    for other in others:
        if other is not first:
            raise op.error(f"requires operands and result to have the same element type, not {first} and {other}")


class Maskable(ir.Operation):
    """An op that `vector.mask` may wrap."""

    def mask_type(self) -> ir.VectorType:
        """The type of the masks that fit this op."""
        raise NotImplementedError

    @property
    def is_masked(self) -> bool:
        """Whether it sits in a `vector.mask`, where it means something else and can have no neighbours."""
        holder = self.parent_op
        return holder is not None and holder.name == "vector.mask"
