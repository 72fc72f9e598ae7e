"""Device code: modules, functions and their memory, and compiled binaries."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Self

from tierce import ir
from tierce.declare.functions import SIGNATURE_KEYS
from tierce.dialect import (
    AnyAttr,
    Argument,
    Directive,
    FunctionLike,
    GraphRegions,
    HasParent,
    I32Array,
    IsolatedFromAbove,
    NoRegionArguments,
    NoTerminator,
    Parser,
    Printer,
    Pure,
    Symbol,
    SymbolName,
    SymbolTable,
    Terminator,
    array_of,
    attribute,
    optional_attribute,
    parse_signature,
    region,
    variadic_operand,
)
from tierce.interfaces import Jump
from tierce.ir.attributes import spell_name
from tierce_gpu.dialects.gpu.attributes import ObjectAttr, SelectObjectAttr, is_target
from tierce_gpu.dialects.gpu.base import KERNEL, address_space, dialect
from tierce_std.dialects import cf

WORKGROUP_COUNT = "workgroup_attributions"
SPACES = ("workgroup", "private")
_NO_ATTRIBUTES = ir.DictionaryAttr(())
_Sizes = I32Array.where("with 3 elements", lambda sizes: len(sizes) == 3)
_Handler = AnyAttr.where("that handles offloading", is_target)


class Attributed(ir.Operation):
    """An op whose entry block ends with arguments for workgroup memory, and then for private memory."""

    __slots__ = ()

    @property
    def leading_arguments(self) -> int:
        raise NotImplementedError

    @property
    def workgroup_count(self) -> int:
        count = self.attributes.get(WORKGROUP_COUNT)
        return count.value if isinstance(count, ir.IntegerAttr) else 0

    @property
    def workgroup_attributions(self) -> Sequence[ir.Value]:
        return self.regions[0].block.arguments[self.leading_arguments :][: self.workgroup_count]

    @property
    def private_attributions(self) -> Sequence[ir.Value]:
        return self.regions[0].block.arguments[self.leading_arguments + self.workgroup_count :]

    def add_workgroup_attribution(self, type: ir.Type) -> ir.Value:
        block, count = self.regions[0].block, self.workgroup_count
        added = block.add_argument(type, self.leading_arguments + count)
        self.attributes[WORKGROUP_COUNT] = ir.IntegerAttr.of(count + 1)
        return added

    def add_private_attribution(self, type: ir.Type) -> ir.Value:
        return self.regions[0].block.add_argument(type)

    def verify_attributions(self) -> None:
        wanted = self.leading_arguments + self.workgroup_count
        if len(self.regions[0].block.arguments) < wanted:
            raise self.error(f"has an unexpected number of region arguments: expected at least {wanted}")
        for space, values in zip(SPACES, (self.workgroup_attributions, self.private_attributions)):
            for value in values:
                if not isinstance(value.type, ir.MemRefType):
                    raise self.error("expected memref type in attribution")
                if address_space(value.type) not in (None, space):
                    raise self.error(f"expected memory space {space} in attribution")

    @staticmethod
    def parse_attributions(parser: Parser, attributes: dict[str, ir.Attribute]) -> list[Argument]:
        arguments: list[Argument] = []

        def one() -> ir.Attribute:
            arguments.append(parser.argument())
            return ir.DictionaryAttr.of(parser.attribute_dict())

        for space in SPACES:
            listed = parser.delimited("(", ")", one) if parser.accept(space) else []
            attributes.setdefault(WORKGROUP_COUNT, ir.IntegerAttr.of(len(listed)))
            if set(listed) - {_NO_ATTRIBUTES}:
                attributes[f"{space}_attrib_attrs"] = ir.ArrayAttr(tuple(listed))
        return arguments

    def print_attributions(self, printer: Printer) -> None:
        for space, values in zip(SPACES, (self.workgroup_attributions, self.private_attributions)):
            extras = dict(enumerate(getattr(self.attributes.get(f"{space}_attrib_attrs"), "values", ())))
            listed = [
                f"{printer.name(value)} : {printer.show(value.type)}"
                + ("" if extras.get(i, _NO_ATTRIBUTES) is _NO_ATTRIBUTES else f" {printer.show(extras[i])}")
                for i, value in enumerate(values)
            ]
            if listed:
                printer.write(f" {space}({', '.join(listed)})")


@dialect.op(traits=[HasParent("gpu.module")])
class Func(FunctionLike, Attributed):
    """A function that runs on a device. One marked `kernel` can be launched."""

    workgroup_attrib_attrs = optional_attribute(array_of(ir.DictionaryAttr))
    private_attrib_attrs = optional_attribute(array_of(ir.DictionaryAttr))
    known_block_size, known_grid_size = optional_attribute(_Sizes), optional_attribute(_Sizes)
    known_cluster_size = optional_attribute(_Sizes)

    @classmethod
    def build(cls, name: str, inputs: Iterable[ir.Type], results: Iterable[ir.Type] = (), kernel: bool = True) -> Self:
        """The function has an empty entry block."""
        op = cls(name, ir.FunctionType(tuple(inputs), tuple(results)))
        op.attributes[WORKGROUP_COUNT] = ir.IntegerAttr.of(0)
        if kernel:
            op.attributes[KERNEL] = ir.unit
        op.add_entry_block()
        return op

    @property
    def is_kernel(self) -> bool:
        return KERNEL in self.attributes

    @property
    def leading_arguments(self) -> int:
        return len(self.signature.inputs)

    @property
    def arguments(self) -> Sequence[ir.Value]:
        return self.body.block.arguments[: self.leading_arguments]

    def verify(self) -> None:
        if self.is_kernel and self.signature.results:
            raise self.error("expected void return type for kernel function")
        if self.is_declaration:
            raise self.error("expected body with at least one block")
        self.verify_attributions()
        super().verify()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes: dict[str, ir.Attribute] = {"sym_name": ir.StringAttr(parser.symbol())}
        start, signature = parser.position, parse_signature(parser)
        if signature.type.inputs and not signature.arguments:
            raise parser.error("gpu.func requires named arguments", start)
        attributes |= {"function_type": ir.TypeAttr(signature.type), **signature.attributes}
        arguments = signature.arguments + cls.parse_attributions(parser, attributes)
        if parser.accept("kernel"):
            attributes[KERNEL] = ir.unit
        attributes |= parser.keyword_attribute_dict()
        return cls.create((), (), attributes, [parser.region(arguments)])

    def print(self, printer: Printer) -> None:
        printer.write(f" @{spell_name(self.sym_name)}{self.spell_signature(printer)}")
        self.print_attributions(printer)
        printer.write(" kernel" * self.is_kernel)
        spelled = {*SIGNATURE_KEYS, KERNEL, WORKGROUP_COUNT, *(f"{space}_attrib_attrs" for space in SPACES)}
        self.print_rest(printer, spelled - {"sym_visibility"})


# Upstream keeps these two in the attribute dictionary, and would drop them from a generic form's properties.
Func.definition.property_keys -= {"sym_name", "sym_visibility"}


@dialect.op(traits=[Pure, Terminator, HasParent("gpu.func")], format="attr-dict ($values^ `:` type($values))?")
class Return(ir.Operation):
    """Leaves a device function with its results."""

    values = variadic_operand()

    def verify(self) -> None:
        function = self.parent_op
        assert isinstance(function, Func)
        found = ir.FunctionType(function.signature.inputs, tuple(value.type for value in self.values))
        if found is not function.signature:
            wanted = ", ".join(map(str, function.signature.results))
            raise self.error(f"expected {len(function.signature.results)} result operands, of types ({wanted})")


Jump.register(Return)(lambda target, values: cf.Branch(values, target))


@dialect.op(
    traits=[IsolatedFromAbove, NoRegionArguments, SymbolTable, Symbol, GraphRegions, NoTerminator],
    format="$sym_name (`<` $offloading_handler^ `>`)? ($targets^)? attr-dict-with-keyword $body_region",
)
class Module(ir.Operation):
    """The device code that is compiled together."""

    sym_name = attribute(SymbolName)
    targets = optional_attribute(
        array_of(AnyAttr).where("with at least 1 GPU target", lambda all_: bool(all_) and all(map(is_target, all_)))
    )
    offloading_handler = optional_attribute(_Handler, key="offloadingHandler")
    body_region = region()

    @classmethod
    def build(cls, name: str) -> Self:
        return cls(name, body_region=ir.Region(ir.Block()))

    @property
    def body(self) -> ir.Block:
        return self.body_region.block


def _print_handler(printer: Printer, handler: ir.Attribute | None) -> None:
    if handler not in (None, SelectObjectAttr()):
        printer.write(f"<{printer.show(handler)}>")


_OffloadingHandler = Directive(
    "Handler",
    lambda parser: parser.closing(parser.attribute(), ">") if parser.accept("<") else SelectObjectAttr(),
    _print_handler,
)


@dialect.op(
    traits=[Symbol],
    format="$sym_name custom<Handler>($offloading_handler) attr-dict $objects",
    directives=[_OffloadingHandler],
)
class Binary(ir.Operation):
    """The compiled objects of a module."""

    sym_name = attribute(SymbolName)
    offloading_handler = optional_attribute(_Handler, key="offloadingHandler")
    objects = attribute(array_of(ObjectAttr).where("with at least 1 elements", bool))
