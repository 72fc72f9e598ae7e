"""Moves the operands of a contraction through workgroup memory, a stage of its depth at a time.

While one stage is multiplied, the next is on its way through registers into the other.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tierce.ir import Value
from tierce_gpu.schedule.code.elements import clamped
from tierce_gpu.schedule.code.indices import Index
from tierce_gpu.schedule.code.writer import Guard
from tierce_gpu.schedule.kernels.matrices import Access, Matrices
from tierce_gpu.schedule.structure import Factor


class Window(NamedTuple):
    """What a workgroup stages of an operand: `size` rows or columns from `start`, and `depth` steps at a time."""

    batch: Index
    start: Index
    size: int
    depth: int


class Item(NamedTuple):
    """An element of a stage that a thread moves."""

    step: Index
    local: Index
    """Its row or column in the stage."""
    outer: Index
    """The same in the operand, moved inside that."""
    is_own: Guard
    """Fails for threads that are left over."""


class Share(ABC):
    """One thread's share of moving the stages of an operand. A subclass lays them out in workgroup memory."""

    def __init__(self, matrices: Matrices, side: Factor, window: Window, access: Access, thread: Index) -> None:
        self.matrices, self.kernel, self.side, self.window = matrices, matrices.elements.kernel, side, window
        self.items: list[Item] = []
        (along_depth, lanes), extent = access, matrices.extent(side)
        count, across = window.size * window.depth // lanes, (window.depth if along_depth else window.size) // lanes
        for first in range(0, count, self.kernel.threads):
            number = thread + first
            fast, slow, is_own = number.wrapped(across) * lanes, number // across, self.kernel.below(number, count)
            if along_depth:
                outer = (window.start + slow).at_most(extent - 1)
                self.items += [Item(fast + lane, slow, outer, is_own) for lane in range(lanes)]
            else:
                inside = enumerate(clamped(window.start + fast, lanes, extent))
                self.items += [Item(slow, fast + lane, outer, is_own) for lane, outer in inside]

    @property
    def is_ragged(self) -> bool:
        """Whether the last stage may be only partly filled."""
        return self.matrices.depth.multiple % self.window.depth != 0

    def exists(self, stage: Index, item: Item) -> Guard:
        step = stage * self.window.depth + (item.step if self.is_ragged else 0)
        return self.kernel.below(step, self.matrices.depth)

    def fetch(self, stage: Index) -> list[Value]:
        """Each item's element."""
        matrices, side, window, values = self.matrices, self.side, self.window, []
        for item in self.items:
            point = matrices.operand_point(side, window.batch, item.outer, stage * window.depth + item.step)
            guard = item.is_own + self.exists(stage, item)
            values.append(matrices.elements.operand(matrices.op, side.operand, point, guard))
        return values

    @abstractmethod
    def put(self, stage: Index, values: Sequence[Value]) -> None:
        """Store what `fetch` gave."""


def accumulate(
    shares: Sequence[Share], initial: Callable[[], list[Value]], multiply: Callable[[Index, list[Value]], list[Value]]
) -> list[Value]:
    """Run `multiply(stage, sums)` over the whole depth, with each stage in workgroup memory by then."""
    kernel, stages = shares[0].kernel, shares[0].matrices.depth.ceildiv(shares[0].window.depth)

    def put(stage: Index, fetched: list[list[Value]]) -> None:
        for share, values in zip(shares, fetched):
            share.put(stage, values)

    def iteration(stage: Index, sums: list[Value]) -> list[Value]:
        fetched = [share.fetch(stage + 1) for share in shares]
        sums = multiply(stage, sums)
        put(stage + 1, fetched)
        kernel.barrier()
        return sums

    put(Index(), [share.fetch(Index()) for share in shares])
    sums = initial()
    kernel.barrier()
    return kernel.repeat(stages, sums, iteration)
