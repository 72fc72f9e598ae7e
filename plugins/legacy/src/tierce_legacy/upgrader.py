"""Walks freshly parsed IR and gives each op the operands, attributes and regions that it has today."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

from tierce import ir
from tierce.diagnostics import Error, Location, Note
from tierce.ir import Operation, Value
from tierce.rewrite import Builder
from tierce_legacy.evidence import Change, NoUpgrade
from tierce_legacy.syntax.parser import OldParser, qualified

_Op = TypeVar("_Op", bound=Operation)

Upgrade = Callable[[Operation, "Upgrader"], None]

EVERY_OP = "*"
_UPGRADES: defaultdict[str, list[Upgrade]] = defaultdict(list)


def upgrade(names: str) -> Callable[[Upgrade], Upgrade]:
    """Register an upgrade, by today's names for ops that have one. It must leave a current op as it is."""

    def register(function: Upgrade) -> Upgrade:
        for name in names.split():
            _UPGRADES[name].append(function)
        return function

    return register


def _refuse_cycles(ops: Sequence[Operation]) -> None:
    """Upgrades run ahead of the verifier and follow values back to their sources, which must come to an end."""
    sources = {op: [value.owner for value in op.operands if isinstance(value.owner, Operation)] for op in ops}
    try:
        TopologicalSorter(sources).prepare()
    except CycleError as cycle:
        raise Error("this op depends on its own result", cycle.args[1][0].location) from None


class Upgrader(Builder):
    """A builder that stands before the op being upgraded, with its location."""

    def __init__(self, parser: OldParser) -> None:
        super().__init__()
        self.parser = parser
        self.evidence = parser.evidence
        self.remarks: list[Note] = []
        """Held back until the text is known to be old."""

    def run(self, module: Operation) -> None:
        ops = module.walk(post_order=True)
        _refuse_cycles(ops)
        for op in ops:
            self._apply(op, _UPGRADES[EVERY_OP])
        for op in ops:
            if op.parent or op is module:
                self._apply(op, _UPGRADES.get(op.name, ()))

    def _apply(self, op: Operation, upgrades: Sequence[Upgrade]) -> None:
        for function in upgrades:
            self.stand_before(op)
            try:
                function(op, self)
            except Error as error:
                error.location = error.location or op.location
                raise
            except (ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError) as fault:
                # No verifier knows the old ops, and the generic form can give one any operands and attributes.
                message = f"'{self.spelled(op)}' lacks the operands, attributes or types that it had in old MLIR"
                raise Error(message, op.location) from fault
            if op.parent is None and self.block is not None:
                return

    def stand_before(self, op: Operation) -> None:
        self.block, self.anchor, self.location = op.parent, op, op.location

    def note(self, change: Change) -> None:
        self.evidence.note(change, self.location or Location(self.parser.source, 0))

    def refuse(self, op: Operation, what: str) -> NoUpgrade:
        return NoUpgrade(f"'{self.spelled(op)}' {what} is old MLIR that has no upgrade", op.location)

    def spelled(self, op: Operation) -> str:
        """The op's name as the user wrote it."""
        return self._token(op).strip('"')

    def was(self, op: Operation, name: str) -> bool:
        return qualified(self.spelled(op)) == name

    def is_generic(self, op: Operation) -> bool:
        return self._token(op).startswith('"')

    def _token(self, op: Operation) -> str:
        return self.parser.tokens[op.location.token] if op.location else op.name

    def make(self, op: Operation) -> Value:
        """Insert an op without folding it: the user's program should stay recognisable."""
        return self.insert(op).result

    def insert(self, op: _Op) -> _Op:
        for inner in op.walk():
            inner.location = inner.location or self.location
        return super().insert(op)

    def replace(self, op: Operation, new: Operation | Sequence[Value]) -> None:
        """Put a detached op, or values, in the place of `op`."""
        values = self.insert(new).results if isinstance(new, Operation) else new
        if op.results:
            stated, found = (", ".join(str(value.type) for value in each) for each in (op.results, values))
            if stated != found:
                raise Error(f"'{self.spelled(op)}' is said to give ({stated}), but it gives ({found})")
            for old, value in zip(op.results, values):
                old.replace_uses(value)
        self.anchor = op.next
        op.erase()

    def rename(self, op: Operation, name: str, result_types: Sequence[ir.Type] | None = None) -> Operation:
        """Replace an op by another with the same operands, attributes and regions."""
        types = ir.types_of(op.results) if result_types is None else result_types
        regions = [region.take() for region in op.regions]
        new = self.parser.op_class(name).create(op.operands, types, op.attributes, regions, op.successors)
        with self.before(op):
            new.location = op.location
            self.replace(op, new)
        return new
