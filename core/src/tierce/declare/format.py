"""Reads MLIR's assembly-format language into the elements that parsers and printers are generated from."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from tierce.diagnostics import Error, suggestion

if TYPE_CHECKING:
    from tierce.declare.dialect import Definition

_TOKEN = re.compile(r"`[^`]*`|\$?[\w-]+|\S")


class Element(NamedTuple):
    """`kind` is "literal", "field", "group" or a directive's name; `text` is a literal or a name.

    A group has its elements in `children`, those of its else branch in `otherwise`, and its anchor in `text`.
    An oilist has a group for each clause. `type` holds the field or list whose types it stands for in `text`.
    """

    kind: str
    text: str = ""
    children: tuple[Element, ...] = ()
    otherwise: tuple[Element, ...] = ()

    def walk(self) -> list[Element]:
        return [self, *(inner for child in self.children + self.otherwise for inner in child.walk())]


class _Reader:
    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self.tokens = [*_TOKEN.findall(definition.format or ""), ""][::-1]
        self.anchors: list[Element] = []

    def fault(self, message: str) -> Error:
        return Error(f"in the format of {self.definition.cls.name}: {message}")

    def accept(self, token: str) -> bool:
        found = self.tokens[-1] == token
        if found:
            self.tokens.pop()
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.fault(f"expected {token!r}, found {self.tokens[-1]!r}")

    def sequence(self) -> tuple[Element, ...]:
        elements = []
        while self.tokens[-1] not in ("", ")", "|"):
            elements.append(self.element())
            if self.accept("^"):
                self.anchors.append(elements[-1])
            self.accept(",")
        return tuple(elements)

    def parenthesised(self) -> tuple[Element, ...]:
        self.expect("(")
        elements = self.sequence()
        self.expect(")")
        return elements

    def element(self) -> Element:
        if self.tokens[-1] == "(":
            return self.group()
        token = self.tokens.pop()
        if token[0] == "`":
            return Element("literal", token[1:-1].replace("\\n", "\n"))
        if token[0] == "$":
            if token[1:] not in self.definition.fields:
                raise self.fault(f"there is no field {token}{suggestion(token[1:], self.definition.fields)}")
            return Element("field", token[1:])
        if token in ("attr-dict", "attr-dict-with-keyword", "operands", "results"):
            return Element(token)
        if token in ("type", "functional-type"):
            types = tuple(Element("type", child.text or child.kind) for child in self.parenthesised())
            return types[0] if token == "type" else Element(token, children=types)
        if token == "qualified":
            (inner,) = self.parenthesised()
            return inner._replace(kind=token) if inner.text in self.definition.attributes else inner
        if token == "ref":
            return Element(token, children=self.parenthesised())
        if token == "custom":
            self.expect("<")
            name = self.tokens.pop()
            self.expect(">")
            if name not in self.definition.directives:
                raise self.fault(f"{name} is not among the op's directives")
            return Element(token, name, self.parenthesised())
        if token == "oilist":
            self.expect("(")
            clauses = [self.sequence()]
            while self.accept("|"):
                clauses.append(self.sequence())
            self.expect(")")
            return Element(token, children=tuple(Element("group", _named(c), c) for c in clauses))
        raise self.fault(f"unknown element {token!r}")

    def group(self) -> Element:
        outer, self.anchors = self.anchors, []
        elements = self.parenthesised()
        otherwise = self.parenthesised() if self.accept(":") else ()
        self.expect("?")
        if len(self.anchors) != 1:
            raise self.fault("an optional group needs exactly one anchor, marked ^")
        anchor, self.anchors = _named(tuple(self.anchors)), outer
        return Element("group", anchor, elements, otherwise)


def _named(elements: tuple[Element, ...]) -> str:
    """The first field or list that the elements mention."""
    mentioned = (inner for element in elements for inner in element.walk())
    return next(e.text or e.kind for e in mentioned if e.kind in ("field", "qualified", "type", "operands"))


def read_format(definition: Definition) -> Element:
    """The format as one group without an anchor."""
    reader = _Reader(definition)
    elements = reader.sequence()
    reader.expect("")
    root = Element("group", "", elements)
    if not any(element.kind.startswith("attr-dict") for element in root.walk()):
        raise reader.fault("there is no attr-dict, so attributes would be lost in printing")
    return root
