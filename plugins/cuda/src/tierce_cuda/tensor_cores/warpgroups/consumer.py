"""Writes the code of the warpgroups that multiply the stages and finish the tiles."""

from __future__ import annotations

from tierce import ir
from tierce.ir import Value
from tierce_cuda.chips import ALL_LANES, WARP
from tierce_cuda.dialects import nvvm
from tierce_cuda.tensor_cores.products import Cell
from tierce_cuda.tensor_cores.warpgroups.ring import Cursor, Ring
from tierce_cuda.tensor_cores.warpgroups.strided import LINE, LINE_BYTES, Strided
from tierce_cuda.tensor_cores.warpgroups.tiling import PIECE_BYTES, WARP_ROWS, WARPGROUP, WARPGROUP_ROWS
from tierce_gpu.schedule.code.indices import Index, unknown
from tierce_llvm.dialects import llvm
from tierce_std.dialects import arith
from tierce_vector.dialects import vector

_PRODUCT_DEPTH = 16
_BLOCK_BYTES = LINE * LINE_BYTES
# A matrix descriptor holds an address and two distances, each without its low four bits, and the kind of swizzle.
_ADDRESS_MASK, _DROPPED_BITS = 0x3FFFF, 4
_LEADING_SHIFT, _STRIDE_SHIFT, _SWIZZLE_128_BYTES = 16, 32, 1 << 62


class Consumer:
    """`thread` counts within the warpgroup. With a `result` array, tiles leave through the copy engine."""

    def __init__(
        self, ring: Ring, left: Strided, right: Strided, result: Strided | None, warpgroup: Index, thread: Index
    ) -> None:
        self.ring, self.product, self.kernel, self.tiling = ring, ring.product, ring.kernel, ring.tiling
        self.left, self.right, self.result = left, right, result
        self.warpgroup, self.thread = warpgroup, thread
        self.warp, self.lane = warpgroup * (WARPGROUP // WARP) + thread // WARP, thread.wrapped(WARP)
        self.result_map = result.describe(self.product, WARP_ROWS, is_written=True) if result else None

    def emit(self) -> None:
        self.ring.for_each_tile(0, self._tile)
        if self.result:
            self.kernel.add(nvvm.CpAsyncBulkWaitGroup(0))

    def _tile(self, batch: Index, row: Index, column: Index, cursor: Cursor) -> Cursor:
        kernel, product, steps = self.kernel, self.product, self.ring.steps
        (zeros,) = kernel.add(llvm.Zero.create((), [llvm.StructType((ir.f32,) * (self.tiling.columns // 2))]))
        *cursor, last, sums = kernel.repeat(steps, [*cursor, cursor[0], zeros], self._step)
        kernel.add(nvvm.WgmmaWaitGroupSync(0))
        with kernel.when(kernel.holds(steps - 1)):
            self._release(last)
        top = row + self.warp * WARP_ROWS
        for i, cells in enumerate(product.cells(self._settled(product.members(sums)), batch, top, column, self.lane)):
            if self.result and self.result_map:
                self._send(cells, i, self.result_map, self.result.corner(product, batch, top, column + i * LINE))
            else:
                product.write(cells)
        return cursor

    def _step(self, number: Index, carried: list[Value]) -> list[Value]:
        """Start the products of one stage, and release the one before it, whose products have then ended."""
        kernel, ring, tiling = self.kernel, self.ring, self.tiling
        current, parity, previous, sums = carried
        stage = ring.stage(current)
        ring.wait(ring.full(stage), parity)
        kernel.add(nvvm.WgmmaFenceAligned())
        start = stage * tiling.stage_bytes
        for depth in range(0, LINE, _PRODUCT_DEPTH):
            left = self._descriptor(self.left, start + self.warpgroup * _BLOCK_BYTES, depth)
            right = self._descriptor(self.right, start + tiling.rows * LINE_BYTES, depth)
            (sums,) = kernel.add(self._multiplication(sums, left, right))
        kernel.add(nvvm.WgmmaGroupSyncAligned())
        kernel.add(nvvm.WgmmaWaitGroupSync(1))
        with kernel.when(kernel.holds(number - 1)):
            self._release(previous)
        return [*ring.advance(current, parity), current, sums]

    def _multiplication(self, sums: Value, left: Value, right: Value) -> ir.Operation:
        element = str(self.product.element)
        settings = {
            "shape": nvvm.Shape.of(m=WARPGROUP_ROWS, n=self.tiling.columns, k=_PRODUCT_DEPTH),
            "type_a": element, "scale_a": "one", "layout_a": "row" if self.left.is_row_major else "col",
            "type_b": element, "scale_b": "one", "layout_b": "col" if self.right.is_row_major else "row",
            "type_d": "f32", "scale_d": "one",
        }  # fmt: skip
        return nvvm.WgmmaMmaAsync(sums, left, right, **settings, result=sums.type)

    def _descriptor(self, array: Strided, offset: Index, depth: int) -> Value:
        """How the tensor cores find one product's part of the blocks at an offset. Lines come in groups of eight."""
        kernel, word = self.kernel, self.product.word
        address = kernel.pure(arith.AddI, self.ring.memory, word(offset))
        address = kernel.pure(arith.AndI, address, word(_ADDRESS_MASK))
        start = kernel.pure(arith.ExtUI, kernel.pure(arith.ShRUI, address, word(_DROPPED_BITS)), result=ir.i64)
        within = depth * (LINE_BYTES // LINE if array.is_row_major else LINE_BYTES) >> _DROPPED_BITS
        leading = 1 if array.is_row_major else _BLOCK_BYTES >> _DROPPED_BITS
        stride = 8 * LINE_BYTES >> _DROPPED_BITS
        fields = _SWIZZLE_128_BYTES | stride << _STRIDE_SHIFT | leading << _LEADING_SHIFT
        return kernel.pure(arith.AddI, start, kernel.literal(fields + within, ir.i64))

    def _release(self, number: Value) -> None:
        """One thread of the warpgroup tells each workgroup that fills the stage."""
        kernel, cluster, stage = self.kernel, self.tiling.cluster, self.ring.stage(number)
        with kernel.when(kernel.below(self.thread, cluster)):
            free = self.ring.free(stage)
            if cluster > 1:
                (free,) = kernel.add(nvvm.Mapa(free, self.product.word(self.thread), result=nvvm.CLUSTER))
            kernel.add(nvvm.MBarrierArrive(free, None))

    def _settled(self, sums: list[Value]) -> list[Value]:
        """LLVM does not know that products end later than they start, and might read their sums ahead of the wait."""
        made = (llvm.InlineAsm([sum], "", "=f,0", has_side_effects=True, output=ir.f32) for sum in sums)
        return [self.kernel.add(op)[0] for op in made]

    def _result_words(self, cells: list[Cell]) -> list[Value]:
        """The epilogue's results for some sums, two in each word."""
        kernel, product, elements, values = self.kernel, self.product, self.product.elements, []
        for point, sum, _ in cells:
            elements.define(product.op, point, [sum])
            values += elements.results(elements.dispatch.root, product.root_point(point))
        pair = ir.VectorType((2,), values[0].type)
        pairs = (kernel.add(vector.FromElements(values[i : i + 2], result=pair))[0] for i in range(0, len(values), 2))
        return [kernel.pure(llvm.Bitcast, each, result=ir.i32) for each in pairs]

    def _send(self, cells: list[Cell], number: int, tensor_map: Value, corner: list[Value]) -> None:
        """Finish a piece of the result in workgroup memory, whence the copy engine stores it as the warp goes on."""
        kernel, ring, lane, words = self.kernel, self.ring, self.lane, self._result_words(cells)
        piece = (self.warp * 2 + number % 2) * PIECE_BYTES + ring.pieces_offset
        # After an odd number of pieces, a tile's first takes the place of the latest.
        follows_itself = number == 0 and self.tiling.columns // LINE % 2 == 1
        kernel.add(nvvm.CpAsyncBulkWaitGroup(0 if follows_itself else 1, read=True))
        kernel.add(nvvm.SyncWarp(self.product.word(ALL_LANES)))
        for i in range(0, len(words), 4):
            swizzled = kernel.pure(arith.XOrI, kernel.number(lane // 16 + i // 2), kernel.number(lane.wrapped(8)))
            place = ring.pointer(piece + lane.wrapped(16) * LINE_BYTES + unknown(swizzled, 0, 7) * 16)
            kernel.add(nvvm.StMatrix(place, words[i : i + 4], "row", nvvm.MatrixShape.of(m=8, n=8), "b16"))
        kernel.add(nvvm.FenceProxy("async.shared", "cta"))
        kernel.add(nvvm.SyncWarp(self.product.word(ALL_LANES)))
        source, is_first = ring.pointer(piece), kernel.condition(kernel.below(lane, 1))
        kernel.add(nvvm.CpAsyncBulkTensorSharedCTAToGlobal(tensor_map, source, corner, None, is_first))
        kernel.add(nvvm.CpAsyncBulkCommitGroup())
