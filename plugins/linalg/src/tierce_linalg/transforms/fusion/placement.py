"""Decides where in a loop nest index arithmetic and tiles go: as early, and as far out, as their operands allow.

A home is the start of a block or the place just after an op. Index arithmetic gathers there, shared, and tiles
follow it, the latest made first. Producers are fused after their consumers, so each value dominates its uses
without any two ops' positions being compared, which keeps fusion linear in the length of a chain.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

from tierce import ir
from tierce.dialect import IsolatedFromAbove, Loop
from tierce.effects import effects_of, is_pure
from tierce.rewrite import Rewriter, constant_int
from tierce_linalg.transforms.analysis.divisibility import loop_bounds
from tierce_std.dialects import scf
from tierce_tensor.dialects import tensor

Home: TypeAlias = ir.Block | ir.Operation


def _is_index_arithmetic(op: ir.Operation) -> bool:
    if len(op.results) != 1 or op.result.type is not ir.index or op.regions:
        return False
    if isinstance(op, tensor.Dim):
        return isinstance(op.operands[0].type, ir.TensorType) and constant_int(op.operands[1]) is not None
    return all(value.type is ir.index for value in op.operands) and is_pure(op)


def _surely_runs(block: ir.Block) -> bool:
    ranges = [bounds for argument in block.arguments if (bounds := loop_bounds(argument))]
    return bool(ranges) and all(isinstance(low, int) and isinstance(up, int) and low < up for low, up, _ in ranges)


def _inner_blocks(op: ir.Operation) -> list[ir.Block]:
    """The blocks of control flow. The bodies of structured ops and the like work on elements, not on tiles."""
    if (Loop in op.traits and IsolatedFromAbove not in op.traits) or isinstance(op, scf.If):
        return [region.block for region in op.regions if len(region.blocks) == 1]
    return []


class _Rank(NamedTuple):
    """Of two homes that both dominate a point, the later has the higher rank."""

    depth: int
    """How many blocks of the nest lie round it."""
    number: int = -1
    """Where an op came in the loop as it was given. The start of a block is ahead of them all."""


class Placement:
    """The homes in one loop. The loop itself is the home of what can go ahead of it."""

    def __init__(self, loop: ir.Operation, rewriter: Rewriter) -> None:
        self.loop = loop
        self.rewriter = rewriter
        self.floors: dict[tensor.ExtractSlice, Home] = {}
        """For each slice, the earliest home at which it is sure to be wanted and has passed the checks before it."""
        self._ranks: dict[Home, _Rank] = {}
        self._homes: dict[Home, Home] = {}
        self._last: dict[Home, ir.Operation] = {}
        """The last op of the index arithmetic at each home."""
        self._known: dict[tuple[object, ...], ir.Operation] = {}

    def is_inside(self, value: ir.Value) -> bool:
        return value.block in self._ranks

    def is_home(self, op: ir.Operation) -> bool:
        return op in self._last

    def start(self) -> Iterator[tensor.ExtractSlice]:
        """Take in what the loop holds, and give its slices."""
        for block in _inner_blocks(self.loop):
            self._ranks[block] = _Rank(1)
            yield from self.adopt(block.ops, block, original=True)

    def adopt(self, ops: Iterable[ir.Operation], floor: Home, original: bool = False) -> Iterator[tensor.ExtractSlice]:
        """Send the index arithmetic among some ops of one block home, and give the slices among them."""
        for op in ops:
            assert op.parent is not None
            depth = self._ranks[op.parent].depth
            if _is_index_arithmetic(op) and self._send_home(op):
                continue
            if original:
                self._ranks[op] = _Rank(depth, len(self._ranks))
            if isinstance(op, tensor.ExtractSlice):
                self.floors[op] = floor
                yield op
                continue
            for block in _inner_blocks(op):
                self._ranks[block] = _Rank(depth + 1)
                yield from self.adopt(block.ops, floor if _surely_runs(block) else block, original)
            if original and effects_of(op) != []:
                floor = op

    def _latest(self, values: Iterable[ir.Value], floor: Home) -> Home | None:
        """The last of the values' homes and the floor; None if a value has no home."""
        rank = self._ranks.get(floor, _Rank(0))
        for value in filter(self.is_inside, values):
            home = self._homes.get(value.owner, value.owner)
            if home not in self._ranks:
                return None
            if self._ranks[home] > rank:
                floor, rank = home, self._ranks[home]
        return floor

    def _send_home(self, op: ir.Operation) -> bool:
        key = (type(op), *op.operands, *op.attributes.items())
        if (twin := self._known.get(key)) and twin.parent:
            self.rewriter.replace(op, twin.results)
            return True
        home = self._latest(op.operands, self.loop)
        if home is None:
            return False
        self._known[key], self._homes[op] = op, home
        op.detach()
        if home is self.loop:
            op.move_before(self.loop)
        else:
            block, anchor = self.point(home)
            block.insert(op, anchor)
            self._last[home] = op
        return True

    def home_of_tile(self, slice: tensor.ExtractSlice) -> Home | None:
        """Where a slice's elements may first be computed; None for just ahead of the slice."""
        return self._latest(slice.operands, self.floors[slice])

    def point(self, home: Home) -> tuple[ir.Block, ir.Operation | None]:
        """The block of a home, and the op that follows its index arithmetic."""
        last = self._last.get(home, home)
        if isinstance(last, ir.Block):
            return last, last.first
        assert last.parent is not None
        return last.parent, last.next

    def hoist(self, slice: tensor.ExtractSlice) -> None:
        """Move a slice out of the inner loops that it does not depend on."""
        used = {value.block for value in slice.operands}
        while slice.parent not in used and (inner := slice.parent_op) is not self.loop:
            if not isinstance(inner, scf.For | scf.Forall):
                break
            slice.move_before(inner)
