"""Work that runs passes in; the module as each of those left it out."""

from collections.abc import Callable
from typing import NamedTuple

from tierce import ir, plugins
from tierce.builtin import Module
from tierce.ir.symbols import symbol_name
from tierce.manifest import hookimpl


class Stage(NamedTuple):
    name: str
    where: str
    """The pass with its number and the function that it ran on, for a message."""
    module: Module


class _Recorder:
    """A plugin that keeps the whole module after each outermost pass."""

    def __init__(self) -> None:
        self.stages: list[Stage] = []
        self.depth = 0

    @hookimpl
    def tierce_before_pass(self) -> None:
        self.depth += 1

    @hookimpl
    def tierce_after_pass(self, name: str, op: ir.Operation) -> None:
        self.depth -= 1
        root = [op, *op.ancestors()][-1]
        if not self.depth and isinstance(root, Module):
            target = f" on @{symbol_name(op)}" if op is not root and symbol_name(op) else ""
            self.stages.append(Stage(name, f"pass {len(self.stages) + 1}, '{name}'{target},", root.clone()))


def record(work: Callable[[], object]) -> list[Stage]:
    with plugins.registered(recorder := _Recorder()):
        work()
    return recorder.stages
