"""`affine-loop-invariant-code-motion`: what is the same in every iteration moves ahead of its loop."""

from __future__ import annotations

from tierce import ir
from tierce.effects import is_pure
from tierce_std.dialects import affine
from tierce_std.dialects.indexing import Solver
from tierce_std.transforms.affine.dependence import may_conflict, touches


def hoist_invariants(op: ir.Operation) -> None:
    """Move out of affine loops the pure ops, and the loads of what the loop does not write, that do not vary."""
    for loop in op.walk(affine.For, post_order=True):
        solver, inside = Solver(), touches(loop)
        start, stop = solver.ends(loop.lower, loop.upper)
        runs = solver.at_most(start + 1, stop)  # else a load that is moved may be out of bounds
        for inner in loop.body.block.ops[:-1]:
            if any(map(loop.defines, (*inner.operands, *inner.captures()))):
                continue
            is_load = isinstance(inner, affine.Load | affine.VectorLoad)
            if is_pure(inner) or (is_load and runs and not may_conflict(touches(inner), inside, loop)):
                inner.move_before(loop)
