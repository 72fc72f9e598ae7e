"""The kernel for contractions and convolutions: tiles of both operands in workgroup memory, results in registers."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import pairwise, product
from typing import NamedTuple

from tierce import ir
from tierce.ir import Value
from tierce_gpu.device import RESIDENT
from tierce_gpu.schedule.code.elements import Elements, Point, clamped
from tierce_gpu.schedule.code.indices import Index, as_index, delinearize, volume
from tierce_gpu.schedule.code.writer import Guard
from tierce_gpu.schedule.kernels.matrices import RUN, Matrices
from tierce_gpu.schedule.kernels.stages import Share, Window, accumulate
from tierce_gpu.schedule.structure import Factor, Sizes
from tierce_gpu.schedule.tilings import Tiling, best_tiling, chain_tiling
from tierce_std.dialects import arith, math

_BANKS = 32


class _Side(NamedTuple):
    """The rows or the columns of a workgroup's tile."""

    start: Index
    size: int
    runs: list[Index]
    """Where each of the thread's runs starts in the tile."""
    lanes: int
    memory: Value

    @property
    def own(self) -> list[Index]:
        return [start + lane for start in self.runs for lane in range(self.lanes)]

    def positions(self, extent: Index) -> list[tuple[Index, Index]]:
        """Each of the thread's positions as it is, and as it is when moved inside the extent."""
        inside = (each for start in self.runs for each in clamped(self.start + start, self.lanes, extent))
        return [(self.start + position, moved) for position, moved in zip(self.own, inside)]


class _Lines(NamedTuple):
    """An operand in workgroup memory: a line for each step, and a gap after each group of lines.

    Threads that write neighbouring groups then reach different banks.
    """

    side: _Side
    group: int
    gap: int

    def start(self, step: Index) -> Index:
        return step * self.side.size + step // self.group * self.gap


def emit(elements: Elements) -> None:
    kernel, chain = elements.kernel, [Matrices(elements, each) for each in elements.dispatch.contractions]
    last, contractions = chain[0], elements.dispatch.contractions
    tiling = chain_tiling(contractions, kernel.model) if len(chain) > 1 else None
    sizes = Sizes(*(size.typical for size in (last.batch, last.rows, last.columns, last.depth)))
    tiling = tiling or best_tiling(sizes, last.contraction.left.value.type, kernel.model)
    counts = [last.batch, last.rows.ceildiv(tiling.rows), last.columns.ceildiv(tiling.columns)]
    kernel.function.attributes[RESIDENT] = ir.IntegerAttr.of(tiling.resident)
    with kernel.spread(volume(counts), tiling.threads) as (workgroup, thread):
        tile = _Tile(elements, tiling, thread, delinearize(workgroup, counts, bounded=True))
        results = tile.multiply(chain[-1], None)
        for user, made in reversed(list(pairwise(chain))):
            for point, value, _ in results:
                elements.define(made.op, point, [value])
            results = tile.multiply(user, tile.keep(user))
        for start in range(0, len(results), RUN * tiling.width):
            last.write(results[start : start + RUN * tiling.width])


class _Tile:
    def __init__(self, elements: Elements, tiling: Tiling, thread: Index, place: Sequence[Index]) -> None:
        self.elements, self.kernel, self.tiling, self.thread = elements, elements.kernel, tiling, thread
        self.batch, row, column = place
        across, down = tiling.columns // tiling.width, tiling.rows // tiling.height
        x, y = thread.wrapped(across), thread // across
        if across >= 8 and down >= 4:
            # 32 threads cover 4 by 8 runs, and among each 4 neighbours every run is read twice, which counts as once.
            x = (thread // 2).wrapped(8) + (thread // 32).wrapped(across // 8) * 8
            y = thread.wrapped(2) + (thread // 16).wrapped(2) * 2 + thread // (4 * across) * 4
        left, right = tiling.elements(chained=len(elements.dispatch.contractions) > 1)
        self.rows = self._side(row * tiling.rows, tiling.rows, tiling.height, y, left)
        self.columns = self._side(column * tiling.columns, tiling.columns, tiling.width, x, right)

    def _side(self, start: Index, size: int, count: int, place: Index, room: int) -> _Side:
        lanes, element = min(count, RUN), self.elements.dispatch.contractions[0].left.value.type
        runs = [place * lanes + run * (size * lanes // count) for run in range(count // lanes)]
        return _Side(start, size, runs, lanes, self.kernel.workgroup_memory(room, element))

    def multiply(self, matrices: Matrices, kept: _Lines | None) -> list[tuple[Point, Value, Guard]]:
        """The thread's results. `kept` is the whole left operand, if that is in workgroup memory already."""
        kernel, depth, contraction = self.kernel, self.tiling.depth, matrices.contraction
        cells = list(product(self.rows.positions(matrices.rows), self.columns.positions(matrices.columns)))
        points = [matrices.result_point(self.batch, row, column) for (_, row), (_, column) in cells]
        guards = [kernel.below(m, matrices.rows) + kernel.below(n, matrices.columns) for (m, _), (n, _) in cells]
        copies = [] if kept else [_Copy(self, matrices, contraction.left, self.rows)]
        copies.append(_Copy(self, matrices, contraction.right, self.columns))
        # Many single loads crowd the registers if they can be moved down among the products, which a loop prevents.
        unrolled = depth // 2 if len(cells) >= 64 and any(copy.lines.group == 1 for copy in copies) else depth
        unrolled = min(unrolled, 8 * kernel.model.registers // len(cells))

        def read(lines: _Lines, stage: Index, step: Index) -> list[Value]:
            start = lines.start((stage if lines is kept else stage.wrapped(2)) * depth + step)
            return [kernel.load(lines.side.memory, start + each) for each in lines.side.own]

        def steps(stage: Index, part: Index, sums: list[Value]) -> list[Value]:
            for step in (part * unrolled + i for i in range(unrolled)):
                left, right = read(kept or copies[0].lines, stage, step), read(copies[-1].lines, stage, step)
                for j, y in enumerate(right):  # a column at a time is measured to be a little quicker than a row
                    column = slice(j, None, len(right))
                    sums[column] = [self._add_product(x, y, sum) for x, sum in zip(left, sums[column])]
            return sums

        sums = accumulate(
            copies,
            lambda: [self.elements.initial(matrices.op, point)[0] for point in points],
            lambda stage, sums: kernel.repeat(as_index(depth // unrolled), sums, partial(steps, stage)),
        )
        return list(zip(points, sums, guards))

    def _add_product(self, left: Value, right: Value, sum: Value) -> Value:
        insert = self.kernel.here.insert
        if not isinstance(sum.type, ir.FloatType):
            return insert(arith.AddI(sum, insert(arith.MulI(left, right)).result)).result
        if self.kernel.strict_fp or sum.type not in (ir.f32, ir.f64):
            return insert(arith.AddF(sum, insert(arith.MulF(left, right)).result)).result
        return insert(math.Fma(left, right, sum)).result

    def keep(self, user: Matrices) -> _Lines:
        """Put the left operand of the next contraction in workgroup memory, from the results in registers."""
        side, lines, writes = user.contraction.left, _Lines(self.rows, RUN, 2 * RUN), []
        for k, step in self.columns.positions(user.depth):
            for local, (_, row) in zip(self.rows.own, self.rows.positions(user.rows)):
                element = self.elements.operand(user.op, side.operand, user.operand_point(side, self.batch, row, step))
                value = user.factor(side, element, self.kernel.below(k, user.depth))
                writes.append((lines.start(k) + local, value, Guard()))
        self.kernel.store(self.rows.memory, writes)
        return lines


class _Copy(Share):
    """Stages the factors, a line for each step."""

    def __init__(self, tile: _Tile, matrices: Matrices, factor: Factor, side: _Side) -> None:
        access, depth = matrices.access(factor), tile.tiling.depth
        super().__init__(matrices, factor, Window(tile.batch, side.start, side.size, depth), access, tile.thread)
        self.lines = _Lines(side, access.lanes, max(_BANKS * access.lanes // depth, RUN) if access.along_depth else 0)

    def put(self, stage: Index, values: Sequence[Value]) -> None:
        writes = []
        for item, value in zip(self.items, values):
            factor = self.matrices.factor(self.side, value, self.exists(stage, item) if self.is_ragged else ())
            line = self.lines.start(stage.wrapped(2) * self.window.depth + item.step)
            writes.append((line + item.local, factor, item.is_own))
        self.kernel.store(self.lines.side.memory, writes)
