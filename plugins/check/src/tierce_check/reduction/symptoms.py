"""A text in; how it fails out, less what shrinking changes, such as line numbers. None means that it does not."""

import os
import re
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Hashable
from pathlib import Path

from tierce import Error
from tierce_check.comparison.check import Inconclusive
from tierce_check.comparison.request import Request

_CANNOT_RUN = (126, 127)
"""The statuses with which a shell says that it found no program to run."""


def symptom_of_check(request: Request, name: str, text: str) -> Hashable | None:
    """It raises `Inconclusive` if the text gives no result to compare with."""
    try:
        finding = request.find(request.prepare(text, name))
    except Inconclusive:
        raise
    except Exception as error:  # a pass that breaks is a failure to keep, too
        message = error.message if isinstance(error, Error) else str(error)
        return type(error).__name__, re.sub(r"\S*\d\S*", "", message)
    return finding and (finding.passes[:1], finding.difference.kind)


def symptom_of_command(command: str, matching: str | None, seconds: float, text: str) -> Hashable | None:
    """The status, and without `matching` the words of the first error."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "reduced.mlir")).write_text(text, encoding="utf-8")
        line = (command if "{}" in command else f"{command} {{}}").replace("{}", shlex.quote(str(path)))
        with subprocess.Popen(
            line,
            shell=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=0,
        ) as process:
            try:
                said = process.communicate(timeout=seconds or None)[0].decode(errors="replace")
            except subprocess.TimeoutExpired:
                return "endless"
            finally:
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)
    if process.returncode in _CANNOT_RUN:
        raise Error(f"cannot run the command: {said.strip()}")
    if not process.returncode or (matching is not None and matching not in said):
        return None
    complaint = re.search(r"(?:error|ERROR|^\w*(?:Error|Exception)|Assertion)\b.*", said, re.MULTILINE)
    gist = re.sub(r"\S*[\d%@<\[]\S*", "", complaint[0]).split() if complaint and matching is None else ()
    return process.returncode, *gist
