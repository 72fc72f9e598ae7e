"""The kernel for reductions that threads share, and for softmaxes and normalisations, which go on from them.

A team of threads takes each row. If the row fits their registers it is read once; a longer one, or one of unknown
length, is read again for each reduction. Partial results meet by shuffles, and then through workgroup memory.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce

from tierce import ir
from tierce.ir import Value, divide_up
from tierce_gpu.dialects import gpu
from tierce_gpu.dialects.gpu.subgroups import USUAL_LANES
from tierce_gpu.schedule import structure
from tierce_gpu.schedule.code.elements import Elements, clamped, point_of
from tierce_gpu.schedule.code.indices import Index, delinearize, volume
from tierce_gpu.schedule.code.writer import Guard
from tierce_gpu.schedule.model import Model, power_of_two
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.analysis.reductions import combiner
from tierce_vector.dialects import vector

_AMPLE_ELEMENTS, _HELD_ELEMENTS = 32, 48
"""For each thread: what it takes before its team grows past the usual workgroup, and the most that it holds."""
_WORKGROUP, _SMALL_TEAM, _FEWEST_TEAMS = 256, 8, 8
_SHORT_ROW = 128
"""In chunks."""
_CHUNKS_IN_FLIGHT = 4
_FAN_IN = 16

_Chunk = list[tuple[Index, Guard]]


def emit(elements: Elements) -> None:
    kernel, dispatch, layouts = elements.kernel, elements.dispatch, elements.layouts
    root, row_loops = dispatch.root, dispatch.row_loops
    rest = [loop for loop in dispatch.loops if loop not in row_loops]
    rows = volume(layouts.extents(root, row_loops))
    team = _Team(elements, rows.typical)
    with kernel.spread(rows.ceildiv(team.count), team.count * team.size) as (workgroup, thread):
        row = workgroup * team.count + team.join(thread)
        position = delinearize(row.at_most(rows - 1), layouts.extents(root, row_loops))
        at, exists = dict(zip(row_loops, position)), kernel.below(row, rows)
        for op, loops in reversed(dispatch.anchors):
            team.reduce(op, (list(loops), [at[label] for label in loops.values()]))
        if not rest:
            elements.write([(point_of(root, (row_loops, position)), exists + kernel.below(team.member, 1))])
            return
        extents = layouts.extents(root, rest)

        def write(chunk: _Chunk, carried: list[Value]) -> list[Value]:
            points = [point_of(root, (row_loops, position), (rest, delinearize(flat, extents))) for flat, _ in chunk]
            elements.write([(point, exists + guard) for point, (_, guard) in zip(points, chunk)])
            return carried

        team.sweep(volume(extents), [], write)


def _teams_across(model: Model, rows: int, chunks: int) -> tuple[int, int]:
    """The size and the count of a workgroup's teams, where neighbouring threads take neighbouring rows."""
    count = min(power_of_two(rows), USUAL_LANES, model.threads)
    while count > _FEWEST_TEAMS and rows < count * model.units:
        count //= 2
    size = max(min(model.threads // count, power_of_two(model.busy // max(rows, 1)), chunks // 2), 1)
    return size, max(count, min(min(_WORKGROUP, model.threads) // size, power_of_two(rows)))


def _teams_along(model: Model, rows: int, length: int, chunks: int) -> tuple[int, int]:
    """The same where they take neighbouring chunks of one row, each of which is one access."""
    workgroup = min(_WORKGROUP, model.threads)
    # Two accesses a thread are quickest, but not worth a barrier for a short row, nor a very large workgroup.
    size = min(max(chunks // 2, min(chunks, _SMALL_TEAM)), USUAL_LANES if chunks <= _SHORT_ROW else workgroup)
    size = min(max(size, power_of_two(length // _AMPLE_ELEMENTS)), model.threads)
    while rows * size < model.busy // 2 and size < min(chunks, workgroup):
        size *= 2
    return size, max(min(workgroup // size, power_of_two(rows // model.units)), USUAL_LANES // size, 1)


class _Team:
    """The `size` threads of a row. A workgroup has `count` teams, whose threads alternate if rows run `across`."""

    def __init__(self, elements: Elements, rows: int) -> None:
        self.elements, self.kernel = elements, elements.kernel
        model, ops = self.kernel.model, [anchor.op for anchor in elements.dispatch.anchors]
        extents = [elements.layouts.extents(op, op.reduction_dims) for op in ops]
        length = max(volume(each).typical for each in extents)
        self.across = structure.runs_across(ops[-1]) and rows > 1
        widest = max(model.lanes_of(value.type) for value in ops[-1].body.block.arguments)
        self.lanes = 1 if self.across else math.gcd(widest, *(volume(each).multiple for each in extents))
        chunks = power_of_two(divide_up(length, self.lanes))
        self.size, self.count = (
            _teams_across(model, rows, chunks) if self.across else _teams_along(model, rows, length, chunks)
        )

    def join(self, thread: Index) -> Index:
        """The number of a thread's team."""
        self.thread, self.stride = thread, self.count if self.across else 1
        self.member = thread // self.count if self.across else thread.wrapped(self.size)
        self.team = thread.wrapped(self.count) if self.across else thread // self.size
        return self.team

    def sweep(
        self, length: Index, carried: list[Value], body: Callable[[_Chunk, list[Value]], list[Value]]
    ) -> list[Value]:
        """Run `body` on the thread's positions in a row, and whether each is really its own."""
        span = self.size * self.lanes
        held = not length.terms and length.constant <= self.size * _HELD_ELEMENTS
        count = (
            max(divide_up(length.constant, span), 1)
            if held
            else min(_CHUNKS_IN_FLIGHT, divide_up(length.typical, span))
        )

        def step(number: Index, carried: list[Value]) -> list[Value]:
            chunk = []
            for part in range(count):
                start = (number * count + part) * span + self.member * self.lanes
                inside = enumerate(clamped(start, self.lanes, length))
                chunk += [(position, self.kernel.below(start + lane, length)) for lane, position in inside]
            return body(chunk, carried)

        return self.kernel.repeat(length.ceildiv(span * count), carried, step)

    def reduce(self, op: linalg.Generic, row: tuple[Sequence[int], Sequence[Index]]) -> None:
        elements, kernel = self.elements, self.kernel
        combiners = [found for number in range(len(op.inits)) if (found := combiner(op, number))]
        extents, point = elements.layouts.extents(op, op.reduction_dims), point_of(op, row)

        def add(chunk: _Chunk, sums: list[Value]) -> list[Value]:
            for flat, guard in chunk:
                new = elements.step(op, point_of(op, row, (op.reduction_dims, delinearize(flat, extents))), sums)
                sums = [kernel.select(guard, *pair) for pair in zip(new, sums)]
            return sums

        initial = elements.initial(op, point)
        neutral = [kernel.constant(vector.identity(each.kind, each.value.type)) for each in combiners]
        totals = [self._meet(each.kind, sum) for each, sum in zip(combiners, self.sweep(volume(extents), neutral, add))]
        combined = [vector.combine(kernel.here, each.kind, *pair) for each, *pair in zip(combiners, initial, totals)]
        elements.define(op, point, combined)

    def _meet(self, kind: str, value: Value) -> Value:
        """Combine a value over the team, in the same order for each of its threads."""
        kernel, met = self.kernel, 1
        width = min(kernel.model.subgroup, kernel.threads) if ir.bit_width(value.type) == 32 else 0
        while met < self.size and 2 * met * self.stride <= width:
            distance, lanes = (kernel.literal(number, ir.i32) for number in (met * self.stride, width))
            other = kernel.add(gpu.Shuffle(value, distance, lanes, "xor"))[0]
            value, met = vector.combine(kernel.here, kind, value, other), 2 * met
        while met < self.size:
            parts = self.size // met
            fan_in = parts if parts <= 2 * _FAN_IN else _FAN_IN
            shared, own = kernel.workgroup_memory(parts * self.count, value.type), self.member // met
            kernel.store(shared, [(self._slot(own, parts), value, kernel.below(self.member.wrapped(met), 1))])
            kernel.barrier()
            others = [kernel.load(shared, self._slot(own // fan_in * fan_in + i, parts)) for i in range(fan_in)]
            value = reduce(partial(vector.combine, kernel.here, kind), others)
            met *= fan_in
        return value

    def _slot(self, part: Index, parts: int) -> Index:
        return part * self.count + self.team if self.across else self.team * parts + part
