"""The predicates of comparisons: which there are, what they mean, and how they are mirrored and inverted."""

import operator
from collections.abc import Callable
from typing import Any

INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
FLOAT_PREDICATES = (
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true",
)  # fmt: skip

ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}
"""By the last two letters of a predicate."""

_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_INVERTED = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt", "eq": "ne", "ne": "eq"}
_INVERTED_FLOAT = {"true": "false", "false": "true", "ord": "uno", "uno": "ord"} | {
    nan + relation: other_nan + opposite for nan, other_nan in ("ou", "uo") for relation, opposite in _INVERTED.items()
}


def mirrored(predicate: str) -> str:
    """The predicate that holds of the same operands in the other order."""
    return predicate[:-2] + _MIRRORED.get(predicate[-2:], predicate[-2:])


def inverted_integer(predicate: str) -> str:
    """The predicate that holds of just those integers of which this one does not."""
    return predicate[:-2] + _INVERTED[predicate[-2:]]


def inverted_float(predicate: str) -> str:
    """The same for floats, where an ordered predicate becomes an unordered one."""
    return _INVERTED_FLOAT[predicate]
