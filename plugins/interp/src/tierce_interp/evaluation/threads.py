"""Threads: running steps with a call stack of their own, so that recursion is not limited by Python's.

Whatever else a step yields suspends its thread, and reaches the caller of `thread`: a barrier can be built on that.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from tierce import ir
from tierce.diagnostics import Error
from tierce_interp.evaluation.interfaces import Running

_DEEPEST_CALL = 100_000


class Call(NamedTuple):
    """Yielded to have `body` run on the thread's own stack, not Python's. Its values are sent back."""

    op: ir.Operation
    body: Running


def thread(body: Running) -> Running:
    """Run `body` and the calls it makes, passing on whatever else it yields."""
    stack, reply = [body], None
    while stack:
        try:
            request = stack[-1].send(reply)
        except StopIteration as stop:
            stack.pop()
            reply = stop.value
            continue
        if not isinstance(request, Call):
            reply = yield request
        elif len(stack) > _DEEPEST_CALL:
            raise request.op.error(f"is nested in {_DEEPEST_CALL} calls: the recursion does not end")
        else:
            stack.append(request.body)
            reply = None
    return reply or []


def finish(body: Running) -> list[Any]:
    """Run a thread that has no other to wait for."""
    try:
        request = next(thread(body))
    except StopIteration as stop:
        results: list[Any] = stop.value
        return results
    raise Error(f"the program waits for {request}, which nothing round it provides")
