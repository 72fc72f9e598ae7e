"""Modules and what they hold: functions, entry points and global variables."""

from __future__ import annotations

from typing import Any, Self

from tierce import ir
from tierce.dialect import (
    I32,
    FlatSymbolRef,
    FunctionLike,
    IsolatedFromAbove,
    NoTerminator,
    Parser,
    Printer,
    SingleBlock,
    String,
    Symbol,
    SymbolName,
    SymbolTable,
    array_of,
    attribute,
    optional_attribute,
    parse_signature,
    region,
    type_attribute,
)
from tierce.ir.attributes import quote, spell_name
from tierce.ir.symbols import lookup, symbols_of
from tierce_gpu_spirv.dialects.spirv import enums
from tierce_gpu_spirv.dialects.spirv.attributes import Linkage, VerCapExt
from tierce_gpu_spirv.dialects.spirv.base import dialect
from tierce_gpu_spirv.dialects.spirv.constants import (
    SpecConstant,
    SpecConstantComposite,
    accept_clause,
    declare_reference,
)
from tierce_gpu_spirv.dialects.spirv.control import FunctionCall
from tierce_gpu_spirv.dialects.spirv.enums import parse_word, spell_word
from tierce_gpu_spirv.dialects.spirv.types import PointerType


@dialect.op("module", traits=[IsolatedFromAbove, SymbolTable, NoTerminator, SingleBlock])
class Module(ir.Operation):
    """What becomes one SPIR-V binary."""

    addressing_model, memory_model = attribute(enums.AddressingModel), attribute(enums.MemoryModel)
    vce_triple, sym_name = optional_attribute(VerCapExt), optional_attribute(SymbolName)
    body = region()

    @classmethod
    def build(cls, addressing_model: str, memory_model: str, name: str | None = None) -> Self:
        return cls(addressing_model, memory_model, None, name, ir.Region(ir.Block()))

    def reached_from(self, function: ir.Operation) -> list[ir.Operation]:
        """The ops of one of its functions, and of all that this calls."""
        symbols, functions, found = symbols_of(self), [function], []
        for each in functions:
            found += (ops := each.walk())
            callees = dict.fromkeys(symbols[op.callee] for op in ops if isinstance(op, FunctionCall))
            functions += [callee for callee in callees if callee not in functions]
        return found

    def verify(self) -> None:
        entries = set()
        for op in self.walk()[1:]:
            if not op.name.startswith("spirv."):
                raise op.error("is in a 'spirv.module', which can only contain spirv.* ops")
            if isinstance(op, Func) and op.is_declaration and not op.is_imported:
                raise op.error(
                    "is in a 'spirv.module', which cannot contain external functions without 'Import' linkage"
                )
            if isinstance(op, EntryPoint):
                if (key := (op.function, op.execution_model)) in entries:
                    raise op.error("is a duplicate of a previous entry point")
                entries.add(key)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.symbol() if parser.token.startswith("@") else None
        models = parser.one_of(enums.AddressingModel.cases), parser.one_of(enums.MemoryModel.cases)
        triple = parser.attribute() if parser.accept("requires") else None
        extra, body = parser.keyword_attribute_dict(), parser.region()
        op = cls(*models, triple, name, body if body.blocks else ir.Region(ir.Block()))
        op.attributes |= extra
        return op

    def print(self, printer: Printer) -> None:
        printer.write(f" @{spell_name(self.sym_name)}" if self.sym_name else "")
        printer.write(f" {self.addressing_model} {self.memory_model}")
        printer.write(f" requires {printer.show(self.vce_triple)}" if self.vce_triple else "")
        printer.write(printer.attribute_dict(self, self.definition.property_keys, keyword=True) + " ")
        printer.region(self.body)


@dialect.op("func")
class Func(FunctionLike):
    """A function, with at most one result."""

    function_control, linkage_attributes = attribute(enums.FunctionControl), optional_attribute(Linkage)

    @property
    def is_imported(self) -> bool:
        return self.linkage_attributes is not None and self.linkage_attributes.linkage_type == "Import"

    def verify(self) -> None:
        self.verify_attribute_lists()
        if len(self.signature.results) > 1:
            raise self.error("cannot have more than one result")
        if not self.is_declaration:
            self.verify_entry_block()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name, signature = ir.StringAttr(parser.symbol()), parse_signature(parser)
        attributes = {"sym_name": name, "function_type": ir.TypeAttr(signature.type), **signature.attributes}
        attributes["function_control"] = parse_word(parser, enums.FunctionControl)
        parser.keyword_attribute_dict(attributes)
        return cls.create((), (), attributes, [cls.parse_body(parser, signature.arguments)])

    def print(self, printer: Printer) -> None:
        control = spell_word(self.attributes["function_control"])
        printer.write(f' @{spell_name(self.sym_name)}{self.spell_signature(printer)} "{control}"')
        self.print_rest(printer, self.definition.property_keys - {"linkage_attributes", "sym_visibility"})


@dialect.op("EntryPoint")
class EntryPoint(ir.Operation):
    """Names a function that the host may launch, and the global variables that it uses."""

    execution_model, function = attribute(enums.ExecutionModel), attribute(FlatSymbolRef, key="fn")
    interface = attribute(array_of(FlatSymbolRef))

    def verify(self) -> None:
        if not isinstance(lookup(self, self.function), Func):
            raise self.error(f"names the function '{self.function}', which is not found in 'spirv.module'")
        for name in self.interface:
            if not isinstance(lookup(self, name), GlobalVariable):
                raise self.error(f"expected spirv.GlobalVariable symbol reference instead of '@{name}'")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        model, (function, *interface) = parser.one_of(enums.ExecutionModel.cases), parser.comma_list(parser.symbol)
        return cls(model, function, interface)

    def print(self, printer: Printer) -> None:
        names = ", ".join(f"@{spell_name(name)}" for name in (self.function, *self.interface))
        printer.write(f' "{self.execution_model}" {names}')


@dialect.op("ExecutionMode")
class ExecutionMode(ir.Operation):
    """Sets a property of an entry point, such as its workgroup size."""

    function, execution_mode = attribute(FlatSymbolRef, key="fn"), attribute(enums.ExecutionModeKind)
    values = attribute(array_of(I32))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        function, mode = parser.symbol(), parser.one_of(enums.ExecutionModeKind.cases)
        return cls(function, mode, parser.comma_list(parser.integer) if parser.accept(",") else [])

    def print(self, printer: Printer) -> None:
        printer.write(f' @{spell_name(self.function)} "{self.execution_mode}"' + "".join(f", {n}" for n in self.values))


@dialect.op("GlobalVariable", traits=[Symbol])
class GlobalVariable(ir.Operation):
    """Memory that belongs to the module: a buffer, a built-in input, or workgroup memory."""

    type, sym_name = attribute(type_attribute(PointerType)), attribute(SymbolName)
    initializer, slot = optional_attribute(FlatSymbolRef), optional_attribute(I32, key="location")
    binding, descriptor_set = optional_attribute(I32), optional_attribute(I32)
    built_in, linkage_attributes = optional_attribute(String), optional_attribute(Linkage)

    def verify(self) -> None:
        if self.type.storage_class in ("Generic", "Function"):
            raise self.error(f"storage class cannot be '{self.type.storage_class}'")
        if self.initializer and not isinstance(lookup(self, self.initializer), SpecConstant | SpecConstantComposite):
            raise self.error("initializer must be result of a spirv.SpecConstant or spirv.SpecConstantComposite op")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        named: dict[str, Any] = {"sym_name": parser.symbol()}
        if accept_clause(parser, "initializer"):
            named["initializer"] = parser.closing(parser.symbol(), ")")
        if accept_clause(parser, "bind"):
            named["descriptor_set"] = parser.closing(parser.integer(), ",")
            named["binding"] = parser.closing(parser.integer(), ")")
        if accept_clause(parser, "built_in"):
            named["built_in"] = parser.closing(parser.string(), ")")
        extra = parser.closing(parser.attribute_dict(), ":")
        op = cls(parser.type_of_class(PointerType), **named)
        op.attributes |= extra
        return op

    def print(self, printer: Printer) -> None:
        elided, text = ["type", "sym_name", "initializer"], f" @{spell_name(self.sym_name)}"
        text += f" initializer(@{spell_name(self.initializer)})" if self.initializer else ""
        if self.binding is not None and self.descriptor_set is not None:
            text += f" bind({self.descriptor_set}, {self.binding})"
            elided += ["binding", "descriptor_set"]
        elif self.built_in:
            text += f" built_in({quote(self.built_in)})"
            elided += ["built_in"]
        printer.write(f"{text}{printer.attribute_dict(self, elided)} : {printer.show(self.type)}")


declare_reference("mlir.addressof", "A pointer to a global variable.", "variable", (GlobalVariable,), PointerType)
