"""Checks diagnostics against comments such as `// expected-error @+1 {{text}}`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from tierce.diagnostics import Error, Location, handle_remarks

_COMMENT = re.compile(
    r"expected-(error|remark|warning|note)(-re)?\s*(?:@\s*([+-]\d+|above|below|unknown))?\s*\{\{(.*)\}\}"
)


def _expectations(text: str, first_line: int) -> Iterator[tuple[str, int | None, str, str]]:
    lines = text.split("\n")
    found = {number: match for number, line in enumerate(lines) if (match := _COMMENT.search(line))}
    for number, match in found.items():
        severity, is_pattern, where, message = match.groups()
        if where in ("above", "below"):
            while number in found:
                number += 1 if where == "below" else -1
        elif where != "unknown":
            number += int(where or 0)
        parts = re.split(r"\{\{(.*?)\}\}", message) if is_pattern else [message]
        pattern = "".join(part if i % 2 else re.escape(part) for i, part in enumerate(parts))
        yield severity, None if where == "unknown" else first_line + number, pattern, message


@contextmanager
def expecting(text: str, name: str = "<input>", first_line: int = 1) -> Iterator[None]:
    """Swallow the errors and remarks that `text` expects; raise an error for any other, and for any that is missing.

    Expected notes and warnings may be there or not.
    """
    seen: list[tuple[str, str, Location | None]] = []
    try:
        with handle_remarks(lambda message, location: seen.append(("remark", message, location))):
            yield
    except Error as error:
        seen.append(("error", error.message, error.location))
    wanted = [each for each in _expectations(text, first_line) if each[0] in ("error", "remark")]
    for severity, message, location in seen:
        line = location.line if location else None
        match = next((e for e in wanted if e[:2] == (severity, line) and re.search(e[2], message)), None)
        if match is None:
            raise Error(f"unexpected {severity}: {message}", location)
        wanted.remove(match)
    for severity, line, _, message in wanted:
        raise Error(f'{name}:{line}: expected {severity} "{message}" was not produced')
