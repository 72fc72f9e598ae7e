"""From a box of loops to the span of an operand's dimension that an index expression reaches."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache

from tierce.ir import AffineBinary, AffineConstant, AffineDim, AffineExpr, AffineSymbol
from tierce.ir.affine import as_expr
from tierce.rewrite import Builder
from tierce_std.dialects import indexing
from tierce_std.dialects.mixed import Size


def _rises(expr: AffineExpr) -> bool:
    """Whether it never falls as a loop advances."""
    for term, factor in expr.linear()[0].items():
        if factor < 0:
            return False
        if isinstance(term, AffineBinary):
            divides = term.kind in ("floordiv", "ceildiv") and isinstance(term.rhs, AffineConstant)
            if not (divides and term.rhs.evaluate(()) > 0 and _rises(term.lhs)):
                return False
    return True


@cache
def moving_part(expr: AffineExpr, cut: frozenset[int]) -> tuple[AffineExpr, bool]:
    """The terms of an index that depend on the cut loops, and whether the others rise with their loops."""
    terms = (term * factor for term, factor in expr.linear()[0].items() if term.used_dims() & cut)
    moving = sum(terms, as_expr(0))
    return moving, _rises(expr - moving)


def window_fault(expr: AffineExpr, loops: int, cuts: Mapping[int, int]) -> str | None:
    """Why a tile could not use this same index on a slice of its operand."""
    if isinstance(expr, AffineDim) or not (cut := expr.used_dims().intersection(cuts)):
        return None
    moving, _ = moving_part(expr, cut)
    if not _rises(moving):
        return "is not monotonically increasing"
    shifted = moving.replace([AffineDim(loop) + AffineSymbol(loop) * cuts.get(loop, 0) for loop in range(loops)])
    if (shifted - moving).simplify().used_dims():
        return "divides a loop whose tiles may not start at multiples of the divisor"
    return None


def reach(b: Builder, expr: AffineExpr, sizes: Sequence[Size]) -> Size:
    """One more than the greatest value of a rising index over loops of these sizes; never negative."""
    extent = expr.replace([AffineDim(loop) - 1 for loop in range(len(sizes))]) + 1
    # An empty loop would otherwise give a strided window a negative size.
    least = [size if isinstance(size, int) else max(indexing.bounds(size)[0] or 0, 0) for size in sizes]
    if extent.evaluate(least) < 0:
        return indexing.maximum(b, [extent, AffineConstant(0)], sizes)
    return indexing.apply(b, extent, sizes)
