"""Chooses a nest's register tile from its strides and the machine model."""

from __future__ import annotations

import math

from tierce.ir import AffineConstant, FloatType, IntegerType, divide_up, element_bytes
from tierce_cpu.machine import Machine
from tierce_cpu.schedule import costs, dots
from tierce_linalg.transforms.analysis.reductions import combiner
from tierce_linalg.transforms.graph.groups import NOMINAL_EXTENT
from tierce_linalg.transforms.register_tiles.bodies import can_vectorize
from tierce_linalg.transforms.register_tiles.nest import Access, Blocking, Nest, Pairs, Stage
from tierce_std.dialects import indexing, memref
from tierce_std.dialects.mixed import Size

_TRANSPOSED_COST, _PAIRED_COST = 3, 3
_ACROSS_LANES_FACTOR, _COMBINING_COST = 1.2, 8
"""With vectors along a reduction less is shared, and each lane must be combined once for each output."""
_LARGEST_WINDOW, _LARGEST_FLAT_WINDOW = 49, 9
"""The steps of a window whose last loop is written out, and of one whose every loop is."""
_USUAL_VECTORS, _MOST_VECTORS = 4, 8
_FEWEST_ROWS = 4
_SHORTEST_PANEL = 64  # steps
_WIDEST_TRANSPOSE = 16
"""Beyond this many lanes the code for a transposed square takes too long to compile."""


def _typical(extent: Size) -> int:
    return max(indexing.bounds(extent)[1] or NOMINAL_EXTENT, 1) if not isinstance(extent, int) else max(extent, 1)


def _distance(step: Size) -> float:
    return abs(step) if isinstance(step, int) else math.inf


def is_contiguous(stage: Stage | None, loop: int | None) -> bool:
    """Whether a stage can run on whole vectors along a loop."""
    return stage is None or loop is None or all(access.steps[loop] in (0, 1) for access in stage.accesses.values())


def scalar_blocking(nest: Nest) -> Blocking:
    """One element at a time, in the order that the output lies in memory."""
    last = nest.stages[-1]
    results = last.op.indexing_maps[-1].results
    position = {last.loops[loop]: i for i, result in enumerate(results) for loop in result.used_dims()}
    steps = last.outputs[0].steps
    return Blocking(sorted(nest.live(False), key=lambda loop: (-_distance(steps[loop]), position[loop])))


def choose_blocking(nest: Nest, machine: Machine, strict_fp: bool) -> Blocking:
    return _Planner(nest, machine, strict_fp).plan()


class _Planner:
    """Chooses the vector loop by the cost of its accesses, and then the rows and vectors that fill the registers."""

    def __init__(self, nest: Nest, machine: Machine, strict_fp: bool) -> None:
        self.nest = nest
        self.machine = machine
        self.strict_fp = strict_fp
        self.op = op = nest.root.op
        self.extents = [_typical(extent) for extent in nest.extents]
        self.inputs = [access for i, access in nest.root.accesses.items() if i < len(op.inputs)]
        self.trips = math.prod(self.extents[loop] for loop in nest.reductions)
        self.most_lanes = costs.lanes_for(op, machine)

    def plan(self) -> Blocking:
        nest, scalar = self.nest, scalar_blocking(self.nest)
        candidates = [*reversed(scalar.order), *(nest.live(True) if self.may_reorder() else ())]
        candidates = [loop for loop in candidates if self.lanes(loop) > 1]
        if not candidates or not all(can_vectorize(stage.op) for stage in nest.stages):
            return scalar
        # Panels were laid out for vectors across them.
        across = [loop for loop in candidates if nest.reductions and nest.periods.get(loop, 0) > 2]
        vector = min(across or candidates, key=self.cost_along)
        base = scalar._replace(vector=vector, lanes=self.lanes(vector))
        if (pairs := self.pairs(vector)) and base.lanes == self.most_lanes:
            base = base._replace(pairs=pairs)
        return self.reduction(base, vector) if nest.live(True) else self.elementwise(base, vector)

    def pairs(self, vector: int) -> Pairs | None:
        """How a dot-product instruction takes two steps at once, if the panels were laid out for that."""
        loop = None if self.strict_fp else dots.paired_loop(self.op, self.machine)
        if loop is None or self.nest.periods.get(loop) != 2 or vector in self.nest.reductions:
            return None
        fits = all(access.steps[loop] == 1 and access.steps[vector] in (0, 2) for access in self.inputs)
        return Pairs(loop, dots.multiply_pairs) if fits else None

    def may_reorder(self) -> bool:
        """Whether the reduction's steps may be spread over lanes."""
        found = [combiner(self.op, number) for number in range(len(self.op.inits))]
        inexact = any(
            each and each.kind in ("add", "mul") and isinstance(each.op.result.type, FloatType) for each in found
        )
        return all(found) and not (inexact and self.strict_fp)

    def lanes(self, loop: int) -> int:
        return math.gcd(costs.lanes_within(self.extents[loop], self.most_lanes), self.nest.periods.get(loop, 0))

    def vectors(self, base: Blocking, loop: int) -> int:
        return divide_up(self.extents[loop], base.lanes)

    def transposing_loop(self, access: Access) -> int | None:
        """A loop along which a strided operand can be loaded as rows, to be transposed in registers."""
        if isinstance(element := access.buffer.type.element, IntegerType) and element.width % 8:
            return None  # such elements are loaded one by one anyway
        free = (loop for loop in self.nest.live(False) if loop not in self.nest.periods)
        return next((loop for loop in free if access.steps[loop] == 1), None)

    def interleaved_loop(self) -> int | None:
        """A loop of which the output holds two steps side by side."""
        steps = self.nest.root.outputs[0].steps
        return next(
            (loop for loop in self.nest.live(False) if self.nest.periods.get(loop) == 2 and steps[loop] == 1), None
        )

    def cost_along(self, loop: int) -> float:
        """The cost of an iteration's loads and stores if this loop is the vector."""
        lanes, extent = self.lanes(loop), self.extents[loop]

        def cost(access: Access, is_load: bool) -> float:
            step = access.steps[loop]
            if step in (0, 1):
                return 1
            if step == 2 and (is_load or self.interleaved_loop() is not None):
                return _PAIRED_COST
            transposable = is_load and not self.nest.live(True) and self.transposing_loop(access) is not None
            return _TRANSPOSED_COST if transposable else lanes

        total = 1 + sum(cost(access, True) for access in self.inputs)
        if loop in self.nest.reductions:
            total = _ACROSS_LANES_FACTOR * total + _COMBINING_COST * lanes / self.trips
        else:
            total += sum(cost(access, False) for access in self.nest.root.outputs) / self.trips
        return total * divide_up(extent, lanes) / extent

    def unrolled(self, base: Blocking, loop: int, most: int) -> int:
        """How many vectors to take at once: as many as `most`, or fewer if that leaves no edge."""
        count = self.vectors(base, loop)
        if period := self.nest.periods.get(loop):
            return period // base.lanes if period <= _MOST_VECTORS * base.lanes else 1
        return min(count, next((size for size in range(most, most // 2, -1) if count % size == 0), most))

    def elementwise(self, base: Blocking, vector: int) -> Blocking:
        others = [loop for loop in base.order if loop != vector]
        if (pair := self.interleaved_loop()) in others:
            order = [*(loop for loop in others if loop != pair), vector, pair]
            return base._replace(order=order, row=pair, rows=2, vectors=self.unrolled(base, vector, 1))
        strided = (access for access in self.inputs if access.steps[vector] not in (0, 1))
        row = next((loop for loop in map(self.transposing_loop, strided) if loop is not None), None)
        if row is not None:
            others.remove(row)
            base = base._replace(lanes=min(base.lanes, _WIDEST_TRANSPOSE))
            order = [*others, vector, row] if vector in self.nest.periods else [*others, row, vector]
            return base._replace(order=order, row=row, rows=min(base.lanes, self.extents[row]))
        base, count = base._replace(order=[*others, vector]), self.vectors(base, vector)
        if costs.instructions(self.op) < costs.HEAVY_BODY or vector in self.nest.periods:
            return base._replace(vectors=self.unrolled(base, vector, _USUAL_VECTORS))
        # A long chain of steps keeps the units busy only beside others, and LLVM interleaves the parts of a vector.
        parts = next(parts for parts in (4, 2, 1) if -count % parts <= count // 8)
        return base._replace(lanes=base.lanes * min(parts, self.machine.registers // 8))

    def reduction(self, base: Blocking, vector: int) -> Blocking:
        nest, machine = self.nest, self.machine
        wide = [access for access in self.inputs if access.steps[vector] != 0]
        others = [loop for loop in base.order if loop != vector]
        rows = [loop for loop in others if loop not in nest.periods and any(each.steps[loop] == 0 for each in wide)]
        inner = [vector] if vector in base.order else []
        outputs = len(self.op.inits)
        if not rows or costs.instructions(self.op) >= costs.HEAVY_BODY:
            most = _USUAL_VECTORS if costs.instructions(self.op) > 2 or outputs > 1 or not inner else _MOST_VECTORS
            return base._replace(
                order=others + inner, vectors=self.unrolled(base, vector, most), unrolled=self.window()
            )
        row = next(
            (loop for loop in reversed(rows) if self.extents[loop] >= _FEWEST_ROWS),
            max(rows, key=self.extents.__getitem__),
        )
        others.remove(row)
        if not inner or outputs > 1 or any(access.steps[row] != 0 for access in wide):
            # Every accumulator needs a load of its own, so rows only share the other operand.
            window = self.window()
            most = machine.registers // 4 if window else machine.registers // 8
            height = max(range(1, most + 1), key=lambda size: size - 2 * (self.extents[row] % size > 0))
            vectors = self.unrolled(base, vector, 1 if window else 2)
            height = min(height, self.extents[row])
            return base._replace(order=[*others, row, *inner], row=row, rows=height, vectors=vectors, unrolled=window)
        return self.outer_product(base._replace(row=row), others, wide[0])

    def window(self) -> frozenset[int]:
        """The reduction loops, if they are few enough steps to write out, so that neighbours share their loads."""
        loops = self.nest.live(True)
        small = self.trips <= _LARGEST_WINDOW and all(isinstance(self.nest.extents[loop], int) for loop in loops)
        if not small or len(loops) < 2:
            return frozenset()
        return frozenset(loops if self.trips <= _LARGEST_FLAT_WINDOW else loops[-1:])

    def outer_product(self, base: Blocking, others: list[int], shared: Access) -> Blocking:
        """Each vector of the shared operand is loaded once, and used by every row of the tile."""
        vector, row, machine = base.vector, base.row, self.machine
        assert vector is not None and row is not None
        size = element_bytes(shared.buffer.type)
        steps = [access.steps[row] for access in self.inputs if access.steps[row] != 0]
        scattered = any(not isinstance(step, int) or step * size % costs.PAGE == 0 for step in steps)
        width = self.unrolled(base, vector, 1) if vector in self.nest.periods else None
        rows, vectors = costs.outer_product_tile(
            machine, self.extents[row], self.vectors(base, vector), scattered, width
        )
        order = [*others, row, vector]
        if self.trips * self.extents[vector] * size > machine.level1 // 2 and self.trips >= _SHORTEST_PANEL:
            # All the rows pass over one panel of the shared operand while it is in the cache.
            batch = [loop for loop in others if shared.steps[loop] != 0]
            order = [*batch, vector, *(loop for loop in others if loop not in batch), row]
            base = base._replace(prefetch=self.next_panel(shared, vector, order[len(batch) + 1 :], rows))
        return base._replace(order=order, rows=rows, vectors=width or vectors)

    def next_panel(self, shared: Access, vector: int, row_loops: list[int], rows: int) -> Access | None:
        """For weights too large to stay in the cache: an even sweep over the next panel during the work on this."""
        width, whole = self.nest.periods.get(vector), memref.origin(shared.view).type
        row_tiles = divide_up(self.extents[row_loops[-1]], rows)
        passes = math.prod(self.extents[loop] for loop in row_loops[:-1]) * row_tiles
        if not width or whole.size * element_bytes(whole) <= self.machine.level2 // 2 or passes < 2:
            return None
        steps, pace = list(shared.steps), divide_up(width, passes)
        for loop in reversed(self.nest.live(True)):
            steps[loop], pace = pace, pace * self.extents[loop]
        steps[row_loops[-1]] = divide_up(pace, rows)
        pace *= row_tiles
        for loop in reversed(row_loops[:-1]):
            steps[loop], pace = pace, pace * self.extents[loop]
        ahead = (AffineConstant(self.trips), width)
        return shared._replace(steps=tuple(steps), irregular=(*shared.irregular, ahead))
