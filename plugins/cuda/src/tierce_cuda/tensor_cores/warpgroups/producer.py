"""Writes the code of the one thread that has the copy engine fill the stages."""

from __future__ import annotations

from tierce import ir
from tierce.ir import Value
from tierce_cuda.dialects import nvvm
from tierce_cuda.tensor_cores.warpgroups.ring import Cursor, Ring
from tierce_cuda.tensor_cores.warpgroups.strided import LINE, LINE_BYTES, Strided
from tierce_gpu.schedule.code.indices import Index


class _Share:
    """The rows or columns of an operand that this workgroup copies. In a stage they are a run of blocks of 64 lines."""

    def __init__(self, ring: Ring, array: Strided, count: int) -> None:
        self.ring, self.array, self.count = ring, array, count
        self.box = count if array.is_row_major else LINE
        self.tensor_map = array.describe(ring.product, self.box)

    def copy(self, batch: Index, start: Index, depth: Index, offset: Index, full: Value, mask: Value | None) -> None:
        """To an offset in the memory of this workgroup or, with a `mask`, of all those in it."""
        for first in range(0, self.count, self.box):
            corner = self.array.corner(self.ring.product, batch, start + first, depth)
            place = self.ring.pointer(offset + first * LINE_BYTES)
            self.ring.kernel.add(
                nvvm.CpAsyncBulkTensorGlobalToSharedCluster(place, self.tensor_map, corner, full, [], mask, None, None)
            )


def produce(ring: Ring, left: Strided, right: Strided) -> None:
    kernel, tiling = ring.kernel, ring.tiling
    rows, columns = _Share(ring, left, tiling.rows), _Share(ring, right, tiling.columns // tiling.cluster)
    whole_cluster = kernel.literal((1 << tiling.cluster) - 1, ir.i16) if tiling.cluster > 1 else None
    own = ring.rank * columns.count

    def tile(batch: Index, row: Index, column: Index, cursor: Cursor) -> Cursor:
        def step(number: Index, cursor: Cursor) -> Cursor:
            current, parity = cursor
            stage = ring.stage(current)
            ring.wait(ring.free(stage), parity)
            full, offset, depth = ring.full(stage), stage * tiling.stage_bytes, number * LINE
            kernel.add(nvvm.MBarrierArriveExpectTx(full, ring.product.word(tiling.stage_bytes), None))
            rows.copy(batch, row, depth, offset, full, None)
            columns.copy(batch, column + own, depth, offset + (own + tiling.rows) * LINE_BYTES, full, whole_cluster)
            return ring.advance(current, parity)

        return kernel.repeat(ring.steps, cursor, step)

    ring.for_each_tile(1, tile)  # a wait for the phase before the first ends at once, so every stage starts out free
