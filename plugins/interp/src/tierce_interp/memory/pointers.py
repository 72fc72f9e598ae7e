"""Memory by address: a pointer is an int, and an address space finds the live bytes that it points at."""

from __future__ import annotations

from bisect import bisect_right, insort

import numpy as np

from tierce import ir
from tierce.diagnostics import Error
from tierce.dialect import FunctionLike
from tierce_interp.memory.storage import Allocation, Cells

_FIRST_ADDRESS = 1 << 52  # above the real addresses that memrefs have
_PAGE = 4096
_KEPT_DEAD = 1024  # freed allocations are kept for a while, so that a late use is told where they ended


class AddressSpace:
    """No address is given out twice, and an unused page follows each allocation, so stray pointers are caught."""

    def __init__(self) -> None:
        self._starts: list[int] = []
        self._segments: dict[int, tuple[Allocation, Cells]] = {}
        self._next, self._prune_at = _FIRST_ADDRESS, _KEPT_DEAD
        self.symbols: dict[ir.Operation, int] = {}
        """The address of each global and function that has been asked for."""
        self.functions: dict[int, FunctionLike] = {}

    def allocate(self, allocation: Allocation, size: int, alignment: int = 1) -> int:
        cells = Cells.empty((size,), np.dtype(np.uint8))
        start = self._next + -self._next % max(alignment, _PAGE)
        self._next = start + size + _PAGE
        self.expose(start, allocation, cells)
        return start

    def expose(self, start: int, allocation: Allocation, cells: Cells) -> None:
        """Let pointers reach storage of any type of numbers."""
        if len(self._segments) > self._prune_at:
            self._segments = {address: each for address, each in self._segments.items() if each[0].live}
            self._starts, self._prune_at = sorted(self._segments), 2 * len(self._segments) + _KEPT_DEAD
        if start not in self._segments:
            insort(self._starts, start)
        self._segments[start] = allocation, cells.as_bytes()

    def find(self, address: int) -> tuple[Allocation, Cells, int]:
        """The allocation that an address belongs to, its bytes, and the address's position among them."""
        if position := bisect_right(self._starts, address := int(address)):
            allocation, cells = self._segments[start := self._starts[position - 1]]
            if address - start < len(cells.data) + _PAGE:
                return allocation, cells, address - start
        pointer = f"pointer {address:#x}" if address else "null pointer"
        raise Error(f"uses the {pointer}, which leads to no live memory")

    def bytes(self, address: int, count: int, writing: bool = False) -> Cells:
        """The bytes in place."""
        allocation, cells, start = self.find(address)
        allocation.check(writing)
        if not 0 <= count <= len(cells.data) - start:
            raise allocation.fault(f"is out of bounds: it reaches byte {start + count - 1} of {len(cells.data)}")
        return cells.part(slice(start, start + count))

    def words(self, address: int, count: int) -> list[int]:
        """Integers of 64 bits, which must be defined."""
        found: list[int] = np.asarray(self.bytes(address, 8 * count).as_elements(ir.i64).get()).tolist()
        return found

    def copy(self, target: int, source: int, count: int) -> None:
        if count:
            self.bytes(target, count, writing=True).put(..., self.bytes(source, count).get())

    def fill(self, target: int, byte: int, count: int) -> None:
        if count:
            self.bytes(target, count, writing=True).put(..., byte & 0xFF)

    def string(self, address: int) -> str:
        """The text up to the next zero."""
        _, cells, start = self.find(address)
        text = cells.data[start:].tobytes().partition(b"\0")[0]
        self.bytes(address, len(text) + 1)
        return text.decode(errors="surrogateescape")
