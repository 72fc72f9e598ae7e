"""Calls: of functions, of intrinsics by name, and of inline assembly."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import islice
from typing import Self

from tierce.dialect import (
    FlatSymbolRef,
    I32Array,
    Parser,
    Printer,
    String,
    array_of,
    attribute,
    flag,
    integer_enum,
    optional_attribute,
    optional_result,
    parse_signature,
    template,
    type_attribute,
    variadic_operand,
)
from tierce.ir import ArrayAttr, Attribute, DictionaryAttr, Operation, StringAttr, SymbolRefAttr, Type, TypeAttr, Value
from tierce.ir.attributes import quote, spell_name
from tierce.ir.symbols import lookup
from tierce_llvm.dialects.llvm.arithmetic import fastmath_field
from tierce_llvm.dialects.llvm.attributes import CallingConvention, TailCall
from tierce_llvm.dialects.llvm.base import dialect
from tierce_llvm.dialects.llvm.functions import Func
from tierce_llvm.dialects.llvm.keywords import CONVENTION_KEYWORD, parse_keywords, spell_keywords
from tierce_llvm.dialects.llvm.records import MemoryEffects
from tierce_llvm.dialects.llvm.types import AnyValue, FuncType, PointerType, void

_KEYWORDS = {**CONVENTION_KEYWORD, "TailCallKind": (TailCall, TailCall.cases)}
BUNDLE_KEYS = ("op_bundle_sizes", "op_bundle_tags")


def parse_bundles(parser: Parser, attributes: dict[str, Attribute]) -> list[Value]:
    """`["tag"(%a : A), ...]`, if it comes next. Gives the operands, and puts the rest in `attributes`."""

    def bundle() -> tuple[str, list[Value]]:
        return parser.closing(parser.string(), "("), parser.closing(parser.typed_operands(), ")")

    bundles = parser.delimited("[", "]", bundle) if parser.token == "[" else []
    attributes["op_bundle_sizes"] = I32Array.wrap([len(values) for _, values in bundles])
    if bundles:
        attributes["op_bundle_tags"] = array_of(String).wrap([tag for tag, _ in bundles])
    return [value for _, values in bundles for value in values]


@template()
class Bundled(Operation):
    """An op whose last operands form tagged bundles."""

    op_bundle_operands: Sequence[Value]
    op_bundle_sizes, op_bundle_tags = attribute(I32Array), optional_attribute(array_of(String))

    @property
    def bundles(self) -> list[tuple[str, list[Value]]]:
        values = iter(self.op_bundle_operands)
        return [(tag, list(islice(values, n))) for tag, n in zip(self.op_bundle_tags or (), self.op_bundle_sizes)]

    def verify(self) -> None:
        sizes = self.op_bundle_sizes
        if len(sizes) != len(self.op_bundle_tags or ()):
            raise self.error(f"expected {len(sizes)} operand bundle tags, but has {len(self.op_bundle_tags or ())}")
        if sum(sizes) != len(self.op_bundle_operands) or min(sizes, default=0) < 0:
            raise self.error("has bundle operands that do not divide as 'op_bundle_sizes' says")

    def spell_bundles(self, printer: Printer) -> str:
        listed = ", ".join(f"{quote(tag)}({printer.typed_names(values)})" for tag, values in self.bundles)
        return f" [{listed}]" if listed else ""


@template()
class AnyCall(Bundled):
    """What the two kinds of call share."""

    values, op_bundle_operands = variadic_operand(AnyValue), variadic_operand(AnyValue)
    fastmath = fastmath_field()
    arg_attrs, res_attrs = optional_attribute(array_of(DictionaryAttr)), optional_attribute(array_of(DictionaryAttr))
    output = optional_result(AnyValue)

    @property
    def arguments(self) -> Sequence[Value]:
        return self.values

    @classmethod
    def assemble(
        cls,
        values: Sequence[Value],
        results: Sequence[Type],
        attributes: dict[str, Attribute],
        bundled: Sequence[Value] = (),
    ) -> Self:
        attributes.setdefault("op_bundle_sizes", I32Array.wrap(()))
        attributes["operandSegmentSizes"] = I32Array.wrap((len(values), len(bundled)))
        return cls.create([*values, *bundled], results, attributes)

    @classmethod
    def parse_rest(cls, parser: Parser, values: list[Value], attributes: dict[str, Attribute], indirect: bool) -> Self:
        bundled = parse_bundles(parser, attributes)
        attributes |= parser.closing(parser.attribute_dict(), ":")
        leading = [parser.closing(parser.type(), ",")] if indirect else []
        signature = parse_signature(parser)
        parser.resolve(values, [*leading, *signature.type.inputs])
        return cls.assemble(values, signature.type.results, attributes | signature.attributes, bundled)

    def print_rest(self, printer: Printer, elided: Collection[str]) -> None:
        def spell(values: Sequence[Value], listed: Sequence[DictionaryAttr] | None) -> str:
            extras = [f" {printer.show(each)}" if each.entries else "" for each in listed or ()] or [""] * len(values)
            return ", ".join(printer.show(value.type) + extra for value, extra in zip(values, extras))

        dictionary = printer.attribute_dict(self, [*elided, *BUNDLE_KEYS, "arg_attrs", "res_attrs"])
        leading = f"{printer.show(self.values[0].type)}, " if len(self.arguments) < len(self.values) else ""
        results = spell(self.results, self.res_attrs)
        results = results if self.results and not self.res_attrs else f"({results})"
        printer.write(f"{self.spell_bundles(printer)}{dictionary}")
        printer.write(f" : {leading}({spell(self.arguments, self.arg_attrs)}) -> {results}")


@dialect.op()
class Call(AnyCall):
    """Calls a function by its name or, if there is none, through the pointer that is the first operand."""

    callee, var_callee_type = optional_attribute(FlatSymbolRef), optional_attribute(type_attribute(FuncType))
    calling_convention = attribute(CallingConvention, default="ccc", key="CConv")
    tail_call_kind = attribute(TailCall, default="none", key="TailCallKind")
    memory_effects = optional_attribute(MemoryEffects)
    convergent, no_unwind, will_return = flag(), flag(), flag()
    no_inline, always_inline, inline_hint = flag(), flag(), flag()

    @classmethod
    def build(cls, callee: str | Value | Func, arguments: Sequence[Value] = (), result: Type = void) -> Self:
        """A `Func` brings its own result type, and is the only way to call one that is variadic."""
        attributes: dict[str, Attribute] = {}
        if isinstance(callee, Func):
            if callee.type.variadic:
                attributes["var_callee_type"] = TypeAttr(callee.type)
            attributes["CConv"] = CallingConvention.wrap(callee.calling_convention)
            result, callee = callee.type.result, callee.sym_name
        if isinstance(callee, str):
            attributes["callee"] = SymbolRefAttr(callee)
        else:
            arguments = [callee, *arguments]
        return cls.assemble(arguments, () if result is void else [result], attributes)

    @property
    def arguments(self) -> Sequence[Value]:
        return self.values[self.callee is None :]

    def verify(self) -> None:
        super().verify()
        type = self.var_callee_type
        if type and not type.variadic:
            raise self.error("expected var_callee_type to be a variadic function type")
        if self.callee is None:
            if not self.values or not isinstance(self.values[0].type, PointerType):
                raise self.error("must have either a `callee` attribute or a pointer as its first operand")
        elif not isinstance(function := lookup(self, self.callee), Func):
            raise self.error(f"'{self.callee}' does not reference an LLVM function in the current scope")
        elif function.type.variadic and not type:
            raise self.error("missing var_callee_type attribute for vararg call")
        else:
            type = function.type
        if type:
            given = tuple(value.type for value in self.arguments)
            if (given[: len(type.inputs)] if type.variadic else given) != type.inputs:
                raise self.error(f"passes ({', '.join(map(str, given))}) to a function of type {type}")
            if tuple(value.type for value in self.results) != type.results:
                raise self.error(f"has a result that does not match the function's type, {type}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = parse_keywords(parser, _KEYWORDS)
        values = [parser.operand()] if (indirect := parser.token.startswith("%")) else []
        if not indirect:
            attributes["callee"] = SymbolRefAttr(parser.symbol())
        values += parser.delimited("(", ")", parser.operand)
        if parser.accept("vararg"):
            parser.expect("(")
            attributes["var_callee_type"] = TypeAttr(parser.closing(parser.type(), ")"))
        return cls.parse_rest(parser, values, attributes, indirect)

    def print(self, printer: Printer) -> None:
        callee = printer.name(self.values[0]) if self.callee is None else f"@{spell_name(self.callee)}"
        printer.write(f"{spell_keywords(self, _KEYWORDS)} {callee}({printer.names(self.arguments)})")
        if self.var_callee_type:
            printer.write(f" vararg({printer.show(self.var_callee_type)})")
        self.print_rest(printer, [*_KEYWORDS, "callee", "var_callee_type"])


@dialect.op()
class CallIntrinsic(AnyCall):
    """Calls any of LLVM's intrinsics by its name, which need not spell out its overloaded types."""

    intrin = attribute(String)

    @classmethod
    def build(cls, name: str, arguments: Sequence[Value] = (), result: Type = void) -> Self:
        return cls.assemble(arguments, () if result is void else [result], {"intrin": StringAttr(name)})

    def verify(self) -> None:
        super().verify()
        if not self.intrin.startswith("llvm."):
            raise self.error("intrinsic name must start with 'llvm.'")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes: dict[str, Attribute] = {"intrin": StringAttr(parser.string())}
        return cls.parse_rest(parser, parser.delimited("(", ")", parser.operand), attributes, False)

    def print(self, printer: Printer) -> None:
        printer.write(f" {quote(self.intrin)}({printer.names(self.values)})")
        self.print_rest(printer, ["intrin"])


@dialect.op(
    format="""(`has_side_effects` $has_side_effects^)? (`is_align_stack` $is_align_stack^)?
        (`tail_call_kind` `=` $tail_call_kind^)? (`asm_dialect` `=` $asm_dialect^)?
        (`operand_attrs` `=` $operand_attrs^)? attr-dict $asm_string `,` $constraints operands
        `:` functional-type(operands, results)"""
)
class InlineAsm(Operation):
    """Runs a piece of the target's assembly language."""

    values = variadic_operand(AnyValue)
    asm_string, constraints, has_side_effects, is_align_stack = attribute(String), attribute(String), flag(), flag()
    tail_call_kind = attribute(TailCall, default="none")
    asm_dialect, operand_attrs = optional_attribute(integer_enum(["att", "intel"])), optional_attribute(ArrayAttr)
    output = optional_result(AnyValue)
