"""From two pieces of a program to whether they may touch the same element, at least one of them to write it.

The answer errs only towards yes.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tierce import ir
from tierce.dialect import NoMemoryEffect, RecursiveEffects
from tierce.interfaces import Effects
from tierce_std.dialects import affine, memref
from tierce_std.dialects.indexing import Solver, Sum, may_hold


class Touch(NamedTuple):
    """One op's use of a memref; None stands for any memory, and for effects such as printing."""

    op: ir.Operation
    memref: ir.Value | None
    writes: bool


class Order(NamedTuple):
    """`sign` is 1 if the loop variable `first`, where one touch happens, is below `second` at the other; else -1."""

    first: ir.Value
    second: ir.Value
    sign: int


def touches(root: ir.Operation) -> list[Touch]:
    """All that an op and those inside it do to memory, bar the buffers that are allocated inside it."""
    found = []
    for op in root.walk():
        effects = Effects.of(op)
        if effects is None and not op.traits & {NoMemoryEffect, RecursiveEffects}:
            found.append(Touch(op, None, True))
        for kind, value in effects(op) if effects else ():
            buffer = value and memref.origin(value)
            is_private = buffer and isinstance(buffer.owner, memref.Allocation) and root.defines(buffer)
            if kind != "allocate" and not is_private:
                found.append(Touch(op, value, kind != "read"))
    return found


def _subscripts(solver: Solver, op: ir.Operation) -> list[Sum] | None:
    if isinstance(op, affine.Load | affine.Store):
        return solver.results(op.map, op.indices)
    return list(map(solver.of, op.indices)) if isinstance(op, memref.Access) else None


def _conflict(one: Touch, other: Touch, scope: ir.Operation | None, orders: Sequence[Order]) -> bool:
    if one.memref is None or other.memref is None:
        return True
    if one.memref is not other.memref:
        return memref.may_alias(one.memref, other.memref)
    solver = Solver()
    first, lesser = _subscripts(solver, one.op), [solver.of(order.first) for order in orders]
    if scope:
        solver.forget(scope.defines)
    second, greater = _subscripts(solver, other.op), [solver.of(order.second) for order in orders]
    if first is None or second is None or (scope and scope.defines(one.memref)) or not memref.is_injective(one.memref):
        return True
    same = [sign * (lhs - rhs) for lhs, rhs in zip(first, second, strict=True) for sign in (1, -1)]
    ordered = [(high - low) * order.sign - 1 for order, low, high in zip(orders, lesser, greater, strict=True)]
    return may_hold(same + ordered)


def may_conflict(
    first: Iterable[Touch], second: Sequence[Touch], scope: ir.Operation | None = None, orders: Sequence[Order] = ()
) -> bool:
    """Whether a touch of each list may meet, in iterations that are so ordered.

    The values inside `scope` may differ between the two; all others are the same for both.
    """
    return any(_conflict(one, other, scope, orders) for one in first for other in second if one.writes or other.writes)


def is_parallel(loop: affine.For) -> bool:
    """Whether no iteration depends on another through memory."""
    inside, variable = touches(loop), loop.induction_variable
    return not may_conflict(inside, inside, loop, [Order(variable, variable, 1)])


def is_permutable(band: Sequence[affine.For]) -> bool:
    """Whether the loops of a perfect nest may go in any order, and so be tiled."""
    inside, variables = touches(band[0]), [loop.induction_variable for loop in band]
    pairs = ((outer, inner) for position, outer in enumerate(variables) for inner in variables[position + 1 :])
    return not any(
        may_conflict(inside, inside, band[0], [Order(outer, outer, 1), Order(inner, inner, -1)])
        for outer, inner in pairs
    )
