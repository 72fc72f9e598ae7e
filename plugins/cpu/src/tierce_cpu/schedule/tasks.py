"""Cuts a group's loops into tasks for the thread pool. Sizes follow the problem and the machine, never the threads."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from tierce import ir
from tierce.ir import divide_up
from tierce.rewrite import Builder
from tierce_std.dialects import arith, indexing
from tierce_std.dialects.indexing import D0
from tierce_std.dialects.mixed import Size, as_value

# In cycles.
_SMALLEST_SHARED_WORK = 12_000
_TASK_OVERHEAD = 250

_TASKS_PER_CORE, _MOST_TASKS_PER_CORE = 8, 32
_MOST_DYNAMIC_AXES = 3
_STRAGGLING = 0.08  # of the longest task


class Axis(NamedTuple):
    """A loop that may be cut, in multiples of `granule`. Each cut costs `repeated` cycles of work done again."""

    loop: int
    extent: int
    granule: int = 1
    repeated: float = 0

    @property
    def blocks(self) -> int:
        return divide_up(self.extent, self.granule)


def _candidates(axes: Sequence[Axis], most: int) -> Iterator[list[int]]:
    """Tile sizes that cut the first axes as finely as they go, and the next into a few."""
    sizes, count = list[int](), 1
    for axis in axes:
        for blocks in sorted(
            {divide_up(axis.blocks, parts) for parts in range(1, max(most // count, 1) + 1)}, reverse=True
        ):
            yield [*sizes, min(blocks * axis.granule, axis.extent)]
        sizes.append(min(axis.granule, axis.extent))
        count *= axis.blocks
        if count > most:
            return


def _finish_time(axes: Sequence[Axis], sizes: Sequence[int], work: float, cores: int) -> float:
    cuts = [
        [min(size, axis.extent - at) / axis.extent for at in range(0, axis.extent, size)]
        for axis, size in zip(axes, sizes)
    ]
    work += sum(axis.repeated * (len(parts) - 1) for axis, parts in zip(axes, cuts))
    busy, longest = [0.0] * cores, 0.0
    for shares in product(*cuts):
        task = work * math.prod(shares) + _TASK_OVERHEAD
        heapq.heapreplace(busy, busy[0] + task)
        longest = max(longest, task)
    # Cores never run quite in step, and the shorter the tasks, the less the last one keeps the others waiting.
    return max(busy) + _STRAGGLING * longest


def static_tasks(axes: Sequence[Axis], work: float, cores: int) -> dict[int, int]:
    """The size of a task in each loop that is cut; none if the work is too small to share."""
    if work < _SMALLEST_SHARED_WORK or cores == 1 or not axes:
        return {}
    candidates = _candidates(axes, _MOST_TASKS_PER_CORE * cores)
    best = min(candidates, key=lambda sizes: _finish_time(axes, sizes, work, cores))
    return {axis.loop: size for axis, size in zip(axes, best) if size < axis.extent}


def dynamic_tasks(
    b: Builder,
    axes: Sequence[Axis],
    ranges: Sequence[Size],
    volume: Sequence[Size],
    work_per_point: float,
    cores: int,
    parts: int,
) -> dict[int, Size]:
    """As `static_tasks`, worked out at run time. The work is `work_per_point` times the product of `volume`,
    and other loops already cut it into `parts`."""
    if cores == 1:
        return {}

    def number(size: Size) -> ir.Value:
        return as_value(b, size)

    def at_least_one(value: ir.Value) -> ir.Value:
        return b(arith.MaxSI(value, number(1)))

    total = number(1)
    for size in volume:
        total = b(arith.MulI(total, number(size)))
    wanted = b(arith.DivUI(total, number(math.ceil(_SMALLEST_SHARED_WORK / 2 / work_per_point))))
    wanted = b(arith.MinUI(at_least_one(wanted), number(_TASKS_PER_CORE * cores)))
    wanted = b(arith.CeilDivUI(wanted, number(parts)))
    sizes: dict[int, Size] = {}
    for axis in axes[:_MOST_DYNAMIC_AXES]:
        if axis.repeated:  # cut no more often than it takes to keep the cores busy
            wanted = b(arith.CeilDivUI(wanted, number(_TASKS_PER_CORE // 2)))
        blocks = at_least_one(b(arith.CeilDivUI(number(ranges[axis.loop]), number(axis.granule))))
        each = b(arith.CeilDivUI(blocks, wanted))
        sizes[axis.loop] = indexing.apply(b, D0 * axis.granule, [each])
        wanted = b(arith.CeilDivUI(wanted, b(arith.CeilDivUI(blocks, each))))
    return sizes
