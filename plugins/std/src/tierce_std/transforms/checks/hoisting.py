"""From an index that is checked in every iteration to its least and greatest values, computed ahead of the loops."""

from __future__ import annotations

import operator
from collections.abc import Callable, Container, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from tierce import ir
from tierce.ir.affine import combine
from tierce.rewrite import Builder
from tierce_std.dialects import affine, arith, index, indexing, scf
from tierce_std.dialects.indexing import D0, D1, D2, Composition, Solver
from tierce_std.dialects.mixed import Size

CountedLoop = affine.For | affine.Parallel | scf.For | scf.Forall | scf.Parallel

_ARITHMETIC: dict[type, Callable[[ir.AffineExpr, ir.AffineExpr], ir.AffineExpr]] = {
    arith.AddI: operator.add, arith.SubI: operator.sub, arith.MulI: operator.mul,
    index.Add: operator.add, index.Sub: operator.sub, index.Mul: operator.mul,
}  # fmt: skip
_MAX_DEPTH = 6
_MAX_LOOPS = 24
"""Each loop adds to the work for the next, and further out a check costs nothing anyway."""


class Extent(NamedTuple):
    """Unless one of `slacks` is negative, in which case no iteration runs, an index spans `low` to `high`."""

    anchor: ir.Operation
    """The op before which all of these exist."""
    low: Size
    high: Size
    slacks: Sequence[Size] = ()


def extreme(
    expr: ir.AffineExpr,
    sign: int,
    ends: Mapping[int, tuple[ir.AffineExpr, ir.AffineExpr]],
    is_non_negative: Callable[[ir.AffineExpr], bool],
) -> ir.AffineExpr | None:
    """The greatest value of an expression for a `sign` of 1, or the least for -1, as dims go between their `ends`.

    None unless it is monotonic in each of those dims, so that some iteration does reach that value.
    """
    chosen: dict[int, int] = {}

    def visit(part: ir.AffineExpr, direction: int) -> ir.AffineExpr | None:
        if part.used_dims().isdisjoint(ends):
            return part
        if isinstance(part, ir.AffineDim):
            first, last = ends[part.position]
            agrees = chosen.setdefault(part.position, direction) == direction
            return (last if direction > 0 else first) if agrees else None
        assert isinstance(part, ir.AffineBinary)
        lhs, rhs = part.lhs, part.rhs
        if part.kind == "+":
            left, right = visit(lhs, direction), visit(rhs, direction)
            return left and right and left + right
        if part.kind == "*" and lhs.used_dims().isdisjoint(ends):
            lhs, rhs = rhs, lhs
        if part.kind == "mod" or not rhs.used_dims().isdisjoint(ends):
            return None
        flips = part.kind == "*" and is_non_negative(-rhs)
        inner = visit(lhs, -direction if flips else direction) if flips or is_non_negative(rhs) else None
        return inner and combine(part.kind, inner, rhs)

    return visit(expr, sign)


class _Arithmetic(Composition):
    """Also looks through sums and products in arith and index ops."""

    def of(self, size: Size, is_symbol: bool = False, depth: int = 0) -> ir.AffineExpr:
        op = None if isinstance(size, int) else size.owner
        if isinstance(op, ir.Operation) and type(op) in _ARITHMETIC and depth < _MAX_DEPTH:
            return _ARITHMETIC[type(op)](*(self.of(value, False, depth + 1) for value in op.operands))
        return super().of(size, False, depth)


def _ranges(b: Builder, loop: CountedLoop) -> list[scf.Range]:
    if not isinstance(loop, affine.For | affine.Parallel):
        return loop.ranges
    return [
        scf.Range(variable, indexing.extremum(b, affine.Max, *lower), indexing.extremum(b, affine.Min, *upper), step)
        for variable, lower, upper, step in loop.ranges
    ]


def _out_of(b: Builder, loop: CountedLoop, extent: Extent, solver: Solver) -> Extent | None:
    """The extent over all the iterations of one loop, or None if that cannot be computed ahead of it."""
    sums, ranges = _Arithmetic(), _ranges(b, loop)
    low, high, *slacks = (sums.of(size).simplify() for size in (extent.low, extent.high, *extent.slacks))
    ends = {}
    for variable, *bounds in ranges:
        first, upper, step = map(sums.of, bounds)
        last = (D0 + (D1 - 1 - D0) // D2 * D2).replace([first, upper, step])
        ends[sums.values.setdefault(variable, ir.AffineDim(len(sums.values))).position] = first, last
        slacks.append((upper - 1 - first).simplify())
    values = list(sums.values)

    def is_non_negative(expr: ir.AffineExpr) -> bool:
        return solver.at_most(0, solver.evaluate(expr, values))

    found = [extreme(low, -1, ends, is_non_negative), extreme(high, 1, ends, is_non_negative)]
    found += [slack for slack in slacks if not isinstance(slack, ir.AffineConstant) or slack.value < 0]
    exprs = [expr.simplify() for expr in found if expr]
    if len(exprs) < len(found) or any(loop.defines(values[dim]) for expr in exprs for dim in expr.used_dims()):
        return None
    least, greatest, *rest = (sums.materialize(b, expr) for expr in exprs)
    return Extent(loop, least, greatest, rest)


def hoist(b: Builder, extent: Extent, shaped: ir.Value, loops: Container[ir.Operation], solver: Solver) -> Extent:
    """Widen an extent over each of `loops` round it that is sure to reach it, and outside which `shaped` exists."""
    for loop in islice(extent.anchor.ancestors(), _MAX_LOOPS):
        if not isinstance(loop, CountedLoop) or loop not in loops or loop.defines(shaped):
            break
        if isinstance(loop, scf.For) and (loop.unsigned_cmp or loop.step.type is not ir.index):
            break
        with b.before(loop):
            wider = _out_of(b, loop, extent, solver)
        if wider is None:
            break
        extent = wider
    return extent
