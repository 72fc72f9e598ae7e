"""Emits a nest as loops over register tiles: accumulators stay in registers from prologue to epilogue."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tierce.ir import Value
from tierce.rewrite import Builder
from tierce_linalg.transforms.analysis.divisibility import residues
from tierce_linalg.transforms.analysis.reductions import combiner
from tierce_linalg.transforms.register_tiles.bodies import Bodies, Replacement
from tierce_linalg.transforms.register_tiles.memory import Cell, Memory, Tile
from tierce_linalg.transforms.register_tiles.nest import Blocking, Nest, Stage
from tierce_linalg.transforms.register_tiles.partials import OrderedKeys, partial_for
from tierce_std.dialects import arith, indexing
from tierce_std.dialects.mixed import Size
from tierce_std.transforms.scf.scopes import Scopes

# An extent that can end in more ways than this gets masks at run time, not a tile of its own for each.
_MOST_EDGES = 2

_Body = Callable[[Tile, list[Value]], list[Value]]


class _Run(NamedTuple):
    """A stretch of a loop that tiles of one size cover."""

    start: Size
    stop: Size
    size: int
    masked: bool = False
    """Whether the last tile may reach past `stop`."""


def emit(b: Builder, nest: Nest, blocking: Blocking, fuse: bool) -> None:
    """Build the loops at `b`. With `fuse`, multiplies and adds become fused multiply-adds."""
    _Emitter(b, nest, blocking, fuse).parallel(blocking.order, Tile((0,) * len(nest.extents)))


class _Emitter:
    def __init__(self, b: Builder, nest: Nest, blocking: Blocking, fuse: bool) -> None:
        self.nest = nest
        self.blocking = blocking
        self.scopes = Scopes(b)
        self.memory = Memory(self.scopes, blocking)
        self.bodies = Bodies(self.memory, b, fuse)
        self.first_output = len(nest.root.op.inputs)

    def tile_size(self, loop: int) -> int:
        blocking = self.blocking
        if blocking.pairs and loop == blocking.pairs.loop:
            return 2
        if loop == blocking.vector:
            return blocking.lanes * blocking.vectors
        return blocking.rows if loop == blocking.row else 1

    def runs(self, loop: int) -> Iterator[_Run]:
        """The whole tiles of a loop, and then whatever edge it may have."""
        blocking, scopes, extent = self.blocking, self.scopes, self.nest.extents[loop]
        size = self.tile_size(loop)
        edges = residues(extent, size) - {0}
        if not edges:
            yield _Run(0, extent, size)
            return
        whole = self.rounded_down(extent, size)
        if (indexing.bounds(extent)[1] or size) >= size:
            yield _Run(0, whole, size)
        if len(edges) == 1:
            yield _Run(whole, extent, edges.pop())
        elif len(edges) <= _MOST_EDGES:
            for edge in sorted(edges):
                ends_here = scopes.here(arith.CmpI(scopes.index(scopes.sum([whole, edge])), extent, "eq"))
                yield _Run(whole, scopes.add(arith.Select(ends_here, extent, scopes.index(whole)))[0], edge)
        elif loop == blocking.vector:
            yield _Run(whole, extent, blocking.lanes, masked=True)
        else:
            edge_size = scopes.pure(arith.SubI, scopes.index(extent), scopes.index(whole))
            last = scopes.sum([whole, self.rounded_down(edge_size, 2)])
            yield from (_Run(whole, last, 2), _Run(last, extent, 1))

    def rounded_down(self, extent: Size, size: int) -> Size:
        if isinstance(extent, int):
            return extent - extent % size
        return self.scopes.pure(arith.SubI, extent, self.scopes.pure(arith.RemSI, extent, self.scopes.index(size)))

    def tile_at(self, tile: Tile, loop: int, run: _Run, position: Size) -> Tile:
        """A tile moved to a position in one of a loop's runs, and shaped to fit it."""
        tile, lanes = tile.at(loop, position), self.blocking.lanes
        if run.masked:
            left = self.scopes.pure(arith.SubI, self.scopes.index(run.stop), self.scopes.index(position))
            return tile._replace(columns=[left])
        if loop == self.blocking.vector:
            return tile._replace(columns=[min(lanes, run.size - lane) for lane in range(0, run.size, lanes)])
        if loop == self.blocking.row:
            return tile._replace(rows=run.size)
        return tile._replace(paired=True) if run.size == 2 else tile

    def along(self, loop: int, tile: Tile, carried: list[Value], body: _Body) -> list[Value]:
        """Run `body` for each tile along a loop."""
        for run in self.runs(loop):

            def step(position: Size, carried: list[Value], run: _Run = run) -> list[Value]:
                return body(self.tile_at(tile, loop, run, position), carried)

            if loop in self.blocking.unrolled and isinstance(run.start, int) and isinstance(run.stop, int):
                for position in range(run.start, run.stop, run.size):
                    carried = step(position, carried)
            else:
                carried = self.scopes.loop(run.start, run.stop, run.size, carried, step)
        return carried

    def parallel(self, loops: Sequence[int], tile: Tile) -> list[Value]:
        """Emit these parallel loops, and inside them all of one tile's work. They carry nothing."""
        if loops:
            return self.along(loops[0], tile, [], lambda inner, _: self.parallel(loops[1:], inner))
        root, cells = self.nest.root, tile.cells()
        if not self.nest.reductions:
            for cell in cells:
                self.store(root, cell, self.bodies.run(root, cell, {}))
            return []
        if self.blocking.vector in self.nest.reductions:
            results = self.reduce_across_lanes(tile)
        else:
            initial = [self.memory.spread(value) for cell in cells for value in self.initial(cell)]
            results = self.reduce(self.nest.live(reduction=True), tile, initial)
        count, epilogue = len(root.op.inits), self.nest.epilogue
        for number, cell in enumerate(cells):
            values = results[number * count : (number + 1) * count]
            if epilogue:
                linked = (i for i, operand in enumerate(epilogue.op.operands) if operand is root.op.operands[-1])
                values = self.bodies.run(epilogue, cell, dict.fromkeys(linked, values[0]))
            self.store(epilogue or root, cell, values)
        return []

    def store(self, stage: Stage, cell: Cell, values: Sequence[Value]) -> None:
        for access, value in zip(stage.outputs, values):
            self.memory.store(access, cell, value)

    def initial(self, cell: Cell) -> list[Value]:
        if self.nest.prologue:
            return self.bodies.run(self.nest.prologue, cell, {})
        return [self.memory.load(access, cell, may_move=False) for access in self.nest.root.outputs]

    def reduce(self, loops: Sequence[int], tile: Tile, accumulators: list[Value]) -> list[Value]:
        """The accumulators are those of each output, for each column, for each row."""
        if loops:
            return self.along(loops[0], tile, accumulators, lambda inner, each: self.reduce(loops[1:], inner, each))
        root, updated = self.nest.root, list(accumulators)
        count = len(root.op.inits)
        per_row = len(accumulators) // tile.rows
        if self.blocking.prefetch:
            self.memory.prefetch(self.blocking.prefetch, tile)
        if tile.paired and (pairs := self.blocking.pairs):
            loads = ([self.memory.load_pairs(root.accesses[i], cell) for i in range(2)] for cell in tile.cells())
            return [pairs.multiply(self.scopes.here, old, *loaded) for old, loaded in zip(accumulators, loads)]
        for cell in tile.cells():
            start = cell.row * per_row + cell.column * count
            old = accumulators[start : start + count]
            new = map(self.memory.spread, self.bodies.run(root, cell, dict(enumerate(old, self.first_output))))
            if self.blocking.vector in self.nest.reductions:
                new = map(self.memory.where_active, [cell] * count, list(new), old)
            updated[start : start + count] = new
        return updated

    def reduce_across_lanes(self, tile: Tile) -> list[Value]:
        """Each lane keeps a partial result, and they are combined at the end."""
        op, partials = self.nest.root.op, []
        for number, init in enumerate(op.inits):
            found = combiner(op, number)
            assert found is not None
            partials.append(partial := partial_for(self.memory, found.kind, init.type.element))
            if isinstance(partial, OrderedKeys):
                accumulator = op.body.block.arguments[self.first_output + number]
                self.bodies.replacements[found.op] = Replacement(partial.include, accumulator, found.value)
        per_row = self.blocking.vectors * len(partials)
        neutral = [partial.neutral() for partial in partials] * (self.blocking.vectors * tile.rows)
        parts = self.reduce(self.nest.live(reduction=True), tile, neutral)
        return [
            partial.finish(parts[cell.row * per_row :][number : per_row : len(partials)], initial)
            for cell in tile.cells()
            for number, (partial, initial) in enumerate(zip(partials, self.initial(cell)))
        ]
