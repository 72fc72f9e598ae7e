"""Where a loop slices a tensor that a tileable op produced, computes only that slice, inside the loop."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from tierce import ir
from tierce.diagnostics import remark
from tierce.effects import effects_of
from tierce.rewrite import Rewriter, constant_int
from tierce_linalg.transforms.analysis.divisibility import known_divisor
from tierce_linalg.transforms.fusion.coverage import coverage_fault, follow, is_whole
from tierce_linalg.transforms.fusion.placement import Home, Placement
from tierce_linalg.transforms.tiling.interface import Span, Tileable, TileBuilder, Tiling, redirect_init, spans_of
from tierce_linalg.transforms.tiling.loops import tileable
from tierce_linalg.transforms.tiling.windows import reach
from tierce_std.dialects import indexing, scf
from tierce_std.dialects.indexing import D0
from tierce_std.dialects.mixed import Size, as_extent, as_size, as_value, slice_fault, static_shape
from tierce_tensor.dialects import tensor

Accept = Callable[[ir.Operation], bool]
Decline = Callable[[ir.Operation, str], None]


class Remarks:
    """A `Decline` that makes a remark, once for each place in the source."""

    def __init__(self) -> None:
        self._made: set[tuple[object, str]] = set()

    def __call__(self, producer: ir.Operation, reason: str) -> None:
        if (key := (producer.location or producer, reason)) not in self._made:
            self._made.add(key)
            remark(f"'{producer.name}' is not fused into the loop: {reason}", producer.location)


def fuse_producers(
    loop: ir.Operation,
    rewriter: Rewriter,
    accept: Accept = lambda producer: True,
    decline: Decline = lambda producer, reason: None,
) -> list[ir.Operation]:
    """Fuse the accepted producers of the loop's slices and inits, then theirs, and give the tiles, consumers first.

    Producers that nothing else needs are erased. `decline` hears of each that cannot be fused, and why.
    """
    return _Fusion(loop, rewriter, accept, decline).run()


def _uncast(value: ir.Value) -> ir.Value:
    while isinstance(value.owner, tensor.Cast) and isinstance(value.owner.operands[0].type, ir.TensorType):
        value = value.owner.operands[0]
    return value


class _TileKey(NamedTuple):
    """Slices with equal keys share a tile."""

    producer: ir.Operation
    place: Home
    cuts: frozenset[tuple[int, tuple[Span, Size]]]
    """For each loop that is cut, its span and its stride."""


class _Fusion:
    """One run over a loop. A new tile's own slices join the list for their producers, which come later."""

    def __init__(self, loop: ir.Operation, rewriter: Rewriter, accept: Accept, decline: Decline) -> None:
        self.loop, self.rewriter, self.accept, self.decline = loop, rewriter, accept, decline
        self.b = TileBuilder(loop, rewriter)
        self.placement = Placement(loop, rewriter)
        self.solver = indexing.Solver()
        self.slices: dict[ir.Value, list[tensor.ExtractSlice]] = {}
        self.tiles: dict[_TileKey, ir.Operation] = {}
        self.declined: set[ir.Operation] = set()

    def run(self) -> list[ir.Operation]:
        self.note(list(self.placement.start()))
        inits = self.loop.operands[len(self.loop.operands) - len(self.loop.results) :]
        carries = isinstance(self.loop, scf.For | scf.Forall)
        producers = self.consumers_first([*self.slices, *(inits if carries else ())])
        for producer in producers:
            for result in producer.results:
                self.fuse_init(producer, result)
            for result in producer.results:
                for slice in self.slices.pop(result, ()):
                    self.fuse(producer, result, slice)
        for slice in self.placement.floors:
            if slice.parent:
                self.settle(slice)
        fused = {key.producer for key in self.tiles}
        for producer in filter(fused.__contains__, producers):
            self.release(producer)
        self.b.drop_unused()
        return [tile for tile in self.tiles.values() if tile.parent]

    def note(self, slices: Iterable[tensor.ExtractSlice]) -> None:
        """Put slices of tensors from outside the loop on the list for their producers."""
        for slice in slices:
            source = _uncast(slice.source)
            if not self.placement.is_inside(source) and slice.result.users:
                self.slices.setdefault(source, []).append(slice)

    def settle(self, slice: tensor.ExtractSlice) -> None:
        """Deal with a slice that fusion has left."""
        source, type = slice.source.owner, slice.result.type
        if not slice.result.users:
            self.rewriter.erase(slice)
        elif isinstance(source, tensor.Empty):
            empty = tensor.Empty.build([slice.sizes[at] for at in slice.kept_dims], type.element, type.encoding)
            empty.location = slice.location
            with self.b.before(slice):
                self.rewriter.replace(slice, self.b(empty))
            self.b.created.append(source)
        else:
            self.placement.hoist(slice)

    def consumers_first(self, values: list[ir.Value]) -> list[ir.Operation]:
        """The accepted producers behind these values, each ahead of those that it reads."""
        order, seen = [], set()
        stack: list[tuple[ir.Operation | ir.Block, bool]] = [(_uncast(value).owner, False) for value in values[::-1]]
        while stack:
            op, is_done = stack.pop()
            if not isinstance(op, ir.Operation):
                continue
            if is_done:
                order.append(op)
            elif op not in seen:
                seen.add(op)
                if Tiling.of(op) and self.accept(op):
                    stack += [(op, True), *((_uncast(value).owner, False) for value in reversed(op.operands))]
        return order[::-1]

    def static_if_known(self, size: Size) -> Size:
        known = self.solver.constant(size)
        return size if known is None or known < 0 else known

    def refuse(self, producer: ir.Operation, reason: str) -> None:
        if producer not in self.declined:
            self.declined.add(producer)
            self.decline(producer, reason)

    def cuts(self, producer: ir.Operation, result: ir.Value, slice: tensor.ExtractSlice) -> dict[int, int] | None:
        """For each dimension that a slice does not take whole, the producer's loop; None if that cannot be cut."""
        tiling = tileable(producer)
        spans, strides, loops = spans_of(slice), slice.strides, tiling.result_loops(producer, result.index)
        partial = [at for at, span in enumerate(spans) if not is_whole(span, result, at, self.b, self.solver)]
        cuts = {at: loop for at in partial if (loop := loops[at]) is not None}
        static = [static_shape(map(as_size, items)) for items in (slice.offsets, slice.sizes, strides)]
        if effects_of(producer) != []:
            reason: str | None = "it has side effects"
        elif any((constant_int(stride) or 0) < 1 for stride in strides):
            reason = "the slice's strides are not positive constants"
        elif whole := [at for at in partial if at not in cuts]:
            reason = f"it cannot compute only a part of dimension {whole[0]} of its result"
        else:
            reason = slice_fault(result.type.shape, *static)
            reason = reason or tiling.refusal(
                producer, {loop: known_divisor(spans[at].offset) for at, loop in cuts.items()}
            )
        if reason:
            self.refuse(producer, reason)
        return None if reason else cuts

    def fuse_init(self, producer: ir.Operation, result: ir.Value) -> None:
        """If the result is an init of the loop, compute its tiles in place, in the producer's own destination."""
        loop = self.loop
        if not isinstance(loop, scf.For | scf.Forall) or loop not in result.users:
            return
        first = len(loop.operands) - len(loop.results)
        for position in [at for at, value in enumerate(loop.operands[first:]) if value is result]:
            carried = follow(loop, position, self.solver)
            if not carried.slices or not all(slice in self.placement.floors for slice in carried.slices):
                continue
            if fault := coverage_fault(carried, result, self.b, self.solver):
                self.refuse(producer, fault)
            elif (cuts := self.cuts(producer, result, carried.slices[0])) is not None:
                destination = self.b.destination(result)
                for slice in carried.slices:
                    self.compute(producer, result, slice, cuts, (destination, carried.argument))
                loop.set_operand(first + position, destination)
                self.rewriter.modified(loop)

    def fuse(self, producer: ir.Operation, result: ir.Value, slice: tensor.ExtractSlice) -> None:
        # A slice of the whole would only have the loop repeat all of the producer's work.
        if _uncast(slice.source) is result and (cuts := self.cuts(producer, result, slice)):
            self.compute(producer, result, slice, cuts)

    def compute(
        self,
        producer: ir.Operation,
        result: ir.Value,
        slice: tensor.ExtractSlice,
        cuts: dict[int, int],
        in_place: tuple[ir.Value, ir.Value] | None = None,
    ) -> None:
        """Replace a slice with a tile of the producer, which identical slices share.

        `in_place` is the producer's destination, and the value that the loop carries in its stead.
        """
        b, tiling = self.b, tileable(producer)
        b.location = producer.location
        spans = [Span(as_extent(span.offset), self.static_if_known(span.size)) for span in spans_of(slice)]
        strides = [as_size(stride) for stride in slice.strides]
        home = self.placement.home_of_tile(slice)
        wanted = {loop: (spans[at], strides[at]) for at, loop in cuts.items()}
        key = _TileKey(producer, home or slice, frozenset(wanted.items()))
        made: list[tensor.ExtractSlice] = []
        if key not in self.tiles:
            self.tiles[key], made = self.build(producer, tiling, wanted, slice, home)
        tile = self.tiles[key].results[result.index]
        if in_place:
            redirect_init(tile, *in_place, made if len(producer.results) == 1 else ())
        self.note(made)
        with b.before(slice):
            if slice.dropped_dims or set(strides) - {1}:
                sizes = [span.size for span in spans]
                type = tile.type.with_shape(static_shape(sizes[at] for at in slice.kept_dims))
                tile = b(tensor.ExtractSlice.build(tile, [0] * len(sizes), sizes, strides, type))
            self.replace(slice, tensor.cast(b, tile, slice.result.type))

    def build(
        self,
        producer: ir.Operation,
        tiling: Tileable,
        wanted: dict[int, tuple[Span, Size]],
        slice: tensor.ExtractSlice,
        home: Home | None,
    ) -> tuple[ir.Operation, list[tensor.ExtractSlice]]:
        """A new tile, and the slices that it takes."""
        b = self.b
        block, anchor = self.placement.point(home) if home else (slice.parent, slice)
        assert block is not None
        start = len(b.created)
        with b.at(block, anchor):
            box: list[Span | None] = [None] * len(tiling.iterator_types(producer))
            for loop, (span, stride) in wanted.items():
                assert isinstance(stride, int)
                box[loop] = span if stride == 1 else Span(span.offset, reach(b, D0 * stride, [span.size]))
            tile = tiling.tile(producer, box, b)
        made = [op for op in b.created[start:] if op.parent is block]
        return tile, list(self.placement.adopt(made, self.placement.floors[slice]))

    def replace(self, slice: tensor.ExtractSlice, value: ir.Value) -> None:
        self.rewriter.replace_uses(slice.result, value)
        if not self.placement.is_home(slice):
            self.rewriter.erase(slice)

    def release(self, producer: ir.Operation) -> None:
        """Erase a producer if no more than its sizes are still wanted."""
        values = list(producer.results) if producer.parent else []
        for value in values:
            values += [user.result for user in value.users if isinstance(user, tensor.Cast)]
        dims = [user for value in values for user in value.users if not isinstance(user, tensor.Cast)]
        positions = [constant_int(dim.operands[1]) if isinstance(dim, tensor.Dim) else None for dim in dims]
        sources = [_uncast(dim.operands[0]) for dim in dims if isinstance(dim, tensor.Dim)]
        if None in positions or not all(s in producer.results for s in sources):
            return
        for dim, source, position in zip(dims, sources, positions, strict=True):
            if position is not None and 0 <= position < source.type.rank:
                with self.rewriter.before(dim):
                    self.rewriter.location = dim.location
                    size = as_value(self.rewriter, indexing.dim(self.rewriter, source, position))
                    self.rewriter.replace(dim, size)
        for value in reversed(values):
            self.rewriter.erase_if_dead(value.owner)
