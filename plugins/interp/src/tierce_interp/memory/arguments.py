"""A caller's array in, a memref out: on the same memory where its strides allow, and otherwise on a copy."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from tierce import ir
from tierce.diagnostics import Location
from tierce_interp import values
from tierce_interp.memory.memrefs import MemRef, extent
from tierce_interp.memory.storage import Allocation, Cells
from tierce_interp.values import Array


def _in_place(array: Array, type: ir.Type, allocation: Allocation) -> MemRef | None:
    """The caller's own memory as a memref, if its strides are such as the type admits."""
    lanes, sizes = values.lanes_of(type), values.shape_of(array, type)
    steps_by_elements = all(stride > 0 and stride % array.itemsize == 0 for stride in array.strides)
    if array.flags.c_contiguous:
        flat, strides = array.reshape(-1, *lanes), ir.row_major_strides(sizes)
    elif isinstance(type, ir.MemRefType) and not lanes and steps_by_elements:
        strides = tuple(stride // array.itemsize for stride in array.strides)
        flat = values.strided_view(array, (len(extent(0, sizes, strides)),), (array.itemsize,))
    else:
        return None
    memref = MemRef(allocation, Cells.over(flat), 0, sizes, strides)
    return memref if memref.fits(type) else None


@contextmanager
def borrow(array: Array, type: ir.Type, location: Location | None) -> Iterator[MemRef]:
    allocation = Allocation("argument", location)
    if memref := _in_place(array, type, allocation):
        yield memref
    else:
        yield (memref := MemRef.holding(allocation, array, type))
        array[...] = memref.cells().data
