"""Writes a workgroup: its items are cut at barriers into segments, and each segment is a loop over the gangs.

Control flow round a barrier stays outside those loops. If it may differ between invocations, each gang keeps a mask
for it. A value that a later segment needs is computed again there, or else kept in an array with a slot for each gang.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from tierce import ir
from tierce.ir import divide_up
from tierce_gpu.grid import primitives
from tierce_gpu.grid.analysis.layout import Layout
from tierce_gpu.grid.analysis.levels import has_barrier, is_divergent, is_recomputed, is_shared
from tierce_gpu.grid.nodes import (
    ARGUMENT,
    PRIVATE_MEMORY,
    SHARED_MEMORY,
    Branch,
    Item,
    Level,
    Loop,
    Node,
    predicate_of,
    vector_of,
)
from tierce_gpu.grid.vectorize.flow import Flow
from tierce_gpu.grid.vectorize.gangs import Gang
from tierce_gpu.grid.vectorize.hints import Line
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.expressions import Values

Step = Callable[[Gang], None]
Allocate = Callable[[int, bool], ir.Value]
"""Gives some bytes that last as long as the task, cleared if it is asked to."""


class Place(NamedTuple):
    """A workgroup's place in its launch."""

    arguments: Values
    id: Values
    grid: Values


class _Masks(NamedTuple):
    """The lanes of each gang that take one way, and a flag that says whether there are any."""

    slots: ir.Value
    taken: ir.Value


def _is_free(item: Item) -> bool:
    """Whether no gang need take a turn for it."""
    return is_shared(item) or (isinstance(item, Node) and is_recomputed(item))


class Workgroup:
    def __init__(self, code: Flow, layout: Layout, place: Place, allocate: Allocate) -> None:
        self.code, self.layout, self.place, self.allocate = code, layout, place, allocate
        self.shared = Gang(self, layout.lanes, code.constant(0))
        """Computes, outside the loops, what all gangs share."""
        self.mask_type = vector_of(ir.i1, layout.lanes)
        self._memory: dict[Node, ir.Value] = {}
        self._origins: dict[Node, tuple[Gang, ir.Operation]] = {}
        """The gang that defined a node, and the end of its code."""
        self._has_barrier = False

    def write(self, items: list[Item]) -> None:
        self._has_barrier = any(map(has_barrier, items))
        self._block(items, None)

    # What gangs ask for.

    def _reserve(self, key: Node, size: int, cleared: bool = False) -> ir.Value:
        if key not in self._memory:
            self._memory[key] = self.allocate(size, cleared)
        return self._memory[key]

    def _type(self, node: Node) -> ir.Type:
        return vector_of(node.type, self.layout.lanes) if node.level is Level.LANE else node.type

    def _slot(self, gang: Gang, node: Node) -> ir.Value:
        slots = self._reserve(node, llvm.size_of(self._type(node)) * self.layout.gangs)
        return self.code.advance(slots, gang.index, self._type(node))

    def _load(self, gang: Gang, node: Node) -> ir.Value:
        return self.code.load(self._slot(gang, node), self._type(node), 1)

    def supply(self, gang: Gang, node: Node) -> None:
        if not node.operands:
            found = self._given(gang, node)
            if isinstance(found, Line):
                gang.hints[node] = found
            else:
                gang.bind([node], [found])
        elif node.level is Level.WORKGROUP:
            gang.bind([node], [self.shared.scalars[node]])
        elif is_recomputed(node):
            gang.define(node)
        else:
            if node not in self._memory:
                origin, end = self._origins[node]
                with self.code.b.before(end):
                    self.code.store(origin.value(node), self._slot(origin, node), 1)
            gang.bind([node], [self._load(gang, node)])

    def _given(self, gang: Gang, node: Node) -> ir.Value | Line:
        code, kind, layout, true = self.code, node.kind, self.layout, self.code.constant(1, ir.i1)
        if kind == ARGUMENT:
            return self.place.arguments[node.position]
        if kind in (primitives.GROUP_ID, primitives.GROUP_COUNT):
            return (self.place.id if kind == primitives.GROUP_ID else self.place.grid)[node.position]
        if kind == primitives.LOCAL_ID:
            return self._local_id(gang, node.position)
        if kind == primitives.LANE:
            return Line(code.constant(0), 1, true)
        if kind == primitives.SUBGROUP_ID:
            return gang.index
        if kind == primitives.GROUP_SIZE:
            return code.constant(layout.size[node.position])
        if kind in (primitives.SUBGROUP_SIZE, primitives.SUBGROUP_COUNT):
            count = divide_up(math.prod(layout.size), layout.subgroup_size)
            return code.constant(count if kind == primitives.SUBGROUP_COUNT else layout.subgroup_size)
        if kind == SHARED_MEMORY:
            return self._reserve(node, node.memory.size, True)
        if kind == PRIVATE_MEMORY:
            return self._private_memory(gang, node)
        return code.entry.make(kind, (), node.type, node.attributes)

    def _private_memory(self, gang: Gang, node: Node) -> Line:
        """Without barriers a gang has ended before the next starts, so all may have the same memory."""
        code, size = self.code, node.memory.size * self.layout.lanes
        copies, distance = (self.layout.gangs, size) if self._has_barrier else (1, 0)
        start = code.advance(self._reserve(node, size * copies, True), code(llvm.Mul, gang.index, distance))
        return Line(start, node.memory.interleaved or node.memory.size, code.constant(1, ir.i1))

    def _start(self, gang: Gang) -> ir.Value:
        """Where in its row a gang starts."""
        return self.code(llvm.Mul, self.code(llvm.URem, gang.index, self.layout.gangs_in_row), self.layout.lanes)

    def _local_id(self, gang: Gang, axis: int) -> ir.Value | Line:
        code, layout, size = self.code, self.layout, self.layout.size
        if size[axis] == 1:
            return code.constant(0)
        if axis == layout.axis:
            return Line(self._start(gang), 1, code.constant(1, ir.i1))
        if layout.axis is None:
            position, unit = gang.spread(self._start(gang), 1), math.prod(size[:axis])
        else:
            position, unit = gang.index, math.prod(size[:axis]) // layout.row * layout.gangs_in_row
        return code(llvm.URem, code(llvm.UDiv, position, unit), size[axis])

    # Segments.

    def _segment(self, items: Sequence[Item], masks: _Masks | None, steps: Sequence[Step] = ()) -> None:
        code, layout = self.code, self.layout
        self.shared.run([item for item in items if is_shared(item)])
        own, work = [item for item in items if not is_shared(item)], [item for item in items if not _is_free(item)]
        if not (steps or work):
            return

        def run(gang: Gang) -> None:
            gang.run(own)
            for step in steps:
                step(gang)
            end = gang, code.b.insert(llvm.Zero.create((), [ir.i1]))  # a mark, before which `supply` adds stores
            for item in own:
                defined = [item] if isinstance(item, Node) else item.exits if isinstance(item, Loop) else item.phis
                self._origins.update(dict.fromkeys(defined, end))

        def turn(index: ir.Value) -> None:
            gang = Gang(self, layout.lanes, index)
            if masks:
                gang.mask = code.load(code.advance(masks.slots, index, self.mask_type), self.mask_type)
                code.choose(gang.any(gang.mask), partial(run, gang))
                return
            if layout.row % layout.lanes:
                gang.mask = code.compare(gang.spread(code.resize(self._start(gang), ir.i32), 1), "ult", layout.row)
            run(gang)

        if layout.gangs == 1:
            turn(code.constant(0))
        else:
            code.count(0, layout.gangs if steps or work[1:] else self._gangs_for(work[0]), turn)

    def _gangs_for(self, item: Item) -> ir.Value | int:
        """How many gangs, from the first on, have work. A tree reduction leaves ever more of them none."""
        code, layout = self.code, self.layout
        if not isinstance(item, Branch) or item.arms[1] or item.phis or item.condition.kind is not llvm.ICmp:
            return layout.gangs
        (position, bound), predicate = item.condition.operands, predicate_of(item.condition)
        while position.kind in (llvm.Trunc, llvm.ZExt, llvm.SExt) and position.type.width >= 16:
            position = position.operands[0]
        is_leading = (position.kind, position.detail) == (primitives.LOCAL_ID, layout.axis)
        is_upper_bound = bound.level is Level.WORKGROUP and predicate.endswith(("lt", "le", "eq"))
        if not (is_leading and is_upper_bound and layout.gangs == layout.gangs_in_row):
            return layout.gangs
        stop = code.resize(code.intrinsic("umin", self.shared.scalar(bound), layout.row), ir.i64)
        stop = code(llvm.UDiv, code(llvm.Add, stop, layout.lanes - predicate.endswith("lt")), layout.lanes)
        return code.intrinsic("umin", stop, layout.gangs)

    def _moves(self, phis: Sequence[Node], side: int, *, blend: bool = False) -> list[Step]:
        """The step that sets the slots of phis, if any have slots."""
        own = [phi for phi in phis if phi.level]
        for phi in own:
            self._reserve(phi, llvm.size_of(self._type(phi)) * self.layout.gangs, blend)

        def move(gang: Gang) -> None:
            for phi, value in [(phi, gang.value(phi.operands[side], phi)) for phi in own]:
                self.code.store(gang.blend(value, self._load(gang, phi)) if blend else value, self._slot(gang, phi), 1)

        return [move] if own else []

    def _shared_values(self, phis: Sequence[Node], side: int) -> Values:
        return [self.shared.scalar(phi.operands[side]) for phi in phis if not phi.level]

    def _bind_shared(self, phis: Sequence[Node], values: Values) -> None:
        self.shared.bind([phi for phi in phis if not phi.level], values)

    def _new_masks(self) -> _Masks:
        code, size = self.code, llvm.size_of(self.mask_type) * self.layout.gangs
        masks = _Masks(self.allocate(size, False), self.allocate(1, False))
        code.b.insert(llvm.INTRINSICS["memset"](masks.slots, code.constant(0, ir.i8), code.constant(size), False))
        code.store(code.constant(0, ir.i1), masks.taken)
        return masks

    def _record(self, masks: _Masks, condition: Node | None, holds: bool, gang: Gang) -> None:
        code, lanes = self.code, gang.vector(condition) if condition else None
        mask = gang.active(lanes if holds or not lanes else code.negate(lanes))
        code.store(mask, code.advance(masks.slots, gang.index, self.mask_type))
        code.store(code(llvm.Or, code.load(masks.taken, ir.i1), gang.any(mask)), masks.taken)

    def _block(self, items: Sequence[Item], masks: _Masks | None, steps: Sequence[Step] = ()) -> None:
        """A barrier ends a segment only once work follows it, since steps touch nothing that another gang sees."""
        pending, waits = list[Item](), False
        for item in items:
            if not has_barrier(item):
                if waits and not _is_free(item):
                    self._segment(pending, masks)
                    pending, waits = [], False
                pending.append(item)
            elif isinstance(item, Node):
                waits = True
            else:
                before, pending, waits = partial(self._segment, pending, masks), [], False
                if isinstance(item, Branch):
                    self._branch(item, masks, before)
                else:
                    pending += self._loop(item, masks, before)
        self._segment(pending, masks, steps)

    def _branch(self, item: Branch, masks: _Masks | None, before: Callable[[Sequence[Step]], None]) -> None:
        code, diverges = self.code, is_divergent(item)

        def arm(side: int, within: _Masks | None) -> Values:
            with self.shared.scope():
                self._block(item.arms[side], within, self._moves(item.phis, side, blend=diverges))
                return self._shared_values(item.phis, side)

        if not diverges:
            before(())
            condition = self.shared.scalar(item.condition)
            self._bind_shared(item.phis, code.choose(condition, partial(arm, 0, masks), partial(arm, 1, masks)))
            return
        ways = [self._new_masks(), self._new_masks()]
        before([partial(self._record, way, item.condition, not side) for side, way in enumerate(ways)])
        for side, way in enumerate(ways):
            code.choose(code.load(way.taken, ir.i1), partial(arm, side, way))

    def _loop(self, item: Loop, masks: _Masks | None, before: Callable[[Sequence[Step]], None]) -> list[Node]:
        """Gives the nodes that are yet to be run after it."""
        code, phis = self.code, item.phis
        staying = self._new_masks() if is_divergent(item) else None
        before(self._moves(phis, 0) + ([partial(self._record, staying, None, True)] if staying else []))

        def test(state: Values) -> ir.Value:
            self._bind_shared(phis, state)
            if not staying:
                self._block(item.arms[0], masks)
                return self.shared.scalar(item.condition)
            code.store(code.constant(0, ir.i1), staying.taken)
            decide = partial(self._record, staying, item.condition, True)
            self._block(item.arms[0], staying, [*self._moves(item.exits, 0, blend=True), decide])
            return code.load(staying.taken, ir.i1)

        def step(_: Values) -> Values:
            with self.shared.scope():
                self._block(item.arms[1], staying or masks, self._moves(phis, 1))
                return self._shared_values(phis, 1)

        code.repeat(self._shared_values(phis, 0), test, step)
        if staying:
            return []
        for each in item.exits:  # all leave at once, so an exit is a copy
            each.kind = llvm.Freeze
        return item.exits
