"""Conditions that are bools where they are decided at compile time, and values otherwise."""

from __future__ import annotations

from functools import reduce
from typing import TypeAlias

from tierce import ir
from tierce.rewrite import Builder
from tierce_std.dialects import arith

Condition: TypeAlias = bool | ir.Value


def condition_value(b: Builder, condition: Condition) -> ir.Value:
    """A constant op for a bool, and a value as it is."""
    return arith.constant(b, int(condition), ir.i1) if isinstance(condition, bool) else condition


def all_of(b: Builder, *conditions: Condition) -> Condition:
    values = [each for each in conditions if not isinstance(each, bool)]
    if False in conditions or not values:
        return False not in conditions
    return reduce(lambda lhs, rhs: b(arith.AndI(lhs, rhs)), values)


def any_of(b: Builder, *conditions: Condition) -> Condition:
    values = [each for each in conditions if not isinstance(each, bool)]
    if True in conditions or not values:
        return True in conditions
    return reduce(lambda lhs, rhs: b(arith.OrI(lhs, rhs)), values)
