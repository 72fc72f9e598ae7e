"""The Python line that is running in; a location out, so that errors in IR built from Python point at that line."""

import linecache
import re
import sys
from functools import lru_cache

from tierce.diagnostics import Location, Source


def _line_starts(text: str) -> list[int]:
    return [match.end() for match in re.finditer(r"^[ \t]*", text, re.MULTILINE)]


@lru_cache(maxsize=64)
def _source(name: str, text: str) -> Source:
    """A Python file as a source whose tokens are its lines."""
    return Source(text, name, 1, _line_starts)


def caller_location(library: re.Pattern[str]) -> Location | None:
    """Of the innermost frame whose module's name `library` does not match. None if its text cannot be had."""
    frame = sys._getframe(1)
    while frame.f_back and library.match(frame.f_globals.get("__name__", "")):
        frame = frame.f_back
    name = frame.f_code.co_filename
    lines = linecache.getlines(name, frame.f_globals)
    return Location(_source(name, "".join(lines)), frame.f_lineno - 1) if lines else None
