"""Gives any element of any tensor of a dispatch: loaded if it is in memory, and otherwise computed on the spot."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

from tierce import ir
from tierce.ir import Value
from tierce.rewrite import constant_of
from tierce_gpu.schedule.code import views
from tierce_gpu.schedule.code.bodies import Bodies
from tierce_gpu.schedule.code.indices import Index, evaluate, unknown
from tierce_gpu.schedule.code.kernel import Kernel
from tierce_gpu.schedule.code.layouts import Layouts
from tierce_gpu.schedule.code.writer import Guard
from tierce_linalg.dialects import linalg
from tierce_tensor.dialects import tensor

if TYPE_CHECKING:
    from tierce_gpu.schedule.dispatches import Dispatch

Point = Sequence[Index]
"""A position along each loop of a generic. Where results are asked for, that of each reduction loop is zero."""

_STEPS_PER_REGISTER, _LONGEST_UNROLLED, _PARTLY_UNROLLED = 4, 64, 4


class Place(NamedTuple):
    """An element in memory."""

    array: Value
    address: Index
    guarded: bool


def point_of(op: linalg.Generic, *parts: tuple[Iterable[int], Iterable[Index]]) -> list[Index]:
    """From pairs of loops and positions along them. Other loops are at zero."""
    point = [Index()] * len(op.iterator_types)
    for loops, positions in parts:
        for loop, position in zip(loops, positions, strict=True):
            point[loop] = position
    return point


def subscripts(op: linalg.Generic, operand: int, point: Point) -> list[Index]:
    return [evaluate(result, point) for result in op.indexing_maps[operand].results]


def _point_of_result(op: linalg.Generic, value: Value, position: Sequence[Index]) -> list[Index]:
    return point_of(op, (op.init_maps[value.index].positions() or (), position))


def _unrolling(extents: Sequence[Index], room: int) -> list[int]:
    """How many steps of each loop to write out, for at most `room` in all: whole loops, from the innermost."""
    unrolled = [1] * len(extents)
    for i, extent in reversed(list(enumerate(extents))):
        if extent.terms or not 0 < extent.constant <= min(room, _LONGEST_UNROLLED):
            if i == len(extents) - 1 and room >= _PARTLY_UNROLLED:
                unrolled[i] = math.gcd(extent.multiple, _PARTLY_UNROLLED)
            break
        unrolled[i], room = extent.constant, room // extent.constant
    return unrolled


class Elements:
    """What was once loaded or computed is not so again while it is in scope."""

    def __init__(self, kernel: Kernel, layouts: Layouts, dispatch: Dispatch) -> None:
        self.kernel, self.layouts, self.dispatch = kernel, layouts, dispatch
        self.bodies = Bodies(kernel, layouts, self.element)

    def buffer(self, array: Value) -> Value:
        return self.kernel.local(self.layouts.storage.buffer(array).buffer)

    def element(self, value: Value, position: Sequence[Index], guard: Guard = ()) -> Value:
        """Where the guard fails no memory is touched, and the element is any number."""
        kernel, op = self.kernel, value.owner
        if not isinstance(value.type, ir.ShapedType):
            return kernel.local(value)
        if isinstance(op, tensor.Empty):
            return kernel.literal(0, value.type.element)
        if (scalar := ir.uniform_scalar(constant_of(value))) is not None:
            return kernel.constant(scalar)
        if op not in self.dispatch.members:
            address = self.layouts.address(value, position)
            key = value, address, guard
            return kernel.recall(key) or kernel.remember(key, kernel.load(self.buffer(value), address, guard))
        if isinstance(op, linalg.Generic):
            return self.results(op, _point_of_result(op, value, position), guard)[value.index]
        assert isinstance(op, ir.Operation)
        found = kernel.local(op.padding_value) if isinstance(op, tensor.Pad) and op.padding_value else None
        for piece in views.pieces(op, position, self.layouts):
            inside = kernel.holds(*piece.margins)
            if found is None or kernel.never not in inside:
                part = self.element(piece.source, piece.position, guard + inside)
                found = part if found is None else kernel.masked(inside, part, found)
        assert found is not None
        return found

    def operand(self, op: linalg.Generic, operand: int, point: Point, guard: Guard = ()) -> Value:
        return self.element(op.operands[operand], subscripts(op, operand, point), guard)

    def results(self, op: linalg.Generic, point: Point, guard: Guard = ()) -> list[Value]:
        keys = [(op, number, guard, *point) for number in range(len(op.inits))]
        if self.kernel.recall(keys[0]) is None:
            self.reduce(op, [point], guard)
        return [value for key in keys if (value := self.kernel.recall(key))]

    def define(self, op: linalg.Generic, point: Point, values: Sequence[Value], guard: Guard = ()) -> None:
        """Say what a generic's results are at a point."""
        for number, value in enumerate(values):
            self.kernel.remember((op, number, guard, *point), value)

    def provide(self, place: Place, value: Value) -> None:
        """Say what an element in memory is, so that it is not loaded."""
        self.kernel.remember((place.array, place.address, ()), value)

    def initial(self, op: linalg.Generic, point: Point, guard: Guard = ()) -> list[Value]:
        return [
            self.operand(op, i, point, guard)
            if op.reads(i) or op.reduction_dims
            else self.kernel.literal(0, v.type.element)
            for i, v in enumerate(op.inits, len(op.inputs))
        ]

    def step(self, op: linalg.Generic, point: Point, accumulators: Sequence[Value], guard: Guard = ()) -> list[Value]:
        """Run the body once."""
        block, count = op.body.block, len(op.inputs)
        values = dict(zip(block.arguments[count:], accumulators))
        values |= {v: self.operand(op, i, point, guard) for i, v in enumerate(block.arguments[:count]) if v.users}
        self.bodies.run(block.ops[:-1], values, point)
        return [self.bodies.get(value, values) for value in block.terminator.operands]

    def reduce(self, op: linalg.Generic, points: Sequence[Point], guard: Guard = ()) -> None:
        """Define the results at these points, together and in the order of the reduction loops, if there are any."""
        loops, count = op.reduction_dims, len(op.inits)
        extents = self.layouts.extents(op, loops)
        unrolled = _unrolling(extents, _STEPS_PER_REGISTER * self.kernel.model.registers // len(points))

        def nest(starts: list[Index], carried: list[Value]) -> list[Value]:
            if (i := len(starts)) < len(loops):
                trips = extents[i] // unrolled[i]
                return self.kernel.repeat(trips, carried, lambda at, rest: nest([*starts, at * unrolled[i]], rest))
            for offsets in product(*map(range, unrolled)):
                for number, point in enumerate(points):
                    inner, own = list(point), slice(number * count, (number + 1) * count)
                    for loop, start, offset in zip(loops, starts, offsets):
                        inner[loop] = start + offset
                    carried[own] = self.step(op, inner, carried[own], guard)
            return carried

        values = nest([], [value for point in points for value in self.initial(op, point, guard)])
        for number, point in enumerate(points):
            self.define(op, point, values[number * count : (number + 1) * count], guard)

    def write(self, points: Sequence[tuple[Point, Guard]]) -> None:
        """Compute the root's results at these points, which must all exist, and store those whose guard holds."""
        root = self.dispatch.root
        values = [self.results(root, point) for point, _ in points]
        for number, array in enumerate(root.results or root.inits):
            addresses = (self.layouts.address(array, subscripts(root, len(root.inputs) + number, p)) for p, _ in points)
            writes = [(address, each[number], guard) for address, each, (_, guard) in zip(addresses, values, points)]
            self.kernel.store(self.buffer(array), writes)


class Footprint:
    """What would be read from memory for some elements. It emits nothing."""

    def __init__(self, elements: Elements) -> None:
        self.layouts, self.members = elements.layouts, elements.dispatch.members
        self.places: list[Place] = []
        self.reductions: dict[Index, Index] = {}
        """A placeholder for each reduction loop on the way, with its extent."""
        self._seen: set[object] = set()

    def of_element(self, value: Value, position: Sequence[Index], guarded: bool = False) -> list[Place]:
        op, key = value.owner, (value, guarded, *position)
        if not isinstance(value.type, ir.ShapedType) or isinstance(op, tensor.Empty) or key in self._seen:
            return self.places
        self._seen.add(key)
        if op not in self.members:
            if ir.uniform_scalar(constant_of(value)) is None:
                self.places.append(Place(value, self.layouts.address(value, position), guarded))
        elif isinstance(op, linalg.Generic):
            self.of_results(op, _point_of_result(op, value, position), guarded)
        elif isinstance(op, ir.Operation):
            for piece in views.pieces(op, position, self.layouts):
                self.of_element(piece.source, piece.position, guarded or bool(piece.margins))
        return self.places

    def of_results(self, op: linalg.Generic, point: Point, guarded: bool = False) -> list[Place]:
        inner = list(point)
        for loop, extent in zip(op.reduction_dims, self.layouts.extents(op, op.reduction_dims)):
            inner[loop] = unknown()
            self.reductions[inner[loop]] = extent
        for i, value in enumerate(op.operands):
            if op.reads(i):
                self.of_element(value, subscripts(op, i, inner), guarded)
        return self.places


def clamped(start: Index, lanes: int, extent: Index) -> list[Index]:
    """The positions from `start`, with those past the end moved back inside. Aligned neighbours stay neighbours."""
    if extent.multiple % lanes == 0 and start.multiple % lanes == 0:
        return [start.at_most(extent - lanes) + lane for lane in range(lanes)]
    return [(start + lane).at_most(extent - 1) for lane in range(lanes)]
