"""What is the same for all the calls of a function that have certain layouts and scalars."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, TypeVar

from tierce_cuda.runtime.arrays.layouts import Layout
from tierce_cuda.runtime.plans.replay import Repeat

_MOST_REMEMBERED = 256
_T = TypeVar("_T")


def remember(known: dict[Hashable, _T], key: Hashable, value: _T) -> _T:
    """Forgets the oldest, if there are too many."""
    if len(known) >= _MOST_REMEMBERED:
        del known[next(iter(known))]
    known[key] = value
    return value


class Hazard(NamedTuple):
    """Two arguments, of which one may be written, that overlap at distances strictly between `low` and `high`."""

    one: int
    other: int
    low: int
    high: int


class Overlap(NamedTuple):
    one: int
    other: int
    distance: int


class Case:
    """By their positions, `layouts` has the arguments on the device, and `values` those that are read on the host."""

    def __init__(
        self,
        layouts: dict[int, Layout],
        values: dict[int, Any],
        misfits: Sequence[int] = (),
        hazards: Sequence[Hazard] = (),
    ) -> None:
        self.layouts, self.values, self.hazards = layouts, values, hazards
        self.misfits = misfits
        """The arguments that kernels cannot take where they lie."""
        self.plans: dict[Hashable, Repeat | None] = {}
        """By how the arguments overlap. None where the host code must run each time."""
        self.only_plan: Repeat | None = None
        """If no call of this case needs a look at its addresses."""

    def overlaps(self, addresses: Sequence[int]) -> tuple[Overlap, ...]:
        found = []
        for one, other, low, high in self.hazards:
            if low < (distance := addresses[other] - addresses[one]) < high:
                found.append(Overlap(one, other, distance))
        return tuple(found)
