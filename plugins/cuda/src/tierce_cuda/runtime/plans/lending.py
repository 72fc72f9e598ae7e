"""Lets host code run on arrays that are on the device.

Each gets a shadow: host addresses that are never touched unless the host code reads the array. The runtime is told
that the device holds the shadow's newest contents, so kernels are given the array itself.
"""

from __future__ import annotations

import mmap
from bisect import insort
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tierce import ir
from tierce_cuda.chips import BUFFER_ALIGNMENT
from tierce_cuda.runtime.arrays.layouts import Layout
from tierce_cuda.runtime.card.device import Block, Card
from tierce_gpu.device import Dispatch
from tierce_gpu.runtime.launches import byte_range
from tierce_gpu.runtime.memory import Memory, Mirror
from tierce_gpu.transforms.device_code.accesses import Access
from tierce_gpu.transforms.device_code.log import Message

_NO_RESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000)


def shadow_bytes(size: int) -> NDArray[np.uint8]:
    return np.frombuffer(mmap.mmap(-1, size + 1, mmap.MAP_PRIVATE | _NO_RESERVE), np.uint8)


def shadow_of(layout: Layout, memory: NDArray[np.uint8], offset: int) -> NDArray[Any]:
    return np.ndarray(layout.shape, layout.dtype, memory, offset, layout.strides)


class Loan(NamedTuple):
    """Device memory that holds one argument, or several that overlap."""

    block: Block
    shadow: NDArray[np.uint8]
    position: int
    """Of the argument that `offset` counts from."""
    offset: int
    is_writable: bool


class _Group(NamedTuple):
    """Arguments that lie between two addresses."""

    low: int
    high: int
    positions: list[int]


def _groups(layouts: dict[int, Layout], addresses: Sequence[int], writable: Sequence[int]) -> list[_Group]:
    """Writable arguments that overlap share one. No other argument overlaps one that is written."""
    groups: list[_Group] = []
    spans = {i: [addresses[i] + end for end in layout.span] for i, layout in layouts.items()}
    for position in sorted(layouts, key=lambda i: (i in writable, spans[i])):
        low, high = spans[position]
        if groups and (last := groups[-1]).positions[0] in writable and low < min(last.high, high):
            groups[-1] = _Group(last.low, max(last.high, high), [*last.positions, position])
        else:
            groups.append(_Group(low - low % BUFFER_ALIGNMENT if low < high else low, high, [position]))
    return groups


def lend(
    layouts: dict[int, Layout], addresses: Sequence[int], writable: Sequence[int]
) -> tuple[dict[int, NDArray[Any]], list[Loan]]:
    """The shadow of each argument, and the memory behind them."""
    shadows, loans = dict[int, NDArray[Any]](), []
    for low, high, positions in _groups(layouts, addresses, writable):
        memory, first = shadow_bytes(high - low), positions[0]
        shadows |= {i: shadow_of(layouts[i], memory, addresses[i] - low) for i in positions}
        if low < high:
            loans.append(Loan(Block(high - low, low), memory, first, low - addresses[first], first in writable))
    return shadows, loans


class Resident(NamedTuple):
    """Where a contiguous result lies on the device."""

    block: Block
    offset: int
    shape: tuple[int, ...]


class LendingMemory(Memory):
    device: Card

    def __init__(self, device: Card) -> None:
        super().__init__(device)
        self.returned: deque[Block] = deque()
        """Results that their owners have dropped, and that other streams may yet be reading."""
        self._lent: list[tuple[Loan, Mirror]] = []
        self._deliver: Callable[[int, Resident], None] | None = None

    def begin(self, loans: Sequence[Loan], deliver: Callable[[int, Resident], None]) -> None:
        """For the next run. `deliver` is told of each result that is on the device, and the host has the others."""
        self._lent, self._deliver = [], deliver
        for loan in loans:
            start = loan.shadow.ctypes.data
            mirror = Mirror(start, start + loan.block.size)
            mirror.buffer, mirror.written = loan.block, Access.WRITES
            insort(self.mirrors, mirror, key=lambda each: each.start)
            self._lent.append((loan, mirror))

    def allocate(self, size: int) -> Block:
        return Block(size) if self.device.recording else self.allocate_now(size)

    def allocate_now(self, size: int) -> Block:
        recording, self.device.recording = self.device.recording, None
        try:
            if self.returned:
                dropped = [self.returned.popleft() for _ in range(len(self.returned))]
                self.device.context.call("cuCtxSynchronize")
                for block in dropped:
                    self.recycle(block, block.size)
            block = super().allocate(max(size + -size % BUFFER_ALIGNMENT, BUFFER_ALIGNMENT))
        finally:
            self.device.recording = recording
        assert isinstance(block, Block)
        return block

    def recycle(self, buffer: Block, size: int) -> None:
        if buffer.is_pooled:
            super().recycle(buffer, size)

    def write(self, start: int = 0, end: int = 1 << 64) -> None:
        self.made(start, end)
        super().write(start, end)

    def made(self, start: int, end: int) -> None:
        if self.device.recording:
            self.device.recording.written.append((start, end))

    def _provide(self, start: int, end: int) -> None:
        # The base class announces a write of what it uploads, which would hide that this is a constant.
        recording = self.device.recording
        if recording and not self.mirrors[self._span(start, end)]:
            mirror = Mirror(start, end)
            mirror.buffer = Block(mirror.capacity)
            self.mirrors.insert(self._span(start, end).start, mirror)
            recording.upload(mirror.buffer, start, end - start)
        else:
            super()._provide(start, end)

    def bind(self, kept: object, start: int, end: int) -> None:
        """A recording keeps the constants that it uploads."""

    def defer_checks(self, code: Any, dispatch: Dispatch[Any], messages: list[Message]) -> bool:
        if self.device.recording:
            self.device.recording.launch(code, dispatch, messages)
        return self.device.recording is not None

    def finish(self, results: Sequence[tuple[Sequence[int], int] | None]) -> None:
        if self._deliver is None:
            super().finish(results)
            return
        for position, (descriptor, size) in ((i, each) for i, each in enumerate(results) if each):
            if bounds := byte_range(descriptor, size):
                if found := self._resident(descriptor, *bounds):
                    self._deliver(position, found)
                else:
                    self.read(*bounds)
        for _, mirror in self._written_by_host():
            self.read(mirror.start, mirror.end)

    def _written_by_host(self) -> list[tuple[Loan, Mirror]]:
        return [(loan, mirror) for loan, mirror in self._lent if loan.is_writable and mirror not in self.mirrors]

    def _resident(self, descriptor: Sequence[int], start: int, end: int) -> Resident | None:
        rank, found = len(descriptor) // 2 - 1, self.mirrors[self._span(start, end)]
        shape, strides = tuple(descriptor[2 : 2 + rank]), descriptor[2 + rank :]
        is_dense = all(n == 1 or one == other for n, one, other in zip(shape, strides, ir.row_major_strides(shape)))
        if is_dense and found and found[0].buffer and found[0].start <= start and end <= found[0].end:
            return Resident(found[0].buffer, start - found[0].start, shape)
        return None

    def forget(self) -> None:
        changed = self._written_by_host()
        self._lent, self._deliver = [], None
        super().forget()
        for loan, mirror in changed:
            self.device.upload(loan.block, mirror.host)
