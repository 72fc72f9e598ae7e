"""The ops that address a memref through an affine map."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Self

from tierce import ir
from tierce.dialect import (
    Constraint,
    Parser,
    Printer,
    RankedMemRef,
    Variable,
    attribute,
    operand,
    result,
    template,
    variadic_operand,
)
from tierce.interfaces import Effect, Effects
from tierce_std.dialects.affine.base import Subscripts, dialect
from tierce_std.dialects.affine.prefetch import PREFETCH_HINTS, PrefetchHints
from tierce_std.dialects.affine.validity import verify_inputs

_MemRef = Variable(RankedMemRef)
_Element = _MemRef.derive(ir.element_type)
_Vector = Constraint("vector of rank 1 or more", lambda type: isinstance(type, ir.VectorType) and type.rank > 0)
_ELEMENT = "$memref `` custom<Subscripts>($map, $indices) "
_TYPE = "attr-dict `:` type($memref)"


class Element(NamedTuple):
    """`memref[map(indices)]`."""

    memref: ir.Value
    map: ir.AffineMap
    indices: Sequence[ir.Value]

    def verify(self, op: ir.Operation) -> None:
        if not isinstance(self.memref.type, ir.MemRefType):
            raise op.error(f"expected a value of memref type, but got '{self.memref.type}'")
        if len(self.map.results) != self.memref.type.rank:
            raise op.error("affine map num results must equal memref rank")
        verify_inputs(op, self.map, self.indices)

    def spell(self, printer: Printer) -> str:
        return f"{printer.name(self.memref)}[{printer.affine_map_of_operands(self.map, self.indices)}]"


@template(directives=[Subscripts])
class Access(ir.Operation):
    """The base of the loads, stores and `prefetch`."""

    memref: ir.Value
    indices: Sequence[ir.Value]
    map = attribute(ir.AffineMap)

    def verify(self) -> None:
        Element(self.memref, self.map, self.indices).verify(self)


@dialect.op(format=_ELEMENT + _TYPE)
class Load(Access):
    """Reads one element."""

    memref, indices, result = operand(_MemRef), variadic_operand(ir.index), result(_Element)


@dialect.op(format="$value `,` " + _ELEMENT + _TYPE)
class Store(Access):
    """Writes one element."""

    value, memref, indices = operand(_Element), operand(_MemRef), variadic_operand(ir.index)


class VectorAccess(Access):
    """The base of `vector_load` and `vector_store`."""

    @property
    def vector_type(self) -> ir.VectorType:
        type: ir.VectorType = (self.results or self.operands)[0].type
        return type

    def verify(self) -> None:
        super().verify()
        if self.vector_type.element is not self.memref.type.element:
            raise self.error("requires memref and vector types of the same elemental type")


@dialect.op(format=_ELEMENT + _TYPE + " `,` type($result)")
class VectorLoad(VectorAccess):
    """Reads a vector from the innermost dimensions, starting at one element."""

    memref, indices, result = operand(RankedMemRef), variadic_operand(ir.index), result(_Vector)


@dialect.op(format="$value `,` " + _ELEMENT + _TYPE + " `,` type($value)")
class VectorStore(VectorAccess):
    """Writes a vector to the innermost dimensions, starting at one element."""

    value, memref, indices = operand(_Vector), operand(RankedMemRef), variadic_operand(ir.index)


@dialect.op(format=_ELEMENT + PREFETCH_HINTS)
class Prefetch(Access, PrefetchHints):
    """Hints that an element will soon be used. It need not be in bounds."""

    memref, indices = operand(RankedMemRef), variadic_operand(ir.index)

    def verify(self) -> None:
        """Unlike the other accesses, it takes any dim for a symbol."""
        as_dims = ir.AffineMap(self.map.dims + self.map.symbols, 0, self.map.results)
        Element(self.memref, as_dims, self.indices).verify(self)


@template()
class Dma(ir.Operation):
    """The base of the DMA ops. Their operands are an element for each of their maps, and then counts."""

    values = variadic_operand()

    def parts(self) -> tuple[list[Element], Sequence[ir.Value]]:
        elements, rest = [], self.operands
        for key in self.definition.attributes:
            map = getattr(self, key)
            stop = 1 + map.dims + map.symbols
            if len(rest) <= stop:
                raise self.error("incorrect number of operands")
            elements.append(Element(rest[0], map, rest[1:stop]))
            rest = rest[stop:]
        return elements, rest

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        keys = cls.definition.attributes
        elements = [parser.closing(Element(parser.operand(), *parser.affine_map_of_operands()), ",") for _ in keys]
        counts = parser.comma_list(parser.index_operand)
        attributes = parser.closing(parser.attribute_dict(), ":")
        parser.resolve([element.memref for element in elements], parser.types())
        attributes.update({key: element.map for key, element in zip(keys, elements, strict=True)})
        operands = [value for element in elements for value in (element.memref, *element.indices)]
        return cls.create(operands + counts, (), attributes)

    def print(self, printer: Printer) -> None:
        elements, counts = self.parts()
        printer.write(f" {', '.join(element.spell(printer) for element in elements)}, {printer.names(counts)}")
        printer.write(printer.attribute_dict(self, self.definition.attributes))
        printer.write(f" : {printer.types_of(element.memref for element in elements)}")

    def verify(self) -> None:
        elements, counts = self.parts()
        for element in elements:
            element.verify(self)
        if len(counts) not in (1, len(elements)):
            raise self.error("incorrect number of operands: a stride comes with the number of elements per stride")
        if any(count.type is not ir.index for count in counts):
            raise self.error("expected the number of elements and any stride to be of index type")


@dialect.op()
class DmaStart(Dma):
    """Starts to copy elements between memrefs; `dma_wait` on the same tag waits for the end."""

    src_map, dst_map, tag_map = attribute(ir.AffineMap), attribute(ir.AffineMap), attribute(ir.AffineMap)


@dialect.op()
class DmaWait(Dma):
    """Waits for the `dma_start` with this tag."""

    tag_map = attribute(ir.AffineMap)


# Upstream keeps the maps of these two among their attributes, not their properties.
DmaStart.definition.property_keys = DmaWait.definition.property_keys = frozenset()

Effects.register(Load, VectorLoad)(lambda op: [Effect("read", op.memref)])
Effects.register(Store, VectorStore, Prefetch)(lambda op: [Effect("write", op.memref)])
