"""The ops that look at a buffer through another type, and those that take a memref apart."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Self

from tierce import ir
from tierce.dialect import (
    I32,
    AnyMemRef,
    Directive,
    I64Array,
    IntegerOrIndex,
    Pure,
    RankedMemRef,
    SameElementType,
    SameShape,
    SameVariadicSize,
    StridedMemRef,
    Variable,
    attribute,
    container_of,
    operand,
    result,
    template,
    variadic_operand,
    variadic_result,
)
from tierce.interfaces import Effect, Effects
from tierce.ir.types import spell_size
from tierce_std.dialects import mixed
from tierce_std.dialects.memref import base, layouts
from tierce_std.dialects.memref.base import dialect
from tierce_std.dialects.mixed import DynamicIndexList, Groups, Size, SliceLike, verify_dynamic_sizes

_TO = "attr-dict `:` type($source) `to` type(results)"


@template(traits=[base.ViewLike])
class _View(ir.Operation):
    """The base of the ops that give one other memref of the same memory. It is named after the op in text."""

    def result_name(self) -> str:
        return self.name.partition(".")[2]


@dialect.op(traits=[Pure], format="$source " + _TO)
class Cast(_View):
    """Adds or forgets static knowledge of the rank, sizes, strides or offset."""

    source, dest = operand(AnyMemRef), result(AnyMemRef)

    def verify(self) -> None:
        if not layouts.cast_compatible(self.source.type, self.dest.type):
            raise self.error(
                f"operand type '{self.source.type}' and result type '{self.dest.type}' are cast incompatible"
            )


@dialect.op(traits=[Pure, SameElementType, SameShape], format="$source " + _TO)
class MemorySpaceCast(_View):
    """The same buffer, addressed from another memory space."""

    source, dest = operand(AnyMemRef), result(AnyMemRef)

    def verify(self) -> None:
        source, dest = self.source.type, self.dest.type
        if type(source) is not type(dest) or source.parameters()[:-1] != dest.parameters()[:-1]:
            raise self.error(f"operand type '{source}' and result type '{dest}' are cast incompatible")


_Same = Variable(RankedMemRef)


@dialect.op(traits=[Pure], format="$memref `,` $alignment attr-dict `:` type($memref)")
class AssumeAlignment(_View):
    """The same memref, promised to start at a multiple of `alignment` bytes."""

    memref, result = operand(_Same), result(_Same)
    alignment = attribute(I32.where("whose value is positive", lambda value: value > 0))

    def verify(self) -> None:
        if self.alignment.bit_count() != 1:
            raise self.error("alignment must be power of 2")


@dialect.op(traits=[Pure], format="$values attr-dict `:` type($values)")
class DistinctObjects(ir.Operation):
    """The same memrefs, promised not to overlap."""

    values, outputs = variadic_operand(RankedMemRef), variadic_result(RankedMemRef)

    def infer_result_types(self) -> Sequence[ir.Type]:
        return ir.types_of(self.operands)

    def verify(self) -> None:
        if not self.operands:
            raise self.error("expected at least one operand")


@template(traits=[Pure], directives=[DynamicIndexList])
class _Window(SliceLike, _View):
    source = operand(AnyMemRef)
    dynamic_offsets, dynamic_sizes = variadic_operand(ir.index), variadic_operand(ir.index)
    dynamic_strides = variadic_operand(ir.index)
    static_offsets, static_sizes, static_strides = attribute(I64Array), attribute(I64Array), attribute(I64Array)
    result = result(StridedMemRef)


_OFFSETS, _SIZES, _STRIDES = (
    f" custom<DynamicIndexList>($dynamic_{name}, $static_{name}) " for name in ("offsets", "sizes", "strides")
)


@dialect.op("subview", format="$source ``" + _OFFSETS + _SIZES + _STRIDES + _TO)
class SubView(_Window):
    """A strided window of a memref, perhaps without some of its unit dimensions."""

    source = operand(StridedMemRef)

    @classmethod
    def build(
        cls,
        source: ir.Value,
        offsets: Sequence[Size],
        sizes: Sequence[Size],
        strides: Sequence[Size] | None = None,
        result_type: ir.Type | None = None,
        *,
        dropped: Collection[int] = (),
    ) -> Self:
        """Without a `result_type` it is inferred, leaving out the unit dimensions at the positions `dropped`."""
        fields = mixed.slice_fields(offsets, sizes, strides)
        static = fields["static_offsets"], fields["static_sizes"], fields["static_strides"]
        return cls(source, result=result_type or layouts.subview_type(source.type, *static, dropped), **fields)

    @property
    def unreduced_type(self) -> ir.MemRefType:
        return layouts.subview_type(self.source.type, self.static_offsets, self.static_sizes, self.static_strides)

    @property
    def dropped_dims(self) -> frozenset[int]:
        if self.result.type.rank == self.source.type.rank:
            return frozenset()
        return layouts.dropped_by_stride(self.unreduced_type, self.result.type) or frozenset()

    def verify(self) -> None:
        super().verify()
        base.verify_same_memory_space(self)
        full, actual = self.unreduced_type, self.result.type
        same_offset = layouts.layout_of(full).offset == layouts.layout_of(actual).offset
        if not same_offset or layouts.dropped_by_stride(full, actual) is None:
            raise self.error(f"expected result type to be '{full}' or a rank-reduced version (mismatch of layout)")


@dialect.op(
    format=f"$source `to` `offset` `` `:`{_OFFSETS}`,` `sizes` `` `:`{_SIZES}`,` `strides` `` `:`{_STRIDES}{_TO}"
)
class ReinterpretCast(_Window):
    """The buffer under a memref, with a new offset, sizes and strides. The source's own play no part."""

    @classmethod
    def build(
        cls,
        source: ir.Value,
        offset: Size,
        sizes: Sequence[Size],
        strides: Sequence[Size],
        result_type: ir.Type | None = None,
    ) -> Self:
        fields = mixed.slice_fields([offset], sizes, strides)
        static = fields["static_sizes"], fields["static_strides"], fields["static_offsets"][0]
        return cls(source, result=result_type or layouts.strided_type(source.type, *static), **fields)

    def verify(self) -> None:
        type = self.result.type
        self.verify_lists(1, type.rank)
        if fault := mixed.slice_fault((), self.static_offsets, self.static_sizes, self.static_strides):
            raise self.error(fault)
        base.verify_same_memory_space(self)
        base.verify_same_element(self)
        layout = layouts.layout_of(type)
        for noun, stated, given in (
            ("size", type.shape, self.static_sizes),
            ("offset", (layout.offset,), self.static_offsets),
            ("stride", layout.strides, self.static_strides),
        ):
            for position, (one, other) in enumerate(zip(stated, given, strict=True)):
                if one not in (ir.DYNAMIC, other):
                    where = "" if noun == "offset" else f" in dimension {position}"
                    raise self.error(f"expected result type with {noun} = {spell_size(other)} instead of {one}{where}")


@dialect.op(
    traits=[Pure],
    format="""$source $reassociation `output_shape` custom<DynamicIndexList>($output_shape, $static_output_shape)
        attr-dict `:` type($source) `into` type($result)""",
    directives=[DynamicIndexList],
)
class ExpandShape(_View):
    """Splits each dimension into a group of dimensions."""

    source, output_shape = operand(StridedMemRef), variadic_operand(ir.index)
    reassociation, static_output_shape = attribute(mixed.Reassociation), attribute(I64Array)
    result = result(StridedMemRef)

    @classmethod
    def build(cls, source: ir.Value, reassociation: Groups, sizes: Sequence[Size]) -> Self:
        dynamic, shape = mixed.split(sizes)
        return cls(source, dynamic, reassociation, shape, layouts.expanded_type(source.type, shape, reassociation))

    @property
    def sizes(self) -> list[Size]:
        return mixed.merge(self.static_output_shape, self.output_shape)

    def verify(self) -> None:
        source, actual = self.source.type, self.result.type
        mixed.verify_reshape(self, actual.shape, source.shape, self.reassociation)
        if (expected := layouts.expanded_type(source, actual.shape, self.reassociation)) is not actual:
            raise self.error(f"expected expanded type to be '{expected}' but found '{actual}'")
        mixed.verify_output_shape(self, self.static_output_shape, self.output_shape)


@dialect.op(traits=[Pure], format="$source $reassociation attr-dict `:` type($source) `into` type($result)")
class CollapseShape(_View):
    """Joins each group of contiguous dimensions into one."""

    source, reassociation, result = operand(StridedMemRef), attribute(mixed.Reassociation), result(StridedMemRef)

    @classmethod
    def build(cls, source: ir.Value, reassociation: Groups) -> Self:
        """The groups must be contiguous: see `collapsed_type`."""
        return cls(source, reassociation, layouts.collapsed_type(source.type, reassociation))

    def verify(self) -> None:
        source, actual = self.source.type, self.result.type
        mixed.verify_reshape(self, source.shape, actual.shape, self.reassociation)
        expected = layouts.collapsed_type(source, self.reassociation)
        if expected is None:
            raise self.error("invalid source layout map or collapsing non-contiguous dims")
        if expected is not actual:
            raise self.error(f"expected collapsed type to be '{expected}' but found '{actual}'")


@dialect.op(format="$source `(` $shape `)` attr-dict `:` functional-type(operands, results)")
class Reshape(_View):
    """A contiguous memref, with the sizes that the memref `shape` holds."""

    source, shape = operand(AnyMemRef), operand(container_of(RankedMemRef, IntegerOrIndex, ranks=(1,)))
    result = result(AnyMemRef)

    def verify(self) -> None:
        type, (length,) = self.result.type, self.shape.type.shape
        base.verify_same_element(self)
        base.verify_identity_layout(self, "source", self.source.type)
        base.verify_identity_layout(self, "result", type)
        if isinstance(type, ir.MemRefType) and length == ir.DYNAMIC:
            raise self.error("cannot use a shape operand of dynamic length to reshape to a ranked memref type")
        if isinstance(type, ir.MemRefType) and length != type.rank:
            raise self.error("length of shape operand differs from the result's memref rank")


_BareMap = Directive(
    "BareMap",
    lambda parser: parser.affine_map(),
    lambda printer, map: printer.write(str(map).removeprefix("affine_map<").removesuffix(">")),
)


@dialect.op(traits=[Pure], format="$source custom<BareMap>($permutation) " + _TO, directives=[_BareMap])
class Transpose(_View):
    """Permutes the sizes and strides; no element moves."""

    source, permutation, result = operand(StridedMemRef), attribute(ir.AffineMap), result(StridedMemRef)

    @classmethod
    def build(cls, source: ir.Value, positions: Sequence[int]) -> Self:
        permutation = ir.AffineMap.projection(len(positions), positions)
        return cls(source, permutation, layouts.transposed_type(source.type, positions))

    @property
    def positions(self) -> tuple[int, ...]:
        """For each dimension of the result, the source's that it is."""
        return self.permutation.positions() or ()

    def verify(self) -> None:
        source, actual = self.source.type, self.result.type
        if not self.permutation.is_permutation:
            raise self.error("expected a permutation map")
        if self.permutation.dims != source.rank:
            raise self.error("expected a permutation map of same rank as the input")
        expected = layouts.transposed_type(source, self.positions)
        if actual.with_layout(actual.strided()) is not expected:
            raise self.error(f"result type '{actual}' is not equivalent to the transposed input type '{expected}'")


@dialect.op(traits=[Pure], format="$source `[` $byte_shift `]` `` `[` $dynamic_sizes `]` " + _TO)
class View(_View):
    """Bytes from `byte_shift` on, as a contiguous memref of any element type."""

    source, byte_shift = operand(container_of(RankedMemRef, ir.i8, ranks=(1,))), operand(ir.index)
    dynamic_sizes, result = variadic_operand(ir.index), result(RankedMemRef)

    @property
    def sizes(self) -> list[Size]:
        return mixed.merge(self.result.type.shape, self.dynamic_sizes)

    def verify(self) -> None:
        base.verify_identity_layout(self, "source", self.source.type)
        base.verify_identity_layout(self, "result", self.result.type)
        base.verify_same_memory_space(self)
        verify_dynamic_sizes(self, self.dynamic_sizes)


_PARTS = "$source `:` type($source) `->` type(results) attr-dict"


@dialect.op(traits=[Pure, SameVariadicSize, base.ViewLike], format=_PARTS)
class ExtractStridedMetadata(ir.Operation):
    """The buffer under a memref, with its offset, sizes and strides."""

    source = operand(StridedMemRef)
    base_buffer, offset = result(StridedMemRef), result(ir.index)
    sizes, strides = variadic_result(ir.index), variadic_result(ir.index)

    @classmethod
    def build(cls, source: ir.Value) -> Self:
        return cls.create([source], _metadata_types(source.type))

    def infer_result_types(self) -> Sequence[ir.Type]:
        return _metadata_types(self.source.type)


def _metadata_types(type: ir.MemRefType) -> list[ir.Type]:
    return [ir.MemRefType((), type.element, None, type.memory_space), *[ir.index] * (1 + 2 * type.rank)]


@dialect.op(traits=[Pure], format=_PARTS)
class ExtractAlignedPointerAsIndex(ir.Operation):
    """The address of the buffer under a memref, before its offset."""

    source, aligned_pointer = operand(AnyMemRef), result(ir.index)

    def result_name(self) -> str:
        return "intptr"


Effects.register(Reshape)(lambda op: [Effect("read", op.shape)])
