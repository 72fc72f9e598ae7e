"""Whether code writes through a memref, following its views and the functions that it is passed to."""

from __future__ import annotations

from collections.abc import Container
from enum import IntEnum

from tierce import ir
from tierce.declare.functions import FunctionLike
from tierce.dialect import NoMemoryEffect, Terminator
from tierce.interfaces import Effects
from tierce.ir.symbols import lookup
from tierce_std import runner
from tierce_std.dialects import func
from tierce_std.dialects.memref import is_memref

WRITES_THROUGH = "tierce.writes_through"
"""On an op without effects that describes its memref to hardware which then writes it."""


class Access(IntEnum):
    READS = 0
    MAY_WRITE = 1
    """The memref goes where it cannot be followed."""
    WRITES = 2


def access_of(value: ir.Value, within: Container[ir.Operation] | None = None) -> Access:
    """The most that is done to a memref, by all its users or by those `within` some ops."""
    found, seen = Access.READS, {value}
    pending = [(value, user) for user in value.users if within is None or user in within]
    while pending:
        value, user = pending.pop()
        if WRITES_THROUGH in user.attributes:
            return Access.WRITES
        aliases = [result for result in user.results if is_memref(result)]
        if isinstance(user, func.Call) and isinstance(callee := lookup(user, user.callee), FunctionLike):
            if not callee.is_declaration:
                aliases += [inner for inner, outer in zip(callee.arguments, user.operands) if outer is value]
            elif not user.callee.startswith(runner.READERS):
                found = Access.MAY_WRITE
        elif effects := Effects.of(user):
            listed = list(effects(user))
            if any(kind in ("write", "free") and target is value for kind, target in listed):
                return Access.WRITES
            if all(target is not value for _, target in listed):
                found = Access.MAY_WRITE
        elif NoMemoryEffect not in user.traits or Terminator in user.traits:
            found = Access.MAY_WRITE
        pending += [(alias, each) for alias in aliases if alias not in seen for each in alias.users]
        seen.update(aliases)
    return found
