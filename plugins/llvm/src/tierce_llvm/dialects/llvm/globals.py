"""Global variables, their addresses, and the functions to run at load and unload."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from tierce.dialect import (
    I32,
    AnyAttr,
    FlatSymbolRef,
    IsolatedFromAbove,
    Parser,
    Printer,
    Pure,
    SingleBlock,
    String,
    Symbol,
    array_of,
    attribute,
    flag,
    optional_attribute,
    optional_region,
    result,
    template,
)
from tierce.effects import effects_of
from tierce.ir import (
    ArrayAttr,
    Attribute,
    Operation,
    Region,
    StringAttr,
    SymbolRefAttr,
    Type,
    TypeAttr,
    unit,
)
from tierce.ir.attributes import spell_name
from tierce.ir.symbols import lookup
from tierce_llvm.dialects.llvm.attributes import Alignment, Linkage, UnnamedAddress, Visibility, ZeroAttr
from tierce_llvm.dialects.llvm.base import dialect
from tierce_llvm.dialects.llvm.constants import misfit, string_type
from tierce_llvm.dialects.llvm.functions import Func
from tierce_llvm.dialects.llvm.keywords import (
    SYMBOL_KEYWORDS,
    parse_comdat,
    parse_keywords,
    spell_comdat,
    spell_keywords,
    verify_comdat,
)
from tierce_llvm.dialects.llvm.memory import ElementType
from tierce_llvm.dialects.llvm.types import AnyPointer, ArrayType, ptr

_FLAGS = {"thread_local": "thread_local_", "constant": "constant"}
_LINKAGE, _VISIBILITY, _UNNAMED = ({key: words} for key, words in SYMBOL_KEYWORDS.items())


@template()
class Variable(Operation):
    """What globals and aliases share."""

    sym_name, linkage = attribute(String), attribute(Linkage)
    dso_local, thread_local = flag(), flag(key="thread_local_")
    unnamed_addr = optional_attribute(UnnamedAddress)
    visibility = attribute(Visibility, default="default", key="visibility_")

    def verify_initializer(self) -> Type | None:
        """Gives the type that the region returns."""
        block = self.regions[0].block
        for op in block.ops:
            if effects_of(op) != []:
                raise op.error("has side effects, which are not allowed in initializers")
        last = block.terminator
        return last.operands[0].type if last.name == "llvm.return" and last.operands else None

    @staticmethod
    def parse_head(parser: Parser, flags: Sequence[str]) -> dict[str, Attribute]:
        """The keywords and the name."""
        attributes = parse_keywords(parser, _LINKAGE | _VISIBILITY)
        for word in flags:
            if parser.accept(word):
                attributes[_FLAGS[word]] = unit
            if word == "thread_local":
                attributes |= parse_keywords(parser, _UNNAMED)
        return attributes | {"sym_name": StringAttr(parser.symbol())}

    def spell_head(self) -> str:
        words = f" {self.linkage}{spell_keywords(self, _VISIBILITY)}{' thread_local' * self.thread_local}"
        words += spell_keywords(self, _UNNAMED) + " constant" * ("constant" in self.attributes)
        return f"{words} @{spell_name(self.sym_name)}"

    def spell_attributes(self, printer: Printer, *elided: str) -> str:
        return printer.attribute_dict(self, [*SYMBOL_KEYWORDS, *_FLAGS.values(), "sym_name", *elided])


@dialect.op("mlir.global", traits=[Symbol, IsolatedFromAbove, SingleBlock])
class Global(Variable):
    """A variable that lasts as long as the module. Its first value is an attribute or what its region returns."""

    global_type, constant, externally_initialized = attribute(ElementType), flag(), flag()
    value, alignment = optional_attribute(AnyAttr), optional_attribute(Alignment)
    addr_space = attribute(I32.where("that is not negative", lambda space: space >= 0), default=0)
    section, comdat = optional_attribute(String), optional_attribute(SymbolRefAttr)
    initializer = optional_region()

    @classmethod
    def build(
        cls,
        name: str,
        type: Type,
        value: Attribute | None = None,
        *,
        constant: bool = False,
        linkage: str = "internal",
        alignment: int | None = None,
    ) -> Self:
        """Without a value it starts as zeros, unless its linkage is external, which makes it a declaration."""
        value = ZeroAttr() if value is None and linkage != "external" else value
        return cls(name, linkage, global_type=type, constant=constant, value=value, alignment=alignment)

    def verify(self) -> None:
        if isinstance(self.value, StringAttr) and (reason := misfit(self.value, self.global_type)):
            raise self.error(f"has a value that does not match its type: {reason}")
        if self.linkage == "appending" and not isinstance(self.global_type, ArrayType):
            raise self.error("expected array type for 'appending' linkage")
        verify_comdat(self, self.comdat)
        if not self.initializer.blocks:
            return
        if self.value is not None:
            raise self.error("cannot have both initializer value and region")
        if self.verify_initializer() is not self.global_type:
            raise self.error(f"initializer region must return a value of the global's type, {self.global_type}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = parser.closing(cls.parse_head(parser, list(_FLAGS)), "(")
        if parser.token != ")":
            attributes["value"] = parser.attribute()
        parser.expect(")")
        attributes |= parse_comdat(parser) | parser.attribute_dict()
        if isinstance(value := attributes.get("value"), StringAttr) and parser.token != ":":
            return cls.create((), (), {**attributes, "global_type": TypeAttr(string_type(value.value))}, [Region()])
        parser.expect(":")
        attributes["global_type"] = TypeAttr(parser.type())
        return cls.create((), (), attributes, [parser.region() if parser.token == "{" else Region()])

    def print(self, printer: Printer) -> None:
        printer.write(f"{self.spell_head()}({printer.show(self.value) if self.value else ''}){spell_comdat(self)}")
        printer.write(self.spell_attributes(printer, "value", "global_type", "comdat"))
        if not isinstance(self.value, StringAttr):
            printer.write(f" : {printer.show(self.global_type)}")
        if self.initializer.blocks:
            printer.write(" ")
            printer.region(self.initializer)


@dialect.op("mlir.addressof", traits=[Pure], format="$global_name attr-dict `:` type($result)")
class AddressOf(Operation):
    """A pointer to a global or a function."""

    global_name, result = attribute(FlatSymbolRef), result(AnyPointer)

    def infer_result_types(self) -> Sequence[Type] | None:
        return None if self.results else [ptr]

    def verify(self) -> None:
        target = lookup(self, self.global_name)
        if not isinstance(target, Variable | Func):
            raise self.error("must reference a global defined by 'llvm.mlir.global', 'llvm.mlir.alias' or 'llvm.func'")
        if isinstance(target, Global) and target.addr_space != self.result.type.address_space:
            raise self.error("pointer address space must match address space of the referenced global")


@template()
class GlobalFunctions(Operation):
    """Functions that run in order of priority, without being called."""

    functions = attribute(array_of(FlatSymbolRef))
    priorities, data = attribute(array_of(I32)), attribute(ArrayAttr)

    def verify(self) -> None:
        if not len(self.functions) == len(self.priorities) == len(self.data.values):
            raise self.error("needs as many priorities and data as functions")
        for name in self.functions:
            if not isinstance(target := lookup(self, name), Func) or target.is_declaration:
                raise self.error(f"'{name}' does not reference a defined LLVM function")


def _listing(key: str) -> str:
    return f"`{key}` `=` $functions `,` `priorities` `=` $priorities `,` `data` `=` $data attr-dict"


@dialect.op("mlir.global_ctors", format=_listing("ctors"))
class GlobalCtors(GlobalFunctions):
    """The functions to run when the module is loaded."""

    functions = attribute(array_of(FlatSymbolRef), key="ctors")


@dialect.op("mlir.global_dtors", format=_listing("dtors"))
class GlobalDtors(GlobalFunctions):
    """The functions to run when the module is unloaded."""

    functions = attribute(array_of(FlatSymbolRef), key="dtors")
