"""What all function-like ops share: a name, a signature with attributes, and a body."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

from tierce.declare.dialect import template
from tierce.declare.fields import attribute, optional_attribute, optional_region
from tierce.declare.kinds import String, SymbolName, array_of, type_attribute
from tierce.declare.traits import AffineScope, AllocationScope, IsolatedFromAbove, Symbol
from tierce.ir.attributes import ArrayAttr, DictionaryAttr, StringAttr, TypeAttr, spell_name
from tierce.ir.interning import Attribute, Type
from tierce.ir.nodes import Block, Operation, Region, Value
from tierce.ir.symbols import is_public
from tierce.ir.types import FunctionType

if TYPE_CHECKING:
    from tierce.text.parser import Argument, Parser
    from tierce.text.printer import Printer

SIGNATURE_KEYS = ("sym_name", "sym_visibility", "function_type", "arg_attrs", "res_attrs")
_EMPTY = DictionaryAttr(())


class Signature(NamedTuple):
    """A parsed `(%a: T {attributes}, ...) -> results`."""

    arguments: list[Argument]
    """Empty if the arguments have no names."""
    type: FunctionType
    attributes: dict[str, Attribute]
    """`arg_attrs` and `res_attrs`, where there are any."""
    variadic: bool


def parse_signature(parser: Parser, allow_variadic: bool = False) -> Signature:
    arguments: list[Argument] = []
    dictionaries: dict[str, list[Attribute]] = {"arg_attrs": [], "res_attrs": []}
    variadic = False

    def typed(key: str) -> Type:
        type = parser.type()
        dictionaries[key].append(DictionaryAttr.of(parser.attribute_dict()))
        parser.skip_location()
        return type

    def parameter() -> Type | None:
        nonlocal variadic
        if variadic:
            raise parser.error("variadic arguments must be at the end of the argument list")
        if allow_variadic and parser.accept("..."):
            variadic = True
            return None
        named = parser.token.startswith("%")
        if dictionaries["arg_attrs"] and named != bool(arguments):
            raise parser.error("either all arguments have names or none does")
        if not named:
            return typed("arg_attrs")
        argument = parser.argument_name()
        parser.expect(":")
        arguments.append(argument.of(type := typed("arg_attrs")))
        return type

    inputs = tuple(filter(None, parser.delimited("(", ")", parameter)))
    results: list[Type] = []
    if parser.accept("->"):
        results = parser.delimited("(", ")", lambda: typed("res_attrs")) if parser.token == "(" else [parser.type()]
    attributes: dict[str, Attribute] = {
        key: ArrayAttr(tuple(listed)) for key, listed in dictionaries.items() if set(listed) - {_EMPTY}
    }
    return Signature(arguments, FunctionType(inputs, tuple(results)), attributes, variadic)


@template(traits=[Symbol, IsolatedFromAbove, AffineScope, AllocationScope])
class FunctionLike(Operation):
    """A function. A dialect with a function type of its own redeclares that field and overrides `signature`."""

    sym_name = attribute(SymbolName)
    function_type = attribute(type_attribute(FunctionType))
    sym_visibility = optional_attribute(String)
    arg_attrs = optional_attribute(array_of(DictionaryAttr))
    res_attrs = optional_attribute(array_of(DictionaryAttr))
    body = optional_region()

    @property
    def signature(self) -> FunctionType:
        return self.function_type

    @property
    def is_declaration(self) -> bool:
        return not self.body.blocks

    @property
    def arguments(self) -> Sequence[Value]:
        return self.body.block.arguments

    def add_entry_block(self) -> Block:
        return self.body.insert(Block(self.signature.inputs))

    def retype(self, results: Iterable[Type] | None = None) -> None:
        """Bring the type into line with the arguments of the entry block, and with new results if they are given."""
        kept = self.signature.results if results is None else tuple(results)
        self.function_type = FunctionType(tuple(argument.type for argument in self.arguments), kept)

    def argument_attributes(self, position: int) -> dict[str, Attribute]:
        return dict(self.arg_attrs[position].entries) if self.arg_attrs else {}

    def set_argument_attribute(self, position: int, key: str, value: Attribute) -> None:
        listed = list(self.arg_attrs or [_EMPTY] * len(self.signature.inputs))
        listed[position] = DictionaryAttr.of({**self.argument_attributes(position), key: value})
        self.arg_attrs = tuple(listed)

    def verify(self) -> None:
        self.verify_attribute_lists()
        if not self.is_declaration:
            self.verify_entry_block()
        elif is_public(self):
            raise self.error("symbol declaration cannot have public visibility")

    def verify_attribute_lists(self) -> None:
        signature = self.signature
        for role, listed, types in (
            ("argument", self.arg_attrs, signature.inputs),
            ("result", self.res_attrs, signature.results),
        ):
            if listed is not None and len(listed) != len(types):
                raise self.error(f"has {len(listed)} {role} attribute dictionaries for {len(types)} {role}s")
            if any("." not in key for dictionary in listed or () for key, _ in dictionary.entries):
                raise self.error(f"{role}s may only have dialect attributes")

    def verify_entry_block(self) -> None:
        if (found := tuple(argument.type for argument in self.arguments)) != self.signature.inputs:
            listed = ", ".join(map(str, found))
            raise self.error(f"entry block takes ({listed}), which does not match the signature {self.signature}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes: dict[str, Attribute] = {}
        if parser.token in ("public", "private", "nested"):
            attributes["sym_visibility"] = StringAttr(parser.advance())
        attributes["sym_name"] = StringAttr(parser.symbol())
        signature = parse_signature(parser)
        attributes |= {"function_type": TypeAttr(signature.type), **signature.attributes}
        start, had_visibility = parser.position, "sym_visibility" in attributes
        if "sym_visibility" in parser.keyword_attribute_dict(attributes) and not had_visibility:
            raise parser.error("'sym_visibility' is an inferred attribute: write it before the function's name", start)
        return cls.create((), (), attributes, [cls.parse_body(parser, signature.arguments)])

    @staticmethod
    def parse_body(parser: Parser, arguments: Sequence[Argument]) -> Region:
        if parser.token != "{":
            return Region()
        if parser.tokens[parser.position + 1] == "}":
            raise parser.error("expected non-empty function body")
        return parser.region(arguments)

    def print(self, printer: Printer) -> None:
        visibility = f" {self.sym_visibility}" if self.sym_visibility else ""
        printer.write(f"{visibility} @{spell_name(self.sym_name)}{self.spell_signature(printer)}")
        self.print_rest(printer, SIGNATURE_KEYS)

    def print_rest(self, printer: Printer, elided: Collection[str]) -> None:
        """The attribute dictionary and the body."""
        printer.write(printer.attribute_dict(self, elided, keyword=True))
        if not self.is_declaration:
            printer.write(" ")
            printer.region(self.body, arguments=False)

    def spell_signature(self, printer: Printer, variadic: bool = False) -> str:
        def spell(types: Sequence[Type], listed: Sequence[DictionaryAttr] | None) -> list[str]:
            pairs = zip(types, listed or [_EMPTY] * len(types), strict=True)
            return [printer.show(t) + ("" if extra is _EMPTY else f" {printer.show(extra)}") for t, extra in pairs]

        signature = self.signature
        inputs, results = spell(signature.inputs, self.arg_attrs), spell(signature.results, self.res_attrs)
        if not self.is_declaration:
            inputs = [f"{printer.name(value)}: {text}" for value, text in zip(self.arguments, inputs, strict=False)]
        text = f"({', '.join(inputs + ['...'] * variadic)})"
        if len(results) == 1 and not self.res_attrs and not isinstance(signature.results[0], FunctionType):
            return f"{text} -> {results[0]}"
        return f"{text} -> ({', '.join(results)})" if results else text
