"""LLVM IR in; a GPU's assembly or object code out.

LLVM ends any process in which it cannot generate code, so it runs in child processes, which also work side by side.
"""

from __future__ import annotations

import atexit
import json
import os
import subprocess
import sys
import tempfile
from base64 import b64decode
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from tierce.backend.cache import store
from tierce.diagnostics import Error
from tierce_gpu.llvm_targets import server
from tierce_gpu.llvm_targets.server import Request

_MOST_LINES, _LONGEST_LINE = 4, 300


def complaint(errors: bytes, status: int) -> str:
    """Why a tool failed: the start of its standard error, which may go on to dump a whole function."""
    lines = errors.decode(errors="replace").strip().splitlines()[:_MOST_LINES]
    return "\n".join(line[:_LONGEST_LINE] for line in lines) or f"status {status}"


class _Child:
    """A process that generates code for one module after another."""

    def __init__(self, options: Sequence[str]) -> None:
        self.errors = tempfile.TemporaryFile()  # noqa: SIM115
        # -P keeps the script's neighbours from shadowing the standard library's modules.
        command, pipe = [sys.executable, "-P", server.__file__, *options], subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=self.errors, start_new_session=True)

    def ask(self, request: bytes) -> bytes:
        """Nothing, if it died."""
        assert self.process.stdin and self.process.stdout
        with suppress(BrokenPipeError):
            self.process.stdin.write(request + b"\n")
            self.process.stdin.flush()
        answer = self.process.stdout.readline()
        return answer if answer.endswith(b"\n") else b""

    def close(self) -> str:
        """Gives what it complained of."""
        self.process.kill()
        with self.errors:
            with suppress(BrokenPipeError), self.process:
                self.errors.seek(0)
            return complaint(self.errors.read(), self.process.returncode)


class Compiler:
    """`options` are those of LLVM's command line. Several threads may use a compiler at once."""

    def __init__(self, *options: str) -> None:
        self._options = options
        self._idle: dict[int, list[_Child]] = defaultdict(list)
        """By the process that started them, since after a fork two processes would mix their requests in one pipe."""
        atexit.register(self.end_children)

    def generate(self, request: Request) -> bytes:
        line = json.dumps(request).encode()
        tools = " ".join([version("llvmlite"), *self._options]).encode() + Path(server.__file__).read_bytes()
        return store.cached(tools + line, lambda: self._ask(line, request.chip))

    def end_children(self, keep: int = 0) -> None:
        idle = self._idle[os.getpid()]
        with suppress(IndexError):  # another thread took the last
            while len(idle) > keep:
                idle.pop().close()

    def _ask(self, line: bytes, chip: str) -> bytes:
        child = self._take_child()
        if not (answer := child.ask(line)):
            raise Error(f"LLVM cannot compile this for {chip}: {child.close()}")
        self._idle[os.getpid()].append(child)
        return b64decode(answer)

    def _take_child(self) -> _Child:
        with suppress(IndexError):
            return self._idle[os.getpid()].pop()
        try:
            return _Child(self._options)
        except OSError as error:
            raise Error(f"cannot start the process that generates code: {error}") from None
