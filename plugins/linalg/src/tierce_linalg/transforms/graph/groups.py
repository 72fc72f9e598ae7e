"""Finds the generics of a block that should share one loop over tiles.

It only decides. A back end then tiles the root of each group with `tiling`, and brings the rest in with `fusion`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from tierce import ir
from tierce.decisions import decided
from tierce.effects import effects_of
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.analysis import generics

NOMINAL_EXTENT = 256
"""What a loop of unknown length is taken to be when costs are weighed."""

Loops = dict[int, int]
"""From the loops of a group's root to those of one member."""


def nominal(sizes: Sequence[int]) -> list[int]:
    """Sizes to weigh costs by: the dynamic ones are taken to be `NOMINAL_EXTENT`."""
    return [NOMINAL_EXTENT if size == ir.DYNAMIC else size for size in sizes]


def points(op: linalg.Generic) -> int:
    """How often the body runs."""
    return math.prod(nominal(op.static_loop_ranges()))


class Group:
    """Ops whose results only the group uses, but for those of its root, which comes last.

    Tiling any of `loops` gives each member a tile of its own, so that nothing is computed twice.
    """

    def __init__(self, root: linalg.Generic) -> None:
        self.root = root
        outputs = root.init_maps
        self.loops = [
            loop
            for loop in generics.parallel_dims(root)
            if all(_position(map, loop) is not None for map in outputs) and can_tile(root, loop)
        ]
        self.members: dict[linalg.Generic, Loops] = {root: {loop: loop for loop in self.loops}}

    def with_members(self, ops: list[linalg.Generic]) -> Group | None:
        """This group and these producers, given users first; None if others use their results."""
        grown = Group(self.root)
        grown.loops, grown.members = self.loops, dict(self.members)
        for op in ops:
            if not all(user in grown.members for result in op.results for user in result.users):
                return None
            tileable = Group(op).loops
            found = {
                loop: own for loop in grown.loops if (own := grown._loop_of(op, loop)) is not None and own in tileable
            }
            grown.loops, grown.members[op] = list(found), found
        return grown

    def _loop_of(self, producer: linalg.Generic, loop: int) -> int | None:
        """The producer's loop that a loop of the root comes to, if it is the same one through all of its users."""
        found = set[int | None]()
        for result, map in zip(producer.results, producer.init_maps, strict=True):
            for user, operand in result.uses():
                assert isinstance(user, linalg.Generic)
                position = _position(user.indexing_maps[operand], self.members[user][loop])
                found.add(None if position is None else generics.plain_loop(map.results[position]))
        return found.pop() if len(found) == 1 else None


def _position(map: ir.AffineMap, loop: int) -> int | None:
    """The one dimension that depends on a loop, if it is indexed by just that loop."""
    positions = [i for i, result in enumerate(map.results) if loop in result.used_dims()]
    return positions[0] if len(positions) == 1 and generics.plain_loop(map.results[positions[0]]) == loop else None


def can_tile(op: linalg.Generic, loop: int) -> bool:
    """A tile reads a slice only if each index that moves with the loop rises with all of its own."""
    indices = (result for map in op.indexing_maps for result in map.results if loop in result.used_dims())
    terms = (term for index in indices for term in index.linear()[0].items())
    return all(isinstance(term, ir.AffineDim) and factor > 0 for term, factor in terms)


def _sole_producer(value: ir.Value, user: linalg.Generic) -> linalg.Generic | None:
    op = value.owner
    if not generics.on_tensors(op) or op.parent is not user.parent or effects_of(op) != []:
        return None
    return op if len(op.results) == 1 and len(value.uses()) == 1 else None


def _with_own_reduction(op: linalg.Generic, is_available: Callable[[linalg.Generic], bool]) -> list[linalg.Generic]:
    """An op, the reduction that it is the epilogue of, and that one's initializer: what can share registers."""
    unit = [op]
    if generics.is_elementwise(op):
        for value, map in zip(op.operands, op.indexing_maps):
            source = _sole_producer(value, op)
            if source and "reduction" in source.iterator_types and map.is_permutation and is_available(source):
                unit = [op, source] if len(unit) == 1 or points(source) > points(unit[1]) else unit
    for init in unit[-1].inits:
        if (source := _sole_producer(init, unit[-1])) and generics.is_elementwise(source):
            unit.append(source)
    return unit


def adjoin_units(root: ir.Operation) -> None:
    """Move ops that can share registers next to each other."""
    for op in reversed(root.walk(linalg.Generic)):
        if generics.on_tensors(op):
            for user, producer in pairwise(_with_own_reduction(op, lambda _: True)):
                producer.move_before(user)


def _behind_views(group: Group) -> list[ir.Operation]:
    """The generics that a group reads through one op that is no generic."""
    between = [value.owner for member in group.members for value in member.inputs]
    views = [op for op in between if isinstance(op, ir.Operation) and op.operands and not generics.on_tensors(op)]
    return [op for op in (view.operands[0].owner for view in views) if generics.on_tensors(op)]


def _why_apart(producer: linalg.Generic, grown: Group | None) -> str:
    if grown is None:
        return "it has side effects" if effects_of(producer) != [] else "its result is also used outside the group"
    if not grown.loops:
        return "it shares no parallel loop with its user, so tiles would compute elements twice"
    return "joined to its user, the group's weights would not stay in the cache, or it would have too few tiles"


def find_groups(
    block: ir.Block, skip: Callable[[linalg.Generic], bool], accept: Callable[[Group, Group], bool]
) -> Iterator[Group]:
    """Every generic on tensors that is not skipped is in one group, last first.

    A group grows towards its producers for as long as `accept(group, grown)` agrees.
    """
    ops = [op for op in block.ops if generics.on_tensors(op) and not skip(op)]
    place = {op: number for number, op in enumerate(ops)}
    while ops:
        root = ops.pop()
        if root not in place:
            continue
        unit = _with_own_reduction(root, place.__contains__)
        group = Group(root).with_members([op for op in unit[1:] if op in place]) or Group(root)
        tried = set(group.members)
        while True:
            producers = {value.owner for member in group.members for value in member.operands}
            candidates = [op for op in producers if isinstance(op, linalg.Generic) and op in place and op not in tried]
            if not candidates:
                break
            candidate = max(candidates, key=place.__getitem__)
            unit = [op for op in _with_own_reduction(candidate, place.__contains__) if op in place]
            tried.update(unit)
            grown = group.with_members(unit) if effects_of(candidate) == [] else None
            if grown and accept(group, grown):
                group = grown
            else:
                decided("not fused", [candidate], _why_apart(candidate, grown))
        for producer in _behind_views(group):
            decided("not fused", [producer], "a reshape, slice or pad stands between it and its user")
        decided("group", sorted(group.members, key=place.__getitem__, reverse=True))
        for member in group.members:
            del place[member]
        yield group
