"""How an `scf.for` counts, in arith ops, for the passes that spell its loop out."""

from __future__ import annotations

from tierce import ir
from tierce.rewrite import Builder
from tierce_std.dialects import arith, scf


def goes_on(b: Builder, loop: scf.For, counter: ir.Value) -> ir.Value:
    """Whether the body runs for this value of the counter."""
    return b.insert(arith.CmpI(counter, loop.upper_bound, "ult" if loop.unsigned_cmp else "slt")).result


def next_counter(b: Builder, loop: scf.For, counter: ir.Value) -> ir.Value:
    """The counter after a step. Where that would wrap round, and so start the loop again, it is the upper bound."""
    upper, step = loop.upper_bound, loop.step
    if not _may_wrap(loop):
        return b.insert(arith.AddI(counter, step, frozenset(["nuw" if loop.unsigned_cmp else "nsw"]))).result
    following = b.insert(arith.AddI(counter, step)).result
    fits = b(arith.CmpI(b(arith.SubI(upper, counter)), step, "ugt"))
    return b(arith.Select(fits, following, upper))


def _may_wrap(loop: scf.For) -> bool:
    """Whether the last step may overflow the counter. An index is taken to be wide enough."""
    _, upper, step = loop.constant_bounds()
    limit = 1 << (ir.bit_width(loop.step.type) - (not loop.unsigned_cmp))
    if upper is not None and step is not None:
        return upper + step > limit
    return step != 1 and loop.step.type is not ir.index
