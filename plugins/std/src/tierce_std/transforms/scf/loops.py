"""Unrolling and peeling of scf.for. Each function rewrites one loop in place, or raises if it cannot."""

from __future__ import annotations

from tierce import ir, limits
from tierce.rewrite import Builder, Rewriter
from tierce_std.dialects import arith, scf


def check_copies(loop: ir.Operation, count: int) -> None:
    """Refuse to unroll a loop of any dialect past the limit on the ops that this may make."""
    if count * len(loop.walk()) > limits.COPIED_OPS:
        raise loop.error(f"would have more than {limits.COPIED_OPS} ops if it were unrolled {count} times")


def unroll_fully(loop: scf.For) -> None:
    """Replace a loop that has constant bounds with a copy of its body for each iteration."""
    trips, (lower, _, step) = loop.trip_count, loop.constant_bounds()
    if trips is None:
        raise loop.error("cannot be unrolled fully, as its trip count is not a constant")
    check_copies(loop, trips)
    b, values = Rewriter.ahead_of(loop), list(loop.init_args)
    for trip in range(trips):
        variable = arith.constant(b, (lower or 0) + trip * (step or 0), loop.step.type)
        values = b.clone_body(loop.body.block, [variable, *values])
    b.replace(loop, values)


def unroll(loop: scf.For, factor: int) -> scf.For | None:
    """Make each iteration do the work of `factor`. Gives the loop that does what is left over, if one is needed."""
    if factor < 1:
        raise loop.error(f"cannot be unrolled by a factor of {factor}")
    step, type = loop.step, loop.step.type
    known = loop.constant_bounds()[2]
    if factor == 1:
        return None
    if type is not ir.index and (known is None or (known * factor).bit_length() >= type.width):
        raise loop.error(f"cannot be unrolled, as {factor} steps may not fit in {type}")
    check_copies(loop, factor)
    b, body = Builder.ahead_of(loop), loop.body.block
    stride = b(arith.MulI(step, arith.constant(b, factor, type)))
    rest = None if loop.trip_count is not None and loop.trip_count % factor == 0 else _split(loop, stride, b)
    original, variable, values = loop.body.clone().block, loop.induction_variable, list(loop.yielded)
    with b.before(body.terminator):
        for _ in range(factor - 1):
            variable = b(arith.AddI(variable, step))
            values = b.clone_body(original, [variable, *values])
    original.erase()
    body.terminator.set_operands(values)
    loop.step = stride
    return rest


def peel_last(loop: scf.For) -> scf.For | None:
    """Leave the loop only its whole steps. Gives the loop for the partial step after them, if there may be one."""
    lower, upper, step = loop.constant_bounds()
    if step == 1 or (step and lower is not None and upper is not None and max(upper - lower, 0) % step == 0):
        return None
    return _split(loop, loop.step, Builder.ahead_of(loop))


def peel_first(loop: scf.For) -> scf.For:
    """Move the first iteration to a loop of its own, ahead of this one, and give that."""
    b = Builder.ahead_of(loop)
    middle = b(arith.AddI(loop.lower_bound, b(arith.MinUI(_span(loop, b), loop.step))))
    first = b.clone(loop)
    first.upper_bound, loop.lower_bound, loop.init_args = middle, middle, first.results
    return first


def _span(loop: scf.For, b: Builder) -> ir.Value:
    """The distance between the bounds, as an unsigned number: zero if the loop does not run."""
    lower, greater = loop.lower_bound, arith.MaxUI if loop.unsigned_cmp else arith.MaxSI
    return b(arith.SubI(b(greater(loop.upper_bound, lower)), lower))


def _split(loop: scf.For, stride: ir.Value, b: Builder) -> scf.For:
    """End the loop after as many whole strides as fit, and give a copy that goes on from there."""
    span = _span(loop, b)
    middle = b(arith.AddI(loop.lower_bound, b(arith.SubI(span, b(arith.RemUI(span, stride))))))
    with b.after(loop):
        rest = b.clone(loop)
    for old, new in zip(loop.results, rest.results, strict=True):
        old.replace_uses(new)
    loop.upper_bound, rest.lower_bound, rest.init_args = middle, middle, loop.results
    return rest


def peel_loops(op: ir.Operation, *, peel_front: bool = False, skip_partial: bool = True) -> None:
    """Split the last, partial step off every scf.for, or with `peel-front` the first.

    With `skip-partial`, the loops inside a partial step that was split off stay whole.
    """
    # Going from the outside in, an inner loop is copied before it is peeled, and its copy is never visited.
    for loop in op.walk(scf.For, post_order=peel_front or not skip_partial):
        (peel_first if peel_front else peel_last)(loop)
