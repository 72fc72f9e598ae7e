"""The ops that load and store vectors, and the bases that they share with transfers."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.dialect import (
    Bool,
    Constraint,
    Pure,
    RankedMemRef,
    RankedTensor,
    any_of,
    attribute,
    container_of,
    operand,
    optional_attribute,
    optional_result,
    result,
    template,
    variadic_operand,
)
from tierce.interfaces import Effect, Effects
from tierce_std.dialects.mixed import Alignment
from tierce_vector.dialects.vector.base import (
    AnyVector,
    FixedVector,
    Maskable,
    MaskVector,
    RankedVector,
    dialect,
    mask_for,
    shape_of,
)

Buffer = any_of(RankedMemRef, RankedTensor)
_Positions = container_of(RankedVector, any_of(ir.IntegerType, ir.index))
_StaticMemRef = Constraint("statically shaped memref", lambda type: RankedMemRef[type] and type.is_static)


class Access(ir.Operation):
    """The base of the ops that move a vector from or to `base`, a memref or for some also a tensor."""

    base: ir.Value

    @property
    def vector_type(self) -> ir.VectorType:
        raise NotImplementedError


class Read(Access):
    """An access that gives the vector."""

    @property
    def vector_type(self) -> ir.VectorType:
        type: ir.VectorType = self.result.type
        return type


class Write(Access):
    """An access that takes the vector, as `value`."""

    value: ir.Value

    @property
    def vector_type(self) -> ir.VectorType:
        type: ir.VectorType = self.value.type
        return type


Effects.register(Read)(lambda op: [Effect("read", op.base)] if isinstance(op.base.type, ir.MemRefType) else [])
Effects.register(Write)(lambda op: [Effect("write", op.base)] if isinstance(op.base.type, ir.MemRefType) else [])


def check_indices(op: Access, indices: Sequence[ir.Value]) -> None:
    if len(indices) != op.base.type.rank:
        raise op.error(f"requires {op.base.type.rank} indices, but has {len(indices)}")


def check_written(op: Write) -> None:
    """A write to a tensor gives the new tensor; one to a memref gives nothing."""
    base = op.base.type
    expected = [base] if isinstance(base, ir.TensorType) else []
    if ir.types_of(op.results) != expected:
        raise op.error(f"expected {'a result of that type' if expected else 'no result'} for a base of {base}")


def _check_element(op: Access) -> None:
    if op.base.type.element is not op.vector_type.element:
        raise op.error(f"expected {op.base.type} and {op.vector_type} to have the same element type")


def _check_contiguous(op: Load | Store) -> None:
    base, type = op.base.type, op.vector_type
    layout = base.strided()
    if (type.size > 1 or type.scalable) and (layout is None or layout.strides[-1:] not in ((), (1,))):
        raise op.error("requires the last dimension of the memref to have unit stride")
    if base.rank < type.rank:
        raise op.error("has a memref of lower rank than its vector")
    if not isinstance(base.element, ir.VectorType):
        _check_element(op)
    elif base.element is not type:
        raise op.error(f"expected the vector to have the memref's element type, {base.element}")
    check_indices(op, op.indices)


def _check_masked(op: Access, indices: Sequence[ir.Value], *per_lane: ir.Value) -> None:
    """`per_lane` are the mask and any other vector with a lane for each element."""
    _check_element(op)
    check_indices(op, indices)
    for other in per_lane:
        if other.type.shape != op.vector_type.shape:
            raise op.error(f"expected {other.type} and {op.vector_type} to have the same shape")


def _check_pass_thru(op: MaskedRead | Gather) -> None:
    if op.pass_thru.type is not op.result.type:
        raise op.error("expected pass_thru to have the type of the result")


@dialect.op(format="$base `[` $indices `]` attr-dict `:` type($base) `,` type($result)")
class Load(Read):
    """Reads a vector whose rows are contiguous in a memref."""

    base, indices = operand(RankedMemRef), variadic_operand(ir.index)
    nontemporal, alignment = attribute(Bool, default=False), optional_attribute(Alignment)
    result = result(AnyVector)

    def verify(self) -> None:
        _check_contiguous(self)


@dialect.op(format="$value `,` $base `[` $indices `]` attr-dict `:` type($base) `,` type($value)")
class Store(Write):
    """Writes a vector whose rows are contiguous in a memref."""

    value, base, indices = operand(AnyVector), operand(RankedMemRef), variadic_operand(ir.index)
    nontemporal, alignment = attribute(Bool, default=False), optional_attribute(Alignment)

    def verify(self) -> None:
        _check_contiguous(self)


@template(
    format="""$base `[` $indices `]` `,` $mask `,` $pass_thru attr-dict
        `:` type($base) `,` type($mask) `,` type($pass_thru) `into` type($result)"""
)
class MaskedRead(Read):
    """A load that reads nothing for the lanes whose mask is false, which come from `pass_thru`."""

    base, indices = operand(RankedMemRef), variadic_operand(ir.index)
    mask, pass_thru = operand(MaskVector), operand(RankedVector)
    alignment = optional_attribute(Alignment)
    result = result(RankedVector)

    def verify(self) -> None:
        _check_masked(self, self.indices, self.mask)
        _check_pass_thru(self)


@template(
    format="$base `[` $indices `]` `,` $mask `,` $value attr-dict `:` type($base) `,` type($mask) `,` type($value)"
)
class MaskedWrite(Write):
    """A store that writes nothing for the lanes whose mask is false."""

    base, indices = operand(RankedMemRef), variadic_operand(ir.index)
    mask, value = operand(MaskVector), operand(RankedVector)
    alignment = optional_attribute(Alignment)

    def verify(self) -> None:
        _check_masked(self, self.indices, self.mask)


def _check_fixed(op: ExpandLoad | CompressStore) -> None:
    if not FixedVector[op.mask.type]:
        raise op.error(f"requires a fixed-length mask, but got {op.mask.type}")


@dialect.op("maskedload")
class MaskedLoad(MaskedRead):
    """Reads the lanes whose mask is true from their places in a memref; the others come from `pass_thru`."""


@dialect.op("expandload")
class ExpandLoad(MaskedRead):
    """Reads consecutive elements of a memref into the lanes whose mask is true."""

    def verify(self) -> None:
        _check_fixed(self)
        super().verify()


@dialect.op("maskedstore")
class MaskedStore(MaskedWrite):
    """Writes the lanes whose mask is true to their places in a memref."""


@dialect.op("compressstore")
class CompressStore(MaskedWrite):
    """Writes the lanes whose mask is true to consecutive elements of a memref."""

    def verify(self) -> None:
        _check_fixed(self)
        super().verify()


@dialect.op(
    format="""$base `[` $offsets `]` `[` $indices `]` `,` $mask `,` $pass_thru attr-dict
        `:` type($base) `,` type($indices) `,` type($mask) `,` type($pass_thru) `into` type($result)"""
)
class Gather(Read, Maskable):
    """Reads, for each lane whose mask is true, the element that lies `indices` past the one at `offsets`."""

    base, offsets, indices = operand(Buffer), variadic_operand(ir.index), operand(_Positions)
    mask, pass_thru = operand(MaskVector), operand(RankedVector)
    alignment = optional_attribute(Alignment)
    result = result(RankedVector)

    def mask_type(self) -> ir.VectorType:
        return mask_for(self.indices.type)

    def verify(self) -> None:
        _check_masked(self, self.offsets, self.mask, self.indices)
        _check_pass_thru(self)


@dialect.op(
    format="""$base `[` $offsets `]` `[` $indices `]` `,` $mask `,` $value attr-dict
        `:` type($base) `,` type($indices) `,` type($mask) `,` type($value) (`->` type($output)^)?"""
)
class Scatter(Write):
    """Writes each lane whose mask is true to the element that lies `indices` past the one at `offsets`."""

    base, offsets, indices = operand(Buffer), variadic_operand(ir.index), operand(_Positions)
    mask, value = operand(MaskVector), operand(RankedVector)
    alignment = optional_attribute(Alignment)
    output = optional_result(RankedTensor)

    def verify(self) -> None:
        _check_masked(self, self.offsets, self.mask, self.indices)
        check_written(self)


@dialect.op(traits=[Pure], format="$memref attr-dict `:` type($memref) `to` type($result)")
class TypeCast(ir.Operation):
    """A view of a contiguous memref in which trailing dimensions have moved into, or out of, vector elements."""

    memref, result = operand(_StaticMemRef), result(RankedMemRef)

    def verify(self) -> None:
        source, target = self.memref.type, self.result.type
        for type in (source, target):
            if type.strided() is not type.with_layout(None).strided():
                raise self.error(f"expects memrefs with the identity layout, but got {type}")
        if source.memory_space is not target.memory_space:
            raise self.error("expects its result in the same memory space")
        if ir.element_type(source.element) is not ir.element_type(target.element):
            raise self.error("expects its operand and result to have the same underlying scalar type")
        if source.shape + shape_of(source.element) != target.shape + shape_of(target.element):
            raise self.error("expects the concatenated memref and vector shapes of its operand and result to be equal")
