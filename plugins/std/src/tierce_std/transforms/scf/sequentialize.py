"""Turns scf.forall into scf.parallel, and either into a nest of scf.for."""

from __future__ import annotations

from tierce import ir
from tierce.rewrite import Builder, Rewriter, constant_int
from tierce_std.dialects import scf
from tierce_std.dialects.mixed import as_value
from tierce_std.dialects.scf.parallel import inline_iteration
from tierce_std.transforms.scf.nests import enter_nest


def _ranges(op: scf.Forall, b: Builder) -> list[list[ir.Value]]:
    if op.results:
        raise op.error("has shared outputs, so it must be bufferized first")
    return [[as_value(b, size) for size in sizes] for sizes in (op.lowers, op.uppers, op.steps)]


def forall_to_for(op: scf.Forall) -> list[scf.For]:
    """Replace a forall on buffers with loops, outermost first."""
    b = Rewriter.ahead_of(op)
    loops = enter_nest(b, *_ranges(op, b))
    b.inline_body(op.body.block, [loop.induction_variable for loop in loops])
    if loops:
        b.insert(scf.Yield())
    op.erase()
    return loops


def forall_to_parallel(op: scf.Forall) -> scf.Parallel | None:
    """Replace a forall on buffers. One of no dimensions leaves just its body."""
    if not op.rank:
        forall_to_for(op)
        return None
    for step in map(constant_int, op.steps):
        if step is not None and step <= 0:
            raise op.error(f"has the step {step}, which is not positive")
    b = Rewriter.ahead_of(op)
    lowers, uppers, steps = _ranges(op, b)
    loop = b.insert(scf.Parallel.build(lowers, uppers, steps))
    if op.mapping:
        loop.attributes["mapping"] = op.attributes["mapping"]
    with b.at(loop.body.block):
        b.inline_body(op.body.block, loop.induction_variables)
        b.insert(scf.Reduce())
    op.erase()
    return loop


def parallel_to_for(op: scf.Parallel) -> list[scf.For]:
    """Replace a parallel loop with loops, outermost first, that reduce in order."""
    b = Rewriter.ahead_of(op)
    loops = enter_nest(b, op.lower_bound, op.upper_bound, op.step, op.init_vals)
    b.insert(scf.Yield(inline_iteration(b, op, [loop.induction_variable for loop in loops], loops[-1].iter_args)))
    b.replace(op, loops[0])
    return loops


def convert_forall_to_for(op: ir.Operation) -> None:
    """The loops must be on buffers."""
    for loop in op.walk(scf.Forall):
        forall_to_for(loop)


def convert_forall_to_parallel(op: ir.Operation) -> None:
    """The loops must be on buffers."""
    for loop in op.walk(scf.Forall):
        forall_to_parallel(loop)


def convert_parallel_to_for(op: ir.Operation) -> None:
    """Reductions become values that the loops carry."""
    for loop in op.walk(scf.Parallel, post_order=True):
        parallel_to_for(loop)
