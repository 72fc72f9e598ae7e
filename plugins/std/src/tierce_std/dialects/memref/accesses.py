"""The ops that read and write elements of a memref."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Self

from tierce import ir
from tierce.dialect import (
    AnyType,
    Bool,
    HasParent,
    ImplicitTerminator,
    Parser,
    Printer,
    Pure,
    RankedMemRef,
    SignlessInteger,
    Terminator,
    Variable,
    any_of,
    attribute,
    container_of,
    operand,
    optional_attribute,
    region,
    result,
    variadic_operand,
)
from tierce.effects import effects_of
from tierce.interfaces import Effect, Effects
from tierce_std.dialects.affine.prefetch import PREFETCH_HINTS, PrefetchHints
from tierce_std.dialects.arith import AtomicRMWKind
from tierce_std.dialects.memref.base import dialect, verify_index_count
from tierce_std.dialects.mixed import Alignment

_MemRef = Variable(RankedMemRef)
_Element = _MemRef.derive(ir.element_type)
_OfNumbers = Variable(container_of(RankedMemRef, any_of(SignlessInteger, ir.FloatType)))
_Number = _OfNumbers.derive(ir.element_type)


class Access(ir.Operation):
    """The base of ops that address one element, `memref[indices]`."""

    memref: ir.Value
    indices: Sequence[ir.Value]

    def verify(self) -> None:
        verify_index_count(self, self.memref, self.indices)


@dialect.op(format="$memref `[` $indices `]` attr-dict `:` type($memref)")
class Load(Access):
    """Reads one element."""

    memref, indices = operand(_MemRef), variadic_operand(ir.index)
    nontemporal, alignment = attribute(Bool, default=False), optional_attribute(Alignment)
    result = result(_Element)


@dialect.op(format="$value `,` $memref `[` $indices `]` attr-dict `:` type($memref)")
class Store(Access):
    """Writes one element."""

    value, memref, indices = operand(_Element), operand(_MemRef), variadic_operand(ir.index)
    nontemporal, alignment = attribute(Bool, default=False), optional_attribute(Alignment)


@dialect.op(
    "atomic_rmw",
    format="""$kind $value `,` $memref `[` $indices `]` attr-dict
        `:` `(` type($value) `,` type($memref) `)` `->` type($result)""",
)
class AtomicRMW(Access):
    """Atomically combines a value into an element, and gives what the element was."""

    value, memref, indices = operand(_Number), operand(_OfNumbers), variadic_operand(ir.index)
    kind, result = attribute(AtomicRMWKind), result(_Number)

    def verify(self) -> None:
        super().verify()
        on_floats = self.kind.endswith("f")
        if self.kind != "assign" and on_floats != isinstance(self.value.type, ir.FloatType):
            wanted = "a floating-point" if on_floats else "an integer"
            raise self.error(f"with kind '{self.kind}' expects {wanted} type")


@dialect.op("generic_atomic_rmw", traits=[ImplicitTerminator("memref.atomic_yield")])
class GenericAtomicRMW(Access):
    """Atomically replaces an element with what its body computes from it."""

    memref, indices = operand(_OfNumbers), variadic_operand(ir.index)
    result, atomic_body = result(_Number), region()

    @classmethod
    def build(cls, memref: ir.Value, indices: Sequence[ir.Value]) -> Self:
        """With an empty block, whose argument is the element."""
        return cls(memref, indices, atomic_body=ir.Region(ir.Block([memref.type.element])))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        memref, indices = _parse_element(parser)
        parser.expect(":")
        type, body = parser.type_of_class(ir.MemRefType), parser.region()
        return cls.create([parser.resolve_one(memref, type), *indices], [type.element], parser.attribute_dict(), [body])

    def print(self, printer: Printer) -> None:
        printer.write(f" {_spell_element(printer, self.memref, self.indices)} : {printer.show(self.memref.type)} ")
        printer.region(self.atomic_body, terminator=True)
        printer.write(printer.attribute_dict(self))

    def verify(self) -> None:
        super().verify()
        block = self.atomic_body.block
        if ir.types_of(block.arguments) != [self.result.type]:
            raise self.error("expected a single block argument of the same type as the result")
        for op in block.ops:
            if effects_of(op) != []:
                raise op.error("is in the body of 'memref.generic_atomic_rmw', so it may have no side effects")


@dialect.op(
    traits=[HasParent("memref.generic_atomic_rmw"), Pure, Terminator], format="$value attr-dict `:` type($value)"
)
class AtomicYield(ir.Operation):
    """Gives the new element to a `generic_atomic_rmw`."""

    value = operand(AnyType)

    def verify(self) -> None:
        assert self.parent_op is not None
        if self.value.type is not (wanted := self.parent_op.result.type):
            raise self.error(f"types mismatch between yield op: '{self.value.type}' and its parent: '{wanted}'")


@dialect.op(format="$memref `[` $indices `]`" + PREFETCH_HINTS)
class Prefetch(PrefetchHints):
    """Hints that an element will soon be used. It need not be in bounds."""

    memref, indices = operand(RankedMemRef), variadic_operand(ir.index)

    def verify(self) -> None:
        verify_index_count(self, self.memref, self.indices)


def _parse_element(parser: Parser) -> tuple[ir.Value, list[ir.Value]]:
    return parser.operand(), parser.delimited("[", "]", parser.index_operand)


def _spell_element(printer: Printer, memref: ir.Value, indices: Sequence[ir.Value]) -> str:
    return f"{printer.name(memref)}[{printer.names(indices)}]"


class Transfer(NamedTuple):
    """The operands of a `dma_start`. The source, target and tag are each a memref followed by its indices."""

    source: Sequence[ir.Value]
    target: Sequence[ir.Value]
    length: ir.Value
    tag: Sequence[ir.Value]
    striding: Sequence[ir.Value]
    """The stride and the number of elements per stride, or nothing."""

    @property
    def strides_target(self) -> bool:
        """Whether the stride is the target's. It is that of the slower memory space, which has the lower number."""
        source, target = (end[0].type.memory_space for end in (self.source, self.target))
        return _space_number(target) < _space_number(source)


def _space_number(space: ir.Attribute | None) -> int:
    return space.value if isinstance(space, ir.IntegerAttr) else 0


@dialect.op()
class DmaStart(ir.Operation):
    """Starts to copy elements between memrefs; `dma_wait` on the same tag waits for the end."""

    values = variadic_operand()

    def parts(self) -> Transfer:
        rest = list(self.operands)

        def take(count: int) -> list[ir.Value]:
            if len(rest) < count:
                raise self.error(f"expected at least {len(self.operands) - len(rest) + count} operands")
            return [rest.pop(0) for _ in range(count)]

        def indices(count: int, role: str) -> list[ir.Value]:
            found = take(count)
            if any(value.type is not ir.index for value in found):
                raise self.error(f"expected {role} to be of index type")
            return found

        def element(role: str) -> list[ir.Value]:
            (memref,) = take(1)
            if not isinstance(memref.type, ir.MemRefType):
                raise self.error(f"expected {role} to be of memref type")
            return [memref, *indices(memref.type.rank, f"{role} indices")]

        leading = element("source"), element("destination"), indices(1, "the number of elements")[0], element("tag")
        if len(rest) not in (0, 2):
            raise self.error("incorrect number of operands: a stride comes with the number of elements per stride")
        return Transfer(*leading, indices(len(rest), "the stride and the number of elements per stride"))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source, target = (parser.closing(_parse_element(parser), ",") for _ in range(2))
        count, tag = parser.closing(parser.index_operand(), ","), _parse_element(parser)
        strides = parser.comma_list(parser.index_operand) if parser.accept(",") else []
        attributes = parser.closing(parser.attribute_dict(), ":")
        parser.resolve([source[0], target[0], tag[0]], parser.types())
        operands = [source[0], *source[1], target[0], *target[1], count, tag[0], *tag[1], *strides]
        return cls.create(operands, (), attributes)

    def print(self, printer: Printer) -> None:
        source, target, count, tag, strides = self.parts()
        items = [_spell_element(printer, part[0], part[1:]) for part in (source, target, tag)]
        items.insert(2, printer.name(count))
        printer.write(f" {', '.join([*items, *map(printer.name, strides)])}{printer.attribute_dict(self)}")
        printer.write(f" : {printer.types_of([source[0], target[0], tag[0]])}")

    def verify(self) -> None:
        self.parts()


@dialect.op(format="$tag_memref `[` $tag_indices `]` `,` $num_elements attr-dict `:` type($tag_memref)")
class DmaWait(ir.Operation):
    """Waits for the `dma_start` with this tag."""

    tag_memref, tag_indices, num_elements = operand(RankedMemRef), variadic_operand(ir.index), operand(ir.index)

    def verify(self) -> None:
        verify_index_count(self, self.tag_memref, self.tag_indices, "tag")


Effects.register(Load)(lambda op: [Effect("read", op.memref)])
Effects.register(Store, Prefetch)(lambda op: [Effect("write", op.memref)])
Effects.register(AtomicRMW, GenericAtomicRMW)(lambda op: [Effect("read", op.memref), Effect("write", op.memref)])
