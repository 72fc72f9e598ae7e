"""The bounds of affine loops: maps with their operands."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tierce import ir
from tierce_std.dialects.mixed import Size

SYMBOL = ir.AffineMap(0, 1, (ir.AffineSymbol(0),))
"""The map of a bound that is just a value."""


class Bound(NamedTuple):
    """The greatest of a map's results for a lower bound, and the least for an upper one."""

    map: ir.AffineMap
    operands: Sequence[ir.Value] = ()

    @staticmethod
    def offset(variable: ir.Value, by: int = 0) -> Bound:
        """A dim plus a constant."""
        return Bound(ir.AffineMap(1, 0, (ir.AffineDim(0) + by,)), [variable])

    @staticmethod
    def of(size: Size | Bound) -> Bound:
        """A value becomes a symbol."""
        if isinstance(size, Bound):
            return size
        return Bound(ir.AffineMap.of(0, [size])) if isinstance(size, int) else Bound(SYMBOL, [size])

    @property
    def constant(self) -> int | None:
        first, *others = self.map.results
        return first.value if isinstance(first, ir.AffineConstant) and not others else None

    @property
    def is_single(self) -> bool:
        """Whether it is one expression, and so no minimum or maximum."""
        return len(self.map.results) == 1

    def with_results(self, *results: ir.AffineExpr) -> Bound:
        """Other expressions of the same operands."""
        return Bound(ir.AffineMap(self.map.dims, self.map.symbols, results), self.operands)


class Range(NamedTuple):
    """The values that one induction variable takes."""

    variable: ir.Value
    lower: Bound
    upper: Bound
    step: int


def joined(bounds: Sequence[Bound]) -> Bound:
    """One map with the results of all the bounds in turn."""
    dims = list({value: None for map, operands in bounds for value in operands[: map.dims]})
    symbols = list({value: None for map, operands in bounds for value in operands[map.dims :]})
    results = []
    for map, operands in bounds:
        new_dims = [ir.AffineDim(dims.index(value)) for value in operands[: map.dims]]
        new_symbols = [ir.AffineSymbol(symbols.index(value)) for value in operands[map.dims :]]
        results += [expr.replace(new_dims, new_symbols) for expr in map.results]
    return Bound(ir.AffineMap.of(len(dims), results, len(symbols)), dims + symbols)
