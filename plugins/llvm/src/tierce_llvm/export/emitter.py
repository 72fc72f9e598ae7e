"""The `Export` interface, and the emitter that its implementations write through."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any

from tierce.diagnostics import Error
from tierce.interfaces import Interface
from tierce.ir import Block, Operation, Region, Value
from tierce.ir.dominance import reverse_post_order
from tierce.rewrite import require_legal
from tierce_llvm.export.limits import check_intrinsic
from tierce_llvm.export.spelling import spell_result_type, spell_symbol, spell_type

Export = Interface[Callable[[Any, "Emitter"], None]]("llvm-export")
"""`fn(op, emitter)` writes the instructions of an op, and names its results."""


def require_exportable(root: Operation) -> None:
    """Raise an error that names every kind of op that is left from other dialects."""
    require_legal(root, lambda op: op.name.startswith("llvm.") or Export.of(op) is not None, "LLVM IR")


class Emitter:
    """Collects the lines of a module. Blocks' arguments become phis, and constants are spelled where they are used."""

    def __init__(self, triple: str | None = None) -> None:
        self.triple = triple
        self.names: dict[Value, str] = {}
        """How each value is spelled: a local's name, or a constant."""
        self.lines: list[str] = []
        self.metadata: list[str] = []
        self._numbers = count()
        self._label = ""
        self._labels: dict[Block, str] = {}
        self._incoming: dict[Block, dict[str, Sequence[Value]]] = {}
        self._detours: list[str] = []

    def typed(self, value: Value) -> str:
        """`type value`."""
        return f"{spell_type(value.type)} {self.names[value]}"

    def typed_all(self, values: Iterable[Value]) -> str:
        names = self.names
        return ", ".join([f"{spell_type(value.type)} {names[value]}" for value in values])

    def fresh(self) -> str:
        """A name for a local."""
        return f"%v{next(self._numbers)}"

    def local(self, instruction: str) -> str:
        """Write an instruction that stands for no op's result, and give its name."""
        name = self.fresh()
        self.lines.append(f"  {name} = {instruction}")
        return name

    def write(self, op: Operation, instruction: str) -> None:
        """Write the instruction that gives an op's result, if it has one."""
        if op.results:
            name = self.names[op.results[0]] = f"%v{next(self._numbers)}"
            self.lines.append(f"  {name} = {instruction}")
        else:
            self.lines.append(f"  {instruction}")

    def call_intrinsic(self, op: Operation, name: str, arguments: str, flags: str = "", suffix: str = "") -> None:
        """Intrinsics are never declared: LLVM then works out their overloads, and refuses names that it lacks."""
        check_intrinsic(op, name, self.triple)
        self.write(op, f"call {flags}{spell_result_type(op)} {spell_symbol(name)}({arguments}){suffix}")

    def node(self, members: Iterable[str], *, self_referring: bool = False) -> str:
        """Add a metadata node, and give its name."""
        name = f"!{len(self.metadata)}"
        listed = ", ".join([name] * self_referring + list(members))
        self.metadata.append(f"{name} = {'distinct ' * self_referring}!{{{listed}}}")
        return name

    def edge(self, target: Block, values: Sequence[Value]) -> str:
        """`label %name`, for a branch from the current block that passes these values."""
        label, incoming, source = self._labels[target], self._incoming[target], self._label
        if values and source in incoming:  # a phi tells its edges apart by their blocks
            source = f"b{next(self._numbers)}"
            self._detours += [f"{source}:", f"  br label %{label}"]
            label = source
        incoming[source] = values
        return f"label %{label}"

    def emit(self, op: Operation) -> None:
        """Write an op through its `Export`."""
        exporter = Export.of(op)
        if exporter is None:
            require_exportable([op, *op.ancestors()][-1])
            raise op.error("cannot be exported to LLVM IR in this place")
        try:
            exporter(op, self)
        except Error as error:
            error.location = error.location or op.location
            raise

    def body(self, region: Region) -> None:
        """Write the blocks that can be reached. The entry block's arguments must have names already."""
        blocks, lines = reverse_post_order(region), self.lines
        self._labels = {block: f"b{next(self._numbers)}" for block in blocks}
        self._incoming = {block: {} for block in blocks}
        heads = []
        for block in blocks:
            self._label = self._labels[block]
            heads.append(len(lines))
            lines.append(f"{self._label}:")
            if block is not region.block:
                self.names.update({argument: self.fresh() for argument in block.arguments})
            op = block.first
            while op:
                self.emit(op)
                op = op.next
            lines += self._detours
            self._detours.clear()
        for block, head in zip(blocks[1:], heads[1:]):
            lines[head] += "".join(map(self._phi, block.arguments))

    def _phi(self, argument: Value) -> str:
        assert isinstance(argument.owner, Block)
        incoming, names = self._incoming[argument.owner].items(), self.names
        listed = ", ".join([f"[{names[values[argument.index]]}, %{label}]" for label, values in incoming])
        return f"\n  {names[argument]} = phi {spell_type(argument.type)} {listed}"
