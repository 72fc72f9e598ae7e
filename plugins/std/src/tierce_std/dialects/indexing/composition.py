"""From expressions over indices to the fewest affine ops: producers are composed in and constants folded."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from tierce import ir
from tierce.ir.affine import as_expr
from tierce.rewrite import Builder, constant_int
from tierce_std.dialects import affine, arith
from tierce_std.dialects.indexing.expansion import expand
from tierce_std.dialects.indexing.solver import Solver
from tierce_std.dialects.mixed import Size, as_size

# A chain of applies that each use the last twice would otherwise double in size at every link.
_MAX_COMPOSED_NODES, _MAX_COMPOSED_DEPTH = 48, 4

D0, D1, D2, D3 = map(ir.AffineDim, range(4))
"""The first three operands, in an expression for `apply`, `minimum` or `maximum`."""


class Composition:
    """Expressions in which dim i stands for `values[i]`. Here any dim may multiply or divide."""

    def __init__(self, *, composes: bool = True) -> None:
        self.values: dict[ir.Value, ir.AffineDim] = {}
        self.symbols: set[ir.Value] = set()
        """The values that were given as symbols, and stay so where they can."""
        self.composes = composes

    def of(self, size: Size, is_symbol: bool = False, depth: int = 0) -> ir.AffineExpr:
        """A constant, the expression of the `affine.apply` that defines the value, or else a dim for it."""
        if (known := constant_int(size)) is not None:
            return ir.AffineConstant(known)
        assert not isinstance(size, int)
        op = size.owner
        if self.composes and isinstance(op, affine.Apply) and depth < _MAX_COMPOSED_DEPTH:
            (expr,) = self.results(op.map, op.operands, depth + 1)
            if next(islice(expr.walk(), _MAX_COMPOSED_NODES, None), None) is None:
                return expr
        if is_symbol:
            self.symbols.add(size)
        return self.values.setdefault(size, ir.AffineDim(len(self.values)))

    def results(self, map: ir.AffineMap, operands: Sequence[Size], depth: int = 0) -> list[ir.AffineExpr]:
        inputs = [self.of(size, position >= map.dims, depth) for position, size in enumerate(operands)]
        return [expr.replace(inputs, inputs[map.dims :]).simplify() for expr in map.results]

    def bind(self, exprs: Sequence[ir.AffineExpr], block: ir.Block | None, strict: bool = False) -> affine.Bound | None:
        """A map with only the operands that it uses, or None if a product or division needs a symbol that is none.

        `strict` is for loops, conditions and accesses, whose operands must all be valid dims and symbols.
        """
        values = list(self.values)
        used = sorted({position for expr in exprs for position in expr.used_dims()})
        validity = affine.Validity(block)

        def may_be_symbol(position: int) -> bool:
            return validity.is_symbol(values[position]) if strict else not validity.is_only_dim(values[position])

        given = {position for position in used if values[position] in self.symbols and may_be_symbol(position)}
        symbols = _with_needed_symbols(given, exprs, may_be_symbol)
        if symbols is None:
            return None
        dims, fixed = [position for position in used if position not in symbols], sorted(symbols)
        if strict and not all(validity.is_dim(values[position]) for position in dims):
            return None
        inputs: list[ir.AffineExpr | int] = [0] * len(values)
        for leaf, positions in ((ir.AffineDim, dims), (ir.AffineSymbol, fixed)):
            for number, position in enumerate(positions):
                inputs[position] = leaf(number)
        renumbered = ir.AffineMap.of(len(dims), (expr.replace(inputs).simplify() for expr in exprs), len(fixed))
        return affine.Bound(renumbered, [values[position] for position in dims + fixed])

    def materialize(self, b: Builder, expr: ir.AffineExpr) -> Size:
        """Compute an expression: with one `affine.apply` if its operands allow that, and otherwise in arith ops."""
        if isinstance(expr, ir.AffineConstant):
            return expr.value
        if isinstance(expr, ir.AffineDim):
            return list(self.values)[expr.position]
        if bound := self.bind([expr], b.block):
            return b.insert(affine.Apply(bound.operands, bound.map)).result
        return as_size(expand(b, ir.AffineMap(len(self.values), 0, (expr,)), list(self.values))[0])

    def candidates(self, exprs: Iterable[ir.AffineExpr], kind: type[affine.MapOp]) -> list[ir.AffineExpr]:
        """Of the results of a min or max, with those of any that feeds it, the ones that may decide it."""
        flat: list[ir.AffineExpr] = []
        for expr in exprs:
            inner = list(self.values)[expr.position].owner if isinstance(expr, ir.AffineDim) else None
            flat += self.results(inner.map, inner.operands) if self.composes and isinstance(inner, kind) else [expr]
        if len(flat) == 1:
            return flat
        solver, sign, values = Solver(), 1 if kind is affine.Min else -1, list(self.values)
        kept = {expr: solver.evaluate(expr, values) * sign for expr in flat}
        # Of equals a constant is the one to keep, as it makes a size static.
        for expr in sorted(kept, key=lambda expr: (isinstance(expr, ir.AffineConstant), -flat.index(expr))):
            if any(other is not expr and solver.at_most(kept[other], kept[expr]) for other in kept):
                del kept[expr]
        return list(kept)


def _with_needed_symbols(
    given: set[int], exprs: Sequence[ir.AffineExpr], may_be_symbol: Callable[[int], bool]
) -> set[int] | None:
    """Add the dims of each divisor, and of one side of each product, which an affine map takes only as symbols."""
    symbols = set(given)
    for part in (part for expr in exprs for part in expr.walk()):
        if isinstance(part, ir.AffineBinary) and part.kind != "+" and part.rhs.used_dims():
            sides = [part.rhs.used_dims(), *([part.lhs.used_dims()] if part.kind == "*" else [])]
            sides.sort(key=lambda side: not side <= symbols)
            side = next((side for side in sides if all(map(may_be_symbol, side))), None)
            if side is None:
                return None
            symbols |= side
    return symbols


def _as_map(exprs: Iterable[ir.AffineExpr | int], operands: Sequence[Size]) -> ir.AffineMap:
    return ir.AffineMap(len(operands), 0, tuple(map(as_expr, exprs)))


def apply(b: Builder, expr: ir.AffineExpr | int, operands: Sequence[Size]) -> Size:
    """The value of an expression in which dim i is operand i."""
    return apply_map(b, _as_map([expr], operands), operands)[0]


def apply_map(b: Builder, map: ir.AffineMap, operands: Sequence[Size]) -> list[Size]:
    """The value of each of a map's results."""
    composition = Composition()
    return [composition.materialize(b, expr) for expr in composition.results(map, operands)]


def total(b: Builder, *sizes: Size) -> Size:
    """The sum of one or more sizes."""
    return apply(b, sum(map(ir.AffineDim, range(1, len(sizes))), start=D0), sizes)


def product(b: Builder, sizes: Sequence[Size]) -> Size:
    expr: ir.AffineExpr = ir.AffineConstant(1)
    for position in range(len(sizes)):
        expr *= ir.AffineDim(position)
    return apply(b, expr, sizes)


def extremum(b: Builder, kind: type[affine.MapOp], map: ir.AffineMap, operands: Sequence[Size]) -> Size:
    """The least of a map's results if `kind` is `affine.Min`, and the greatest if it is `affine.Max`."""
    composition = Composition()
    exprs = composition.candidates(composition.results(map, operands), kind)
    if len(exprs) == 1:
        return composition.materialize(b, exprs[0])
    if bound := composition.bind(exprs, b.block):
        return b.insert(kind(bound.operands, bound.map)).result
    values = list(composition.values)
    return expand_extremum(b, kind, _as_map(exprs, values), values)


def expand_extremum(
    b: Builder, kind: type[affine.MapOp], map: ir.AffineMap, operands: Sequence[Size], solver: Solver | None = None
) -> ir.Value:
    """As `extremum`, in arith ops."""
    found, *others = expand(b, map, operands, solver)
    for other in others:
        found = b((arith.MinSI if kind is affine.Min else arith.MaxSI)(found, other))
    return found


def minimum(b: Builder, exprs: Iterable[ir.AffineExpr | int], operands: Sequence[Size]) -> Size:
    return extremum(b, affine.Min, _as_map(exprs, operands), operands)


def maximum(b: Builder, exprs: Iterable[ir.AffineExpr | int], operands: Sequence[Size]) -> Size:
    return extremum(b, affine.Max, _as_map(exprs, operands), operands)
