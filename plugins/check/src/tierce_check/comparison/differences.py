"""Two outcomes in; the first way in which they differ by more than rounding out."""

import re
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tierce_check.comparison.outcomes import Outcome

_TOLERANCES = {2: 2e-2, 4: 1e-4, 8: 1e-11}
"""By the bytes of a float. They leave room for a long sum to be reordered."""
_SHOWN = 5
_PLACEMENT = re.compile(r"base@ = \w+|offset = -?\d+|strides = \[.*?\]")
_NUMBER = re.compile(r"(-?(?:nan|inf|\d+\.?\d*(?:e[+-]\d+)?))")


class Difference(NamedTuple):
    kind: str
    """`fault`, `type`, `value` or `text`."""
    description: str


def difference(wanted: Outcome, found: Outcome, tolerance: float | None = None) -> Difference | None:
    """`tolerance` is relative to an element's size plus the typical size in its array. 0 asks for equal floats."""
    if found.crashed or bool(found.fault) != bool(wanted.fault):
        return Difference("fault", f"before, it {wanted.fault or 'returns'}; after, it {found.fault or 'returns'}")
    if wanted.values.keys() != found.values.keys():
        before, after = (", ".join(each.values) or "nothing" for each in (wanted, found))
        return Difference("type", f"before, it gives {before}; after, {after}")
    for name, old in wanted.values.items():
        new = found.values[name]
        if (old.shape, old.dtype) != (new.shape, new.dtype):
            return Difference("type", f"{name} was {old.dtype} {list(old.shape)}, and is {new.dtype} {list(new.shape)}")
        if old.tobytes() != new.tobytes() and (wrong := ~_agree(old, new, tolerance)).any():
            points = [tuple(map(int, point)) for point in np.argwhere(wrong)[:_SHOWN]]
            rows = "".join(f"\n  {list(point)}: was {old[point]!s}, is {new[point]!s}" for point in points)
            return Difference("value", f"{name} differs in {wrong.sum()} of {wrong.size} elements{rows}")
    lines = zip_longest(wanted.printed.splitlines(), found.printed.splitlines(), fillvalue="(nothing)")
    for number, (before, after) in enumerate(lines, 1):
        if before != after and not _lines_agree(before, after, tolerance):
            return Difference("text", f"line {number} of what it prints differs\n  was: {before}\n  is:  {after}")
    return None


def _agree(old: NDArray[Any], new: NDArray[Any], tolerance: float | None) -> NDArray[np.bool_]:
    if old.dtype.kind in "iub":
        return np.asarray(old == new)
    if old.dtype.kind == "c":
        return _agree(old.real, new.real, tolerance) & _agree(old.imag, new.imag, tolerance)
    tolerance = _TOLERANCES.get(old.itemsize, 0) if tolerance is None else tolerance
    with np.errstate(all="ignore"):
        old, new = old.astype(np.float64), new.astype(np.float64)
        sizes = abs(old[np.isfinite(old) & (old != 0)])
        typical = np.sort(sizes)[(sizes.size - 1) // 2] if sizes.size else 0
        near = np.isfinite(old) & (abs(new - old) <= tolerance * abs(old) + tolerance * typical)
    equal = np.where(old == new, np.signbit(old) == np.signbit(new), near)
    return np.asarray(equal | (np.isnan(old) & np.isnan(new)))


def _lines_agree(before: str, after: str, tolerance: float | None) -> bool:
    """Where a memref lies does not count, nor the sign of a NaN, nor the last digits of a fraction."""
    old, new = (_NUMBER.split(_PLACEMENT.sub("", line)) for line in (before, after))
    if old[::2] != new[::2]:
        return False
    if any(a != b and a.lstrip("-").isdigit() and b.lstrip("-").isdigit() for a, b in zip(old[1::2], new[1::2])):
        return False
    numbers = [np.array([float(word) for word in words[1::2]]) for words in (old, new)]
    return bool(_agree(numbers[0], numbers[1], _TOLERANCES[4] if tolerance is None else tolerance).all())
