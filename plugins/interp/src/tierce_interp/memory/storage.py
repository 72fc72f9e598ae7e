"""Allocations, and the cells in them, which know whether they have been written."""

from __future__ import annotations

import math
from typing import Any, Literal

import numpy as np

from tierce import ir
from tierce.diagnostics import Error, Location
from tierce_interp import values
from tierce_interp.unsupported import Unsupported
from tierce_interp.values import Array, Partial, Shape

Kind = Literal["heap", "stack", "global", "argument", "tensor"]


_WIDEST_KNOWN = 8  # numpy has no wider unsigned integer


def is_bytes(dtype: np.dtype[Any]) -> bool:
    """Whether cells of a dtype can be viewed as bytes, and bytes as them."""
    return not dtype.hasobject and dtype.itemsize <= _WIDEST_KNOWN


class Allocation:
    """The lifetime of a piece of memory."""

    def __init__(self, kind: Kind, location: Location | None) -> None:
        self.kind = kind
        self.location = location
        self.live = True
        self.constant = False
        self.ended_at: Location | None = None

    def fault(self, message: str) -> Error:
        notes = [("allocated here", self.location), ("freed here", self.ended_at)]
        return Error(message, None, [note for note in notes if note[1]])

    def check(self, writing: bool = False) -> None:
        if not self.live:
            raise self.fault(f"uses memory after {'its scope ended' if self.kind == 'stack' else 'it was freed'}")
        if writing and self.constant:
            raise self.fault("writes to a constant global")


class Cells:
    """An array that may be written, and which of its elements have been.

    `known` is as wide as `data`, with all bits set or none, so that the two can be viewed as another type together.
    """

    __slots__ = ("data", "full", "known")

    def __init__(self, data: Array, known: Array) -> None:
        self.data = data
        self.known = known
        self.full = known.dtype.type((1 << 8 * known.itemsize) - 1)

    @staticmethod
    def empty(shape: Shape, dtype: np.dtype[Any]) -> Cells:
        try:
            return Cells(np.zeros(shape, dtype), np.zeros(shape, f"u{min(dtype.itemsize, _WIDEST_KNOWN)}"))
        except (MemoryError, ValueError):
            raise Error(f"cannot allocate {math.prod(shape) * dtype.itemsize} bytes") from None

    @staticmethod
    def holding(array: Any) -> Cells:
        """A copy of a tensor."""
        cells = Cells.empty(array.shape, values.data_of(array).dtype)
        cells.put(..., array)
        return cells

    @staticmethod
    def over(array: Array) -> Cells:
        """An array in place, all of whose elements count as written."""
        cells = Cells(array, Cells.empty(array.shape, array.dtype).known)
        cells.known[...] = cells.full
        return cells

    def part(self, span: slice) -> Cells:
        """Some of the first axis, in place."""
        return Cells(self.data[span], self.known[span])

    def as_bytes(self) -> Cells:
        if not is_bytes(self.data.dtype):
            raise Unsupported(f"reads elements of the dtype {self.data.dtype} as bytes, which the interpreter cannot")
        return Cells(self.data.reshape(-1).view(np.uint8), self.known.reshape(-1).view(np.uint8))

    def as_elements(self, element: ir.Type) -> Cells:
        """Bytes in place as all the whole elements that they hold."""
        dtype, lanes = values.storage_dtype(element), values.vector_shape(element)
        if not is_bytes(dtype):
            raise Unsupported(f"gives elements of type {element}, which the interpreter does not keep as bytes")
        size = math.prod(lanes) * dtype.itemsize
        whole = self.part(slice(len(self.data) // size * size))
        data, known = whole.data.view(dtype), whole.known.view(f"u{dtype.itemsize}")
        return Cells(data.reshape(-1, *lanes), known.reshape(-1, *lanes))

    def get(self, index: Any = ...) -> Any:
        """The elements at a numpy index, which may share memory with these."""
        return values.partly(np.asarray(self.data[index], self.data.dtype), self.known[index])

    def put(self, index: Any, value: Any) -> None:
        data = values.data_of(value)
        self.data[index] = data[()] if isinstance(data, np.ndarray) else data
        self.known[index] = value.known * self.full if type(value) is Partial else self.full
