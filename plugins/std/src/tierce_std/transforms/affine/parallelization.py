"""`affine-parallelize`: an `affine.for` whose iterations are independent becomes an `affine.parallel`."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.rewrite import Rewriter
from tierce_std.dialects import affine
from tierce_std.transforms.affine.dependence import is_parallel
from tierce_std.transforms.affine.lowering import REDUCTIONS

_KINDS = {reduction.op: kind for kind, reduction in REDUCTIONS.items()}


def _combiner(loop: affine.For, position: int) -> ir.Operation | None:
    """The op that combines something into a carried value, if that is all that happens to the value."""
    carried, end = loop.iter_args[position], loop.body.block.terminator
    combined = end.operands[position]
    op = combined.owner
    if not isinstance(op, ir.Operation) or type(op) not in _KINDS or op.parent is not end.parent:
        return None
    alone = [user for user, _ in carried.uses()] == [op] and len(combined.uses()) == 1
    return op if alone and affine.can_reduce(_KINDS[type(op)], carried.type) else None


def _make_parallel(loop: affine.For, combiners: Sequence[ir.Operation]) -> None:
    b, block = Rewriter.ahead_of(loop), loop.body.block
    for carried, combiner in zip(loop.iter_args, combiners, strict=True):
        (term,) = (value for value in combiner.operands if value is not carried)
        b.replace(combiner, term)
    block.set_arguments(block.arguments[:1])
    kinds, types = [_KINDS[type(combiner)] for combiner in combiners], ir.types_of(loop.results)
    new = b.insert(affine.Parallel.build([loop.lower], [loop.upper], [loop.step], kinds, types, loop.body.take()))
    totals = zip(combiners, loop.inits, new.results, strict=True)
    b.replace(loop, [b(type(combiner)(init, total)) for combiner, init, total in totals])


def parallelize(op: ir.Operation, *, max_nested: int = -1, parallel_reductions: bool = False) -> None:
    """Turn loops whose iterations are independent into `affine.parallel`; with reductions only if asked to."""
    for loop in op.walk(affine.For):
        depth = sum(isinstance(outer, affine.Parallel) for outer in loop.ancestors())
        if 0 <= max_nested <= depth or (loop.results and not parallel_reductions):
            continue
        combiners = [found for position in range(len(loop.results)) if (found := _combiner(loop, position))]
        if len(combiners) == len(loop.results) and is_parallel(loop):
            _make_parallel(loop, combiners)
