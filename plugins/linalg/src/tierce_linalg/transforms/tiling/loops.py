"""Replaces an op with loops that compute it tile by tile."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from tierce import ir
from tierce.rewrite import Rewriter
from tierce_linalg.transforms.tiling.interface import Box, Span, Tileable, TileBuilder, Tiling, redirect_init
from tierce_std.dialects import indexing, scf
from tierce_std.dialects.indexing import D0, D1, D2
from tierce_std.dialects.mixed import Size, as_size, as_value, static_shape
from tierce_tensor.dialects import tensor
from tierce_tensor.dialects.destination import Destination


class Tiled(NamedTuple):
    loops: list[ir.Operation]
    """Outermost first. There are none if nothing was to be tiled."""
    op: ir.Operation
    """The op inside them that computes one tile."""


class Update(NamedTuple):
    """A tile, and where it goes in a larger value."""

    tile: ir.Value
    spans: Sequence[Span]

    def insertion(self, b: TileBuilder, whole: ir.Value, parallel: bool = False) -> ir.Operation:
        """The op, not yet in any block, that puts the tile in its place."""
        offsets, sizes = [span.offset for span in self.spans], [span.size for span in self.spans]
        source = tensor.cast(b, self.tile, self.tile.type.with_shape(static_shape(sizes)))
        return (tensor.ParallelInsertSlice if parallel else tensor.InsertSlice).build(source, whole, offsets, sizes)


def tileable(op: ir.Operation) -> Tileable:
    """The op's implementation of `Tiling`, or an error."""
    found = Tiling.of(op)
    if found is None:
        raise op.error("cannot be tiled: it does not implement the tiling interface")
    return found


def _revisiting(op: ir.Operation, loops: Iterable[int]) -> list[int]:
    """Those of the loops whose tiles may write the same elements as each other."""
    tiling = tileable(op)
    written = range(len(inits(op)) if (inits := Destination.of(op)) else len(op.results))
    kinds, owned = tiling.iterator_types(op), [tiling.result_loops(op, each) for each in written]
    return [loop for loop in loops if kinds[loop] != "parallel" or any(loop not in each for each in owned)]


def plan_cuts(
    op: ir.Operation, sizes: Sequence[Size], interchange: Sequence[int] = (), parallel: bool = False
) -> dict[int, Size]:
    """The tile size of each loop that is to be cut, outermost first; or an error that says why not."""
    tiling = tileable(op)
    count, sizes = len(tiling.iterator_types(op)), [as_size(size) for size in sizes]
    if any(size != 0 for size in sizes[count:]):
        raise op.error(f"has {count} loops, but {len(sizes)} tile sizes are given")
    if any(isinstance(size, int) and size < 0 for size in sizes):
        raise op.error("cannot be tiled by a negative size")
    order = [*interchange, *range(len(interchange), count)]
    if sorted(order) != list(range(count)):
        raise op.error(f"has {count} loops, of which {list(interchange)} is no permutation")
    cuts = {loop: sizes[loop] for loop in order if loop < len(sizes) and sizes[loop] != 0}
    if reason := tiling.refusal(op, {loop: size if isinstance(size, int) else 1 for loop, size in cuts.items()}):
        raise op.error(f"cannot be tiled: {reason}")
    if parallel and (shared := _revisiting(op, cuts)):
        raise op.error(f"cannot be tiled in parallel: the tiles of loop {shared[0]} would write the same elements")
    return cuts


def _tile_size(b: TileBuilder, variable: ir.Value, step: Size, extent: Size) -> Size:
    if isinstance(step, int) and isinstance(extent, int) and extent and (extent <= step or extent % step == 0):
        return min(step, extent)
    limits = [D0, D1 - D2]
    return 1 if step == 1 else indexing.minimum(b, limits, [step, extent, variable])


def build_loops(
    op: ir.Operation,
    cuts: dict[int, Size],
    inits: Sequence[ir.Value],
    b: TileBuilder,
    parallel: bool,
    body: Callable[[Box, Sequence[ir.Value]], Sequence[Update]],
) -> list[ir.Operation]:
    """Loops ahead of `op` over its tiles. `body(box, carried)` gives an update for each of the carried `inits`."""
    tiling = tileable(op)
    ranges = {loop: tiling.loop_range(op, loop, b) for loop in cuts}
    box: list[Span | None] = [None] * len(tiling.iterator_types(op))

    def enter(loop: int, variable: ir.Value) -> None:
        box[loop] = Span(variable, _tile_size(b, variable, cuts[loop], ranges[loop]))

    def insertions(carried: Sequence[ir.Value]) -> list[ir.Operation]:
        updates = zip(body(box, carried), carried, strict=True)
        return [update.insertion(b, whole, parallel) for update, whole in updates]

    if parallel:
        forall = b.insert(scf.Forall.build([0] * len(cuts), list(ranges.values()), list(cuts.values()), inits))
        b.loop = forall
        with b.before(forall.terminator):
            for loop, variable in zip(cuts, forall.induction_variables, strict=True):
                enter(loop, variable)
            writes = insertions(forall.shared_args)
        with b.at(forall.terminator.body.block):
            for write in writes:
                b.insert(write)
        return [forall]
    bounds = {loop: [as_value(b, size) for size in (0, ranges[loop], step)] for loop, step in cuts.items()}
    loops: list[ir.Operation] = []
    with b.before(op):
        for loop, (lower, upper, step) in bounds.items():
            nested = b.insert(scf.For.build(lower, upper, step, inits))
            if loops:
                b.insert(scf.Yield(nested.results))
            loops.append(nested)
            b.loop, inits = loops[0], nested.iter_args
            b.block, b.anchor = nested.body.block, None
            enter(loop, nested.induction_variable)
        b.insert(scf.Yield([b.insert(write).result for write in insertions(inits)]))
    return loops


def tile(
    op: ir.Operation,
    sizes: Sequence[Size],
    rewriter: Rewriter,
    *,
    parallel: bool = False,
    interchange: Sequence[int] = (),
) -> Tiled:
    """Cut the op's loops into tiles of `sizes`, where 0 leaves a loop whole.

    It makes an `scf.for` for each cut loop, in the order of `interchange`, or if `parallel` one `scf.forall`.
    """
    cuts, tiling = plan_cuts(op, sizes, interchange, parallel), tileable(op)
    if not cuts:
        return Tiled([], op)
    b = TileBuilder(op, rewriter)
    destinations, tiles = [b.destination(result) for result in op.results], list[ir.Operation]()

    def body(box: Box, carried: Sequence[ir.Value]) -> list[Update]:
        tiles.append(tiling.tile(op, box, b))
        updates: list[Update] = []
        for value, destination, whole in zip(tiles[0].results, destinations, carried, strict=True):
            # Results with one init take turns, so only a lone result's inputs may follow it.
            redirect_init(value, destination, whole, () if len(carried) > 1 or _revisiting(op, cuts) else b.created)
            updates.append(Update(value, b.spans(destination, tiling.result_box(op, value.index, box, b))))
        return updates

    loops = build_loops(op, cuts, destinations, b, parallel, body)
    rewriter.replace(op, loops[0].results)
    b.drop_unused()
    return Tiled(loops, tiles[0])
