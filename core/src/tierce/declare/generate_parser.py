"""Generates the parser of an op's custom form from its format.

The generated code keeps each operand, region and successor field in `v_NAME`, the types of an operand or
result field in `t_NAME`, and the attributes in `attributes`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tierce.declare.code import Code
from tierce.declare.fields import AttributeField, ListField
from tierce.declare.format import Element, read_format
from tierce.declare.generate_constructor import infer_results
from tierce.declare.kinds import Unit
from tierce.diagnostics import Error
from tierce.ir.attributes import unit
from tierce.ir.interning import Type
from tierce.ir.nodes import Operation, Region

if TYPE_CHECKING:
    from tierce.declare.dialect import Definition
    from tierce.text.parser import Parser

_ITEM = {"operands": "operand", "successors": "successor", "regions": "region"}
_SIGIL = {"operands": "%", "successors": "^", "regions": "{"}


def _only(types: tuple[Type, ...], name: str, optional: bool) -> Type | None:
    if len(types) > 1 or not (types or optional):
        raise Error(f"expected one type for '{name}', but got {len(types)}")
    return types[0] if types else None


def _infer_checked(op: Operation) -> None:
    # Inference may rely on the fields being valid, and the results cannot be checked before they exist.
    definition = op.definition
    for name, field in definition.layouts["operands"].fields.items():
        for position in definition.span(op, name):
            if not field.constraint[type := op.operands[position].type]:
                raise op.error(f"operand #{position} ({name}) must be {field.constraint.description}, but got '{type}'")
    for attribute in definition.attributes.values():
        found = op.attributes.get(attribute.key)
        if not (attribute.kind.accepts(found) if found else attribute.optional):
            raise op.error(f"requires attribute '{attribute.key}': {attribute.kind.description}")
    infer_results(op)


class _Generator(Code):
    def __init__(self, definition: Definition) -> None:
        super().__init__(definition, "parse")
        self.root = read_format(definition)
        self.typed = {element.text for element in self.root.walk() if element.kind == "type"}
        self.all_operands = any(element.kind == "operands" for element in self.root.walk())

    def arity(self, name: str) -> str:
        field = self.definition.fields.get(name)
        return field.arity if isinstance(field, ListField) else "variadic"

    def starts(self, element: Element) -> str:
        """A test of whether the element comes next."""
        field = self.definition.fields.get(element.text)
        if element.kind == "literal":
            return f"parser.tokens[parser.position] == {element.text!r}"
        if element.kind == "type":
            return "parser.at_type()"
        if isinstance(field, AttributeField):
            return f"{self.refer(field.kind.starts)}(parser)"
        return f"parser.token[:1] == {_SIGIL[field.group if field else 'operands']!r}"

    def emit(self, element: Element) -> None:
        kind, text = element.kind, element.text
        if kind == "literal":
            if text.strip():
                self.line(f"if parser.tokens[parser.position] != {text!r}: parser.expect({text!r})")
                self.line("parser.position += 1")
        elif kind in ("field", "qualified"):
            self.field(element)
        elif kind == "operands":
            self.line("v_operands = parser.operands()")
        elif kind == "type":
            read = {
                "one": "type()",
                "optional": "type() if parser.at_type() else None",
                "variadic": "types()",
            }
            known = "parser.known_types" if self.arity(text) == "one" else None
            self.read(f"t_{text}", f"parser.{read[self.arity(text)]}", known)
        elif kind == "functional-type":
            self.line("signature = parser.function_type()")
            for side, child in zip(("inputs", "results"), element.children, strict=True):
                types, arity = f"signature.{side}", self.arity(child.text)
                if arity != "variadic":
                    types = f"{self.refer(_only)}({types}, {child.text!r}, {arity == 'optional'})"
                self.line(f"t_{child.text} = {types}")
        elif kind == "attr-dict":
            self.line("if parser.tokens[parser.position] == '{': parser.attribute_dict(attributes)")
        elif kind == "attr-dict-with-keyword":
            self.line("parser.keyword_attribute_dict(attributes)")
        elif kind == "custom":
            self.custom(element)
        elif kind == "oilist":
            self.line("seen = set()")
            with self.suite("while True"):
                for number, clause in enumerate(element.children):
                    with self.suite(f"if {number} not in seen and {self.starts(clause.children[0])}"):
                        self.line(f"seen.add({number})")
                        self.emit_all(clause.children)
                        self.line("continue")
                self.line("break")
        else:
            self.group(element)

    def read(self, local: str, call: str, known: str | None) -> None:
        """Most operands and types are one token that the table `known` already has, which saves the call."""
        if known:
            self.line(f"if {local} := {known}.get(parser.tokens[parser.position]): parser.position += 1")
        self.line(f"{'else: ' if known else ''}{local} = {call}")

    def emit_all(self, elements: tuple[Element, ...]) -> None:
        for element in elements:
            self.emit(element)

    def group(self, element: Element) -> None:
        children = tuple(child for child in element.children if child.kind != "literal" or child.text.strip())
        if children[0].kind == "custom":  # a directive says that it was absent by reading nothing
            self.line("start = parser.position")
            self.emit(children[0])
            test, children = "parser.position != start", children[1:]
        else:
            test = self.starts(children[0])
        with self.suite(f"if {test}"):
            self.emit_all(children)
        with self.suite("else"):
            self.emit_all(element.otherwise)

    def field(self, element: Element) -> None:
        name, field = element.text, self.definition.fields[element.text]
        if isinstance(field, AttributeField):
            read = self.refer(unit) if field.kind is Unit else f"{self.refer(field.kind.parse)}(parser)"
            guard = f"if {self.starts(element)}: " if field.optional and element in self.root.children else ""
            self.line(f"{guard}attributes[{field.key!r}] = {read}")
            return
        item = f"parser.{_ITEM[field.group]}"
        if field.arity == "one":
            self.read(f"v_{name}", f"{item}()", "parser.values" if field.group == "operands" else None)
        elif field.group == "operands" and field.arity == "variadic":
            self.line(f"v_{name} = parser.operands()")
        else:
            read = f"{item}()" if field.arity == "optional" else f"parser.comma_list({item})"
            self.line(f"if {self.starts(element)}: v_{name} = {read}")

    def custom(self, element: Element) -> None:
        references, targets, stores = ["parser"], [], []
        for argument in element.children:
            inner = argument.children[0] if argument.kind == "ref" else argument
            field = self.definition.attributes.get(inner.text)
            if inner.kind == "attr-dict":
                references.append("attributes")
                continue
            local = f"{'t' if inner.kind == 'type' else 'v'}_{inner.text or inner.kind}"
            if argument.kind != "ref":
                targets.append(local)
                if field:
                    stores.append(f"{self.refer(field.store)}(attributes, {local})")
            elif field:
                stored = f"attributes[{field.key!r}]"
                unwrapped = f"{self.refer(field.kind.unwrap)}({stored})"
                references.append(f"{unwrapped} if {field.key!r} in attributes else {self.refer(field.default)}")
            else:
                references.append(local)
        call = f"{self.refer(self.definition.directives[element.text].parse)}({', '.join(references)})"
        self.line(f"{', '.join(targets)} = {call}" if targets else call)
        for store in stores:
            self.line(store)

    def resolve_operands(self, known: dict[str, str]) -> str:
        layout = self.definition.layouts["operands"]
        flat = "v_operands" if self.all_operands else self.flatten(layout, "v_")
        if "operands" in self.typed:
            self.line(f"parser.resolve({flat}, t_operands)")
            return flat
        if self.all_operands:
            raise Error(f"the format of {self.definition.cls.name} needs type(operands)")
        for name, field in layout.fields.items():
            type = f"t_{name}" if name in self.typed else self.inferred_type(field, known)
            if type is None:
                raise Error(f"the format of {self.definition.cls.name} does not give the type of ${name}")
            if field.arity != "variadic":
                guard = f"v_{name} and " if field.arity == "optional" else ""
                self.line(f"if {guard}v_{name}.type is not (type := {type}): parser.resolve_one(v_{name}, type)")
            elif name in self.typed:
                self.line(f"parser.resolve(v_{name}, {type})")
            else:
                self.line(f"for value in v_{name}: parser.resolve_one(value, {type})")
        return flat

    def result_types(self, known: dict[str, str]) -> str | None:
        if "results" in self.typed:
            return "t_results"
        layout = self.definition.layouts["results"]
        for name, field in layout.fields.items():
            if name in self.typed:
                continue
            type = self.inferred_type(field, known) if field.arity == "one" else None
            if type is None:
                return None
            self.line(f"t_{name} = {type}")
        self.store_sizes(layout, "t_")
        return self.flatten(layout, "t_")

    def generate(self) -> Callable[[Parser], Any]:
        layouts = self.definition.layouts
        self.line("attributes = {}")
        for group, layout in layouts.items():
            for name, field in layout.fields.items():
                if group == "regions" and field.arity != "variadic":
                    self.line(f"v_{name} = {self.refer(Region)}()")
                elif field.arity != "one":
                    self.line(f"v_{name} = t_{name} = {'()' if field.arity == 'variadic' else None}")
        if self.all_operands or self.typed & {"operands", "results"}:
            self.line("v_operands = t_operands = t_results = ()")
        self.emit_all(self.root.children)
        known = {name: f"t_{name}" for name in sorted(self.typed) if self.arity(name) == "one"}
        operands = self.resolve_operands(known)
        if not self.all_operands:
            self.store_sizes(layouts["operands"], "v_")
            known |= {n: f"v_{n}.type" for n, f in layouts["operands"].fields.items() if f.arity == "one"}
        results = self.result_types(known)
        regions, successors = (self.flatten(layouts[group], "v_") for group in ("regions", "successors"))
        self.line(f"op = {self.refer(object.__new__)}({self.refer(self.definition.cls)})")
        self.line(f"op.populate({operands}, {results or ()}, attributes, {regions}, {successors})")
        if results is None:
            self.line(f"{self.refer(_infer_checked)}(op)")
        self.line("return op")
        return self.function("parser")


def generate(definition: Definition) -> Callable[[Parser], Any]:
    return _Generator(definition).generate()
