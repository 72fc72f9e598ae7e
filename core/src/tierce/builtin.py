"""The builtin dialect's ops, and the stand-ins for ops of unregistered dialects."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial

from tierce.declare import traits
from tierce.declare.dialect import Definition, Dialect
from tierce.declare.fields import (
    optional_attribute,
    region,
    variadic_operand,
    variadic_region,
    variadic_result,
    variadic_successor,
)
from tierce.declare.kinds import String, SymbolName
from tierce.interfaces import Fold
from tierce.ir import Attribute, Block, Operation, Region, Value

dialect = Dialect("builtin")

PROPERTIES = ""
"""The key under which an unregistered op keeps its `<...>` properties; no attribute can have it."""


@dialect.op(
    traits=[
        traits.Symbol, traits.SymbolTable, traits.IsolatedFromAbove, traits.GraphRegions, traits.NoTerminator,
        traits.SingleBlock, traits.NoRegionArguments, traits.AffineScope,
    ],
    format="($sym_name^)? attr-dict-with-keyword $body",
)  # fmt: skip
class Module(Operation):
    """A container of symbols."""

    default_dialect = "builtin"
    sym_name = optional_attribute(SymbolName)
    sym_visibility = optional_attribute(String)
    body = region()

    @classmethod
    def empty(cls) -> Module:
        return cls(body=Region(Block()))

    def __reduce__(self) -> tuple[Callable[..., Module], tuple[str]]:
        """It is pickled as its text."""
        from tierce.text.files import parse
        from tierce.text.printer import PrintOptions, to_text

        return partial(parse, allow_unregistered=True), (to_text(self, PrintOptions(locations=True)),)

    def __deepcopy__(self, copies: object) -> Module:
        return self.clone()

    def verify(self) -> None:
        for key in self.attributes.keys() - self.definition.property_keys:
            if "." not in key:
                raise self.error(f"can only contain attributes with dialect-prefixed names, found: '{key}'")


@dialect.op(traits=[traits.Pure], format="($inputs^ `:` type($inputs))? `to` type($outputs) attr-dict")
class UnrealizedConversionCast(Operation):
    """Stands where a partial conversion leaves values of one type with users that want another."""

    inputs, outputs = variadic_operand(), variadic_result()

    def verify(self) -> None:
        if not self.results:
            raise self.error("expected at least one result for cast operation")


@Fold.register(UnrealizedConversionCast)
def _cancel_casts(op: Operation, constants: Sequence[Attribute | None]) -> Sequence[Value] | None:
    wanted, values = [result.type for result in op.results], op.operands
    seen = {op}
    while [value.type for value in values] != wanted:
        source = values[0].owner if values else None
        if not isinstance(source, UnrealizedConversionCast) or source.results != values or source in seen:
            return None
        seen.add(source)
        values = source.operands
    return values


@cache
def unregistered(name: str) -> type[Operation]:
    """The class of the ops that have this name and no dialect."""

    class Unregistered(Operation):
        inputs, outputs = variadic_operand(), variadic_result()
        bodies, targets = variadic_region(), variadic_successor()

    Unregistered.name = name
    Definition(Unregistered, [traits.Unregistered], None, ())
    return Unregistered
