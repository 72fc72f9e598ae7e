"""Checks that a step has been given an op that it can work on."""

from __future__ import annotations

from typing import TypeVar

from tierce.dialect import IsolatedFromAbove
from tierce.ir import Operation
from tierce.rewrite import Rewriter
from tierce_linalg.dialects import linalg

_Op = TypeVar("_Op", bound=Operation)


def expect(op: Operation, kind: type[_Op]) -> _Op:
    """The op, which must be of this kind and still be part of the program."""
    if op.parent is None:
        raise op.error("is in no block: an earlier step may have replaced it")
    if not isinstance(op, kind):
        raise op.error("is not a structured op" if kind is linalg.Structured else f"is not '{kind.name}'")
    return op


def expect_isolated(op: Operation) -> None:
    if IsolatedFromAbove not in op.traits:
        raise op.error("is not isolated from above, as a module or a function is")


def rewriter_at(op: Operation) -> Rewriter:
    return Rewriter.ahead_of(expect(op, Operation))
