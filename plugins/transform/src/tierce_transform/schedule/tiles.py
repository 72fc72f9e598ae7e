"""The steps that cut ops into tiles, and fuse producers into the loops."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.diagnostics import Error, remark
from tierce.ir import Operation
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms import fusion, tiling
from tierce_linalg.transforms import schedule as steps
from tierce_linalg.transforms.fusion import containing
from tierce_linalg.transforms.schedule import SplitReduction, TiledReduction
from tierce_linalg.transforms.tiling.interface import TileBuilder
from tierce_linalg.transforms.tiling.loops import Tiled, tileable
from tierce_std.dialects import indexing
from tierce_std.dialects.indexing import D0, D1
from tierce_std.dialects.mixed import Size, as_size
from tierce_transform.schedule.targets import expect, rewriter_at


def tile_using_for(op: Operation, sizes: Sequence[Size], interchange: Sequence[int] = ()) -> Tiled:
    """Make an `scf.for` for each size that is not 0, in the order of `interchange`."""
    return tiling.tile(op, sizes, rewriter_at(op), interchange=interchange)


def _shares(op: Operation, counts: Sequence[Size]) -> list[Size]:
    """The tile sizes that divide each loop among so many threads."""
    b, tiles, sizes = TileBuilder(op, rewriter_at(op)), tileable(op), list[Size]()
    for loop, count in enumerate(map(as_size, counts)):
        if count == 0:
            sizes.append(0)
            continue
        if loop >= len(tiles.iterator_types(op)) or (isinstance(count, int) and count < 0):
            raise op.error(f"has no loop {loop} to divide among {count} threads")
        share = indexing.apply(b, D0.ceildiv(D1), [tiles.loop_range(op, loop, b), count])
        sizes.append(indexing.maximum(b, [D0, D1], [share, 1]))
    return sizes


def tile_using_forall(op: Operation, sizes: Sequence[Size] = (), *, num_threads: Sequence[Size] = ()) -> Tiled:
    """Make one `scf.forall` over tiles of `sizes`, or else over at most `num_threads` tiles along each loop."""
    return tiling.tile(op, sizes or _shares(op, num_threads), rewriter_at(op), parallel=True)


def tile_reduction_using_for(
    op: Operation, sizes: Sequence[Size], *, reduction_dims: Sequence[int] = ()
) -> TiledReduction:
    """Accumulate a partial result for each position in a tile, and combine them after the loops.

    If `reduction_dims` names some loops, only the positions along those have results of their own.
    """
    return steps.tile_reduction(expect(op, linalg.Structured), sizes, rewriter_at(op), reduction_dims=reduction_dims)


def tile_reduction_using_forall(
    op: Operation, sizes: Sequence[Size] = (), *, num_threads: Sequence[Size] = (), reduction_dims: Sequence[int] = ()
) -> TiledReduction:
    """Reduce tiles in parallel and combine them afterwards. Given both lists, each thread goes tile by tile."""
    reduction, shares = expect(op, linalg.Structured), _shares(op, num_threads) or sizes
    tiled = steps.tile_reduction(reduction, shares, rewriter_at(op), parallel=True, reduction_dims=reduction_dims)
    return tiled._replace(op=expect(tile_using_for(tiled.op, sizes).op, linalg.Structured)) if num_threads else tiled


def split_reduction(
    op: Operation, factor: int, *, position: int = 0, inner_parallel: bool = False, allocate: bool = False
) -> SplitReduction:
    """Reduce in `factor` parts, which lie along dimension `position` of a new tensor, and then combine those.

    A part is a run of the reduction loop, or with `inner_parallel` every `factor`-th step of it.
    """
    target, b = expect(op, linalg.Structured), rewriter_at(op)
    return steps.split_reduction(target, factor, b, position=position, inner_parallel=inner_parallel, allocate=allocate)


def split(op: Operation, loop: int, size: Size) -> list[Operation]:
    """Give an op for the first `size` iterations of a loop, and one for the rest if there may be any."""
    return steps.split(expect(op, linalg.Structured), loop, size, rewriter_at(op))


def scalarize(op: Operation) -> Operation:
    """Tile each loop of dynamic size by 1."""
    ranges = expect(op, linalg.Structured).static_loop_ranges()
    return tile_using_for(op, [1 if size == ir.DYNAMIC else 0 for size in ranges]).op


def fuse(op: Operation, sizes: Sequence[Size], interchange: Sequence[int] = (), *, parallel: bool = False) -> Tiled:
    """Tile an op, and compute inside its loops the tiles of all the producers for which that is right."""
    tiled = tiling.tile(op, sizes, rewriter_at(op), interchange=interchange, parallel=parallel)
    if tiled.loops:
        fusion.fuse_producers(tiled.loops[0], rewriter_at(tiled.loops[0]), decline=fusion.Remarks())
    return tiled


def fuse_into_containing_op(producers: Sequence[Operation], container: Operation) -> list[Operation]:
    """Compute inside `container` what it uses of `producers`, which may feed each other. Gives the new ops.

    A producer whose fusion might change the result stays where it is and stands for itself. A remark says why.
    """
    pending, fused = list(dict.fromkeys(producers)), list[Operation]()
    declined = False
    while pending:
        used = (op for op in pending if any(container.contains(user) for value in op.results for user in value.users))
        if (producer := next(used, None)) is None:
            if declined:
                return fused + pending
            raise pending[0].error(f"cannot be fused into '{container.name}': it has no use there")
        pending.remove(producer)
        containing.require_unnested(producer, container)
        rewriter = rewriter_at(producer)
        try:
            fused += containing.fuse_into_containing_op(producer, container, rewriter)
        except Error as error:
            remark(error.message, error.location)
            fused.append(producer)
            declined = True
    return fused
