"""The logs in which a plan's kernels say that a check failed. They are in pinned host memory, so nothing is copied."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Sequence

from tierce.diagnostics import Error
from tierce_cuda.runtime.card.driver import Context
from tierce_cuda.runtime.plans.recording import Step

_WORDS = 4
"""Of each log: its header, rounded up to a buffer's alignment."""
_FAILED = 1
"""The word that holds the number of the message, counted from 1."""


class CheckLogs:
    """One for each of some steps."""

    def __init__(self, context: Context, steps: Sequence[Step]) -> None:
        self.context, self.steps = context, steps
        words = ctypes.c_int32 * (_WORDS * len(steps))
        start = int(context.call("cuMemAllocHost", ctypes.sizeof(words)))
        weakref.finalize(self, context.release, "cuMemFreeHost", start).atexit = False
        self._words = words.from_address(start)
        self.addresses = range(start, start + ctypes.sizeof(words), ctypes.sizeof(words) // len(steps))
        self._written = context.call("cuEventCreate", context.api.CUevent_flags.CU_EVENT_DISABLE_TIMING.value)
        weakref.finalize(self, context.api.cuEventDestroy, self._written).atexit = False

    def clear(self) -> None:
        ctypes.memset(self._words, 0, ctypes.sizeof(self._words))

    def mark_written(self, stream: int) -> None:
        """They are complete once the stream has done what it has been given so far."""
        self.context.call("cuEventRecord", self._written, stream)

    def raise_first_failure(self) -> None:
        self.context.call("cuEventSynchronize", self._written)
        for step, failed in zip(self.steps, self._words[_FAILED::_WORDS]):
            if failed:
                raise Error(step.checks[failed - 1].text, step.checks[failed - 1].op.location)
