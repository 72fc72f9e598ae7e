"""An object in a process of its own: the name of a method and its arguments in, the answer out.

A crash there becomes a `Failure` here, and no library's thread pool runs beside another's.
"""

import multiprocessing
import os
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from benchmarks.measuring.failures import Failure, describe
from benchmarks.measuring.timing import wait_until_idle

_PATIENCE_SECONDS = 900


def _serve(make: Callable[[], object], connection: Connection) -> None:
    os.dup2(2, 1)  # standard output is the report's
    served = make()
    while True:
        try:
            method, arguments = connection.recv()
        except (EOFError, KeyboardInterrupt):
            return
        try:
            answer = getattr(served, method)(*arguments)
        except Exception as error:
            answer = Failure(describe(error))
        wait_until_idle()
        connection.send(answer)


class Remote:
    """Stands for what `make` gives. The process starts on the first request, and again after a crash."""

    def __init__(self, make: Callable[[], object]) -> None:
        self._make = make
        self._running: tuple[BaseProcess, Connection] | None = None

    def close(self) -> None:
        if self._running:
            process, connection = self._running
            self._running = None
            connection.close()
            process.kill()
            process.join()

    def ask(self, method: str, *arguments: object) -> Any:
        if not self._running:
            context = multiprocessing.get_context("spawn")
            ours, theirs = context.Pipe()
            self._running = context.Process(target=_serve, args=(self._make, theirs)), ours
            self._running[0].start()
            theirs.close()
        process, connection = self._running
        try:
            connection.send((method, arguments))
            if not connection.poll(_PATIENCE_SECONDS):
                self.close()
                raise Failure(f"no answer in {_PATIENCE_SECONDS} s")
            answer = connection.recv()
        except (EOFError, ConnectionError):
            process.join()
            self.close()
            raise Failure(f"its process died with status {process.exitcode}") from None
        if isinstance(answer, Failure):
            raise answer
        return answer
