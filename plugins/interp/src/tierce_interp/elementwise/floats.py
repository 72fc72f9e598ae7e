"""Float arithmetic in every format that numpy and ml_dtypes hold, on scalars and arrays, rounded once."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from tierce import ir
from tierce_interp.elementwise.integers import ORDERINGS, Kernel, by_element, integers
from tierce_interp.values import storage_dtype

_NATIVE = (np.float16, np.float32, np.float64)


def widen(value: Any) -> Any:
    return value.astype(np.float64)


def _to_odd(nearest: Any, error: Any) -> Any:
    """Of the two floats round `nearest + error`, the one whose last bit is set.

    Rounding that again to a format narrower by two bits or more is the same as rounding only once.
    """
    even = np.asarray(nearest).view(f"u{nearest.itemsize}") & 1 == 0
    moved = np.nextafter(nearest, np.where(error > 0, np.inf, -np.inf).astype(nearest.dtype))
    return np.where(even & ((error > 0) | (error < 0)), moved, nearest)


def narrow(value: Any, dtype: np.dtype[Any]) -> Any:
    """Round to nearest, ties to even."""
    if dtype.type not in _NATIVE and value.itemsize > 4:  # ml_dtypes would round to f32 first
        single = value.astype(np.float32)
        value = _to_odd(single, value - single)
    return value.astype(dtype)[()]


def narrow_with_mode(value: Any, dtype: np.dtype[Any], mode: str | None) -> Any:
    nearest = narrow(value, dtype)
    if mode in (None, "to_nearest_even"):
        return nearest
    exact, rounded = widen(value), widen(nearest)
    other = np.nextafter(nearest, np.where(exact > rounded, np.inf, -np.inf).astype(dtype))
    prefer_other = {
        "downward": rounded > exact,
        "upward": rounded < exact,
        "toward_zero": abs(rounded) > abs(exact),
        "to_nearest_away": (abs(rounded) < abs(exact)) & (exact - rounded == widen(other) - exact),
    }
    return np.where(prefer_other[str(mode)], other, nearest)[()]


def precisely(function: Kernel) -> Kernel:
    """A function of floats, computed in a wider format than its operands' and then rounded to theirs."""

    def apply(*operands: Any) -> Any:
        dtype = operands[0].dtype
        wide = np.longdouble if dtype == np.float64 else np.float64
        return narrow(np.asarray(function(*[operand.astype(wide) for operand in operands])), dtype)

    return apply


def smallest_normal(type: ir.FloatType) -> float:
    return 2.0 ** (1 - type.format.bias)


def _extreme(beats: Kernel, negative_zero: bool, keeps_nan: bool) -> Kernel:
    def apply(a: Any, b: Any) -> Any:
        first = beats(a, b) | ((a == b) & (np.signbit(a) == negative_zero)) | np.isnan(a if keeps_nan else b)
        return np.where(first, a, b)[()]

    return apply


# A narrow format is computed in f32 and rounded again, which for these ops gives the same as rounding once.
BINARY: dict[str, Kernel] = {
    "addf": operator.add,
    "subf": operator.sub,
    "mulf": operator.mul,
    "divf": operator.truediv,
    "remf": precisely(np.fmod),
    "maximumf": _extreme(operator.gt, negative_zero=False, keeps_nan=True),
    "minimumf": _extreme(operator.lt, negative_zero=True, keeps_nan=True),
    "maxnumf": _extreme(operator.gt, negative_zero=False, keeps_nan=False),
    "minnumf": _extreme(operator.lt, negative_zero=True, keeps_nan=False),
}


def compare(predicate: str) -> Kernel:
    if predicate in ("true", "false"):
        return lambda a, b: np.full(np.broadcast(a, b).shape, predicate == "true")
    if predicate in ("ord", "uno"):
        return lambda a, b: ((a != a) | (b != b)) == (predicate == "uno")
    ordering = ORDERINGS[predicate[1:]]
    if predicate[0] == "u":
        return lambda a, b: ordering(a, b) | (a != a) | (b != b)
    return (lambda a, b: (a < b) | (a > b)) if predicate == "one" else ordering


def _fma_double(a: float, b: float, c: float) -> float:
    if not (math.isfinite(a) and math.isfinite(b) and a and b):
        return a * b + c
    if not math.isfinite(c):
        return c
    return _nearest_double(Fraction(a) * Fraction(b) + Fraction(c))


def _nearest_double(exact: Fraction | int) -> float:
    try:
        return float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf


def fma(a: Any, b: Any, c: Any) -> Any:
    if a.dtype == np.float64:
        return by_element(_fma_double)(a, b, c).astype(np.float64)[()]
    product, addend = widen(a) * widen(b), widen(c)  # the product is exact
    total = product + addend
    share = total - product
    return narrow(_to_odd(total, (product - (total - share)) + (addend - share)), a.dtype)


def _odd_double(number: int) -> float:
    dropped = max(abs(number).bit_length() - 53, 0)
    kept = abs(number) >> dropped
    magnitude = _nearest_double((kept | (kept << dropped != abs(number))) << dropped)
    return -magnitude if number < 0 else magnitude


def from_integer(source: ir.Type, result: ir.Type, signed: bool) -> Kernel:
    read, dtype = integers(source).reader(signed), storage_dtype(result)
    to_double: Callable[[int], float] = _nearest_double if result is ir.f64 else _odd_double

    def convert(value: Any) -> Any:
        number = read(value)
        if np.any((number > 2**53) | (number < -(2**53))):
            number = by_element(to_double)(number)
        return narrow(np.asarray(number, np.float64), dtype)

    return convert


def to_integer(result: ir.Type, signed: bool) -> Kernel:
    """Rounds toward zero. What is out of range is poison, for which this gives 0."""
    kind = integers(result)
    low, high = map(_nearest_double, (-kind.sign, kind.sign) if signed else (0, kind.mask + 1))

    def convert(value: Any) -> Any:
        whole = np.trunc(widen(value))
        whole = np.where((whole >= low) & (whole < high) & np.isfinite(whole), whole, 0)
        return kind.wrap(by_element(int)(whole) if kind.width > 64 else whole.astype(np.int64 if signed else np.uint64))

    return convert


def bitcast(source: ir.Type, result: ir.Type) -> Kernel:
    """Between numbers of one width."""

    def convert(value: Any) -> Any:
        if isinstance(source, ir.FloatType):
            bits = np.asarray(value).view(f"u{value.itemsize}")
        else:
            bits = integers(source).unsigned(value)
        if not isinstance(result, ir.FloatType):
            return integers(result).wrap(bits)
        dtype = storage_dtype(result)
        return np.asarray(bits).astype(f"u{dtype.itemsize}").view(dtype)[()]

    return convert
