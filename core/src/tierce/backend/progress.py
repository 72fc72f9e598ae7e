"""Shows on a terminal what a long compile is doing, on one line that goes away again."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tierce import plugins
from tierce.manifest import hookimpl

DELAY = 1.0
"""Seconds for which a compile shows nothing."""
_INTERVAL = 0.1
_ERASE = "\r\x1b[K"


class Progress:
    """A plugin that follows the passes of one thread. Another thread draws, as a single step may be long."""

    def __init__(self, title: str) -> None:
        self.title, self.step = title, "reading"
        self._owner, self._finished = threading.get_ident(), threading.Event()
        self._painter = threading.Thread(target=self._paint, name="tierce-progress", daemon=True)

    @hookimpl
    def tierce_before_pass(self, name: str) -> None:
        if threading.get_ident() == self._owner:
            self.step = name

    @contextmanager
    def shown(self) -> Iterator[None]:
        """Does nothing unless standard error is a terminal."""
        if not _is_terminal():
            yield
            return
        plugins.manager().register(self)
        try:
            self._painter.start()
            yield
        finally:
            plugins.manager().unregister(self)
            self.stop()

    def stop(self) -> None:
        """Leave the terminal to other output."""
        self._finished.set()
        if self._painter.is_alive():
            self._painter.join()

    def _paint(self) -> None:
        started, stream = time.monotonic(), sys.stderr
        if self._finished.wait(DELAY):
            return
        with suppress(OSError, ValueError):  # the terminal may go away
            while not self._finished.is_set():
                line = f"{self.title}, {time.monotonic() - started:.1f} s: {self.step}"
                width = os.get_terminal_size(stream.fileno()).columns or 80
                print(_ERASE + line[: width - 1], end="", file=stream, flush=True)
                self._finished.wait(_INTERVAL)
            print(_ERASE, end="", file=stream, flush=True)


def _is_terminal() -> bool:
    try:
        return os.isatty(sys.stderr.fileno()) and os.environ.get("TERM") != "dumb"
    except (AttributeError, OSError, ValueError):  # it is absent, closed, or no file
        return False
