"""`affine-loop-unroll` and `affine-loop-unroll-jam`: a loop gets several copies of its body and a longer step."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.diagnostics import Error
from tierce.rewrite import Rewriter
from tierce_std.dialects import affine
from tierce_std.dialects.affine import Bound, joined
from tierce_std.dialects.indexing import simplified
from tierce_std.transforms.affine.dependence import is_permutable
from tierce_std.transforms.affine.nests import band_of, outermost_loops, trip_count
from tierce_std.transforms.scf.loops import check_copies


def _replicate(
    b: Rewriter, loop: affine.For, start: Bound, count: int, carried: Sequence[ir.Value]
) -> Sequence[ir.Value]:
    """Insert the body for `count` iterations from `start` on, and give the values that the last one yields."""
    check_copies(loop, count)
    for copy in range(count):
        map, operands = start.with_results(start.map.results[0] + copy * loop.step)
        variable = b(affine.Apply(operands, map))
        carried = b.clone_body(loop.body.block, [variable, *carried])
        if variable not in (*start.operands, *carried):
            b.erase_if_dead(variable.owner)
    return carried


def unroll(loop: affine.For, factor: int) -> None:
    """The loop stays for the iterations that are left over. One with a maximum for a bound is not unrolled."""
    if not loop.lower.is_single:
        return
    b, count = Rewriter.ahead_of(loop), trip_count(loop)
    if count == factor:
        b.replace(loop, _replicate(b, loop, loop.lower, factor, loop.inits))
        return
    if factor < 2 or not loop.step or not loop.upper.is_single or (count is not None and count < factor):
        return
    both, stride = joined([loop.lower, loop.upper]), loop.step * factor
    lower, upper = both.map.results
    end = simplified(loop, both.with_results(lower + (upper - lower).ceildiv(loop.step) // factor * stride))
    main = b.insert(affine.For.build(loop.lower, end, stride, loop.inits))
    with b.at(main.body.block):
        b.insert(affine.Yield(_replicate(b, loop, Bound.offset(main.induction_variable), factor, main.iter_args)))
    if count is not None and count % factor == 0:
        b.replace(loop, main)
    else:  # where the loop is empty, `end` lies below its start
        loop.lower, loop.inits = simplified(loop, joined([loop.lower, end]), affine.Max), main.results


def unroll_loops(
    op: ir.Operation,
    *,
    unroll_factor: int = 4,
    unroll_up_to_factor: bool = False,
    cleanup_unroll: bool = False,
    unroll_num_reps: int = 1,
    unroll_full_threshold: int = 0,
) -> None:
    """Unroll the innermost loops by a factor, or fully if it is -1; with a threshold, all loops as short as that."""
    if unroll_factor < 1 and unroll_factor != -1:
        raise Error("affine-loop-unroll needs an unroll-factor of at least 1, or -1 to unroll fully")
    fully = unroll_factor == -1
    for _ in range(unroll_num_reps):
        loops = op.walk(affine.For, post_order=True)
        if fully and unroll_full_threshold:
            chosen = [loop for loop in loops if (trip_count(loop) or 0) <= unroll_full_threshold]
        else:
            chosen = [loop for loop in loops if len(loop.walk(affine.For)) == 1]
        for loop in chosen:
            count = trip_count(loop)
            if count is not None and (fully or (unroll_up_to_factor and count < unroll_factor)):
                unroll(loop, count)
                continue
            unroll(loop, unroll_factor)
            if cleanup_unroll and count and loop.parent:
                unroll(loop, count % unroll_factor)


def _jam(loop: affine.For, factor: int) -> None:
    """Unrolling and jamming is tiling the outer loop, and unrolling the tile's loop at the innermost place."""
    band, count = band_of(loop), trip_count(loop)
    if count is None or count < factor or not loop.lower.is_single or not is_permutable(band):
        return
    check_copies(loop, factor)
    b = Rewriter.ahead_of(loop)
    if count % factor:
        end = loop.lower.with_results(loop.lower.map.results[0] + count // factor * factor * loop.step)
        with b.after(loop):
            b.clone(loop).lower = loop.upper = end
    *ops, terminator = band[-1].body.block.ops
    with b.before(terminator):
        for copy in range(1, factor):
            map, operands = Bound.offset(loop.induction_variable, copy * loop.step)
            mapping = {loop.induction_variable: b(affine.Apply(operands, map))}
            for op in ops:
                b.clone(op, mapping)
    loop.step *= factor


def unroll_and_jam_loops(op: ir.Operation, *, unroll_jam_factor: int = 4) -> None:
    """Unroll the outermost loop of each perfect nest, and put the copies together inside the inner loops."""
    if unroll_jam_factor < 1:
        raise Error("affine-loop-unroll-jam needs an unroll-jam-factor of at least 1")
    for loop in outermost_loops(op):
        if not loop.results:
            _jam(loop, unroll_jam_factor)
