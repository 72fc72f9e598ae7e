"""Runs a RUN line, in the small part of the shell's language that such lines use.

That is commands joined by `|` or `&&`; `not` before one that should fail; and `< FILE`, `> FILE` and `2>&1` after one.
"""

import re
import shlex
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path

import pytest

from tierce.testing.commands import AS_BYTES, run_command

_UNSUPPORTED = {"||", ";", "&", ">>", "2>", "&>", "|&"}
_SHOWN_INPUT = 10_000


def run_line(line: str, substitutions: Mapping[str, str]) -> None:
    """Fail the test unless every command ends as the line says that it should."""
    marks = re.compile("|".join(map(re.escape, substitutions)))
    words = [marks.sub(lambda mark: substitutions[mark[0]], word) for word in shlex.split(line)]
    if odd := _UNSUPPORTED.intersection(words):
        pytest.fail(f"a RUN line cannot use '{min(odd)}'; it has |, &&, <, > and 2>&1", pytrace=False)
    for chain in _parts(words, "&&"):
        text = ""
        for command in _parts(chain, "|"):
            text = _run(command, text)


def _parts(words: list[str], separator: str) -> list[list[str]]:
    return [list(group) for is_separator, group in groupby(words, separator.__eq__) if not is_separator]


def _take_file(words: list[str], operator: str) -> Path | None:
    """Remove a redirection from a command, and give its file."""
    if operator not in words[:-1]:
        return None
    position = words.index(operator)
    del words[position]
    return Path(words.pop(position))


def _run(words: list[str], text: str) -> str:
    """Gives what goes down the pipe."""
    source, target = _take_file(words, "<"), _take_file(words, ">")
    should_fail, is_merged = words[0] == "not", "2>&1" in words
    if source:
        with source.open(**AS_BYTES) as stream:
            text = stream.read()
    outcome = run_command([word for word in words[should_fail:] if word != "2>&1"], text)
    if bool(outcome.status) != should_fail:
        report = f"`{shlex.join(words)}` exited with {outcome.status}\n{outcome.errors}{outcome.output}"
        pytest.fail(report + (f"\nIts input was:\n{text[:_SHOWN_INPUT]}" if text else ""), pytrace=False)
    output = outcome.output + outcome.errors if is_merged else outcome.output
    if target is None:
        return output
    target.write_text(output, **AS_BYTES)
    return ""
