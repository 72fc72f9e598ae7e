"""A plan in; a function out that does a whole call with it: makes the results, finds a workspace and launches."""

from __future__ import annotations

import ctypes
import operator
from collections.abc import Callable, Hashable, Sequence
from threading import get_ident
from typing import Any

from tierce_cuda.runtime.arrays.libraries import EXHAUSTED, Maker, out_of_memory
from tierce_cuda.runtime.card.device import Block
from tierce_cuda.runtime.card.driver import Context, call
from tierce_cuda.runtime.plans.plan import Plan
from tierce_cuda.runtime.plans.stretches import WORKSPACE

_MOST_STREAMS = 8
_PER_THREAD_STREAM = 2
"""The handle that names another stream in each thread."""

Repeat = Callable[[Sequence[int], int], Any]
"""From the arguments' addresses and a stream, does a whole call."""


class Replayer:
    """For the plans of one function, which share their workspaces. One thread at a time may use it."""

    def __init__(self, context: Context, allocate: Callable[[int], Block]) -> None:
        self._context, self._allocate = context, allocate
        self._workspaces: dict[Hashable, Block] = {}
        self._current_context, self._capture_status = (ctypes.c_uint64 * 1)(), (ctypes.c_uint64 * 1)()

    def repeater(self, plan: Plan, makers: Sequence[Maker], addresses_of: Sequence[Callable[[Any], int]]) -> Repeat:
        """This is all that most calls run, so it looks up nothing that it can know."""
        current, get_current, own_context = self._current_context, self._context.get_current, self._context.address
        is_simple, run_simply, is_single, apply = plan.is_simple, plan.run_simply, len(makers) == 1, operator.call

        def repeat(arguments: Sequence[int], stream: int) -> Any:
            try:
                results = [*map(apply, makers)]
            except EXHAUSTED as error:
                raise out_of_memory(error) from None
            bases = [*arguments, *map(apply, addresses_of, results), 0, 0]
            get_current(current)
            if current[0] != own_context:
                with self._context:
                    self._run(plan, bases, stream)
            elif is_simple:
                run_simply(bases, stream)
            else:
                self._run(plan, bases, stream)
            return results[0] if is_single else tuple(results) or None

        return repeat

    def _run(self, plan: Plan, bases: list[int], stream: int) -> None:
        if plan.is_simple:
            plan.run_simply(bases, stream)
            return
        # The default stream cannot be captured. A stream that cannot be asked is safest taken for one that is.
        status = self._capture_status
        is_captured = bool(stream and (self._context.is_capturing(ctypes.c_void_p(stream), status) or status[0]))
        if is_captured and plan.workspace_bytes:  # the caller's graph then owns it
            bases[WORKSPACE] = int(call("cuMemAllocAsync", plan.workspace_bytes, stream))
            plan.run(bases, stream, is_captured)
            call("cuMemFreeAsync", bases[WORKSPACE], stream)
            return
        if plan.workspace_bytes:
            bases[WORKSPACE] = self._workspace(plan.workspace_bytes, stream)
        plan.run(bases, stream, is_captured)

    def _workspace(self, size: int, stream: int) -> int:
        """Calls on one stream run in order, and so can share it."""
        key = (stream, get_ident()) if stream == _PER_THREAD_STREAM else stream
        if key not in self._workspaces or self._workspaces[key].size < size:
            if self._workspaces.pop(key, None) is None and len(self._workspaces) >= _MOST_STREAMS:
                del self._workspaces[next(iter(self._workspaces))]
            self._workspaces[key] = self._allocate(size)
        return self._workspaces[key].address
