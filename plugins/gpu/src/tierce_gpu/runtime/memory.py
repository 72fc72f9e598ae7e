"""Keeps ranges of host memory mirrored on a device, moving data only when the other side needs it."""

from __future__ import annotations

import ctypes
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from tierce import Error
from tierce.ir import divide_up
from tierce_gpu.device import Device, Dispatch
from tierce_gpu.transforms.device_code.accesses import Access
from tierce_gpu.transforms.device_code.log import Message

_GRAIN = 16
_POOL_BYTES = 1 << 30
_START, _END = attrgetter("start"), attrgetter("end")


class Mirror:
    """The bytes from `start` to `end`. Without a buffer, they are newly allocated and hold nothing yet."""

    __slots__ = ("buffer", "end", "start", "written")

    def __init__(self, start: int, end: int) -> None:
        self.start, self.end = start, end
        self.buffer: Any = None
        self.written = Access.READS
        """What kernels have done since the host last had the data."""

    @property
    def host(self) -> memoryview:
        return memoryview((ctypes.c_char * (self.end - self.start)).from_address(self.start)).cast("B")

    @property
    def capacity(self) -> int:
        return divide_up(self.end - self.start, _GRAIN) * _GRAIN


Kept = dict[tuple[int, int], Mirror]
"""The mirrors of a function's constants, between its calls."""


class Memory:
    """Mirrors never overlap. Each is as new as the host's bytes or newer, since a write by the host removes it."""

    def __init__(self, device: Device[Any, Any]) -> None:
        self.device = device
        self.mirrors: list[Mirror] = []
        self.epoch = 0
        """Changes whenever a launch can no longer count on the state in which it left its mirrors."""
        self.pool: dict[int, list[Any]] = defaultdict(list)
        self.pooled_bytes = 0
        self.abandoned: list[Kept] = []
        """What functions that no longer exist had kept."""
        self._bound: list[tuple[Kept, int, int]] = []

    def _span(self, start: int, end: int) -> slice:
        return slice(bisect_right(self.mirrors, start, key=_END), bisect_left(self.mirrors, end, key=_START))

    def allocate(self, size: int) -> Any:
        if self.pool[size]:
            self.pooled_bytes -= size
            return self.pool[size].pop()
        if size > (limit := self.device.limits.buffer_size):
            raise Error(f"needs a buffer of {size} bytes, but the device allows {limit}")
        try:
            return self.device.allocate(size)
        except Error:
            if not self.pooled_bytes:
                raise
        self.trim()
        return self.device.allocate(size)

    def recycle(self, buffer: Any, size: int) -> None:
        if self.pooled_bytes > _POOL_BYTES:
            self.trim()
        self.pool[size].append(buffer)
        self.pooled_bytes += size

    def trim(self) -> None:
        """Give the idle buffers back to the device."""
        idle = [buffer for buffers in self.pool.values() for buffer in buffers]
        self.pool.clear()
        self.pooled_bytes = 0
        self.epoch += 1
        if idle:
            self.device.synchronize()
        for buffer in idle:
            self.device.free(buffer)

    def _fetch(self, mirror: Mirror) -> None:
        if not mirror.written:
            return
        if mirror.written is Access.WRITES:
            self.device.download(mirror.buffer, mirror.host)
        else:  # the memory may be a constant's, which cannot be written even with what it holds
            self.device.download(mirror.buffer, memoryview(copy := bytearray(len(mirror.host))))
            if copy != mirror.host:
                mirror.host[:] = copy
        mirror.written = Access.READS
        self.epoch += 1

    def _remove(self, span: slice) -> None:
        removed, self.mirrors[span] = self.mirrors[span], []
        for mirror in removed:
            self.epoch += 1
            if mirror.buffer is not None:
                self.recycle(mirror.buffer, mirror.capacity)

    def read(self, start: int, end: int) -> None:
        """The host is about to read these bytes."""
        for mirror in self.mirrors[self._span(start, end)]:
            self._fetch(mirror)

    def write(self, start: int = 0, end: int = 1 << 64) -> None:
        """The host is about to write some of these bytes, by default any."""
        self.read(start, end)
        self._remove(self._span(start, end))

    def release(self, start: int, end: int) -> None:
        """What these bytes hold no longer matters."""
        for mirror in self.mirrors[self._span(start, end)]:
            if start <= mirror.start and mirror.end <= end:
                mirror.written = Access.READS
        self.write(start, end)

    def allocated(self, start: int, end: int) -> None:
        """These bytes are new, so a kernel that uses them first needs no upload."""
        self._remove(span := self._span(start, end))
        self.mirrors.insert(span.start, Mirror(start, end))

    def made(self, start: int, end: int) -> None:
        """Host code that launches nothing gave these bytes as its result, so they may be no constant's."""

    def bind(self, kept: Kept, start: int, end: int) -> None:
        """These bytes are a constant's, which only this function can change, so their mirror outlasts the call."""
        span = self._span(start, end)
        if not self.mirrors[span] and (mirror := kept.pop((start, end), None)):
            self.mirrors.insert(span.start, mirror)
        self._bound.append((kept, start, end))

    def finish(self, results: Sequence[tuple[Sequence[int], int] | None]) -> None:
        """The entry function is about to return. Each result that is a memref has its descriptor and element size."""
        for kept, start, end in self._bound:
            found = self.mirrors[span := self._span(start, end)]
            is_whole = found and (found[0].start, found[0].end) == (start, end)
            if is_whole and not found[0].written and (start, end) not in kept:
                kept[start, end] = self.mirrors.pop(span.start)
                self.epoch += 1
        self.write()

    def defer_checks(self, code: Any, dispatch: Dispatch[Any], messages: list[Message]) -> bool:
        """Whether a subclass takes over a launch that has a log."""
        return False

    def forget(self) -> None:
        """Drop all mirrors without touching host memory, which may have been freed."""
        self._bound.clear()
        while self.abandoned:
            self.mirrors += self.abandoned.pop().values()
        self._remove(slice(None))

    def place(self, ranges: list[tuple[int, int]]) -> list[Mirror]:
        """A mirror with a buffer for each range of bytes. Ranges that overlap share one."""
        unions: list[tuple[int, int]] = []
        for start, end in sorted(map(self._widened, ranges)):
            if unions and start < unions[-1][1]:
                unions[-1] = unions[-1][0], max(end, unions[-1][1])
            else:
                unions.append((start, end))
        for start, end in unions:
            self._provide(start, end)
        return [self.mirrors[self._span(start, end).start] for start, end in ranges]

    def _widened(self, bounds: tuple[int, int]) -> tuple[int, int]:
        found = self.mirrors[self._span(*bounds)]
        return (min(bounds[0], found[0].start), max(bounds[1], found[-1].end)) if found else bounds

    def _provide(self, start: int, end: int) -> None:
        found = self.mirrors[span := self._span(start, end)]
        if found and (found[0].start, found[0].end) == (start, end):
            if found[0].buffer is None:
                found[0].buffer = self.allocate(found[0].capacity)
            return
        self.write(start, end)
        mirror = Mirror(start, end)
        mirror.buffer = self.allocate(mirror.capacity)
        self.mirrors.insert(span.start, mirror)
        self.device.upload(mirror.buffer, mirror.host)
