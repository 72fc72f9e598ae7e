"""From inequalities on sums to whether they may all hold at once. The answer errs only towards yes."""

from __future__ import annotations

import math
from collections.abc import Iterable

from tierce_std.dialects.indexing.solver import Sum, Unknown

_MAX_CONSTRAINTS = 400


def _normalized(total: Sum) -> Sum:
    common = math.gcd(*total.terms.values()) or 1
    terms = {unknown: factor // common for unknown, factor in total.terms.items()}
    return Sum(total.solver, terms, total.constant // common)


def _with_bounds(constraints: list[Sum]) -> list[Sum]:
    """Add what is known of each unknown, and of those that bound it in turn."""
    seen: set[Unknown] = set()
    for total in constraints:  # which grows
        for unknown in [unknown for unknown in total.terms if unknown not in seen]:
            seen.add(unknown)
            itself = Sum(total.solver, {unknown: 1}, 0)
            constraints += [itself * denominator - bound for bound, denominator in unknown.lowers]
            constraints += [bound - itself * denominator for bound, denominator in unknown.uppers]
    return constraints


def may_hold(constraints: Iterable[Sum]) -> bool:
    """Whether these sums may all be at least zero, by Fourier-Motzkin elimination with rounding."""
    pending = _with_bounds(list(constraints))
    while pending and len(pending) < _MAX_CONSTRAINTS:
        rows = list({row.key: row for row in map(_normalized, pending)}.values())
        if any(not row.terms and row.constant < 0 for row in rows):
            return False
        unknowns = [unknown for row in rows for unknown in row.terms]
        if not unknowns:
            break
        gone = max(unknowns, key=lambda unknown: unknown.number)
        lowers, uppers = ([row for row in rows if row.terms.get(gone, 0) * sign > 0] for sign in (1, -1))
        pending = [row for row in rows if row.terms and gone not in row.terms]
        pending += [low * -high.terms[gone] + high * low.terms[gone] for low in lowers for high in uppers]
    return True
