"""One vendor's ops in; the same in common dialects out, for the devices of others."""

from collections.abc import Callable, Sequence
from typing import Any

from tierce import ir
from tierce.interfaces import Interface
from tierce.rewrite import Builder, Rewriter

Portable = Interface[Callable[[Any, Builder], Sequence[ir.Value]]]("gpu-portable")
"""`fn(op, b)` does what the op does, with `b` inserting ahead of it, and gives its results."""


def make_portable(scope: ir.Operation) -> None:
    for op in scope.walk():
        if rule := Portable.of(op):
            b = Rewriter.ahead_of(op)
            b.replace(op, rule(op, b))
