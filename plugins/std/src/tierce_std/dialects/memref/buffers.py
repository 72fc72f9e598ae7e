"""The ops that allocate, free, copy and describe whole buffers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from tierce import ir
from tierce.dialect import (
    AllocationScope,
    AnyAttr,
    AnyMemRef,
    AnyType,
    Constraint,
    Directive,
    FlatSymbolRef,
    HasParent,
    ImplicitTerminator,
    NoMemoryEffect,
    NoRegionArguments,
    Parser,
    Printer,
    Pure,
    RankedMemRef,
    RecursiveEffects,
    SameElementType,
    SameShape,
    String,
    Symbol,
    SymbolName,
    Terminator,
    Unregistered,
    attribute,
    container_of,
    flag,
    operand,
    optional_attribute,
    optional_operand,
    region,
    result,
    template,
    type_attribute,
    variadic_operand,
    variadic_result,
)
from tierce.interfaces import CanSpeculate, Effect, Effects
from tierce.ir.symbols import lookup
from tierce.rewrite import constant_int
from tierce_std.dialects.memref.base import (
    dialect,
    verify_identity_layout,
    verify_same_element,
    verify_same_memory_space,
)
from tierce_std.dialects.mixed import Alignment, Size, merge, split, verify_dynamic_sizes

_Flat = container_of(RankedMemRef, AnyType, ranks=(1,))
_Static = Constraint("statically shaped memref", lambda type: isinstance(type, ir.MemRefType) and type.is_static)
_HasDims = Constraint("unranked or non-0-ranked memref", lambda t: AnyMemRef[t] and getattr(t, "rank", 1) > 0)


@template(format="`(` $dynamic_sizes `)` (`` `[` $symbol_operands^ `]`)? attr-dict `:` type($memref)")
class Allocation(ir.Operation):
    """The base of `alloc` and `alloca`."""

    dynamic_sizes, symbol_operands = variadic_operand(ir.index), variadic_operand(ir.index)
    alignment = optional_attribute(Alignment)
    memref = result(RankedMemRef)

    @classmethod
    def build(
        cls,
        sizes: Sequence[Size],
        element: ir.Type,
        alignment: int | None = None,
        memory_space: ir.Attribute | None = None,
    ) -> Self:
        dynamic, shape = split(sizes)
        return cls(dynamic, (), alignment, ir.MemRefType(shape, element, None, memory_space))

    @property
    def sizes(self) -> list[Size]:
        return merge(self.memref.type.shape, self.dynamic_sizes)

    def result_name(self) -> str:
        return self.name.partition(".")[2]

    def verify(self) -> None:
        verify_dynamic_sizes(self, self.dynamic_sizes)
        layout = self.memref.type.layout
        if isinstance(layout, ir.StridedLayout):
            symbols = (*layout.strides, layout.offset).count(ir.DYNAMIC)
        else:
            symbols = layout.symbols if isinstance(layout, ir.AffineMap) else 0
        if len(self.symbol_operands) != symbols:
            raise self.error(f"has {len(self.symbol_operands)} symbol operands, but its layout has {symbols} symbols")


@dialect.op()
class Alloc(Allocation):
    """Allocates a buffer on the heap."""


@dialect.op()
class Alloca(Allocation):
    """Allocates a buffer that lasts until the enclosing allocation scope ends."""

    def verify(self) -> None:
        if not any(AllocationScope in op.traits or Unregistered in op.traits for op in self.ancestors()):
            raise self.error("requires an ancestor op that is an automatic allocation scope, such as a function")
        super().verify()


@dialect.op(format="$source (`(` $dynamic_result_size^ `)`)? attr-dict `:` type($source) `to` type($result)")
class Realloc(ir.Operation):
    """Changes the size of a 1-D buffer, keeping the elements that both sizes hold."""

    source, dynamic_result_size = operand(_Flat), optional_operand(ir.index)
    alignment = optional_attribute(Alignment)
    result = result(_Flat)

    @property
    def sizes(self) -> list[Size]:
        return merge(self.result.type.shape, self.operands[1:])

    def verify(self) -> None:
        verify_identity_layout(self, "source", self.source.type)
        verify_identity_layout(self, "result", self.result.type)
        verify_same_memory_space(self)
        verify_same_element(self)
        verify_dynamic_sizes(self, self.operands[1:])


@dialect.op(format="$memref attr-dict `:` type($memref)")
class Dealloc(ir.Operation):
    """Frees a buffer that `alloc` made."""

    memref = operand(AnyMemRef)


@dialect.op(
    traits=[AllocationScope, ImplicitTerminator("memref.alloca_scope.return"), RecursiveEffects, NoRegionArguments]
)
class AllocaScope(ir.Operation):
    """Runs its body, and then releases what `alloca` made in it."""

    outputs, body = variadic_result(), region()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        types, body = parser.arrow_types(), parser.region()
        return cls.create((), types, parser.attribute_dict(), [body])

    def print(self, printer: Printer) -> None:
        printer.write(f" -> ({printer.types_of(self.results)}) " if self.results else " ")
        printer.region(self.body)
        printer.write(printer.attribute_dict(self))

    def verify(self) -> None:
        returned = self.body.block.terminator.operands
        if ir.types_of(returned) != ir.types_of(self.results):
            raise self.error("must have results of the types that its body returns")


@dialect.op(
    "alloca_scope.return",
    traits=[HasParent("memref.alloca_scope"), Pure, Terminator],
    format="attr-dict ($values^ `:` type($values))?",
)
class AllocaScopeReturn(ir.Operation):
    """Gives the results of an `alloca_scope`."""

    values = variadic_operand()


@dialect.op(
    traits=[SameElementType, SameShape], format="$source `,` $target attr-dict `:` type($source) `to` type($target)"
)
class Copy(ir.Operation):
    """Copies the elements of one memref to another of the same shape."""

    source, target = operand(AnyMemRef), operand(AnyMemRef)


@dialect.op(traits=[NoMemoryEffect], format="attr-dict $source `,` $index `:` type($source)")
class Dim(ir.Operation):
    """The size of one dimension."""

    source, index, result = operand(_HasDims), operand(ir.index), result(ir.index)

    def result_name(self) -> str:
        return "dim"


@dialect.op(traits=[Pure], format="$memref attr-dict `:` type($memref)")
class Rank(ir.Operation):
    """The number of dimensions."""

    memref, result = operand(AnyMemRef), result(ir.index)


def _contents_type(type: ir.MemRefType) -> ir.TensorType:
    return ir.TensorType(type.shape, type.element)


def _parse_initializer(parser: Parser) -> tuple[ir.Type, ir.Attribute | None]:
    start, type = parser.position, parser.type()
    if not (isinstance(type, ir.MemRefType) and type.is_static):
        raise parser.error(f"type should be static shaped memref, but got '{type}'", start)
    if not parser.accept("="):
        return type, None
    return type, ir.unit if parser.accept("uninitialized") else parser.attribute(_contents_type(type))


def _print_initializer(printer: Printer, type: ir.Type, value: ir.Attribute | None) -> None:
    printer.write(printer.show(type))
    if value is ir.unit:
        printer.write(" = uninitialized")
    elif value is not None:
        text, contents = printer.show(value), ir.type_of(value)
        printer.write(" = " + (text.removesuffix(f" : {printer.show(contents)}") if contents else text))


@dialect.op(
    traits=[Symbol],
    format="""($sym_visibility^)? (`constant` $constant^)? $sym_name `:`
        custom<Initializer>($type, $initial_value) attr-dict""",
    directives=[Directive("Initializer", _parse_initializer, _print_initializer)],
)
class Global(ir.Operation):
    """A named buffer. Its initial value is absent if it is defined elsewhere, and `unit` if it is uninitialized."""

    sym_name, sym_visibility = attribute(SymbolName), optional_attribute(String)
    type = attribute(type_attribute(ir.MemRefType))
    initial_value, constant = optional_attribute(AnyAttr), flag()
    alignment = optional_attribute(Alignment)

    def verify(self) -> None:
        if not self.type.is_static:
            raise self.error(f"type should be static shaped memref, but got '{self.type}'")
        value = self.initial_value
        if value is None or value is ir.unit:
            return
        found = ir.type_of(value)
        if not isinstance(found, ir.ShapedType):
            raise self.error(f"initial value should be a unit or elements attribute, but got {value}")
        if (found.shape, found.element) != (self.type.shape, self.type.element):
            raise self.error(f"initial value must have the shape and elements of '{self.type}', but is a '{found}'")


@dialect.op(traits=[Pure], format="$symbol `:` type($result) attr-dict")
class GetGlobal(ir.Operation):
    """The buffer of a `global`."""

    symbol, result = attribute(FlatSymbolRef, key="name"), result(_Static)

    def verify(self) -> None:
        found = lookup(self, self.symbol)
        if not isinstance(found, Global):
            raise self.error(f"'{self.symbol}' does not reference a valid global memref")
        if found.type is not self.result.type:
            raise self.error(f"result type '{self.result.type}' does not match type '{found.type}' of @{self.symbol}")


@CanSpeculate.register(Dim)
def _names_a_dimension(op: Dim) -> bool:
    position = constant_int(op.index)
    return position is not None and 0 <= position < getattr(op.source.type, "rank", 0)


Effects.register(Allocation)(lambda op: [Effect("allocate", op.result)])
Effects.register(Realloc)(
    lambda op: [Effect("read", op.source), Effect("free", op.source), Effect("allocate", op.result)]
)
Effects.register(Dealloc)(lambda op: [Effect("free", op.memref)])
Effects.register(Copy)(lambda op: [Effect("read", op.source), Effect("write", op.target)])
