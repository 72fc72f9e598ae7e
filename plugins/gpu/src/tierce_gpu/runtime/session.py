"""Connects a compiled host function to its device: the runtime calls that it makes, and the end of each run."""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable, Sequence
from itertools import count
from threading import Lock, RLock
from typing import Any

from tierce import Error, ir
from tierce.backend.pickling import Picklable
from tierce.ir.blame import located
from tierce_cpu.runtime.table import FUNCTIONS, PythonFunction
from tierce_gpu.runtime.launches import LoadedKernel
from tierce_gpu.runtime.memory import Kept, Memory
from tierce_gpu.runtime.repeats import Repeat

Action = Callable[[Sequence[int]], None]

_numbers = count()
_running: dict[int, Session] = {}


class Queue:
    """What all the functions that were compiled for one device share."""

    def __init__(self, memory: Memory, survives_fork: bool) -> None:
        self.memory = memory
        self._owner = None if survives_fork else os.getpid()
        self.run_lock = RLock()
        """Held for a whole call, as the mirrors are that call's."""
        self.step_lock = Lock()
        """Held for each action, as the threads of a parallel loop may launch."""
        self.latest: Action | None = None
        self.streak = 0
        """How often in a row the latest action has been taken."""
        self.armed: Repeat | None = None

    def check_process(self) -> None:
        """A driver's threads are gone after a fork, so a call of it would wait for ever."""
        if self._owner not in (None, os.getpid()):
            advice = "start workers with multiprocessing.get_context('spawn')"
            raise Error(f"{self.memory.device.name} was opened before this process was forked from another; {advice}")

    def disarm(self) -> None:
        if self.armed:
            self.armed.disarm()
            self.armed = None


class Session(Picklable):
    """Stands for the compiled function."""

    def __init__(self, queue: Queue, kernels: Sequence[LoadedKernel]) -> None:
        self.kernels = kernels
        self.queue, self.memory, self.number = queue, queue.memory, next(_numbers)
        self.sites: list[tuple[ir.Operation, Action]] = []
        self.host: Callable[..., Any]
        self.kept: Kept = {}
        weakref.finalize(self, self.memory.abandoned.append, self.kept)

    def add_site(self, op: ir.Operation, action: Action, words: int) -> tuple[str, tuple[int, int]]:
        """The function to call for an action, and the numbers to pass before its words."""
        name = f"tierce_gpu_runtime_{words}"
        FUNCTIONS.setdefault(name, PythonFunction(("i64",) * (2 + words), None, _act))
        self.sites.append((op, action))
        return name, (self.number, len(self.sites) - 1)

    def assembly(self) -> str:
        """The code of the kernels, in the device's own language."""
        with self.queue.run_lock:
            return "\n".join(text for kernel in self.kernels for text in kernel.assembly())

    def __call__(self, *arguments: Any) -> Any:
        self.queue.check_process()
        with self.queue.run_lock:
            _running[self.number] = self
            try:
                results = self.host(*arguments)
                self.memory.device.synchronize()
                return results
            finally:
                del _running[self.number]
                self.queue.disarm()
                self.queue.latest = None
                self.memory.forget()


def _act(number: int, site: int, *words: int) -> None:
    session = _running[number]
    op, action = session.sites[site]
    try:
        with (queue := session.queue).step_lock:
            if queue.armed:
                queue.disarm()
            queue.streak = queue.streak + 1 if queue.latest is action else 0
            queue.latest = action
            action(words)
    except Error:
        with located(op):  # entered only now, as every launch comes this way
            raise
