"""From ranges to a nest of scf.for over them, which the caller then fills."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tierce import ir
from tierce.rewrite import Builder
from tierce_std.dialects import scf
from tierce_std.dialects.mixed import Size, as_value


def enter_nest(
    b: Builder,
    lowers: Sequence[ir.Value],
    uppers: Sequence[ir.Value],
    steps: Sequence[ir.Value],
    inits: Sequence[ir.Value] = (),
) -> list[scf.For]:
    """Gives the loops, outermost first. Leaves `b` in the innermost, which has no terminator."""
    loops: list[scf.For] = []
    for lower, upper, step in zip(lowers, uppers, steps, strict=True):
        loop = b.insert(scf.For.build(lower, upper, step, inits))
        if loops:
            b.insert(scf.Yield(loop.results))
        loops.append(loop)
        b.block, b.anchor, inits = loop.body.block, None, loop.iter_args
    return loops


@contextmanager
def each_point(b: Builder, uppers: Sequence[Size], lowers: Sequence[Size] = ()) -> Iterator[list[ir.Value]]:
    """Have `b` insert into loops over a box, which starts at 0 by default. Gives the indices."""
    one = as_value(b, 1)
    starts = [as_value(b, size) for size in lowers] or [as_value(b, 0)] * len(uppers)
    stops = [as_value(b, size) for size in uppers]
    with b.at(b.block, b.anchor):
        if loops := enter_nest(b, starts, stops, [one] * len(stops)):
            b.anchor = b.insert(scf.Yield())
        yield [loop.induction_variable for loop in loops]
