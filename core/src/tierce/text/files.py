"""A whole file in, with its aliases and the resources at its end; a module out."""

from __future__ import annotations

from typing import NamedTuple

from tierce import plugins
from tierce.builtin import Module
from tierce.bulk import bulk_work
from tierce.diagnostics import Error
from tierce.ir import Attribute, Type
from tierce.text.elements_parser import hex_bytes
from tierce.text.parser import Parser
from tierce.verifier import verify


class Refusal(NamedTuple):
    """A text that the parser or the verifier refused, as the plugins' readers are offered it."""

    text: str
    name: str
    first_line: int
    allow_unregistered: bool
    error: Error


def parse(text: str, *, name: str = "<input>", first_line: int = 1, allow_unregistered: bool = False) -> Module:
    """Read and verify MLIR text. Diagnostics call it `name`."""
    if not isinstance(text, str):
        raise Error(f"expected MLIR text as a str, but got a {type(text).__name__}")
    if text.endswith(".mlir") and len(text.split(maxsplit=1)) == 1:
        raise Error(f"expected MLIR text, but got the file name '{text}'; pass the file's contents")
    try:
        module = parse_module(text, name, first_line, allow_unregistered)
        verify(module)
        return module
    except Error as error:
        refusal = Refusal(text.removeprefix("\ufeff"), name, first_line, allow_unregistered, error)
    for reader in filter(plugins.Listed.loads, plugins.listing("readers").values()):
        read: Module | None = reader.load()(refusal)
        if read is not None:
            return read
    raise refusal.error


def parse_module(text: str, name: str = "<input>", first_line: int = 1, allow_unregistered: bool = False) -> Module:
    """The file's ops in a module, unverified."""
    return read_module(Parser(text.removeprefix("\ufeff"), name, first_line, allow_unregistered))


def read_module(parser: Parser) -> Module:
    """As `parse_module`, with a parser of the caller's own."""
    with bulk_work():
        module = Module.empty()
        module.location = parser.location()
        try:
            while token := parser.token:
                if token == "{-#":
                    _metadata(parser)
                elif token[0] in "#!":
                    _alias(parser)
                else:
                    module.body.block.insert(parser.operation())
        except RecursionError:
            raise parser.error("the text is nested too deeply") from None
        parser.check_all_defined()
        for location, position in parser.deferred_locations:
            parser.position = position
            origin = parser.location_text()
            if location:
                location.origin = origin
    only = module.body.block.first
    if isinstance(only, Module) and only.next is None:
        only.detach()
        return only
    return module


def parse_type(text: str) -> Type:
    parser = Parser(text)
    return parser.closing(parser.type(), "")


def parse_attribute(text: str) -> Attribute:
    parser = Parser(text)
    return parser.closing(parser.attribute(), "")


def _alias(parser: Parser) -> None:
    name = parser.token
    if name in parser.known_types or name in parser.known_attributes:
        raise parser.error(f"redefinition of alias '{name}'")
    if "." in name:
        raise parser.error("names with a '.' are reserved for dialects' types and attributes")
    parser.advance()
    parser.expect("=")
    if name[0] == "!":
        parser.known_types[name] = parser.type()
    else:
        parser.known_attributes[name] = parser.attribute()


def _metadata(parser: Parser) -> None:
    def blob() -> None:
        resource = parser.closing(parser.resource(), ":")
        data = hex_bytes(parser)
        alignment = int.from_bytes(data[:4], "little")
        if len(data) < 4 or alignment & (alignment - 1):
            raise parser.error("a blob must start with its alignment, a power of 2 in 4 bytes", parser.position - 1)
        resource.data, resource.alignment = data[4:], alignment

    def foreign() -> None:  # other tools' settings, which say nothing about the IR
        parser.advance()
        parser.expect(":")
        parser.advance()

    def section() -> None:
        of_dialects = parser.one_of(("dialect_resources", "external_resources")) == "dialect_resources"
        parser.expect(":")

        def group() -> None:
            parser.closing(parser.one_of(("builtin",)) if of_dialects else parser.keyword(), ":")
            parser.delimited("{", "}", blob if of_dialects else foreign)

        parser.delimited("{", "}", group)

    parser.delimited("{-#", "#-}", section)
