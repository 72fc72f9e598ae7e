"""What the loop passes ask of affine loops: which are outermost, which are perfectly nested, and how often they run."""

from __future__ import annotations

from tierce import ir
from tierce.ir import divide_up
from tierce_std.dialects import affine
from tierce_std.dialects.indexing import Solver


def outermost_loops(root: ir.Operation) -> list[affine.For]:
    return [loop for loop in root.walk(affine.For) if loop.enclosing(affine.For) is None]


def band_of(outermost: affine.For) -> list[affine.For]:
    """The perfectly nested loops from here in that form a box."""
    band: list[affine.For] = []
    loop: ir.Operation | None = outermost
    while isinstance(loop, affine.For) and not loop.results and not any(map(outermost.defines, loop.operands)):
        band.append(loop)
        first = loop.body.block.first
        loop = first if first and first.next is loop.body.block.last else None
    return band


def trip_count(loop: affine.For) -> int | None:
    """How many times the body runs, if that is always the same."""
    solver = Solver()
    start, stop = solver.ends(loop.lower, loop.upper)
    span = solver.constant(stop - start)
    return None if span is None or not loop.step else max(divide_up(span, loop.step), 0)
