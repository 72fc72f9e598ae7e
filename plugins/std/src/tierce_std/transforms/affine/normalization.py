"""`affine-loop-normalize`: loops come to count from 0 by 1, and their bodies compute the old variable."""

from __future__ import annotations

from tierce import ir
from tierce.rewrite import Builder
from tierce_std.dialects import affine
from tierce_std.dialects.affine import Bound, joined
from tierce_std.dialects.indexing import simplified
from tierce_std.transforms.affine.nests import trip_count
from tierce_std.transforms.affine.unrolling import unroll


def _normalize(loop: affine.For) -> None:
    lower, step, variable = loop.lower, loop.step, loop.induction_variable
    if (lower.constant == 0 and step == 1) or not lower.is_single or not step:
        return
    both = joined([lower, loop.upper])
    first, *ends = both.map.results
    counts = both.with_results(*((end - first).ceildiv(step) for end in ends))
    loop.lower, loop.upper, loop.step = Bound.of(0), simplified(loop, counts, affine.Min), 1
    both = joined([lower, Bound.offset(variable)])
    first, trip = both.map.results
    map, operands = both.with_results(first + trip * step)
    original = Builder(loop.body.block, loop.body.block.first, loop.location).insert(affine.Apply(operands, map))
    variable.replace_uses(original.result, lambda user: user is not original)


def normalize_loops(op: ir.Operation, *, promote_single_iter: bool = False) -> None:
    """`promote-single-iter` replaces a loop that runs once with its body."""
    for loop in op.walk(affine.For, post_order=True):
        if promote_single_iter and trip_count(loop) == 1 and loop.lower.is_single:
            unroll(loop, 1)
        else:
            _normalize(loop)
