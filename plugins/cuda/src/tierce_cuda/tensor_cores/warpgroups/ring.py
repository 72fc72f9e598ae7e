"""What the producer and the consumers agree on: the stages in workgroup memory, their barriers, and the order of tiles.

For each stage one barrier says that it is full, and another that it may be filled again.
"""

from __future__ import annotations

from collections.abc import Callable

from tierce import ir
from tierce.ir import Value
from tierce_cuda.dialects import nvvm
from tierce_cuda.tensor_cores.products import Product
from tierce_cuda.tensor_cores.warpgroups.strided import LINE
from tierce_cuda.tensor_cores.warpgroups.tiling import PIECE_BYTES, WARP_ROWS, Tiling
from tierce_gpu.schedule.code.indices import Index, as_index, delinearize, unknown, volume
from tierce_std.dialects import arith

_MOST_STAGES = 8
_BARRIER_BYTES = 8
_BAND = 16
"""Tiles that run together form a band of so many rows of tiles, so that the cache holds what they share."""
_PATIENCE = 10_000_000
"""In nanoseconds, how long a wait sleeps before it looks again."""

Cursor = list[Value]
"""The next stage, and the parity of its phase."""


def count_tiles(product: Product, tiling: Tiling) -> list[Index]:
    """How many clusters' tiles there are along the batch, the rows and the columns."""
    rows = product.rows.ceildiv(tiling.rows * tiling.cluster)
    return [product.batch, rows, product.columns.ceildiv(tiling.columns)]


def count_clusters(product: Product, tiling: Tiling) -> Index:
    """As many as fit the device at once, if each then has a tile."""
    return volume(count_tiles(product, tiling)).at_most(product.kernel.model.units // tiling.cluster)


class Ring:
    """Workgroup memory holds the stages, then two pieces for each warp if it `sends_result`, and then the barriers."""

    def __init__(self, product: Product, tiling: Tiling, workgroup: Index, sends_result: bool) -> None:
        self.product, self.kernel, self.tiling = product, product.kernel, tiling
        self.cluster, self.rank = workgroup // tiling.cluster, workgroup.wrapped(tiling.cluster)
        self.steps = product.depth.ceildiv(LINE)
        """How many stages one tile takes."""
        outgoing = 2 * PIECE_BYTES * tiling.rows // WARP_ROWS if sends_result else 0
        room = self.kernel.model.memory - 2 * _BARRIER_BYTES * _MOST_STAGES - outgoing
        self.stages = min(room // tiling.stage_bytes, _MOST_STAGES)
        self.pieces_offset = self.stages * tiling.stage_bytes
        self._barriers_offset = self.pieces_offset + outgoing
        size = self._barriers_offset + 2 * _BARRIER_BYTES * self.stages
        self.memory = product.address_of(self.kernel.workgroup_memory(size, ir.i8))

    def pointer(self, offset: Index) -> Value:
        return self.product.pointer(self.memory, offset)

    def free(self, stage: Index) -> Value:
        return self.pointer(stage * (2 * _BARRIER_BYTES) + self._barriers_offset)

    def full(self, stage: Index) -> Value:
        return self.pointer(stage * (2 * _BARRIER_BYTES) + self._barriers_offset + _BARRIER_BYTES)

    def initialize(self) -> None:
        """For one thread to do."""
        kernel, word, consumers = self.kernel, self.product.word, self.tiling.warpgroups * self.tiling.cluster
        for stage in map(as_index, range(self.stages)):
            kernel.add(nvvm.MBarrierInit(self.full(stage), word(1), None))
            kernel.add(nvvm.MBarrierInit(self.free(stage), word(consumers), None))
        kernel.add(nvvm.FenceMbarrierInit())

    def wait(self, barrier: Value, parity: Value) -> None:
        self.kernel.add(nvvm.MBarrierTryWaitParity(barrier, parity, self.product.word(_PATIENCE)))

    def stage(self, value: Value) -> Index:
        return unknown(self.kernel.cast(value, self.kernel.word), 0, self.stages - 1)

    def advance(self, stage: Value, parity: Value) -> Cursor:
        kernel, word = self.kernel, self.product.word
        wraps = (kernel.compare("eq", stage, word(self.stages - 1)),)
        flipped = kernel.pure(arith.XOrI, parity, word(1))
        return [
            kernel.select(wraps, word(0), kernel.pure(arith.AddI, stage, word(1))),
            kernel.select(wraps, flipped, parity),
        ]

    def for_each_tile(self, parity: int, body: Callable[[Index, Index, Index, Cursor], Cursor]) -> None:
        """Run `body(batch, row, column, cursor)` for the workgroup's tiles, from the first stage and this parity."""
        kernel, tiling, word = self.kernel, self.tiling, self.product.word
        total, clusters = volume(count_tiles(self.product, tiling)), count_clusters(self.product, tiling)

        def tile(number: Index, cursor: Cursor) -> Cursor:
            flat = unknown(kernel.number(self.cluster + number * clusters), 0, total.high - 1)
            batch, row, column = self._position(flat)
            return body(batch, (row * tiling.cluster + self.rank) * tiling.rows, column * tiling.columns, cursor)

        kernel.repeat((total - self.cluster + clusters - 1) // clusters, [word(0), word(parity)], tile)

    def _position(self, flat: Index) -> tuple[Index, Index, Index]:
        """The batch, row and column of a cluster's tile. Within a band, tiles go down one column after another."""
        kernel, band = self.kernel, _BAND // self.tiling.cluster
        batches, rows, columns = count_tiles(self.product, self.tiling)
        batch, within = delinearize(flat, [batches, rows * columns], bounded=True)
        top = within // (columns * band) * band
        height = unknown(kernel.number((rows - top).at_most(band)), 1, band) if rows.multiple % band else as_index(band)
        rest = within.wrapped(columns * band)
        row = unknown(kernel.number(top + rest.wrapped(height)), 0, rows.high - 1)
        return batch, row, unknown(kernel.number(rest // height), 0, columns.high - 1)
