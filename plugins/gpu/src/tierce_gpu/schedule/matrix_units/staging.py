"""Brings any operands to workgroup memory, for subgroups that each multiply a part of a tile.

A stage keeps the operand's order in memory, since matrix units can transpose as they load.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from tierce.ir import Value, divide_up
from tierce_gpu.schedule.code.indices import Index, delinearize, volume
from tierce_gpu.schedule.kernels.stages import Share, Window, accumulate
from tierce_gpu.schedule.matrix_units.products import NarrowProduct
from tierce_gpu.schedule.structure import Factor
from tierce_std.dialects import arith

DEPTH = 32
_SKEW = 8
"""Added to each line of a stage, so that the eight lines of a matrix lie in different banks."""
_SPARE_BYTES = 8192


class _Tiling(NamedTuple):
    """A workgroup's rows and columns, and its subgroups along each."""

    rows: int
    columns: int
    down: int
    across: int


_TILINGS = _Tiling(128, 128, 2, 4), _Tiling(128, 64, 2, 2), _Tiling(64, 64, 2, 2), _Tiling(32, 32, 2, 2)


class Operand(Share):
    """A workgroup's rows or columns of one operand."""

    def __init__(self, product: NarrowProduct, side: Factor, window: Window, thread: Index) -> None:
        access = product.access(side)
        widest = access._replace(lanes=product.kernel.model.lanes_of(product.element))
        if 1 < access.lanes < widest.lanes and product.allows(side, widest):
            access = widest
        super().__init__(product, side, window, access, thread)
        self.batch, self.start, self.along_depth = window.batch, window.start, access.along_depth
        self.line = (DEPTH if self.along_depth else window.size) + _SKEW
        self.stage = self.line * (window.size if self.along_depth else DEPTH)
        self.memory = self.kernel.workgroup_memory(2 * self.stage, product.element)

    def put(self, stage: Index, values: Sequence[Value]) -> None:
        kernel, element, writes = self.kernel, self.memory.type.element, []
        for item, value in zip(self.items, values):
            value = kernel.masked(self.exists(stage, item), value, kernel.literal(0, value.type))
            value = value if value.type is element else kernel.add(arith.TruncF(value, result=element))[0]
            writes.append((self.place(stage, item.local, item.step), value, item.is_own))
        kernel.store(self.memory, writes)

    def place(self, number: Index, outer: Index, step: Index) -> Index:
        """Where an element of a stage lies in `memory`."""
        line, within = (outer, step) if self.along_depth else (step, outer)
        return number.wrapped(2) * self.stage + line * self.line + within


def _tiling(product: NarrowProduct) -> _Tiling:
    """The largest that wastes little at the edges and still occupies the device."""
    (batch, rows, columns), model = product.typical_sizes(), product.kernel.model
    for tiling in _TILINGS:
        tiles = divide_up(rows, tiling.rows) * divide_up(columns, tiling.columns)
        is_full = 4 * rows * columns >= 3 * tiles * tiling.rows * tiling.columns
        size = 4 * (DEPTH + _SKEW) * (tiling.rows + tiling.columns) + _SPARE_BYTES  # two stages, of 2 bytes an element
        if is_full and size <= model.memory and batch * tiles >= model.units:
            return tiling
    return _TILINGS[-1]


class Part(NamedTuple):
    """A subgroup's part of its workgroup's tile."""

    left: Operand
    right: Operand
    thread: Index
    top: Index
    side: Index
    height: int
    width: int

    def accumulate(self, sums: list[Value], multiply: Callable[[Index, list[Value]], list[Value]]) -> list[Value]:
        """Run `multiply(stage, sums)` over the whole depth."""
        return accumulate((self.left, self.right), lambda: sums, multiply)


@contextmanager
def spread(product: NarrowProduct) -> Iterator[Part]:
    kernel, contraction, lanes = product.kernel, product.contraction, product.kernel.model.subgroup
    rows, columns, down, across = _tiling(product)
    height, width = rows // down, columns // across
    counts = [product.batch, product.rows.ceildiv(rows), product.columns.ceildiv(columns)]
    with kernel.spread(volume(counts), down * across * lanes) as (workgroup, thread):
        batch, row, column = delinearize(workgroup, counts, bounded=True)
        left = Operand(product, contraction.left, Window(batch, row * rows, rows, DEPTH), thread)
        right = Operand(product, contraction.right, Window(batch, column * columns, columns, DEPTH), thread)
        top, side = thread // (lanes * across) * height, (thread // lanes).wrapped(across) * width
        yield Part(left, right, thread, top, side, height, width)
