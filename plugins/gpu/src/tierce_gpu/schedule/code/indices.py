"""Indices as polynomials, which become ops only when they are needed.

A remainder is kept as `x - n * (x // n)`, so taking a position apart and putting it together again gives it back.
That is how reshapes and flattened loops cost nothing, and how neighbouring addresses are recognised.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

from tierce import ir

_numbers = count()


class Derived(NamedTuple):
    kind: str
    """`divide` and `wrap` are unsigned; `floor` and `least` are signed."""
    left: Index
    right: Index


class Atom:
    """An unknown: a value of the host or of the kernel, something derived, or with no source a mere placeholder."""

    __slots__ = ("derived", "high", "low", "multiple", "number", "source", "typical")

    def __init__(self, source: ir.Value | Derived | None, low: float, high: float, multiple: int, typical: int) -> None:
        self.source, self.low, self.high, self.multiple, self.typical = source, low, high, multiple, typical
        self.number = next(_numbers)
        self.derived: dict[Derived, Index] = {}

    def __lt__(self, other: Atom) -> bool:
        return self.number < other.number


Term = tuple[tuple[Atom, ...], int]


def unknown(
    source: ir.Value | Derived | None = None,
    low: float = 0,
    high: float = math.inf,
    multiple: int = 1,
    typical: int = 0,
) -> Index:
    return Index((((Atom(source, low, high, multiple, typical),), 1),))


def _gather(terms: Iterable[Term], constant: int) -> Index:
    factors: dict[tuple[Atom, ...], int] = {}
    for atoms, factor in terms:
        factors[atoms] = factors.get(atoms, 0) + factor
    return Index(tuple(sorted(term for term in factors.items() if term[1])), constant)


def _multiple(term: Term) -> int:
    return abs(term[1]) * math.prod(atom.multiple for atom in term[0])


class Index:
    """A sum of products of atoms, plus a constant. `//` and `%` are for what is not negative where it matters."""

    __slots__ = ("_hash", "constant", "terms")

    def __init__(self, terms: tuple[Term, ...] = (), constant: int = 0) -> None:
        self.terms, self.constant = terms, constant
        self._hash = hash((terms, constant))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Index):
            return self.constant == other.constant and self.terms == other.terms
        return not self.terms and self.constant == other

    def __add__(self, other: Index | int) -> Index:
        if isinstance(other, int):
            return Index(self.terms, self.constant + other)
        if not self.terms or not other.terms:
            return Index(self.terms or other.terms, self.constant + other.constant)
        return _gather(self.terms + other.terms, self.constant + other.constant)

    def __mul__(self, other: Index | int) -> Index:
        if isinstance(other, int):
            terms = tuple([(atoms, factor * other) for atoms, factor in self.terms]) if other else ()
            return Index(terms, self.constant * other)
        if not other.terms:
            return self * other.constant
        crossed = [(tuple(sorted(a + b)), x * y) for a, x in self.terms for b, y in other.terms]
        return _gather(crossed, 0) + self * other.constant + other.varying * self.constant

    def __sub__(self, other: Index | int) -> Index:
        return self + other * -1

    def __floordiv__(self, other: Index | int) -> Index:
        divisor, rest = as_index(other), self
        if divisor in (0, 1):
            return self
        # What cannot carry into the quotient is dropped, so that neighbours share one division.
        for step in sorted({math.gcd(_multiple(term), divisor.multiple) for term in self.terms}, reverse=True):
            fine = Index(tuple(term for term in self.terms if _multiple(term) % step), self.constant % step)
            if fine.low >= 0 and fine.high < step:
                rest = self - fine
                break
        if rest.low >= 0 and rest.high < divisor.low:
            return Index()
        if divisor.terms:
            return rest._derive("divide", divisor, 0, rest.high)
        number, whole = divisor.constant, 0
        if all(factor % number == 0 for _, factor in rest.terms):
            return Index(tuple((atoms, factor // number) for atoms, factor in rest.terms), rest.constant // number)
        if rest.varying.low >= 0:
            whole = rest.constant // number
            rest -= whole * number
        if rest.low >= 0 and rest.high < number:
            return Index((), whole)
        return rest._derive("divide", divisor, 0, rest.high if rest.high == math.inf else rest.high // number) + whole

    def __mod__(self, other: Index | int) -> Index:
        return self - self // other * other

    def floor(self, divisor: int) -> Index:
        """The quotient of what may be negative."""
        if self.low >= 0 or not self.terms:
            return self // divisor
        return self._derive("floor", as_index(divisor), -math.inf, math.inf)

    def ceildiv(self, divisor: int) -> Index:
        return (self + (divisor - 1)) // divisor

    def wrapped(self, other: Index | int) -> Index:
        """The remainder as an atom of its own, whose bounds are known."""
        divisor = as_index(other)
        if divisor in (0, 1):
            return Index()
        if not (quotient := self // divisor).terms:
            return self - quotient * divisor
        may_reduce = not divisor.terms and self.varying.low >= 0
        rest = Index(self.terms, self.constant % divisor.constant) if may_reduce else self
        return rest._derive("wrap", divisor, 0, divisor.high - 1)

    def at_most(self, other: Index | int) -> Index:
        limit = as_index(other)
        if (room := limit - self).low >= 0:
            return self
        if room.high <= 0:
            return limit
        bounds = min(self.low, limit.low), min(self.high, limit.high)
        return self._derive("least", limit, *bounds, math.gcd(self.multiple, limit.multiple))

    def _derive(self, kind: str, other: Index, low: float, high: float, multiple: int = 1) -> Index:
        known, key = (self.terms or other.terms)[0][0][0].derived, Derived(kind, self, other)
        if key not in known:
            typical = self.typical // max(other.typical, 1) if kind == "divide" else min(self.typical, other.typical)
            known[key] = unknown(key, low, high, multiple, typical)
        return known[key]

    @property
    def varying(self) -> Index:
        return Index(self.terms) if self.constant else self

    @property
    def multiple(self) -> int:
        """The largest number that is sure to divide it; 0 for zero."""
        return math.gcd(self.constant, *map(_multiple, self.terms))

    @property
    def typical(self) -> int:
        """Its value when costs are weighed."""
        return self.constant + sum(factor * math.prod(atom.typical for atom in atoms) for atoms, factor in self.terms)

    @property
    def low(self) -> float:
        return self.constant + sum(factor * _extreme(atoms, factor < 0) for atoms, factor in self.terms)

    @property
    def high(self) -> float:
        return self.constant + sum(factor * _extreme(atoms, factor > 0) for atoms, factor in self.terms)

    def step(self, loop: Index) -> int | None:
        """How far it typically moves with an atom, or None if that is not linear."""
        atom, total = loop.terms[0][0][0], 0
        for atoms, factor in self.terms:
            if any(_depends(each, atom) for each in atoms):
                return None
            if atom in atoms:
                total += factor * math.prod(each.typical for each in atoms if each is not atom)
        return total


def _depends(atom: Atom, other: Atom) -> bool:
    terms = atom.source.left.terms if isinstance(atom.source, Derived) else ()
    return any(each is other or _depends(each, other) for atoms, _ in terms for each in atoms)


def _extreme(atoms: tuple[Atom, ...], highest: bool) -> float:
    if len(atoms) > 1 and any(atom.low < 0 for atom in atoms):
        return math.inf if highest else -math.inf
    ends = [atom.high if highest else atom.low for atom in atoms]
    return 0 if 0 in ends else math.prod(ends)


def as_index(value: Index | int) -> Index:
    return Index((), value) if isinstance(value, int) else value


def volume(sizes: Iterable[Index]) -> Index:
    total = Index((), 1)
    for size in sizes:
        total *= size
    return total


def linearize(position: Sequence[Index], sizes: Sequence[Index]) -> Index:
    total = Index()
    for index, size in zip(position, sizes, strict=True):
        total = total * size + index
    return total


def delinearize(flat: Index, sizes: Sequence[Index], *, bounded: bool = False) -> list[Index]:
    """With `bounded`, the parts have known bounds but no longer add up to `flat` symbolically."""
    position = []
    for size in reversed(sizes[1:]):
        position.append(flat.wrapped(size) if bounded else flat % size)
        flat //= size
    return [flat, *reversed(position)][: len(sizes)]


def evaluate(expr: ir.AffineExpr, inputs: Sequence[Index], symbols: Sequence[Index] = ()) -> Index:
    if isinstance(expr, ir.AffineDim | ir.AffineSymbol):
        return (inputs if isinstance(expr, ir.AffineDim) else symbols)[expr.position]
    if isinstance(expr, ir.AffineConstant):
        return as_index(expr.value)
    assert isinstance(expr, ir.AffineBinary)
    left, right = evaluate(expr.lhs, inputs, symbols), evaluate(expr.rhs, inputs, symbols)
    if expr.kind in ("+", "*"):
        return left + right if expr.kind == "+" else left * right
    quotient = (left + (right.constant - 1) * (expr.kind == "ceildiv")).floor(right.constant)
    return left - quotient * right if expr.kind == "mod" else quotient


def can_evaluate(map: ir.AffineMap) -> bool:
    """Whether it divides only by positive constants."""
    parts = (part for result in map.results for part in result.walk() if isinstance(part, ir.AffineBinary))
    divisors = (part.rhs for part in parts if part.kind not in ("+", "*"))
    return all(isinstance(divisor, ir.AffineConstant) and divisor.value > 0 for divisor in divisors)
