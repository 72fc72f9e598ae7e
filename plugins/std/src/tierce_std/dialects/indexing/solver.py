"""What can be proven about integers: a value goes in, and comes out as a linear sum of unknowns with bounds.

Loops, minima and divisions bound an unknown by sums of earlier ones, so a sum is bounded by replacing its latest
unknown until only a constant is left. As upstream does, this takes arithmetic on `index` not to overflow.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import Any, TypeAlias

from tierce import ir
from tierce.interfaces import Interface
from tierce.rewrite import Builder, constant_int
from tierce_std.dialects.affine import Bound
from tierce_std.dialects.indexing.sizes import derived_size, measured_dim
from tierce_std.dialects.mixed import Size

Bounds = Interface[Callable[[Any, ir.Value, "Solver"], "Sum | None"]]("bounds")
"""`fn(op, value, solver)` gives what a result of the op, or an argument of its regions, equals, read as signed."""

Term: TypeAlias = "Sum | Size"

# Past these a question is left open, which is always safe.
_MAX_DEPTH, _MAX_STEPS = 24, 300


Fraction: TypeAlias = "tuple[Sum, int]"
"""A numerator and a positive denominator."""


class Unknown:
    """An integer between its `lowers` and `uppers`, and one of `choices` if it has any. They use only lower numbers."""

    __slots__ = ("choices", "lowers", "number", "uppers")

    def __init__(self, number: int, lowers: list[Fraction], uppers: list[Fraction], choices: list[Sum]) -> None:
        self.number, self.lowers, self.uppers, self.choices = number, lowers, uppers, choices


class Sum:
    """A constant plus multiples of unknowns. It has the operators that `AffineExpr.evaluate` needs."""

    __slots__ = ("constant", "solver", "terms")

    def __init__(self, solver: Solver, terms: dict[Unknown, int], constant: int) -> None:
        self.solver, self.terms, self.constant = solver, terms, constant

    @property
    def key(self) -> tuple[frozenset[tuple[Unknown, int]], int]:
        """Equal for equal sums."""
        return frozenset(self.terms.items()), self.constant

    def __add__(self, other: Sum | int) -> Sum:
        if isinstance(other, int):
            return Sum(self.solver, self.terms, self.constant + other)
        terms = dict(self.terms)
        for unknown, factor in other.terms.items():
            if total := terms.get(unknown, 0) + factor:
                terms[unknown] = total
            else:
                del terms[unknown]
        return Sum(self.solver, terms, self.constant + other.constant)

    def __mul__(self, other: Sum | int) -> Sum:
        if isinstance(other, int):
            terms = {unknown: factor * other for unknown, factor in self.terms.items()} if other else {}
            return Sum(self.solver, terms, self.constant * other)
        if self.terms and other.terms:
            return self.solver.product(self, other)
        return other * self.constant if other.terms else self * other.constant

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Sum:
        return self * -1

    def __sub__(self, other: Sum | int) -> Sum:
        return self + -other

    def __rsub__(self, other: int) -> Sum:
        return -self + other

    def __floordiv__(self, other: Sum | int) -> Sum:
        return self.solver.quotient(self, self.solver.of(other))

    def __mod__(self, other: Sum | int) -> Sum:
        divisor = self.solver.of(other)
        if not divisor.terms:
            return self - self // divisor * divisor
        if not self.solver.at_most(0, divisor):
            return self.solver.unknown()
        return self.solver.unknown([0], [divisor - 1])

    def ceildiv(self, other: Sum | int) -> Sum:
        return -(-self // other)


class Solver:
    """Remembers what it has found of each value, so one may serve for as long as values keep their meaning."""

    def __init__(self) -> None:
        self._sums: dict[object, Sum] = {}
        self._highest: dict[frozenset[tuple[Unknown, int]], int | None] = {}
        self._unknowns = self._depth = self._steps = 0

    # From the IR to sums.

    def of(self, term: Term) -> Sum:
        if isinstance(term, Sum):
            return term
        if isinstance(term, int):
            return Sum(self, {}, term)
        return self._sums.get(term) or self._remember(term, lambda: self._derive(term), lambda: self.any_of(term.type))

    def forget(self, varies: Callable[[ir.Value], bool]) -> None:
        """Give these values new unknowns from now on, as for another iteration of the loops that define them."""
        for key in list(self._sums):
            value = key[0] if isinstance(key, tuple) else key
            if isinstance(value, ir.TypedValue) and varies(value):
                del self._sums[key]

    def _remember(self, key: object, derive: Callable[[], Sum | None], otherwise: Callable[[], Sum]) -> Sum:
        if key not in self._sums:
            self._depth += 1
            found = derive() if self._depth < _MAX_DEPTH else None
            self._depth -= 1
            self._sums[key] = found or otherwise()
        return self._sums[key]

    def _derive(self, value: ir.Value) -> Sum | None:
        if not isinstance(value.type, ir.IntegerType | ir.IndexType):
            return None
        if (known := constant_int(value)) is not None:
            return self.of(-known if value.type is ir.i1 else known)
        if measured := measured_dim(value):
            return self.dim(*measured)
        op = value.owner.parent_op if isinstance(value.owner, ir.Block) else value.owner
        rule = Bounds.of(op) if op else None
        return rule(op, value, self) if rule else None

    def dim(self, shaped: ir.Value, position: int) -> Sum:
        """The size of one dimension of a ranked value."""
        if (size := shaped.type.shape[position]) != ir.DYNAMIC:
            return self.of(size)

        def derive() -> Sum | None:
            scratch = ir.Block()
            size = derived_size(Builder(scratch), shaped, position)
            found = None if size is None else self.of(size)
            scratch.erase()
            return found

        return self._remember((shaped, position), derive, lambda: self.unknown([0]))

    def evaluate(self, expr: ir.AffineExpr, operands: Sequence[Term], dims: int | None = None) -> Sum:
        """An affine expression of `dims` dims, by default all the operands, and then symbols."""
        if isinstance(expr, ir.AffineBinary):
            lhs, rhs = self.evaluate(expr.lhs, operands, dims), self.evaluate(expr.rhs, operands, dims)
            found: Sum = ir.AffineBinary(expr.kind, ir.AffineDim(0), ir.AffineDim(1)).evaluate([lhs, rhs])
            return found
        return self.of(expr.evaluate(operands, operands[dims:]))

    def results(self, map: ir.AffineMap, operands: Sequence[Term]) -> list[Sum]:
        return [self.evaluate(expr, operands, map.dims) for expr in map.results]

    def ends(self, lower: Bound, upper: Bound) -> tuple[Sum, Sum]:
        """Where an affine loop with these bounds starts, and what it stays below."""
        return self.maximum(self.results(*lower)), self.minimum(self.results(*upper))

    # Making unknowns.

    def unknown(self, at_least: Iterable[Term] = (), at_most: Iterable[Term] = (), one_of: Iterable[Term] = ()) -> Sum:
        """A new integer of which only this much is known."""
        lowers, uppers = ([(self.of(bound), 1) for bound in bounds] for bounds in (at_least, at_most))
        return self._new(lowers, uppers, [self.of(choice) for choice in one_of])

    def _new(self, lowers: list[Fraction], uppers: list[Fraction], choices: list[Sum]) -> Sum:
        self._unknowns += 1
        return Sum(self, {Unknown(self._unknowns, lowers, uppers, choices): 1}, 0)

    def any_of(self, type: ir.Type) -> Sum:
        """Any value of a type."""
        if isinstance(type, ir.IntegerType) and 0 < type.width < 64:
            return self.unknown([-(1 << type.width - 1)], [(1 << type.width - 1) - 1])
        return self.unknown()

    def _shared(self, key: object, make: Callable[[], Sum]) -> Sum:
        """One unknown for equal operations, so that their difference is known to be zero."""
        return self._sums.get(key) or self._sums.setdefault(key, make())

    def minimum(self, sums: Sequence[Sum]) -> Sum:
        if len(sums) == 1:
            return sums[0]
        return self._shared(frozenset(each.key for each in sums), lambda: self.unknown((), sums, sums))

    def maximum(self, sums: Sequence[Sum]) -> Sum:
        return -self.minimum([-each for each in sums])

    def counter(self, lowers: Sequence[Sum], uppers: Sequence[Sum], step: Term) -> Sum:
        """The variable of a loop from the greatest of `lowers` to below the least of `uppers`."""
        start, stride = self.maximum(lowers), self.of(step)
        if stride.terms or stride.constant <= 1:
            return self.unknown([start], [upper - 1 for upper in uppers])
        return start + self.unknown([0], [(upper - 1 - start) // stride for upper in uppers]) * stride

    def product(self, lhs: Sum, rhs: Sum) -> Sum:
        def make() -> Sum:
            lowers, uppers = list[Sum](), list[Sum]()
            for one, other in ((lhs, rhs), (rhs, lhs)):
                if self.at_most(0, other):
                    low, high = self.bounds(one)
                    lowers += [] if low is None else [other * low]
                    uppers += [] if high is None else [other * high]
            return self.unknown(lowers, uppers)

        return self._shared(("*", frozenset((lhs.key, rhs.key))), make)

    def quotient(self, dividend: Sum, divisor: Sum) -> Sum:
        """Rounded down."""
        by = divisor.constant
        if divisor.terms or by <= 0:
            known = self.at_most(0, dividend) and self.at_most(0, divisor)
            key = "/", dividend.key, divisor.key
            return self._shared(key, lambda: self.unknown([0], [dividend]) if known else self.unknown())
        multiples = {unknown: factor // by for unknown, factor in dividend.terms.items() if factor % by == 0}
        whole = Sum(self, multiples, dividend.constant // by)
        rest = dividend - whole * by
        if not rest.terms:
            return whole

        def make() -> Sum:
            low, high = self.bounds(rest)
            if low is not None and high is not None and low // by == high // by:
                return self.of(low // by)
            lowers = [(rest - (by - 1), by), *([] if low is None else [(self.of(low // by), 1)])]
            return self._new(lowers, [(rest, by)], [])

        return whole + self._shared(("/", rest.key, by), make)

    # Questions.

    def highest(self, term: Term) -> int | None:
        """A constant that the term never exceeds."""
        total = self.of(term)
        self._steps = 0
        return self._maximize(total)

    def lowest(self, term: Term) -> int | None:
        found = self.highest(-self.of(term))
        return None if found is None else -found

    def bounds(self, term: Term) -> tuple[int | None, int | None]:
        return self.lowest(term), self.highest(term)

    def constant(self, term: Term) -> int | None:
        """The one value that the term can have."""
        high = self.highest(term)
        return high if high is not None and high == self.lowest(term) else None

    def at_most(self, lhs: Term, rhs: Term) -> bool:
        """Whether `lhs <= rhs` is proven."""
        excess = self.highest(self.of(lhs) - self.of(rhs))
        return excess is not None and excess <= 0

    def equal(self, lhs: Term, rhs: Term) -> bool:
        return self.constant(self.of(lhs) - self.of(rhs)) == 0

    def _maximize(self, total: Sum) -> int | None:
        if not total.terms:
            return total.constant
        # Dividing out a common factor lets the rounding of fractions tighten the bound.
        common = math.gcd(*total.terms.values())
        terms = {unknown: factor // common for unknown, factor in total.terms.items()}
        key = frozenset(terms.items())
        if key not in self._highest:
            self._steps += 1
            if self._steps > _MAX_STEPS:
                return None
            self._highest[key] = self._eliminate(terms)
        found = self._highest[key]
        return None if found is None else found * common + total.constant

    def _eliminate(self, terms: dict[Unknown, int]) -> int | None:
        latest = max(terms, key=attrgetter("number"))
        factor, rest = terms.pop(latest), Sum(self, terms, 0)
        found = []
        for bound, denominator in latest.uppers if factor > 0 else latest.lowers:
            if (high := self._maximize(rest * denominator + bound * factor)) is not None:
                found.append(high // denominator)
        cases = [self._maximize(rest + choice * factor) for choice in latest.choices]
        if cases and None not in cases:
            found.append(max(case for case in cases if case is not None))
        return min(found, default=None)


def bounds(size: Size) -> tuple[int | None, int | None]:
    """The least and greatest that an integer can be, where they are known."""
    return Solver().bounds(size)
