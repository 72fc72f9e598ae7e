"""Hopper's kernel, for operands that are strided arrays with aligned lines.

Each workgroup stays on its multiprocessor and takes tile after tile. One thread has the copy engine fill a ring of
stages, running ahead across tiles, while warpgroups multiply straight from them. For each stage one barrier says that
it is full, and another that it may be filled again. The copy engine gives zeros for what lies outside an operand.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tierce import ir
from tierce.dialect import I32Array
from tierce.ir import Value
from tierce_cuda.chips import WARP
from tierce_cuda.dialects import nvvm
from tierce_cuda.tensor_cores.products import Cell, Product
from tierce_cuda.tensor_cores.strided import LINE, Strided, strided_operand, strided_result
from tierce_gpu.device import RESIDENT
from tierce_gpu.schedule.code.indices import Index, as_index, delinearize, unknown, volume
from tierce_llvm.dialects import llvm
from tierce_std.dialects import arith, scf
from tierce_vector.dialects import vector

_WARPGROUP, _ROWS = 4 * WARP, 64
"""A warpgroup's threads, and the rows of one of its products."""
_LINE_BYTES, _STEP, _WARP_ROWS = 2 * LINE, 16, 16
_BLOCK_BYTES, _PIECE_BYTES = LINE * _LINE_BYTES, _WARP_ROWS * _LINE_BYTES
_SWIZZLED = 1 << 62
_MOST_STAGES, _BAND = 8, 16
_PATIENCE = 10_000_000
"""In nanoseconds, how long a wait sleeps before it looks again."""


class Tiling(NamedTuple):
    warpgroups: int
    """Each takes 64 rows."""
    columns: int
    cluster: int = 1
    """So many workgroups, with rows that follow each other, share the copies of their columns."""

    @property
    def rows(self) -> int:
        return self.warpgroups * _ROWS

    @property
    def stage_bytes(self) -> int:
        return (self.rows + self.columns) * _LINE_BYTES


_TILINGS = Tiling(2, 256), Tiling(2, 192), Tiling(2, 128), Tiling(1, 128), Tiling(2, 64), Tiling(1, 64)
_SHARING = Tiling(2, 256, cluster=2)


def choose_tiling(product: Product, operands: Sequence[Strided]) -> Tiling:
    """A stage takes as long as its products or, for small tiles, as its bytes take to arrive."""
    batch, rows, columns = product.typical_sizes()

    def time(tiling: Tiling) -> int:
        tiles = batch * -(-rows // tiling.rows) * -(-columns // tiling.columns)
        stage = max(tiling.rows * tiling.columns, 80 * (tiling.rows + tiling.columns))
        return -(-tiles // product.kernel.model.units) * stage

    best = min(_TILINGS, key=time)
    # Lines that straddle those of the cache take twice the requests, and then sharing the copies pays.
    straddles = any(not each.strides[0].terms and each.strides[0].constant % LINE for each in operands)
    return _SHARING if straddles and best.columns > 128 and rows >= 8 * best.rows else best


class _Kernel:
    def __init__(self, product: Product, arrays: Sequence[Strided], tiling: Tiling) -> None:
        self.product, self.kernel, self.arrays, self.tiling = product, product.kernel, arrays, tiling
        room = self.kernel.model.memory - 16 * _MOST_STAGES
        self.result = strided_result(product)
        outgoing = 2 * _PIECE_BYTES * tiling.rows // _WARP_ROWS if self.result else 0
        self.stages = min((room - outgoing) // tiling.stage_bytes, _MOST_STAGES)
        self.barriers = self.stages * tiling.stage_bytes + outgoing
        """Workgroup memory holds the stages, then two pieces of the result for each warp, and from here these."""
        self.steps = product.depth.ceildiv(LINE)
        rows = product.rows.ceildiv(tiling.rows * tiling.cluster)
        self.counts = [product.batch, rows, product.columns.ceildiv(tiling.columns)]

    def emit(self) -> None:
        kernel, product, tiling = self.kernel, self.product, self.tiling
        self.clusters = volume(self.counts).at_most(kernel.model.units // tiling.cluster)
        # Registers are traded by whole warpgroups, and only the widest tile needs to.
        trades = tiling.warpgroups * tiling.columns > 384
        threads = tiling.warpgroups * _WARPGROUP + (_WARPGROUP if trades else WARP)
        kernel.function.attributes[RESIDENT] = ir.IntegerAttr.of(1, ir.i32)
        if tiling.cluster > 1:
            kernel.function.attributes["nvvm.cluster_dim"] = I32Array.wrap((tiling.cluster, 1, 1))
        with kernel.spread(self.clusters * tiling.cluster, threads) as (workgroup, thread):
            self.first, self.rank = workgroup // tiling.cluster, workgroup.wrapped(tiling.cluster)
            size = self.barriers + 16 * self.stages
            self.memory = product.address_of(kernel.workgroup_memory(size, ir.i8))
            with kernel.when(kernel.below(thread, 1)):
                for stage in map(as_index, range(self.stages)):
                    for is_full, count in (True, 1), (False, tiling.warpgroups * tiling.cluster):
                        kernel.add(nvvm.MBarrierInit(self.barrier(stage, is_full), product.word(count), None))
                kernel.add(nvvm.FenceMbarrierInit())
            self.meet()
            # A shuffle shows the assembler that a warp takes one way, which products need.
            same = nvvm.Shfl(
                product.word(-1),
                product.word(thread // _WARPGROUP),
                product.word(0),
                product.word(WARP - 1),
                "idx",
                result=ir.i32,
            )
            warpgroup = unknown(kernel.cast(kernel.add(same)[0], kernel.word), 0, tiling.warpgroups)
            roles = scf.If.build(kernel.condition(kernel.below(warpgroup, tiling.warpgroups)), with_else=True)
            with kernel.inside(roles, roles.then_region.block):
                if trades:
                    kernel.add(nvvm.SetMaxRegister(232, "increase"))
                self.multiply(warpgroup, thread.wrapped(_WARPGROUP))
                kernel.add(scf.Yield())
            roles.detach()
            with kernel.inside(roles, roles.else_region.block):
                if trades:
                    kernel.add(nvvm.SetMaxRegister(40, "decrease"))
                with kernel.when(kernel.below(thread, tiling.warpgroups * _WARPGROUP + 1)):
                    self.copy()
                kernel.add(scf.Yield())
            if tiling.cluster > 1:  # others may yet arrive at this workgroup's barriers
                self.meet()

    def meet(self) -> None:
        if self.tiling.cluster == 1:
            self.kernel.barrier()
        else:
            self.kernel.add(nvvm.ClusterArrive())
            self.kernel.add(nvvm.ClusterWait())

    def barrier(self, stage: Index, is_full: bool) -> Value:
        return self.product.pointer(self.memory, stage * 16 + (self.barriers + 8 * is_full))

    def wait(self, stage: Index, is_full: bool, parity: Value) -> None:
        self.kernel.add(nvvm.MBarrierTryWaitParity(self.barrier(stage, is_full), parity, self.product.word(_PATIENCE)))

    def tiles(self, parity: int, body: Callable[[Index, Index, Index, list[Value]], list[Value]]) -> None:
        """Run `body(batch, row, column, ring)` for the workgroup's tiles. `ring` is the next stage and its parity."""
        kernel, tiling, (batches, rows, columns) = self.kernel, self.tiling, self.counts
        count = (volume(self.counts) - self.first + self.clusters - 1) // self.clusters

        def tile(number: Index, ring: list[Value]) -> list[Value]:
            flat = unknown(kernel.number(self.first + number * self.clusters), 0, volume(self.counts).high - 1)
            # Tiles that run together form a band of rows, so that the cache holds what they share.
            batch, within = delinearize(flat, [batches, rows * columns], bounded=True)
            band = _BAND // tiling.cluster
            top = within // (columns * band) * band
            height = (
                unknown(kernel.number((rows - top).at_most(band)), 1, band) if rows.multiple % band else as_index(band)
            )
            rest = within.wrapped(columns * band)
            row = unknown(kernel.number(top + rest.wrapped(height)), 0, rows.high - 1)
            column = unknown(kernel.number(rest // height), 0, columns.high - 1)
            return body(batch, (row * tiling.cluster + self.rank) * tiling.rows, column * tiling.columns, ring)

        kernel.repeat(count, [self.product.word(0), self.product.word(parity)], tile)

    def stage(self, value: Value) -> Index:
        return unknown(self.kernel.cast(value, self.kernel.word), 0, self.stages - 1)

    def advance(self, stage: Value, parity: Value) -> list[Value]:
        kernel, word = self.kernel, self.product.word
        wraps = (kernel.compare("eq", stage, word(self.stages - 1)),)
        flipped = kernel.pure(arith.XOrI, parity, word(1))
        return [
            kernel.select(wraps, word(0), kernel.pure(arith.AddI, stage, word(1))),
            kernel.select(wraps, flipped, parity),
        ]

    def copy(self) -> None:
        kernel, product, tiling = self.kernel, self.product, self.tiling
        # An operand's part of a stage is a run of blocks, each with 64 rows or columns.
        shares = tiling.rows, tiling.columns // tiling.cluster
        boxes = [share if array.is_row_major else LINE for array, share in zip(self.arrays, shares)]
        maps = [array.describe(product, box) for array, box in zip(self.arrays, boxes)]
        everyone = kernel.literal((1 << tiling.cluster) - 1, ir.i16) if tiling.cluster > 1 else None

        def tile(batch: Index, row: Index, column: Index, ring: list[Value]) -> list[Value]:
            own = self.rank * shares[1]
            parts = (row, Index(), None), (column + own, own + tiling.rows, everyone)

            def step(number: Index, ring: list[Value]) -> list[Value]:
                self.wait(stage := self.stage(ring[0]), False, ring[1])
                full = self.barrier(stage, True)
                kernel.add(nvvm.MBarrierArriveExpectTx(full, product.word(tiling.stage_bytes), None))
                for array, map, share, box, (start, line, mask) in zip(self.arrays, maps, shares, boxes, parts):
                    for first in range(0, share, box):
                        words = array.corner(product, batch, start + first, number * LINE)
                        place = product.pointer(self.memory, stage * tiling.stage_bytes + (line + first) * _LINE_BYTES)
                        kernel.add(
                            nvvm.CpAsyncBulkTensorGlobalToSharedCluster(place, map, words, full, [], mask, None, None)
                        )
                return self.advance(*ring)

            return kernel.repeat(self.steps, ring, step)

        self.tiles(1, tile)  # a wait for the phase before the first ends at once, so every stage starts out free

    def descriptor(self, array: Strided, offset: Index, step: int) -> Value:
        """How the tensor cores find 16 steps of the blocks at an offset. Lines come in swizzled groups of eight."""
        kernel, within = self.kernel, step * (2 if array.is_row_major else _LINE_BYTES)
        address = kernel.pure(arith.AddI, self.memory, self.product.word(offset))
        address = kernel.pure(arith.AndI, address, self.product.word(0x3FFFF))
        low = kernel.pure(arith.ExtUI, kernel.pure(arith.ShRUI, address, self.product.word(4)), result=ir.i64)
        fields = _SWIZZLED | (8 * _LINE_BYTES >> 4) << 32 | (1 if array.is_row_major else _BLOCK_BYTES >> 4) << 16
        return kernel.pure(arith.AddI, low, kernel.literal(fields + (within >> 4), ir.i64))

    def release(self, stage: Index, thread: Index) -> None:
        """One thread of the warpgroup for each workgroup that fills the stage."""
        kernel, cluster = self.kernel, self.tiling.cluster
        with kernel.when(kernel.below(thread, cluster)):
            free = self.barrier(stage, False)
            if cluster > 1:
                (free,) = kernel.add(nvvm.Mapa(free, self.product.word(thread), result=nvvm.CLUSTER))
            kernel.add(nvvm.MBarrierArrive(free, None))

    def multiply(self, warpgroup: Index, thread: Index) -> None:
        kernel, product, tiling, (left, right) = self.kernel, self.product, self.tiling, self.arrays
        type, name = llvm.StructType((ir.f32,) * (tiling.columns // 2)), str(product.element)
        settings = {
            "shape": nvvm.Shape.of(m=_ROWS, n=tiling.columns, k=_STEP),
            "type_a": name, "type_b": name, "type_d": "f32", "scale_d": "one", "scale_a": "one", "scale_b": "one",
            "layout_a": "row" if left.is_row_major else "col", "layout_b": "col" if right.is_row_major else "row",
        }  # fmt: skip

        outlet = self.result.describe(product, _WARP_ROWS, is_written=True) if self.result else None

        def step(number: Index, carried: list[Value]) -> list[Value]:
            current, parity, previous, sums = carried
            self.wait(stage := self.stage(current), True, parity)
            kernel.add(nvvm.WgmmaFenceAligned())
            start = stage * tiling.stage_bytes
            for k in range(0, LINE, _STEP):
                a = self.descriptor(left, start + warpgroup * _BLOCK_BYTES, k)
                b = self.descriptor(right, start + tiling.rows * _LINE_BYTES, k)
                (sums,) = kernel.add(nvvm.WgmmaMmaAsync(sums, a, b, **settings, result=type))
            kernel.add(nvvm.WgmmaGroupSyncAligned())
            kernel.add(nvvm.WgmmaWaitGroupSync(1))
            with kernel.when(kernel.holds(number - 1)):
                self.release(self.stage(previous), thread)
            return [*self.advance(current, parity), current, sums]

        def tile(batch: Index, row: Index, column: Index, ring: list[Value]) -> list[Value]:
            (zeros,) = kernel.add(llvm.Zero.create((), [type]))
            *ring, last, sums = kernel.repeat(self.steps, [*ring, ring[0], zeros], step)
            kernel.add(nvvm.WgmmaWaitGroupSync(0))
            with kernel.when(kernel.holds(self.steps - 1)):
                self.release(self.stage(last), thread)
            warp, lane = warpgroup * 4 + thread // WARP, thread.wrapped(WARP)
            top = row + warp * _WARP_ROWS
            for i, cells in enumerate(product.cells(self.settled(product.members(sums)), batch, top, column, lane)):
                if self.result and outlet:
                    self.send(cells, i, warp, lane, outlet, self.result.corner(product, batch, top, column + i * LINE))
                else:
                    product.write(cells)
            return ring

        self.tiles(0, tile)
        if outlet:
            kernel.add(nvvm.CpAsyncBulkWaitGroup(0))

    def send(self, cells: list[Cell], number: int, warp: Index, lane: Index, map: Value, corner: list[Value]) -> None:
        """Finish a piece of the result in workgroup memory, whence the copy engine stores it as the warp goes on."""
        kernel, product, elements, values = self.kernel, self.product, self.product.elements, []
        for point, sum, _ in cells:
            elements.define(product.op, point, [sum])
            values += elements.results(elements.dispatch.root, product.root_point(point))
        pair = ir.VectorType((2,), values[0].type)
        pairs = (kernel.add(vector.FromElements(values[i : i + 2], result=pair))[0] for i in range(0, len(values), 2))
        words = [kernel.pure(llvm.Bitcast, each, result=ir.i32) for each in pairs]
        piece = (warp * 2 + number % 2) * _PIECE_BYTES + self.stages * self.tiling.stage_bytes
        # After an odd number of pieces, a tile's first takes the place of the latest.
        kernel.add(nvvm.CpAsyncBulkWaitGroup(int(number > 0 or self.tiling.columns // LINE % 2 == 0), read=True))
        kernel.add(nvvm.SyncWarp(product.word(-1)))
        for i in range(0, len(words), 4):
            swizzled = kernel.pure(arith.XOrI, kernel.number(lane // 16 + i // 2), kernel.number(lane.wrapped(8)))
            place = product.pointer(self.memory, piece + lane.wrapped(16) * _LINE_BYTES + unknown(swizzled, 0, 7) * 16)
            kernel.add(nvvm.StMatrix(place, words[i : i + 4], "row", nvvm.MatrixShape.of(m=8, n=8), "b16"))
        kernel.add(nvvm.FenceProxy("async.shared", "cta"))
        kernel.add(nvvm.SyncWarp(product.word(-1)))
        source, is_first = product.pointer(self.memory, piece), kernel.condition(kernel.below(lane, 1))
        kernel.add(nvvm.CpAsyncBulkTensorSharedCTAToGlobal(map, source, corner, None, is_first))
        kernel.add(nvvm.CpAsyncBulkCommitGroup())

    def settled(self, sums: list[Value]) -> list[Value]:
        """LLVM does not know that products end later than they start, and might read their sums ahead of the wait."""
        made = (llvm.InlineAsm([sum], "", "=f,0", has_side_effects=True, output=ir.f32) for sum in sums)
        return [self.kernel.add(op)[0] for op in made]


def emit(product: Product) -> bool:
    """Or give False, with nothing written."""
    left, right = (strided_operand(product, side) for side in (product.contraction.left, product.contraction.right))
    if left and right:
        _Kernel(product, (left, right), choose_tiling(product, (left, right))).emit()
    return bool(left and right)
