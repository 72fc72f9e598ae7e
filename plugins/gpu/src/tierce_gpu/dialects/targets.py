"""What the dialects of vendors share, such as the base of the attributes that name a gpu module's chip."""

from __future__ import annotations

import re
from typing import Any, ClassVar

from tierce import ir
from tierce.diagnostics import Error
from tierce.dialect import Directive, Kind, Parser, String
from tierce_gpu.dialects import gpu
from tierce_llvm.dialects import llvm

BarePointer = Directive(
    "Pointer",
    lambda parser: llvm.PointerType.parse(parser) if parser.token == "<" else parser.type(),
    lambda printer, type: printer.write(printer.show(type)),
)
"""A pointer type, which may be spelled as only its address space."""
Count = Kind[int](
    "integer",
    lambda found: isinstance(found, ir.IntegerAttr),
    lambda found: found.value,
    ir.IntegerAttr.of,
    spell=lambda found, _: str(found.value),
)
"""An integer that is spelled without a type."""


class TargetRecord(llvm.Record):
    """It has at least the keys `O`, `triple`, `chip` and `link`."""

    __slots__ = ()
    defaults: ClassVar[dict[str, Any]]

    def get(self, key: str) -> Any:
        found = super().get(key)
        return self.defaults.get(key) if found is None else found

    def check(self) -> None:
        if not 0 <= self.get("O") <= 3:
            raise Error("the optimization level must be a number between 0 and 3")
        for key in ("triple", "chip"):
            if not self.get(key):
                raise Error(f"the target {key} cannot be empty")
        if (files := self.get("link")) and not all(map(String.accepts, files.values)):
            raise Error("all the elements in the `link` array must be strings")

    @classmethod
    def parse(cls, parser: Parser) -> Any:
        return super().parse(parser) if parser.token == "<" else cls.of()

    def spell(self, show: ir.Show) -> str:
        return super().spell(show).removesuffix("<>")

    @classmethod
    def attach(cls, root: ir.Operation, names: str, **given: str) -> None:
        target = cls.of(**{key: value for key, value in given.items() if value != cls.defaults[key]})
        attach(root, names, target)

    @classmethod
    def chip_in(cls, root: ir.Operation) -> str | None:
        """The first that a gpu module names."""
        targets = (target for each in root.walk(gpu.Module) for target in each.targets or ())
        return next((target.get("chip") for target in targets if isinstance(target, cls)), None)


def attach(root: ir.Operation, names: str, target: ir.Attribute) -> None:
    """Add a target to the gpu modules whose names match a regular expression."""
    try:
        pattern = re.compile(names)
    except re.error as error:
        raise Error(f"'{names}' is no regular expression: {error}") from None
    for each in root.walk(gpu.Module):
        if pattern.search(each.sym_name):
            each.targets = tuple(dict.fromkeys([*(each.targets or ()), target]))
