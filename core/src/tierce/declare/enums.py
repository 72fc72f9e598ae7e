"""Enumerations and sets of flags as kinds of attribute. Their Python values are the keywords."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from tierce.declare.kinds import Kind
from tierce.diagnostics import Error
from tierce.ir.attributes import IntegerAttr, spell_name
from tierce.ir.interning import Attribute, Show, Type, interned
from tierce.ir.types import i64

if TYPE_CHECKING:
    from tierce.text.parser import Parser

_T = TypeVar("_T")


def integer_enum(cases: Sequence[str] | Mapping[str, int], type: Type = i64) -> Kind[str]:
    """A keyword in the custom form that is stored as an integer, as `arith.cmpi`'s predicate is."""
    numbers = cases if isinstance(cases, Mapping) else {case: i for i, case in enumerate(cases)}
    stored: dict[str, Attribute] = {case: IntegerAttr(number, type) for case, number in numbers.items()}
    keywords = {attribute: case for case, attribute in stored.items()}
    return Kind(
        f"{type} attribute that stands for one of {', '.join(stored)}",
        keywords.__contains__,
        keywords.__getitem__,
        stored.__getitem__,
        parse=lambda parser: stored[parser.one_of(stored)],
        spell=lambda attribute, _: spell_name(keywords[attribute]),
        starts=lambda parser: parser.token.strip('"') in stored,
    )


@interned
class EnumAttr(Attribute):
    """A case of a dialect's enumeration, or a set of its flags."""

    enumeration: Enumeration[Any]
    value: str | frozenset[str]

    def check(self) -> None:
        cases = self.enumeration.cases
        for case in {self.value} if isinstance(self.value, str) else self.value:
            if case not in cases:
                raise Error(f"{case!r} is no case of a {self.enumeration.description}; those are {', '.join(cases)}")

    def spell(self, show: Show) -> str:
        of = self.enumeration
        body = of.spell(self, show)
        return f"#{of.dialect}.{of.name}{body}" if of.bracketed else f"#{of.dialect}<{of.name} {body}>"


class Enumeration(Kind[_T], Generic[_T]):
    """Make one with `Dialect.enum` or `Dialect.flags`."""

    def __init__(
        self,
        dialect: str,
        name: str,
        cases: Sequence[str],
        bracketed: bool,
        groups: Mapping[str, Iterable[str]] | None = None,
        separator: str = ",",
    ) -> None:
        self.dialect, self.name, self.cases, self.bracketed = dialect, name, cases, bracketed
        self.groups = None if groups is None else {group: frozenset(flags) for group, flags in groups.items()}
        self.separator = separator
        super().__init__(
            f"#{dialect}.{name} attribute",
            lambda attribute: isinstance(attribute, EnumAttr) and attribute.enumeration is self,
            lambda attribute: attribute.value,
            lambda value: EnumAttr(self, value if groups is None else frozenset(value)),
            parse=self._parse,
            spell=self._spell,
            starts=lambda parser: parser.token == "<" if bracketed else parser.token in (*cases, *(groups or ())),
        )

    def _parse(self, parser: Parser) -> Attribute:
        if parser.token.startswith("#"):
            return parser.attribute()
        if self.bracketed:
            parser.expect("<")
        value: str | frozenset[str]
        if self.groups is None:
            value = parser.one_of(self.cases)
        else:
            value = frozenset()
            while True:
                word = parser.one_of([*self.cases, *self.groups])
                value |= self.groups.get(word, {word})
                if not parser.accept(self.separator.strip()):
                    break
        if self.bracketed:
            parser.expect(">")
        return EnumAttr(self, value)

    def _spell(self, attribute: EnumAttr, show: Show) -> str:
        value = attribute.value
        if isinstance(value, str):
            body = spell_name(value)
        else:
            named = (group for group, flags in (self.groups or {}).items() if flags == value)
            body = next(named, self.separator.join(case for case in self.cases if case in value))
        return f"<{body}>" if self.bracketed else body
