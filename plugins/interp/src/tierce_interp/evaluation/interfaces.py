"""The `Evaluate` interface, and the decorators that implement it.

An op is prepared once into a step: a function of the frame that returns the op's result, a list of its results,
or None. A step that runs regions is a generator, which does so with `yield from frame.run(...)`.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from tierce import ir, plugins
from tierce.diagnostics import Error, suggestion
from tierce.interfaces import Interface

if TYPE_CHECKING:
    from tierce_interp.evaluation.frame import Frame

Step = Callable[["Frame"], Any]
Running = Generator[Any, Any, list[Any]]
"""Work that may be suspended, and that ends with a list of values."""
Evaluate = Interface[Callable[[Any], Step]]("evaluate")
"""`prepare(op)` gives the op's step.

A branch's step returns a `Jump`. Another terminator needs none: its operands are what its region gives.
"""
Batched = Interface[bool]("evaluate")
"""Marks an op without effects whose step also takes arrays for its scalars, and then works on all their elements."""
Lifetime = Interface[Callable[[Any, bool], Sequence[Any]]]("evaluate")
"""For an op of the module, `functions(op, starting)` gives those to run before the first call, or else at the end."""
_Function = TypeVar("_Function", bound=Callable[..., Any])


Named = str | type[ir.Operation]
"""An op's class, or its name if its dialect is installed."""


def _class_of(op: Named) -> type[ir.Operation]:
    if not isinstance(op, str):
        return op
    ops = getattr(plugins.find_dialect(op.partition(".")[0]), "ops", {})
    if op not in ops:
        raise Error(
            f"no loaded dialect has an op '{op}'{suggestion(op, ops) or '; give its class in place of its name'}"
        )
    cls: type[ir.Operation] = ops[op]
    return cls


def prepares(*ops: Named, batched: bool = False) -> Callable[[_Function], _Function]:
    """Register `prepare(op) -> step` for these ops."""
    classes = [_class_of(op) for op in ops]
    if batched:
        Batched.register(*classes)(True)
    return Evaluate.register(*classes)


def evaluates(*ops: Named, batched: bool = False) -> Callable[[_Function], _Function]:
    """Register `evaluate(op, frame)`, for ops with nothing worth preparing."""

    def add(evaluate: _Function) -> _Function:
        prepares(*ops, batched=batched)(lambda op: partial(evaluate, op))
        return evaluate

    return add


class Jump(NamedTuple):
    target: ir.Block
    arguments: Sequence[Any]


def is_batched(region: ir.Region) -> bool:
    """Whether a region of scalar ops can be run once on arrays, in place of once for each of their elements."""
    *ops, end = region.block.ops
    scalars = [*region.block.arguments, *end.operands, *[result for op in ops for result in op.results]]
    return (
        len(region.blocks) == 1
        and all(Batched.of(op) for op in ops)
        and all(isinstance(value.type, ir.IntegerType | ir.IndexType | ir.FloatType) for value in scalars)
    )
