"""The ops that read and update elements by their coordinates."""

from collections.abc import Sequence

from tierce import ir
from tierce.dialect import (
    I64Array,
    IntegerOrIndex,
    NoMemoryEffect,
    RankedTensor,
    Variable,
    attribute,
    container_of,
    flag,
    operand,
    result,
    variadic_operand,
)
from tierce.interfaces import CanSpeculate
from tierce.rewrite import constant_int
from tierce_tensor.dialects.destination import Destination
from tierce_tensor.dialects.tensor.base import dialect

_Tensor = Variable(RankedTensor)
_Element = _Tensor.derive(ir.element_type)
_Coordinates = container_of(RankedTensor, IntegerOrIndex)


class _ElementAccess(ir.Operation):
    """The base of the ops that take a tensor and the indices of one of its elements."""

    indices: Sequence[ir.Value]

    @property
    def whole_type(self) -> ir.TensorType:
        raise NotImplementedError

    def constant_indices(self) -> list[int] | None:
        """The indices, if all are constants that lie in bounds."""
        pairs = zip(map(constant_int, self.indices), self.whole_type.shape, strict=True)
        known = [index for index, size in pairs if index is not None and 0 <= index < size]
        return known if len(known) == len(self.indices) else None

    def verify(self) -> None:
        if len(self.indices) != self.whole_type.rank:
            raise self.error(f"has an incorrect number of indices: {len(self.indices)} for '{self.whole_type}'")


@dialect.op(traits=[NoMemoryEffect], format="$tensor `[` $indices `]` attr-dict `:` type($tensor)")
class Extract(_ElementAccess):
    """Reads one element."""

    tensor, indices, result = operand(_Tensor), variadic_operand(ir.index), result(_Element)

    @property
    def whole_type(self) -> ir.TensorType:
        type: ir.TensorType = self.tensor.type
        return type

    def result_name(self) -> str:
        return "extracted"


@dialect.op(traits=[NoMemoryEffect], format="$scalar `into` $dest `[` $indices `]` attr-dict `:` type($dest)")
class Insert(_ElementAccess):
    """A tensor with one element replaced."""

    scalar, dest, indices, result = operand(_Element), operand(_Tensor), variadic_operand(ir.index), result(_Tensor)

    @property
    def whole_type(self) -> ir.TensorType:
        type: ir.TensorType = self.dest.type
        return type

    def result_name(self) -> str:
        return "inserted"


Destination.register(Insert)(lambda _: range(1, 2))


@CanSpeculate.register(Extract, Insert)
def _is_in_bounds(op: Extract | Insert) -> bool:
    """Any other access must stay behind the check or branch that guards it."""
    return op.constant_indices() is not None


def _verify_gathered(
    op: ir.Operation, key: str, dims: Sequence[int], whole: ir.TensorType, indices: ir.TensorType, parts: ir.Type
) -> None:
    """Check that `parts` is what gathering from `whole` along `dims` gives."""
    if not dims:
        raise op.error(f"{key} must be non-empty")
    if len(dims) > whole.rank:
        raise op.error(f"{key} has more entries than '{whole}' has dimensions")
    if indices.shape[-1:] != (len(dims),):
        raise op.error(f"{key} length must match the size of the last dimension of the indices")
    if min(dims) < 0:
        raise op.error(f"{key} values must be non-negative")
    if max(dims) >= whole.rank:
        raise op.error(f"{key} values must be smaller than the rank, {whole.rank}")
    if list(dims) != sorted(set(dims)):
        raise op.error(f"{key} values must be strictly increasing")
    sizes = list(enumerate(whole.shape))
    full = whole.with_shape([*indices.shape[:-1], *(1 if position in dims else size for position, size in sizes)])
    reduced = whole.with_shape([*indices.shape[:-1], *(size for position, size in sizes if position not in dims)])
    if parts not in (full, reduced):
        raise op.error(f"type mismatch: expected '{full}' or its rank-reduced variant '{reduced}', but got '{parts}'")


@dialect.op(
    traits=[NoMemoryEffect],
    format="""$source `[` $indices `]` `gather_dims` `(` $gather_dims `)` (`unique` $unique^)?
        attr-dict `:` functional-type(operands, results)""",
)
class Gather(ir.Operation):
    """The slices of a tensor at the coordinates that another lists."""

    source, indices = operand(RankedTensor), operand(_Coordinates)
    gather_dims, unique, result = attribute(I64Array), flag(), result(RankedTensor)

    def verify(self) -> None:
        _verify_gathered(self, "gather_dims", self.gather_dims, self.source.type, self.indices.type, self.result.type)

    def result_name(self) -> str:
        return "gather"


@dialect.op(
    traits=[NoMemoryEffect],
    format="""$source `into` $dest `[` $indices `]` `scatter_dims` `(` $scatter_dims `)` (`unique` $unique^)?
        attr-dict `:` functional-type(operands, results)""",
)
class Scatter(ir.Operation):
    """A tensor with the slices replaced at the coordinates that another lists."""

    source, dest, indices = operand(RankedTensor), operand(RankedTensor), operand(_Coordinates)
    scatter_dims, unique, result = attribute(I64Array), flag(), result(RankedTensor)

    def verify(self) -> None:
        _verify_gathered(self, "scatter_dims", self.scatter_dims, self.dest.type, self.indices.type, self.source.type)
        if not self.unique:
            raise self.error("requires the 'unique' attribute to be set")

    def result_name(self) -> str:
        return "scatter"
