"""Affine expressions, maps and integer sets."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, Literal

from tierce.ir.interning import Attribute, Interned, Show, interned

Kind = Literal["+", "*", "mod", "floordiv", "ceildiv"]
Linear = tuple[Mapping["AffineExpr", int], int]


def divide_up(count: int, size: int) -> int:
    return -(-count // size)


_ARITHMETIC: dict[Kind, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "*": operator.mul,
    "mod": operator.mod,
    "floordiv": operator.floordiv,
    "ceildiv": divide_up,
}


class AffineExpr(Interned):
    """Built with + - * // % and `ceildiv`, from other expressions and ints."""

    __slots__ = ()

    def __add__(self, other: AffineExpr | int) -> AffineExpr:
        return combine("+", self, other)

    def __mul__(self, other: AffineExpr | int) -> AffineExpr:
        return combine("*", self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> AffineExpr:
        return self * -1

    def __sub__(self, other: AffineExpr | int) -> AffineExpr:
        return self + -other

    def __rsub__(self, other: int) -> AffineExpr:
        return -self + other

    def __floordiv__(self, other: AffineExpr | int) -> AffineExpr:
        return combine("floordiv", self, other)

    def __mod__(self, other: AffineExpr | int) -> AffineExpr:
        return combine("mod", self, other)

    def ceildiv(self, other: AffineExpr | int) -> AffineExpr:
        return combine("ceildiv", self, other)

    def walk(self) -> Iterator[AffineExpr]:
        yield self
        if isinstance(self, AffineBinary):
            yield from self.lhs.walk()
            yield from self.rhs.walk()

    def used_dims(self) -> frozenset[int]:
        return _used_dims(self)

    def evaluate(self, dims: Sequence[Any], symbols: Sequence[Any] = ()) -> Any:
        """The value, given anything with Python's integer operators: ints or numpy arrays."""
        if isinstance(self, AffineBinary):
            return _ARITHMETIC[self.kind](self.lhs.evaluate(dims, symbols), self.rhs.evaluate(dims, symbols))
        if isinstance(self, AffineDim | AffineSymbol):
            return (dims if isinstance(self, AffineDim) else symbols)[self.position]
        assert isinstance(self, AffineConstant)
        return self.value

    def replace(self, dims: Sequence[AffineExpr | int], symbols: Sequence[AffineExpr | int] = ()) -> AffineExpr:
        """Substitute for dims and symbols by position. Those past the end of a list stay."""
        if isinstance(self, AffineBinary):
            return combine(self.kind, self.lhs.replace(dims, symbols), self.rhs.replace(dims, symbols))
        if isinstance(self, AffineDim | AffineSymbol):
            values = dims if isinstance(self, AffineDim) else symbols
            return as_expr(values[self.position]) if self.position < len(values) else self
        return self

    def linear(self) -> Linear:
        """As ({term: factor}, constant). A term is a dim, a symbol, or a simplified part that is not linear."""
        return _linear(self)

    def simplify(self) -> AffineExpr:
        """A canonical form, in which like terms are gathered and exact divisions carried out."""
        return from_linear(*_linear(self))

    def scaled_dim(self) -> int | None:
        """The dim's position, if this is one dim times a factor free of dims."""
        if isinstance(self, AffineBinary) and self.kind == "*":
            for dim, factor in ((self.lhs, self.rhs), (self.rhs, self.lhs)):
                if isinstance(dim, AffineDim) and not factor.used_dims():
                    return dim.position
        return None

    def spell(self, show: Show) -> str:
        return self.format(lambda i: f"d{i}", lambda i: f"s{i}")

    def format(self, dim: Callable[[int], str], symbol: Callable[[int], str], tight: bool = False) -> str:
        """The text, with dims and symbols named by the given functions."""
        if isinstance(self, AffineDim | AffineSymbol):
            return (dim if isinstance(self, AffineDim) else symbol)(self.position)
        if isinstance(self, AffineConstant):
            return str(self.value)
        assert isinstance(self, AffineBinary)
        left, right = self.lhs.format(dim, symbol, self.kind != "+"), self.rhs
        factor = right.rhs if isinstance(right, AffineBinary) and right.kind == "*" else right
        negative = isinstance(factor, AffineConstant) and -(2**63) < factor.value < 0
        if self.kind == "*" and right is AffineConstant(-1):
            text = f"-{left}"
        elif self.kind == "+":
            right = -right if negative else right
            is_sum = isinstance(right, AffineBinary) and right.kind == "+"
            text = f"{left} {'-' if negative else '+'} {right.format(dim, symbol, is_sum)}"
        else:
            text = f"{left} {self.kind} {right.format(dim, symbol, True)}"
        return f"({text})" if tight else text


@interned
class AffineDim(AffineExpr):
    position: int


@interned
class AffineSymbol(AffineExpr):
    position: int


@interned
class AffineConstant(AffineExpr):
    value: int


@interned
class AffineBinary(AffineExpr):
    kind: Kind
    lhs: AffineExpr
    rhs: AffineExpr


def as_expr(value: AffineExpr | int) -> AffineExpr:
    return value if isinstance(value, AffineExpr) else AffineConstant(int(value))


@cache
def combine(kind: Kind, left: AffineExpr | int, right: AffineExpr | int) -> AffineExpr:
    """`left kind right`, with only such local simplifications as upstream's parser also makes."""
    lhs, rhs = as_expr(left), as_expr(right)
    commutes = kind in ("+", "*")
    if commutes and isinstance(lhs, AffineConstant):
        lhs, rhs = rhs, lhs
    if not isinstance(rhs, AffineConstant):
        return AffineBinary(kind, lhs, rhs)
    if isinstance(lhs, AffineConstant) and (commutes or rhs.value > 0):
        value = _ARITHMETIC[kind](lhs.value, rhs.value)
        return AffineConstant(value) if -(2**63) <= value < 2**63 else AffineBinary(kind, lhs, rhs)
    if (kind, rhs.value) in (("*", 0), ("mod", 1)):
        return AffineConstant(0)
    if rhs.value == (kind != "+"):
        return lhs
    if commutes and isinstance(lhs, AffineBinary) and lhs.kind == kind and isinstance(lhs.rhs, AffineConstant):
        return combine(kind, lhs.lhs, combine(kind, lhs.rhs, rhs))
    return AffineBinary(kind, lhs, rhs)


@cache
def _used_dims(expr: AffineExpr) -> frozenset[int]:
    return frozenset(part.position for part in expr.walk() if isinstance(part, AffineDim))


def _term_order(term: AffineExpr) -> tuple[int, int, str]:
    if isinstance(term, AffineDim | AffineSymbol):
        return isinstance(term, AffineSymbol), term.position, ""
    return 2, 0, str(term)


def from_linear(terms: Mapping[AffineExpr, int], constant: int) -> AffineExpr:
    """The inverse of `AffineExpr.linear`."""
    return sum((term * terms[term] for term in sorted(terms, key=_term_order)), as_expr(0)) + constant


def _sum(left: Linear, right: Linear, scale: int = 1) -> Linear:
    terms = dict(left[0])
    for term, factor in right[0].items():
        terms[term] = terms.get(term, 0) + factor * scale
    return {term: factor for term, factor in terms.items() if factor}, left[1] + right[1] * scale


@cache
def _linear(expr: AffineExpr) -> Linear:
    if not isinstance(expr, AffineBinary):
        return ({}, expr.value) if isinstance(expr, AffineConstant) else ({expr: 1}, 0)
    left, right = _linear(expr.lhs), _linear(expr.rhs)
    if expr.kind == "+":
        return _sum(left, right)
    if expr.kind == "*" and not (left[0] and right[0]):
        return _sum(({}, 0), right, left[1]) if right[0] else _sum(({}, 0), left, right[1])
    divisor = right[1]
    if right[0] or divisor <= 0:
        return {AffineBinary(expr.kind, from_linear(*left), from_linear(*right)): 1}, 0
    # Multiples of the divisor pass through a division, and vanish from a remainder.
    whole = {term: factor // divisor for term, factor in left[0].items() if factor % divisor == 0}
    rest = {term: factor for term, factor in left[0].items() if term not in whole}
    carried, constant = (left[1] // divisor, 0) if left[1] % divisor == 0 else (0, left[1])
    common = math.gcd(divisor, constant, *rest.values())
    reduced = from_linear({term: factor // common for term, factor in rest.items()}, constant // common)
    part = combine(expr.kind, reduced, divisor // common)
    remainder: Linear = ({}, part.value) if isinstance(part, AffineConstant) else ({part: 1}, 0)
    return _sum(({}, 0), remainder, common) if expr.kind == "mod" else _sum((whole, carried), remainder)


def _spell_inputs(dims: int, symbols: int) -> str:
    listed = f"[{', '.join(f's{i}' for i in range(symbols))}]" if symbols else ""
    return f"({', '.join(f'd{i}' for i in range(dims))}){listed}"


@interned
class AffineMap(Attribute):
    """A function from dims and symbols to a list of affine expressions."""

    dims: int
    symbols: int
    results: tuple[AffineExpr, ...]

    @staticmethod
    def of(dims: int, results: Iterable[AffineExpr | int], symbols: int = 0) -> AffineMap:
        return AffineMap(dims, symbols, tuple(map(as_expr, results)))

    @staticmethod
    def projection(dims: int, positions: Iterable[int]) -> AffineMap:
        """The map that picks the dims at `positions`."""
        return AffineMap(dims, 0, tuple(map(AffineDim, positions)))

    @staticmethod
    def identity(dims: int) -> AffineMap:
        return AffineMap.projection(dims, range(dims))

    @staticmethod
    def minor_identity(dims: int, results: int) -> AffineMap:
        return AffineMap.projection(dims, range(dims - results, dims))

    @property
    def is_identity(self) -> bool:
        return self.positions() == tuple(range(self.dims))

    @property
    def is_permutation(self) -> bool:
        return len(self.results) == self.dims and self.positions() is not None

    def positions(self) -> tuple[int, ...] | None:
        """The dim that each result is, if this is a projected permutation."""
        found = tuple(result.position for result in self.results if isinstance(result, AffineDim))
        return found if len(set(found)) == len(self.results) else None

    def used_dims(self) -> frozenset[int]:
        return frozenset().union(*(result.used_dims() for result in self.results))

    def inverse(self) -> AffineMap | None:
        """The map from results back to dims, if each dim is itself among the results."""
        dims = [AffineDim(i) for i in range(self.dims)]
        if not all(dim in self.results for dim in dims):
            return None
        return AffineMap.projection(len(self.results), map(self.results.index, dims))

    def compose(self, inner: AffineMap) -> AffineMap:
        """self(inner(...)), simplified. The symbols of `inner` follow those of `self`."""
        shifted = [AffineSymbol(self.symbols + i) for i in range(inner.symbols)]
        dims = [result.replace((), shifted) for result in inner.results] if shifted else inner.results
        results = (result.replace(dims).simplify() for result in self.results)
        return AffineMap.of(inner.dims, results, self.symbols + inner.symbols)

    def evaluate(self, inputs: Sequence[Any]) -> list[Any]:
        """The results for `inputs`, which holds the dims and then the symbols."""
        return [result.evaluate(inputs, inputs[self.dims :]) for result in self.results]

    def simplify(self) -> AffineMap:
        return AffineMap.of(self.dims, (result.simplify() for result in self.results), self.symbols)

    def spell(self, show: Show) -> str:
        return f"affine_map<{_spell_inputs(self.dims, self.symbols)} -> ({', '.join(map(str, self.results))})>"


@interned
class IntegerSet(Attribute):
    """The points at which each expression is zero (where its flag is true) or at least zero."""

    dims: int
    symbols: int
    constraints: tuple[tuple[AffineExpr, bool], ...]

    def spell(self, show: Show) -> str:
        listed = ", ".join(f"{expr} {'==' if equal else '>='} 0" for expr, equal in self.constraints)
        return f"affine_set<{_spell_inputs(self.dims, self.symbols)} : ({listed})>"


def inverse_permutation(permutation: Sequence[int]) -> list[int]:
    return sorted(range(len(permutation)), key=permutation.__getitem__)
