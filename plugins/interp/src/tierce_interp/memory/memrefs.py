"""Memrefs: strided views of cells, whose every access is checked."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tierce import ir
from tierce.diagnostics import Error
from tierce_interp import values
from tierce_interp.memory.storage import Allocation, Cells
from tierce_interp.values import Array


def extent(offset: int, sizes: Sequence[int], strides: Sequence[int]) -> range:
    """The positions from the lowest that a view touches to the highest."""
    if 0 in sizes:
        return range(0)
    reaches = [(size - 1) * stride for size, stride in zip(sizes, strides)]
    return range(offset + sum(min(r, 0) for r in reaches), offset + sum(max(r, 0) for r in reaches) + 1)


class MemRef:
    """Element `i` lies at `offset + sum(i * strides)` along the first axis of `storage`."""

    def __init__(
        self, allocation: Allocation, storage: Cells, offset: int, sizes: Sequence[int], strides: Sequence[int]
    ) -> None:
        self.allocation = allocation
        self.storage = storage
        self.offset = offset
        self.sizes = tuple(sizes)
        self.strides = tuple(strides)

    @staticmethod
    def allocate(
        allocation: Allocation, element: ir.Type, sizes: Sequence[int], layout: ir.StridedLayout | None = None
    ) -> MemRef:
        sizes = values.check_sizes(sizes)
        offset, strides = (layout.offset, layout.strides) if layout else (0, ir.row_major_strides(sizes))
        shape = (max(extent(offset, sizes, strides).stop, 0), *values.vector_shape(element))
        return MemRef(allocation, Cells.empty(shape, values.storage_dtype(element)), offset, sizes, strides)

    @staticmethod
    def holding(allocation: Allocation, array: Any, type: ir.Type) -> MemRef:
        """A copy of a tensor, laid out as `type` says if that is a memref's."""
        sizes = values.shape_of(array, type)
        memref = MemRef.allocate(allocation, ir.element_type(type), sizes, layout_for(type, sizes))
        memref.write(array)
        return memref

    def view(self, offset: int, sizes: Sequence[int], strides: Sequence[int]) -> MemRef:
        return MemRef(self.allocation, self.storage, offset, sizes, strides)

    def retyped(self, shift: int, type: ir.MemRefType, sizes: Sequence[int]) -> MemRef:
        """The memory from `shift` elements past the first on, as a row-major memref of another element type."""
        first, storage = self.offset + shift, self.storage
        raw, count = storage.part(slice(first, None)).as_bytes(), math.prod(sizes)
        needed = count * math.prod(values.lanes_of(type)) * values.storage_dtype(type.element).itemsize
        if first < 0 or needed > len(raw.data):
            raise Error(
                f"is out of bounds: it needs {needed} bytes from offset {first} of a buffer of {storage.data.nbytes}"
            )
        cells = raw.part(slice(needed)).as_elements(type.element)
        return MemRef(self.allocation, cells, 0, sizes, ir.row_major_strides(sizes))

    @property
    def base_address(self) -> int:
        return int(self.storage.data.ctypes.data)

    @property
    def is_contiguous(self) -> bool:
        triples = zip(self.sizes, self.strides, ir.row_major_strides(self.sizes))
        return all(size <= 1 or stride == wanted for size, stride, wanted in triples)

    def fits(self, type: ir.Type) -> bool:
        """Whether it has the offset and strides that a type states. That of an axis without two elements is moot."""
        if not isinstance(type, ir.MemRefType) or 0 in self.sizes or (layout := type.strided()) is None:
            return True
        if type.layout is None:
            return self.is_contiguous and not self.offset
        agree = (size == 1 or a in (ir.DYNAMIC, b) for size, a, b in zip(self.sizes, layout.strides, self.strides))
        return layout.offset in (ir.DYNAMIC, self.offset) and all(agree)

    def _check_position(self, position: int) -> None:
        if not 0 <= position < (count := len(self.storage.data)):
            raise self.allocation.fault(f"is out of bounds: it reaches element {position} of a buffer of {count}")

    def position(self, indices: Sequence[int]) -> int:
        position = self.offset
        for index, size, stride in zip(indices, self.sizes, self.strides):
            if not 0 <= index < size:
                values.check_indices(indices, self.sizes)
            position += index * stride
        self._check_position(position)
        return position

    def load(self, indices: Sequence[int]) -> Any:
        self.allocation.check()
        position, storage = self.position(indices), self.storage
        if storage.data.ndim == 1 and storage.known[position]:
            return storage.data.item(position) if storage.data.dtype.kind in "iub" else storage.data[position]
        return values.move(np.copy, storage.get(position))

    def store(self, indices: Sequence[int], value: Any) -> None:
        self.allocation.check(writing=True)
        self.storage.put(self.position(indices), value)

    @cached_property
    def _cells(self) -> Cells:
        if reach := extent(self.offset, self.sizes, self.strides):
            self._check_position(reach[0])
            self._check_position(reach[-1])

        def strided(flat: Array) -> Array:
            steps = [stride * flat.strides[0] * (size > 1) for size, stride in zip(self.sizes, self.strides)]
            return values.strided_view(flat[self.offset :], self.sizes + flat.shape[1:], (*steps, *flat.strides[1:]))

        return Cells(strided(self.storage.data), strided(self.storage.known))

    def cells(self, writing: bool = False) -> Cells:
        """The elements in place, in the memref's shape."""
        self.allocation.check(writing)
        return self._cells

    def read(self) -> Any:
        """The elements as a tensor."""
        return values.move(lambda array: array.copy(), self.cells().get())

    def write(self, array: Any) -> None:
        cells = self.cells(writing=True)
        values.check_same_shape(array.shape, cells.data.shape)
        cells.put(..., array)


def layout_for(type: ir.Type, sizes: Sequence[int]) -> ir.StridedLayout | None:
    """A layout that `type` admits, in which no two elements meet. None for the row-major one."""
    layout = type.strided() if isinstance(type, ir.MemRefType) and type.layout else None
    if layout is None:
        return None
    strides = list(layout.strides)
    for axis in reversed(range(len(sizes))):
        if strides[axis] == ir.DYNAMIC:
            strides[axis] = len(extent(0, sizes, [0 if stride == ir.DYNAMIC else stride for stride in strides]))
    offset = -extent(0, sizes, strides).start if layout.offset == ir.DYNAMIC else layout.offset
    return ir.StridedLayout(tuple(strides), offset)
