"""From a map that an affine op applies to its canonical form, given what is known of the operands."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.ir.affine import combine
from tierce_std.dialects import affine
from tierce_std.dialects.affine import Bound
from tierce_std.dialects.indexing.composition import Composition
from tierce_std.dialects.indexing.solver import Solver


def _decide_divisions(expr: ir.AffineExpr, values: Sequence[ir.Value], solver: Solver) -> ir.AffineExpr:
    """Drop the divisions and remainders whose quotient or remainder is the same throughout the operands' range."""
    if not isinstance(expr, ir.AffineBinary):
        return expr
    lhs, rhs = (_decide_divisions(side, values, solver) for side in (expr.lhs, expr.rhs))
    if expr.kind not in ("+", "*") and isinstance(rhs, ir.AffineConstant) and rhs.value > 0:
        if (known := solver.constant(solver.evaluate(expr, values))) is not None:
            return ir.AffineConstant(known)
        if expr.kind == "mod" and (quotient := solver.constant(solver.evaluate(lhs // rhs, values))) is not None:
            return lhs - quotient * rhs.value
    return combine(expr.kind, lhs, rhs)


def simplified(op: ir.Operation, bound: Bound, kind: type[affine.MapOp] | None = None) -> Bound:
    """The canonical form of a map that `op` applies. With a `kind`, only its least or greatest result matters."""
    # Composing may bring in operands that the op cannot take, and then the map is simplified without it.
    for composes in (True, False):
        composition, solver = Composition(composes=composes), Solver()
        exprs = composition.results(*bound)
        exprs = [_decide_divisions(expr, list(composition.values), solver).simplify() for expr in exprs]
        if kind:
            exprs = composition.candidates(exprs, kind)
        if found := composition.bind(exprs, op.parent, strict=not isinstance(op, affine.MapOp)):
            return Bound(found.map, tuple(found.operands))
    return Bound(bound.map, tuple(bound.operands))
