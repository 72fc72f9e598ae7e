"""A command and its input in, its status and output out. For speed, `tierce` and `FileCheck` run in this process."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from tierce.cli import execute
from tierce.cli.experiments import loading_plugins
from tierce.diagnostics import Error
from tierce.testing.upstream import assert_round_trips, tool

_ERRORS = "surrogateescape"
AS_BYTES: dict[str, Any] = {"encoding": "utf-8", "errors": _ERRORS, "newline": ""}
"""Opens a file as text that keeps every byte, so that a binary format can go down a pipe."""
_LLVM_TOOL = re.compile(r"(mlir|llvm)-[\w-]+|llc|lli|opt|ld\.lld")


class Outcome(NamedTuple):
    status: int
    output: str
    errors: str


def _captured(function: Callable[[], int], text: str) -> Outcome:
    """Redirects the file descriptors, since compiled programs write to them directly."""
    with ExitStack() as stack:
        streams = [stack.enter_context(tempfile.TemporaryFile("w+", **AS_BYTES)) for _ in range(3)]
        streams[0].write(text)
        streams[0].seek(0)
        for number, (name, stream) in enumerate(zip(("stdin", "stdout", "stderr"), streams, strict=True)):
            stack.callback(os.close, saved := os.dup(number))
            stack.callback(os.dup2, saved, number)
            stack.callback(setattr, sys, name, getattr(sys, name))
            os.dup2(stream.fileno(), number)
            setattr(sys, name, stream)
        status = function()
        for stream in streams:
            stream.seek(0)
        return Outcome(status, streams[1].read(), streams[2].read())


def _file_check(arguments: Sequence[str]) -> int:
    try:
        from filecheck.matcher import Matcher
        from filecheck.options import parse_argv_options
    except ImportError:
        pytest.fail("FileCheck needs the package filecheck", pytrace=False)
    return int(Matcher.from_opts(parse_argv_options(["filecheck", *arguments])).run())


def _round_trip(arguments: Sequence[str], text: str) -> Outcome:
    try:
        with loading_plugins(arguments) as paths:
            text += "".join(Path(path).read_text(encoding="utf-8-sig") for path in paths)
            assert_round_trips(text)
    except Error as error:
        return Outcome(1, "", f"{error}\n")
    return Outcome(0, text, "")


def _locate(program: str) -> str:
    if _LLVM_TOOL.fullmatch(program):
        return tool(program)
    return shutil.which(program) or pytest.fail(f"there is no program '{program}' on PATH", pytrace=False)


def run_command(words: Sequence[str], text: str = "") -> Outcome:
    """Run `tierce`, `FileCheck`, `round-trip`, one of LLVM's tools or any other program, with `text` as its input."""
    program, *arguments = words
    if program in ("tierce", "tierce-opt"):
        return _captured(lambda: execute(arguments if program == "tierce" else ["opt", *arguments]), text)
    if program in ("FileCheck", "filecheck"):
        return _captured(lambda: _file_check(arguments), text)
    if program == "round-trip":
        return _round_trip(arguments, text)
    done = subprocess.run(
        [_locate(program), *arguments], input=text.encode(errors=_ERRORS), capture_output=True, check=False
    )
    return Outcome(done.returncode, *(each.decode(errors=_ERRORS) for each in (done.stdout, done.stderr)))
