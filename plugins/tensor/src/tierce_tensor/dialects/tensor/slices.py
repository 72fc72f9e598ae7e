"""The ops that read and update strided boxes of a tensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from tierce import ir
from tierce.dialect import (
    I64Array,
    NoMemoryEffect,
    Pure,
    RankedTensor,
    Variable,
    attribute,
    operand,
    result,
    template,
    variadic_operand,
)
from tierce.interfaces import CanSpeculate
from tierce_std.dialects.mixed import DynamicIndexList, Size, SliceLike, slice_fields, static_shape
from tierce_tensor.dialects.destination import Destination
from tierce_tensor.dialects.tensor.base import dialect

_Tensor = Variable(RankedTensor)
_BOX = """`` custom<DynamicIndexList>($dynamic_offsets, $static_offsets)
    custom<DynamicIndexList>($dynamic_sizes, $static_sizes)
    custom<DynamicIndexList>($dynamic_strides, $static_strides) attr-dict `:` type($source)"""


class Slice(SliceLike):
    """The base of the ops that name a box of a tensor."""

    @property
    def kept_sizes(self) -> list[Size]:
        """The size of each dimension of the slice's type."""
        sizes = self.sizes
        return [sizes[position] for position in self.kept_dims]

    def has_box_of(self, other: Slice) -> bool:
        return (self.offsets, self.sizes, self.strides) == (other.offsets, other.sizes, other.strides)


@dialect.op(traits=[Pure], format=f"$source {_BOX} `to` type($result)", directives=[DynamicIndexList])
class ExtractSlice(Slice):
    """The part of a tensor that offsets, sizes and strides select, with or without its unit dimensions."""

    source = operand(RankedTensor)
    dynamic_offsets, dynamic_sizes, dynamic_strides = (variadic_operand(ir.index) for _ in range(3))
    static_offsets, static_sizes, static_strides = (attribute(I64Array) for _ in range(3))
    result = result(RankedTensor)

    @classmethod
    def build(
        cls,
        source: ir.Value,
        offsets: Sequence[Size],
        sizes: Sequence[Size],
        strides: Sequence[Size] | None = None,
        result_type: ir.Type | None = None,
    ) -> Self:
        type = result_type or source.type.with_shape(static_shape(sizes))
        return cls(source, **slice_fields(offsets, sizes, strides), result=type)

    def result_name(self) -> str:
        return "extracted_slice"


@template(format=f"$source `into` $dest {_BOX} `into` type($dest)", directives=[DynamicIndexList])
class SliceInsertion(Slice):
    """The base of the ops that put `source` into a box of `dest`."""

    source, dest = operand(RankedTensor), operand(_Tensor)
    dynamic_offsets, dynamic_sizes, dynamic_strides = (variadic_operand(ir.index) for _ in range(3))
    static_offsets, static_sizes, static_strides = (attribute(I64Array) for _ in range(3))

    @classmethod
    def build(
        cls,
        source: ir.Value,
        dest: ir.Value,
        offsets: Sequence[Size],
        sizes: Sequence[Size],
        strides: Sequence[Size] | None = None,
    ) -> Self:
        return cls(source, dest, **slice_fields(offsets, sizes, strides))

    @property
    def whole_type(self) -> Any:
        return self.operands[1].type

    @property
    def slice_type(self) -> Any:
        return self.operands[0].type

    @property
    def anchor(self) -> ir.Operation:
        """The op before which to make new operands: this one, or the `in_parallel` that holds only insertions."""
        return self if self.results else self.parent_op or self

    def replaces(self, value: ir.Value) -> bool:
        """Whether a tensor is just the slice of `dest` that this op overwrites."""
        piece = value.owner
        return isinstance(piece, ExtractSlice) and piece.source is self.dest and self.has_box_of(piece)


@dialect.op(traits=[NoMemoryEffect])
class InsertSlice(SliceInsertion):
    """A tensor with one slice replaced."""

    result = result(_Tensor)

    def result_name(self) -> str:
        return "inserted_slice"


@dialect.op()
class ParallelInsertSlice(SliceInsertion):
    """One thread's update of a slice of a shared output of `scf.forall`."""

    def verify(self) -> None:
        if self.parent_op is None or self.parent_op.name != "scf.forall.in_parallel":
            raise self.error("expects parent op 'scf.forall.in_parallel'")
        super().verify()


Destination.register(InsertSlice)(lambda _: range(1, 2))
CanSpeculate.register(InsertSlice)(lambda op: len(op.operands) == 2 and op.dest.type.is_static)
