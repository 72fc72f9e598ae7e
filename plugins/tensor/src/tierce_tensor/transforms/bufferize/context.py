"""What the functions of one module share while they are bufferized: options, globals and calling conventions."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tierce import ir
from tierce.dialect import SymbolTable, Terminator
from tierce.ir.symbols import nearest_table, symbols_of
from tierce.rewrite import Builder
from tierce_std.dialects import memref
from tierce_tensor.transforms.bufferize import memory


class Globals:
    """The constant globals of one module, one for each distinct value."""

    def __init__(self, root: ir.Operation) -> None:
        self.table = root if SymbolTable in root.traits else nearest_table(root)
        self.taken = set(symbols_of(self.table)) if self.table else set()
        self.names: dict[ir.Attribute, str] = {}

    def get(self, b: Builder, value: Any, user: ir.Operation) -> ir.Value:
        """A read-only memref with the elements of an attribute: dense, sparse or a resource."""
        type = memory.buffer_type(value.type)
        if value not in self.names:
            if self.table is None:
                raise user.error("needs a module round it to hold its elements")
            number = len(self.names)
            while (name := f"__constant_{number}") in self.taken:
                number += 1
            self.taken.add(name)
            self.names[value] = name
            block = self.table.regions[0].block
            Builder(block, block.first, user.location).insert(
                memref.Global(name, "private", type, value, True, memory.ALIGNMENT)
            )
        return b.insert(memref.GetGlobal(self.names[value], type)).result


class Convention(NamedTuple):
    """What the callers of a bufferized function rely on."""

    inputs: tuple[ir.Type, ...]
    results: tuple[ir.Type, ...]
    written: frozenset[int] = frozenset()
    returned: tuple[int | None, ...] = ()
    """For each result, the argument that it is. Any other is a new allocation, if the function has a body."""
    external: bool = False


@dataclass(kw_only=True)
class Context:
    """The options of the pass, and what it has made so far."""

    globals: Globals
    conventions: dict[str, Convention] = field(default_factory=dict)
    allow_unknown_ops: bool
    always_copy: bool
    assumes_identity_layouts: bool
    """Whether the tensors that stay tensors, such as the results of unknown ops, are taken to be contiguous."""
    fills_splats: bool
    """Whether even a small splat constant is filled into buffers, which takes loops, and gets no global."""
    dialects: Collection[str]
    """If there are any, the ops of all others stay on tensors."""

    def covers(self, op: ir.Operation) -> bool:
        """A terminator goes with its holder, and a holder with a terminator that has ops inside it."""
        if not self.dialects or Terminator in op.traits or op.name.partition(".")[0] in self.dialects:
            return True
        return any(block.last and block.last.regions for region in op.regions for block in region.blocks)
