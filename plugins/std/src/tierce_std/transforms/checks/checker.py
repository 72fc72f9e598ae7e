"""The builder that an op's checks are written with. It emits only what it cannot prove."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from tierce import ir
from tierce.effects import is_dead
from tierce.interfaces import Interface
from tierce.rewrite import Builder
from tierce_std.dialects import arith, indexing
from tierce_std.dialects.indexing import D0, D1, Solver, Sum
from tierce_std.dialects.mixed import Condition, Size, all_of, any_of, as_value, condition_value
from tierce_std.transforms.checks.hoisting import Extent, hoist
from tierce_std.transforms.checks.reporting import require
from tierce_std.transforms.scf import nests

Checks = Interface[Callable[[Any, "Checker"], ir.Operation | None]]("checks")
"""`fn(op, b)` inserts an op's run-time checks before it. If it replaces the op, it gives the new one."""


_Op = TypeVar("_Op", bound=ir.Operation)
_RECENT_FACTS = 12


class Checker(Builder):
    """Build conditions with `at_most`, `equal` and `within`, join them with `all` and `any`, then `check` them.

    Whatever is built and ends up unused is removed again.
    """

    def __init__(self) -> None:
        super().__init__()
        self.solver = Solver()
        self.facts: dict[object, Sum] = {}
        """Sums that guards and earlier checks show not to be negative here, the latest last."""
        self.quiet_loops: set[ir.Operation] = set()
        """Loops in which nothing can be observed to happen, so that a failure may as well come before them."""
        self._subject: ir.Operation | None = None
        self._built: list[ir.Operation] = []
        self._implied: dict[ir.Value, list[Sum]] = {}

    @contextmanager
    def checking(self, op: ir.Operation) -> Iterator[None]:
        self._subject, self.block, self.anchor, self.location = op, op.parent, op, op.location
        yield
        for built in reversed(self._built):
            if built.parent and built.results and not built.regions and is_dead(built):
                built.erase()
        self._built.clear()
        self._implied.clear()

    def insert(self, op: _Op) -> _Op:
        self._built.append(op)
        return super().insert(op)

    # What is known.

    def assume(self, total: Sum) -> None:
        """Take a sum not to be negative from here to the end of the scope."""
        if total.terms:
            self.facts.setdefault(total.key, total)

    @contextmanager
    def scope(self) -> Iterator[None]:
        known = len(self.facts)
        yield
        while len(self.facts) > known:
            self.facts.popitem()

    def proves(self, total: Sum) -> bool:
        """Whether a sum is known not to be negative."""
        if not total.terms:
            return total.constant >= 0
        if total.key in self.facts or self.solver.at_most(0, total):
            return True
        recent = zip(range(_RECENT_FACTS), reversed(self.facts.values()), strict=False)
        return any(self.solver.at_most(fact, total) for _, fact in recent)

    def _margins(self, shaped: ir.Value, position: int, first: Size, count: Size) -> tuple[Sum, Sum]:
        start = self.solver.of(first)
        return start, self.solver.dim(shaped, position) - start - self.solver.of(count)

    def proves_range(self, shaped: ir.Value, position: int, first: Size, count: Size) -> bool:
        return all(map(self.proves, self._margins(shaped, position, first, count)))

    # Conditions.

    def _compare(self, lhs: Size, predicate: str, rhs: Size, *implied: Sum) -> Condition:
        if all(map(self.proves, implied)):
            return True
        if any(not total.terms and total.constant < 0 for total in implied):
            return False
        type = next((side.type for side in (lhs, rhs) if not isinstance(side, int)), ir.index)
        left, right = (arith.constant(self, side, type) if isinstance(side, int) else side for side in (lhs, rhs))
        condition = self(arith.CmpI(left, right, predicate))
        self._implied[condition] = list(implied)
        return condition

    def at_most(self, lhs: Size, rhs: Size) -> Condition:
        return self._compare(lhs, "sle", rhs, self.solver.of(rhs) - self.solver.of(lhs))

    def equal(self, lhs: Size, rhs: Size) -> Condition:
        if lhs is rhs:
            return True
        difference = self.solver.of(rhs) - self.solver.of(lhs)
        return self._compare(lhs, "eq", rhs, difference, -difference)

    def within(self, index: Size, size: Size, *, inclusive: bool = False) -> Condition:
        """Whether `0 <= index < size`, for a size that is not negative."""
        total = self.solver.of(index)
        slack = self.solver.of(size) - total - (not inclusive)
        return self._compare(index, "ule" if inclusive else "ult", size, total, slack)

    def all(self, *conditions: Condition) -> Condition:
        joined = all_of(self, *conditions)
        if not isinstance(joined, bool):
            values = (each for each in conditions if not isinstance(each, bool))
            self._implied[joined] = [total for value in values for total in self._implied.get(value, ())]
        return joined

    def any(self, *conditions: Condition) -> Condition:
        return any_of(self, *conditions)

    # Checks.

    def check(self, condition: Condition, message: str, *values: Size) -> None:
        """Fail unless the condition holds. The message follows the op's name, and has a `{}` for each value."""
        if condition is True:
            return
        assert self._subject is not None
        value = condition_value(self, condition)
        require(self, value, f"'{self._subject.name}' op {message}", values)
        for total in self._implied.get(value, ()):
            self.assume(total)

    def dim(self, shaped: ir.Value, position: int) -> Size:
        return indexing.dim(self, shaped, position)

    def check_range(
        self, shaped: ir.Value, position: int, first: Size, count: Size = 1, unless: Condition = False
    ) -> None:
        """Check that `count` indices, at least 1, from `first` on lie in a dimension, outside loops if possible."""
        if unless is True or self.proves_range(shaped, position, first, count):
            return
        last = first if count == 1 else indexing.apply(self, D0 + D1 - 1, [first, count])
        if unless is False and self.anchor:
            extent = hoist(self, Extent(self.anchor, first, last), shaped, self.quiet_loops, self.solver)
            with self.before(extent.anchor), self.scope():
                idle = self.any(*(self.at_most(each, -1) for each in extent.slacks))
                self.check_ends(shaped, position, extent.low, extent.high, idle)
            for margin in self._margins(shaped, position, first, count):
                self.assume(margin)
        else:
            self.check_ends(shaped, position, first, last, unless)

    def check_ends(
        self, shaped: ir.Value, position: int, low: Size, high: Size, unless: Condition = False, of: str = ""
    ) -> None:
        """Check that two indices lie in a dimension. `of` may say whose dimension it is."""
        size = self.dim(shaped, position)
        starts_inside = self.within(low, size)
        inside = starts_inside if low is high else self.all(starts_inside, self.within(high, size))
        if isinstance(starts_inside, bool) or low is high:
            culprit = high if starts_inside is True else low
        else:
            culprit = self(arith.Select(starts_inside, as_value(self, high), as_value(self, low)))
        message = f"index {{}} is out of bounds for dimension {position}{of} of size {{}}"
        self.check(self.any(unless, inside), message, culprit, size)

    def check_indices(self, shaped: ir.Value, indices: Sequence[Size], shape: Sequence[Size] = ()) -> None:
        """Check an access to one element, or to a box of this shape in the innermost dimensions."""
        counts = [*[1] * (len(indices) - len(shape)), *shape[max(len(shape) - len(indices), 0) :]]
        for position, (first, count) in enumerate(zip(indices, counts, strict=True)):
            self.check_range(shaped, position, first, count)

    @contextmanager
    def each_point(self, sizes: Sequence[Size]) -> Iterator[list[ir.Value]]:
        """Insert into a nest of loops over a box, for checks that no formula decides."""
        with self.scope(), nests.each_point(self, sizes) as point:
            yield point
