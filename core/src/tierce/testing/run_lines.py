"""Runs a RUN line, in the small part of the shell's language that such lines use.

That is commands joined by `|` or `&&`; `not` before one that should fail; and `< FILE`, `> FILE` and `2>&1` after one.
"""

import re
import shlex
from collections.abc import Iterator, Mapping
from enum import Enum
from itertools import groupby
from pathlib import Path

import pytest

from tierce.testing.commands import AS_BYTES, run_command

_TOKEN = re.compile(r"""(2>&1|2?[|&<>;]+)|((?:"(?:[^"\\]|\\.)*"|'[^']*'|\\.|[^\s|&<>;])+)""")
_SHOWN_INPUT = 10_000


class _Operator(Enum):
    PIPE, THEN, READ, WRITE, MERGE = "|", "&&", "<", ">", "2>&1"


_Token = str | _Operator


def run_line(line: str, substitutions: Mapping[str, str]) -> None:
    """Fail the test unless every command ends as the line says that it should."""
    for chain in _parts(list(_tokens(line, substitutions)), _Operator.THEN):
        text = ""
        for command in _parts(chain, _Operator.PIPE):
            text = _run(command, text)


def _tokens(line: str, substitutions: Mapping[str, str]) -> Iterator[_Token]:
    marks = re.compile("|".join(map(re.escape, substitutions)))
    for operator, word in _TOKEN.findall(line):
        try:
            yield (
                _Operator(operator)
                if operator
                else marks.sub(lambda mark: substitutions[mark[0]], shlex.split(word)[0])
            )
        except ValueError:
            pytest.fail(f"a RUN line cannot use '{operator or word}'; it has |, &&, <, > and 2>&1", pytrace=False)


def _parts(tokens: list[_Token], separator: _Operator) -> list[list[_Token]]:
    return [list(group) for is_separator, group in groupby(tokens, lambda each: each is separator) if not is_separator]


def _take_file(tokens: list[_Token], operator: _Operator) -> Path | None:
    """Remove a redirection from a command, and give its file."""
    if operator not in tokens:
        return None
    position = tokens.index(operator)
    del tokens[position]
    if position == len(tokens) or not isinstance(path := tokens.pop(position), str):
        pytest.fail(f"'{operator.value}' needs a file after it", pytrace=False)
    return Path(path)


def _run(tokens: list[_Token], text: str) -> str:
    """Gives what goes down the pipe."""
    source, target = _take_file(tokens, _Operator.READ), _take_file(tokens, _Operator.WRITE)
    words = [token for token in tokens if isinstance(token, str)]
    should_fail = words[0] == "not"
    if source:
        with source.open(**AS_BYTES) as stream:
            text = stream.read()
    outcome = run_command(words[should_fail:], text)
    if bool(outcome.status) != should_fail:
        report = f"`{shlex.join(words)}` exited with {outcome.status}\n{outcome.errors}{outcome.output}"
        pytest.fail(report + (f"\nIts input was:\n{text[:_SHOWN_INPUT]}" if text else ""), pytrace=False)
    output = outcome.output + outcome.errors if _Operator.MERGE in tokens else outcome.output
    if target is None:
        return output
    target.write_text(output, **AS_BYTES)
    return ""
