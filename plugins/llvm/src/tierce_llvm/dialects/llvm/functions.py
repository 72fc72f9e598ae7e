"""`llvm.func`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from tierce.declare.functions import SIGNATURE_KEYS
from tierce.dialect import (
    FunctionLike,
    Parser,
    Printer,
    String,
    attribute,
    flag,
    optional_attribute,
    parse_signature,
    type_attribute,
)
from tierce.ir import ArrayAttr, FunctionType, StringAttr, SymbolRefAttr, Type, TypeAttr
from tierce.ir.attributes import spell_name
from tierce_llvm.dialects.llvm.attributes import (
    Alignment,
    CallingConvention,
    Linkage,
    TargetFeatures,
    UnnamedAddress,
    Visibility,
)
from tierce_llvm.dialects.llvm.base import dialect
from tierce_llvm.dialects.llvm.keywords import (
    CONVENTION_KEYWORD,
    SYMBOL_KEYWORDS,
    parse_comdat,
    parse_keywords,
    spell_comdat,
    spell_keywords,
    verify_comdat,
)
from tierce_llvm.dialects.llvm.records import MemoryEffects
from tierce_llvm.dialects.llvm.types import FuncType, is_compatible, void

_KEYWORDS = {**SYMBOL_KEYWORDS, **CONVENTION_KEYWORD}


@dialect.op()
class Func(FunctionLike):
    """A function with at most one result, or the declaration of one that is defined elsewhere."""

    function_type = attribute(type_attribute(FuncType))  # type: ignore[assignment]
    linkage = attribute(Linkage, default="external")
    calling_convention = attribute(CallingConvention, default="ccc", key="CConv")
    visibility = attribute(Visibility, default="default", key="visibility_")
    unnamed_addr, comdat = optional_attribute(UnnamedAddress), optional_attribute(SymbolRefAttr)
    dso_local, convergent, no_inline, always_inline, inline_hint = flag(), flag(), flag(), flag(), flag()
    no_unwind, will_return, optimize_none = flag(), flag(), flag()
    passthrough, memory_effects = optional_attribute(ArrayAttr), optional_attribute(MemoryEffects)
    section, alignment = optional_attribute(String), optional_attribute(Alignment)
    target_cpu, tune_cpu = optional_attribute(String), optional_attribute(String)
    target_features, prefer_vector_width = optional_attribute(TargetFeatures), optional_attribute(String)

    @classmethod
    def build(
        cls,
        name: str,
        inputs: Sequence[Type],
        result: Type = void,
        *,
        linkage: str = "external",
        declaration: bool = False,
    ) -> Self:
        """Unless it is a declaration, it has an empty entry block."""
        op = cls(sym_name=name, function_type=FuncType(result, tuple(inputs)), linkage=linkage)
        if not declaration:
            op.add_entry_block()
        return op

    @property
    def type(self) -> FuncType:
        found: Type = self.function_type
        assert isinstance(found, FuncType)
        return found

    @property
    def signature(self) -> FunctionType:
        return FunctionType(self.type.inputs, self.type.results)

    def verify(self) -> None:
        if not is_compatible(self.type):
            raise self.error(f"needs LLVM-compatible types, unlike those of {self.signature}")
        if self.linkage in ("common", "appending"):
            raise self.error(f"functions cannot have '{self.linkage}' linkage")
        if self.no_inline and self.always_inline:
            raise self.error("no_inline and always_inline attributes are incompatible")
        if self.optimize_none and not self.no_inline:
            raise self.error("with optimize_none must also be no_inline")
        verify_comdat(self, self.comdat)
        self.verify_attribute_lists()
        if not self.is_declaration:
            self.verify_entry_block()
        elif self.linkage not in ("external", "extern_weak"):
            raise self.error("external functions must have 'external' or 'extern_weak' linkage")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = parse_keywords(parser, _KEYWORDS)
        attributes["sym_name"] = StringAttr(parser.symbol())
        signature = parse_signature(parser, allow_variadic=True)
        result, *others = signature.type.results or [void]
        if others:
            raise parser.error("an llvm function has zero or one result")
        type = FuncType(result, signature.type.inputs, signature.variadic)
        attributes |= {"function_type": TypeAttr(type), **signature.attributes}
        if parser.token == "vscale_range":
            raise parser.error("tierce does not support scalable vectors, and so no 'vscale_range'")
        attributes |= parse_comdat(parser)
        attributes |= parser.keyword_attribute_dict()
        return cls.create((), (), attributes, [cls.parse_body(parser, signature.arguments)])

    def print(self, printer: Printer) -> None:
        printer.write(f"{spell_keywords(self, _KEYWORDS)} @{spell_name(self.sym_name)}")
        printer.write(self.spell_signature(printer, self.type.variadic) + spell_comdat(self))
        self.print_rest(printer, {*SIGNATURE_KEYS, *_KEYWORDS, "comdat"} - {"sym_visibility"})
