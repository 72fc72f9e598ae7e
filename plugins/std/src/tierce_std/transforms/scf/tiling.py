"""`scf-parallel-loop-tiling`: a parallel loop becomes one over tiles round one over their points."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from tierce import ir
from tierce.diagnostics import Error
from tierce.rewrite import Rewriter, constant_int
from tierce_std.dialects import arith, indexing, scf
from tierce_std.dialects.indexing import D0, D1, D2
from tierce_std.dialects.mixed import as_value


def tile_parallel_loops(
    op: ir.Operation, *, parallel_loop_tile_sizes: Sequence[int] = (), no_min_max_bounds: bool = False
) -> None:
    """Tile the innermost loops that do not reduce. A dimension without a size gets 1.

    With `no-min-max-bounds` every tile is whole, and an `scf.if` skips the points that lie outside the loop.
    """
    if min(parallel_loop_tile_sizes, default=1) < 1:
        raise Error("scf-parallel-loop-tiling needs tile sizes of at least 1")
    for loop in [loop for loop in op.walk(scf.Parallel) if not loop.results and len(loop.walk(scf.Parallel)) == 1]:
        rank = len(loop.step)
        _tile(loop, [*parallel_loop_tile_sizes, *[1] * rank][:rank], guarded=no_min_max_bounds)


def _has_whole_tiles(tiles: scf.Range) -> bool:
    lower, upper, stride = map(constant_int, (tiles.lower, tiles.upper, tiles.step))
    return lower is not None and upper is not None and stride is not None and (upper - lower) % stride == 0


def _tile(loop: scf.Parallel, sizes: Sequence[int], guarded: bool) -> None:
    for step, size in zip(loop.step, sizes):
        if (constant_int(step) or 1) * size >= 2**63:
            raise loop.error(f"cannot be tiled by {size}, as that many steps do not fit in an index")
    b = Rewriter.ahead_of(loop)
    zeros = [as_value(b, 0)] * len(sizes)
    strides = [b(arith.MulI(step, as_value(b, size))) for step, size in zip(loop.step, sizes)]
    tiles = b.insert(scf.Parallel.build(loop.lower_bound, loop.upper_bound, strides))
    partial = [dim for dim, each in enumerate(tiles.ranges) if not _has_whole_tiles(each)]
    with b.at(tiles.body.block):
        ends = list(strides)
        for dim in () if guarded else partial:
            start, _, upper, stride = tiles.ranges[dim]
            ends[dim] = as_value(b, indexing.minimum(b, [D0, D1 - D2], [stride, upper, start]))
        points = b.insert(scf.Parallel.build(zeros, ends, loop.step))
        b.insert(scf.Reduce())
    with b.at(points.body.block):
        point = [b(arith.AddI(*pair)) for pair in zip(points.induction_variables, tiles.induction_variables)]
        if guarded and partial:
            inside = [b(arith.CmpI(point[dim], loop.upper_bound[dim], "slt")) for dim in partial]
            guard = b.insert(scf.If.build(reduce(lambda one, other: b(arith.AndI(one, other)), inside)))
            with b.at(guard.then_region.block):
                b.inline_body(loop.body.block, point)
                b.insert(scf.Yield())
        else:
            b.inline_body(loop.body.block, point)
        b.insert(scf.Reduce())
    b.erase(loop)
