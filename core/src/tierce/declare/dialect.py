"""Dialects, and the definitions of their ops: what a declaration says, and the code derived from it."""

from __future__ import annotations

import builtins
import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from types import MethodType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, get_args

from tierce.declare.enums import Enumeration
from tierce.declare.fields import AttributeField, Group, Layout, ListField
from tierce.declare.kinds import Unit
from tierce.declare.traits import ImplicitTerminator, SameVariadicSize, Trait
from tierce.ir.interning import Attribute, Type
from tierce.ir.nodes import Operation

if TYPE_CHECKING:
    from tierce.text.parser import Parser
    from tierce.text.printer import Printer

_Op = TypeVar("_Op", bound=Operation)
_A = TypeVar("_A", bound=Attribute)
_T = TypeVar("_T", bound=Type)

_RESERVED = frozenset(dir(Operation)) - {"result"} | set(Operation.__annotations__)


class Directive(NamedTuple):
    """The code behind `custom<Name>(...)` in a format.

    `parse(parser, *references)` is given the arguments marked `ref` and returns the others (a tuple if there
    are several). `print(printer, *arguments)` is given them all. Both deal in the fields' Python values.
    """

    name: str
    parse: Callable[..., Any]
    print: Callable[..., None]


class Definition:
    """All that is declared of an op. Its constructor, parser, printer and verifier are generated on first use."""

    def __init__(
        self,
        cls: type[Operation],
        traits: Iterable[Trait],
        format: str | None,
        directives: Iterable[Directive],
    ) -> None:
        bases = [vars(base)["definition"] for base in cls.__mro__[1:] if "definition" in vars(base)]
        self.cls = cls
        self.dialect: Dialect | None = None
        self.format: str | None = format or next((base.format for base in bases if base.format), None)
        self.directives: dict[str, Directive] = {}
        self.traits: list[Trait] = []
        self.fields: dict[str, ListField | AttributeField] = {}
        for base in reversed(cls.__mro__):
            if base is not cls and (inherited := vars(base).get("definition")):
                self.fields.update(inherited.fields)
                self.directives.update(inherited.directives)
                self._add_traits(inherited.traits)
            self.fields.update({k: v for k, v in vars(base).items() if isinstance(v, ListField | AttributeField)})
        self.directives.update({directive.name: directive for directive in directives})
        self._add_traits(traits)
        if clash := _RESERVED.intersection(self.fields):
            raise TypeError(f"{cls.__name__} cannot have a field named {min(clash)!r}, which every op has")
        self.attributes = {k: v for k, v in self.fields.items() if isinstance(v, AttributeField)}
        self.layouts = {group: self._layout(group) for group in get_args(Group)}
        self.segment_keys = frozenset(filter(None, (layout.sizes_key for layout in self.layouts.values())))
        self.property_keys = self.segment_keys | {field.key for field in self.attributes.values()}
        self.terminator = next((t.terminator for t in self.traits if isinstance(t, ImplicitTerminator)), None)
        for name, field in self.fields.items():
            is_list = isinstance(field, ListField)
            setattr(cls, name, self.layouts[field.group].accessor(name) if is_list else field.accessor())  # type: ignore[union-attr]
        cls.definition, cls.traits = self, frozenset(self.traits)

    def _add_traits(self, traits: Iterable[Trait]) -> None:
        for trait in traits:
            self._add_traits(trait.implies)
            if trait not in self.traits:
                self.traits.append(trait)

    def _layout(self, group: Group) -> Layout:
        fields = {k: v for k, v in self.fields.items() if isinstance(v, ListField) and v.group == group}
        return Layout(group, fields, SameVariadicSize in self.traits)

    def span(self, op: Operation, name: str) -> range:
        """The positions, among all the op's operands or results, of those in the field `name`."""
        field = self.fields[name]
        assert isinstance(field, ListField)
        return self.layouts[field.group].span(op, name)

    @cached_property
    def has_custom_form(self) -> bool:
        return self.format is not None or self.cls.print is not Operation.print

    @cached_property
    def defaults(self) -> dict[str, Attribute]:
        """The attributes that mean the same as their absence."""
        fields = (field for field in self.attributes.values() if field.kind is not Unit)
        return {field.key: field.kind.wrap(field.default) for field in fields if field.default is not None}

    @cached_property
    def initialize(self) -> Callable[..., None]:
        from tierce.declare.generate_constructor import generate

        return generate(self)

    @cached_property
    def signature(self) -> inspect.Signature:
        """The constructor's."""
        return inspect.signature(MethodType(self.initialize, self))

    @cached_property
    def verify(self) -> Callable[[Operation], None]:
        """Checks the fields and the traits."""
        from tierce.declare.generate_verifier import generate

        return generate(self)

    @cached_property
    def parse(self) -> Callable[[Parser], Any]:
        from tierce.declare.generate_parser import generate

        return generate(self)

    @cached_property
    def print(self) -> Callable[[Operation, Printer], None]:
        from tierce.declare.generate_printer import generate

        return generate(self)


def template(
    *, traits: Iterable[Trait] = (), format: str | None = None, directives: Iterable[Directive] = ()
) -> Callable[[type[_Op]], type[_Op]]:
    """Declare the base of a family. Its ops inherit the fields, traits and format."""

    def declare(cls: type[_Op]) -> type[_Op]:
        Definition(cls, traits, format, directives)
        return cls

    return declare


class Dialect:
    """A namespace of ops, types and attributes.

    `materialize(attribute, type)` makes the constant op for a value that one of its ops folded to, or gives None.
    """

    def __init__(self, name: str, materialize: Callable[[Attribute, Type], Operation | None] | None = None) -> None:
        self.name = name
        self.materialize = materialize
        self.ops: dict[str, type[Operation]] = {}
        self.types: dict[str, Callable[[Parser], Type]] = {}
        self.attributes: dict[str, Callable[[Parser], Attribute]] = {}

    def op(
        self,
        name: str | None = None,
        *,
        traits: Iterable[Trait] = (),
        format: str | None = None,
        directives: Iterable[Directive] = (),
    ) -> Callable[[builtins.type[_Op]], builtins.type[_Op]]:
        """Declare an op. Its name defaults to the class's, in snake case."""

        def declare(cls: builtins.type[_Op]) -> builtins.type[_Op]:
            cls.name = f"{self.name}.{name or re.sub(r'(?<=.)(?=[A-Z])', '_', cls.__name__).lower()}"
            Definition(cls, traits, format, directives).dialect = self
            self.ops[cls.name] = cls
            return cls

        return declare

    def derive(
        self, base: builtins.type[_Op], name: str, *traits: Trait, summary: str | None = None, **members: Any
    ) -> builtins.type[_Op]:
        """Declare one row of a family: a subclass of `base` with more traits, and `members` as its body."""
        body = {"__doc__": summary or base.__doc__, "__module__": base.__module__, **members}
        return self.op(name, traits=traits)(type(name.title().replace("_", "").replace(".", ""), (base,), body))

    def type(self, name: str) -> Callable[[builtins.type[_T]], builtins.type[_T]]:
        """Declare `!dialect.name`. The class reads the rest with `parse`, and spells the whole with `spell`."""

        def declare(cls: builtins.type[_T]) -> builtins.type[_T]:
            self.types[name] = cls.parse
            return cls

        return declare

    def attribute(self, name: str) -> Callable[[builtins.type[_A]], builtins.type[_A]]:
        """Declare `#dialect.name`, as `type` does a type."""

        def declare(cls: builtins.type[_A]) -> builtins.type[_A]:
            self.attributes[name] = cls.parse
            cls.prefix = f"#{self.name}.{name}"  # type: ignore[attr-defined]
            return cls

        return declare

    def enum(self, name: str, cases: Sequence[str], *, bracketed: bool = True) -> Enumeration[str]:
        """Declare `#dialect.name<case>`, or without brackets `#dialect<name case>`."""
        kind = Enumeration[str](self.name, name, cases, bracketed)
        self.attributes[name] = kind.parse
        return kind

    def flags(
        self,
        name: str,
        cases: Sequence[str],
        groups: Mapping[str, Iterable[str]],
        *,
        separator: str = ",",
        bracketed: bool = True,
    ) -> Enumeration[frozenset[str]]:
        """Declare `#dialect.name<a,b>`. `groups` names sets of flags, and must name the empty one."""
        kind = Enumeration[frozenset[str]](self.name, name, cases, bracketed, groups, separator)
        self.attributes[name] = kind.parse
        return kind
