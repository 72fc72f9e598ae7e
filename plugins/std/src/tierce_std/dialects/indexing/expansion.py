"""From an affine expression to arith ops that compute it, with floor semantics for negative values."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.rewrite import Builder
from tierce_std.dialects import arith
from tierce_std.dialects.indexing.solver import Solver
from tierce_std.dialects.mixed import Size, as_value

_UNSIGNED = {"floordiv": arith.DivUI, "ceildiv": arith.CeilDivUI, "mod": arith.RemUI}


def expand(b: Builder, map: ir.AffineMap, operands: Sequence[Size], solver: Solver | None = None) -> list[ir.Value]:
    """A value for each of a map's results."""
    expansion = _Expansion(b, operands, map.dims, solver or Solver())
    return [expansion[expr] for expr in map.results]


class _Expansion(dict[ir.AffineExpr, ir.Value]):
    def __init__(self, b: Builder, operands: Sequence[Size], dims: int, solver: Solver) -> None:
        self.b, self.operands, self.dims, self.solver = b, operands, dims, solver

    def __missing__(self, expr: ir.AffineExpr) -> ir.Value:
        if not isinstance(expr, ir.AffineBinary):
            value = as_value(self.b, expr.evaluate(self.operands, self.operands[self.dims :]))
        elif expr.kind == "*":
            value = self.b(arith.MulI(self[expr.lhs], self[expr.rhs]))
        elif expr.kind == "+":
            value = self.sum(expr.lhs, expr.rhs)
        else:
            value = self.division(expr)
        self[expr] = value
        return value

    def constant(self, value: int) -> ir.Value:
        return self[ir.AffineConstant(value)]

    def sum(self, lhs: ir.AffineExpr, rhs: ir.AffineExpr) -> ir.Value:
        for kept, other in ((lhs, rhs), (rhs, lhs)):
            if isinstance(other, ir.AffineBinary) and other.kind == "*" and other.rhs is ir.AffineConstant(-1):
                return self.b(arith.SubI(self[kept], self[other.lhs]))
        return self.b(arith.AddI(self[lhs], self[rhs]))

    def is_at_least(self, expr: ir.AffineExpr, least: int) -> bool:
        return self.solver.at_most(least, self.solver.evaluate(expr, self.operands, self.dims))

    def division(self, expr: ir.AffineBinary) -> ir.Value:
        b, kind, dividend = self.b, expr.kind, self[expr.lhs]
        by = expr.rhs.value if isinstance(expr.rhs, ir.AffineConstant) else 0
        if by > 0 and by.bit_count() == 1 and kind != "ceildiv":  # right for either sign
            if kind == "mod":
                return b(arith.AndI(dividend, self.constant(by - 1)))
            return b(arith.ShRSI(dividend, self.constant(by.bit_length() - 1)))
        divisor = self[expr.rhs]
        if not self.is_at_least(expr.rhs, 1):
            # Affine ops are pure, so this one may have been moved ahead of whatever guarded its divisor.
            divisor = b(arith.MaxSI(divisor, self.constant(1)))
        if self.is_at_least(expr.lhs, 0):
            if kind == "ceildiv" and by > 0:
                return b(arith.DivUI(b(arith.AddI(dividend, self.constant(by - 1))), divisor))
            return b(_UNSIGNED[kind](dividend, divisor))
        if kind != "mod":
            return b((arith.FloorDivSI if kind == "floordiv" else arith.CeilDivSI)(dividend, divisor))
        remainder = b(arith.RemSI(dividend, divisor))
        is_negative = b(arith.CmpI(remainder, self.constant(0), "slt"))
        return b(arith.Select(is_negative, b(arith.AddI(remainder, divisor)), remainder))
