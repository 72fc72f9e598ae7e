"""Merges a perfect nest of scf.for into one loop."""

from __future__ import annotations

from tierce import ir
from tierce.rewrite import Rewriter
from tierce_std.dialects import arith, scf


def _perfect_nest(loop: scf.For) -> list[scf.For]:
    nest = [loop]
    while len(ops := nest[-1].body.block.ops) == 2 and isinstance(inner := ops[0], scf.For):
        outer, alike = nest[-1], inner.step.type is loop.step.type and not inner.unsigned_cmp
        passes_on = tuple(inner.init_args) == tuple(outer.iter_args) and tuple(outer.yielded) == inner.results
        if not (alike and passes_on) or any(len(argument.uses()) > 1 for argument in outer.iter_args):
            break
        if any(map(loop.defines, inner.operands[:3])):
            break
        nest.append(inner)
    return nest


def coalesce(loop: scf.For) -> scf.For:
    """Replace a perfect nest with one loop that visits the same points in the same order."""
    nest, b = _perfect_nest(loop), Rewriter.ahead_of(loop)
    if len(nest) == 1 or loop.unsigned_cmp:
        raise loop.error("starts no perfect nest of signed loops with invariant bounds")
    zero, one = (arith.constant(b, number, ir.index) for number in (0, 1))
    trips, total = [], one

    def cast(value: ir.Value, type: ir.Type) -> ir.Value:
        return value if value.type is type else b(arith.IndexCast(value, result=type))

    for each in nest:  # counted in indices, where the product of narrower counts fits
        lower, upper, step = (cast(value, ir.index) for value in each.operands[:3])
        trips.append(b(arith.CeilDivUI(b(arith.MaxSI(b(arith.SubI(upper, lower)), zero)), step)))
        total = b(arith.MulI(total, trips[-1]))
    merged = b.insert(scf.For.build(zero, total, one, loop.init_args))
    with b.at(merged.body.block):
        rest = merged.induction_variable
        for each, count in zip(nest[::-1], trips[::-1], strict=True):
            trip = rest if each is loop else b(arith.RemUI(rest, count))
            rest = rest if each is loop else b(arith.DivUI(rest, count))
            offset = b(arith.MulI(cast(trip, each.step.type), each.step))
            b.replace_uses(each.induction_variable, b(arith.AddI(each.lower_bound, offset)))
        b.insert(scf.Yield(b.inline_body(nest[-1].body.block, [nest[-1].induction_variable, *merged.iter_args])))
    b.replace(loop, merged)
    return merged
