"""From a function on tensors to the order of its ops and, for each tensor, the ops that need its elements."""

from __future__ import annotations

from collections.abc import Hashable

from tierce import ir
from tierce.dialect import NoMemoryEffect
from tierce.ir.dominance import reverse_post_order
from tierce.rewrite import constant_int
from tierce_std.dialects.mixed import SliceLike
from tierce_tensor.dialects.destination import is_tensor
from tierce_tensor.transforms.bufferizable import Bufferizable
from tierce_tensor.transforms.bufferize.places import Box, Part, Read

_WHOLE = Part()


class Liveness:
    """It describes the function as it was before any op was rewritten, bar the unreachable blocks that it drops."""

    def __init__(self, root: ir.Operation) -> None:
        self.time: dict[ir.Operation, int] = {}
        """Each op's number in program order."""
        self.end: dict[ir.Operation | ir.Region, int] = {}
        """The time of the first op that is not inside."""
        self.reads: dict[ir.Value, list[Read]] = {}
        self.needed: set[tuple[int, int]] = set()
        """The time and position of every read."""
        self.on_tensors: set[ir.Operation] = set()
        """The ops that take or give a tensor, or that hold one that does."""
        self._keys: dict[ir.Value, Hashable] = {}
        self._first_of_kind: dict[object, ir.Value] = {}
        self._boxes: dict[ir.Operation, Box] = {}
        self._number(root)
        for op in reversed(self.time):
            if op in self.on_tensors:
                self._list_reads(op)

    def is_read(self, value: ir.Value) -> bool:
        return value in self.reads

    def box(self, op: SliceLike) -> Box:
        """The slice that an op names, as it was when first asked for, since rewriting replaces its operands."""
        if (found := self._boxes.get(op)) is None:
            key = self._keys.get
            offsets, sizes, strides = (
                tuple([size if isinstance(size, int) else key(size, size) for size in sizes])
                for sizes in (op.offsets, op.sizes, op.strides)
            )
            found = self._boxes[op] = Box(offsets, sizes, strides, op.dropped_dims)
        return found

    def _number(self, op: ir.Operation) -> bool:
        """Give times to an op and all inside it, and say whether any of them is on tensors."""
        self.time[op] = len(self.time)
        found = any(map(is_tensor, op.operands + op.results))
        for region in op.regions:
            blocks = reverse_post_order(region)
            if len(blocks) < len(region.blocks):
                for block in set(region.blocks).difference(blocks):
                    block.erase()
            for block in blocks:
                found |= any(map(is_tensor, block.arguments))
                for inner in block.ops:
                    found |= self._number(inner)
            self.end[region] = self.end[op] = len(self.time)
        if len(op.results) == 1 and op.results[0].type is ir.index and NoMemoryEffect in op.traits and not op.regions:
            self._identify(op)
        if found:
            self.on_tensors.add(op)
        return found

    def _identify(self, op: ir.Operation) -> None:
        """Give equal index computations one key, so that slices match even where cse has not run."""
        key: Hashable = constant_int(op.result)
        if key is None:
            kind = (op.name, *op.attributes.items(), *(self._keys.get(value, value) for value in op.operands))
            key = self._first_of_kind.setdefault(kind, op.result) if op.operands else op.result
        self._keys[op.result] = key

    def _list_reads(self, op: ir.Operation) -> None:
        rule = Bufferizable.of(op)
        for position, value in enumerate(op.operands):
            if is_tensor(value) and (part := rule.reads(op, position, self) if rule else True):
                read = Read(self.time[op], position, part if isinstance(part, Part) else _WHOLE)
                self.reads.setdefault(value, []).append(read)
                self.needed.add((read.time, position))
