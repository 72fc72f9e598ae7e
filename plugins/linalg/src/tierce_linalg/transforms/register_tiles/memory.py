"""The loads and stores of a register tile: whole vectors, masked edges, transposed blocks and gathers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tierce import ir
from tierce.ir import Value
from tierce_linalg.transforms.register_tiles.nest import Access, Blocking
from tierce_std.dialects import affine, arith, memref, ub
from tierce_std.dialects.mixed import Size
from tierce_std.transforms.scf.scopes import Scopes
from tierce_vector.dialects import vector

_TO_SECOND_LEVEL = 2
"""The locality of a prefetch that stops at the second-level cache."""


class Tile(NamedTuple):
    origin: tuple[Size, ...]
    """Where it starts in each loop."""
    rows: int = 1
    columns: Sequence[Size] = (1,)
    """How many lanes of each of its vectors are active. A value may be more than there are lanes."""
    paired: bool = False
    """Whether it covers two steps of the loop that `Blocking.pairs` names."""

    def at(self, loop: int, position: Size) -> Tile:
        return self._replace(origin=(*self.origin[:loop], position, *self.origin[loop + 1 :]))

    def cells(self) -> list[Cell]:
        return [Cell(self, row, column) for row in range(self.rows) for column in range(len(self.columns))]


class Cell(NamedTuple):
    """One vector of a tile."""

    tile: Tile
    row: int
    column: int

    @property
    def active(self) -> Size:
        return self.tile.columns[self.column]


class Memory:
    """A value that is the same in all lanes stays a scalar until `spread` is asked for it."""

    def __init__(self, scopes: Scopes, blocking: Blocking) -> None:
        self.scopes = scopes
        self.blocking = blocking
        self.lanes = blocking.lanes
        self._waiting: dict[tuple[Value, int], Value] = {}

    def vector_of(self, element: ir.Type) -> ir.VectorType:
        return ir.VectorType((self.lanes,), element)

    def varies(self, value: Value) -> bool:
        return self.blocking.vector is not None and isinstance(value.type, ir.VectorType)

    def spread(self, value: Value) -> Value:
        if self.blocking.vector is None or self.varies(value):
            return value
        type, owner = self.vector_of(value.type), value.owner
        if isinstance(owner, arith.Constant) and isinstance(owner.value, ir.IntegerAttr | ir.FloatAttr):
            return self.scopes.constant(ir.DenseElementsAttr.splat(type, owner.value))
        return self.scopes.pure(vector.Broadcast, value, result=type)

    def filled(self, number: int, element: ir.Type) -> Value:
        return self.scopes.constant(ir.DenseElementsAttr.splat(self.vector_of(element), number))

    def mask(self, active: Size) -> Value:
        type = self.vector_of(ir.i1)
        if isinstance(active, int):
            return self.scopes.constant(ir.DenseElementsAttr.of(type, (lane < active for lane in range(self.lanes))))
        return self.scopes.share((type, active), lambda: vector.CreateMask([active], result=type), [active])

    def where_active(self, cell: Cell, value: Value, otherwise: Value) -> Value:
        if cell.active == self.lanes:
            return value
        return self.scopes.pure(arith.Select, self.mask(cell.active), value, otherwise)

    def lane_numbers(self, scale: int = 1, element: ir.Type = ir.index) -> Value:
        numbers = (lane * scale for lane in range(self.lanes))
        return self.scopes.constant(ir.DenseElementsAttr.of(self.vector_of(element), numbers))

    def position(self, cell: Cell, loop: int) -> Size:
        """Where the cell's first lane is in a loop."""
        within = cell.row * (loop == self.blocking.row) + cell.column * self.lanes * (loop == self.blocking.vector)
        return self.scopes.sum([cell.tile.origin[loop], within])

    def _step(self, access: Access, loop: int | None) -> Size:
        return 0 if loop is None else access.steps[loop]

    def address(self, access: Access, tile: Tile, row: int, lane: int) -> Value:
        scopes, origin = self.scopes, tile.origin
        terms = [access.offset, *(scopes.product(position, step) for position, step in zip(origin, access.steps))]
        terms += [scopes.product(self.evaluate(term, origin), factor) for term, factor in access.irregular]
        terms.append(scopes.product(row, self._step(access, self.blocking.row)))
        terms.append(scopes.product(lane, self._step(access, self.blocking.vector)))
        return scopes.index(scopes.sum(terms))

    def evaluate(self, expr: ir.AffineExpr, dims: Sequence[Size]) -> Size:
        values = [dim for loop, dim in enumerate(dims) if loop in expr.used_dims() and not isinstance(dim, int)]
        if not values:
            return int(expr.evaluate(dims))
        numbered = {value: ir.AffineDim(number) for number, value in enumerate(values)}
        bound = expr.replace([dim if isinstance(dim, int) else numbered.get(dim, 0) for dim in dims])
        map = ir.AffineMap.of(len(values), [bound])
        return self.scopes.share((map, *values), lambda: affine.Apply(values, map), values)

    def load(self, access: Access, cell: Cell, may_move: bool = True) -> Value:
        """The cell's elements. `may_move` says that the nest does not write them, so the load can leave loops."""
        step, lane, buffer = self._step(access, self.blocking.vector), cell.column * self.lanes, access.buffer
        active = cell.active
        along_rows = self._step(access, self.blocking.row) == 1 and 1 < cell.tile.rows <= self.lanes
        if along_rows and step not in (0, 1) and isinstance(active, int):
            return self._transposed(access, cell, active)
        address = self.address(access, cell.tile, cell.row, lane)
        if step == 0:
            hoist = [address] if may_move else None
            return self.scopes.share((buffer, address), lambda: memref.Load(buffer, [address]), hoist)
        if step == 1:
            return self.contiguous(buffer, address, active)
        if step == 2 and isinstance(active, int):  # every other element of two vectors
            span = 2 * active - 1
            low = self.contiguous(buffer, address, min(span, self.lanes))
            rest = self.scopes.index(self.scopes.sum([address, self.lanes]))
            high = self.contiguous(buffer, rest, span - self.lanes) if span > self.lanes else low
            return self.scopes.share((2, low, high), lambda: vector.Shuffle(low, high, range(0, 2 * self.lanes, 2)))
        return self.gather(buffer, address, self._offsets(step), active)

    def load_pairs(self, access: Access, cell: Cell) -> Value:
        """For each lane, its element and the one after it."""
        scopes, buffer = self.scopes, access.buffer
        address = self.address(access, cell.tile, cell.row, cell.column * self.lanes)
        if self._step(access, self.blocking.vector):
            return self._resized(2 * self.lanes).contiguous(buffer, address, scopes.product(2, cell.active))
        pair = self._resized(2).contiguous(buffer, address, 2)
        one_word = ir.VectorType((1,), ir.IntegerType(2 * ir.bit_width(pair.type)))
        word = scopes.pure(vector.BitCast, pair, result=one_word)
        words = scopes.pure(vector.Broadcast, word, result=self.vector_of(word.type.element))
        return scopes.pure(vector.BitCast, words, result=pair.type.with_shape([2 * self.lanes]))

    def _resized(self, lanes: int) -> Memory:
        return Memory(self.scopes, self.blocking._replace(lanes=lanes))

    def contiguous(self, buffer: Value, address: Value, active: Size) -> Value:
        element = buffer.type.element
        type = self.vector_of(element)

        def make() -> ir.Operation:
            if active == self.lanes:
                return vector.Load(buffer, [address], result=type)
            return vector.MaskedLoad(buffer, [address], self.mask(active), self.filled(0, element), result=type)

        return self.scopes.share((buffer, address, active, type), make)

    def gather(self, buffer: Value, address: Value, offsets: Value, active: Size) -> Value:
        zeros, mask = self.filled(0, buffer.type.element), self.mask(active)
        key = (buffer, address, offsets, active)
        return self.scopes.share(key, lambda: vector.Gather(buffer, [address], offsets, mask, zeros, result=zeros.type))

    def _offsets(self, step: Size) -> Value:
        if isinstance(step, int):
            return self.lane_numbers(step, ir.i32 if abs(step) * self.lanes < 2**31 else ir.i64)
        return self.scopes.pure(arith.MulI, self.lane_numbers(), self.spread(step))

    def _transposed(self, access: Access, cell: Cell, active: int) -> Value:
        """A row of a tile whose rows lie side by side in memory. The block is read and transposed once for all."""
        first = cell.column * self.lanes

        def make() -> ir.Operation:
            square = ir.VectorType((self.lanes, self.lanes), access.buffer.type.element)
            block = self.scopes.share(square, lambda: ub.Poison(result=square), ())
            for lane in range(active):
                address = self.address(access, cell.tile, 0, first + lane)
                loaded = self.contiguous(access.buffer, address, cell.tile.rows)
                (block,) = self.scopes.add(vector.Insert.build(loaded, block, [lane]))
            for lane in range(active, self.lanes):
                (block,) = self.scopes.add(vector.Insert.build(self.filled(0, square.element), block, [lane]))
            return vector.Transpose(block, (1, 0))

        key = (access.buffer, self.address(access, cell.tile, 0, first), active, cell.tile.rows)
        transposed = self.scopes.share(key, make)
        return self.scopes.add(vector.Extract.build(transposed, [cell.row]))[0]

    def prefetch(self, access: Access, tile: Tile) -> None:
        address = self.address(access, tile, 0, 0)
        self.scopes.add(memref.Prefetch(access.buffer, [address], False, _TO_SECOND_LEVEL, True))

    def _store_interleaved(self, access: Access, cell: Cell, value: Value) -> None:
        """The two rows of a tile alternate in memory, so the first waits for the second."""
        if cell.row == 0:
            self._waiting[access.buffer, cell.column] = value
            return
        order = [lane + row * self.lanes for lane in range(self.lanes) for row in range(2)]
        (both,) = self.scopes.add(vector.Shuffle(self._waiting.pop((access.buffer, cell.column)), value, order))
        address = self.address(access, cell.tile, 0, cell.column * self.lanes)
        mask = self._resized(2 * self.lanes).mask(self.scopes.product(2, cell.active))
        self.scopes.add(vector.MaskedStore(access.buffer, [address], mask, both))

    def store(self, access: Access, cell: Cell, value: Value) -> None:
        step, buffer = self._step(access, self.blocking.vector), access.buffer
        address = [self.address(access, cell.tile, cell.row, cell.column * self.lanes)]
        op: ir.Operation
        if step == 2 and cell.tile.rows == 2 and self._step(access, self.blocking.row) == 1:
            self._store_interleaved(access, cell, self.spread(value))
            return
        if step == 0:
            op = memref.Store(value, buffer, address)
        elif step != 1:
            op = vector.Scatter(buffer, address, self._offsets(step), self.mask(cell.active), self.spread(value))
        elif cell.active == self.lanes:
            op = vector.Store(self.spread(value), buffer, address)
        else:
            op = vector.MaskedStore(buffer, address, self.mask(cell.active), self.spread(value))
        self.scopes.add(op)
