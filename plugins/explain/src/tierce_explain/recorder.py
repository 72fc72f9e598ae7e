"""A plugin that watches a compilation; what it saw out, as data for JSON."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from operator import itemgetter
from typing import Any

from tierce import ir
from tierce.diagnostics import Location
from tierce.manifest import hookimpl
from tierce.text.highlight import BRIEF
from tierce.text.printer import to_text
from tierce_explain.groups import Groups
from tierce_explain.labels import label, place

_NUMBERED = re.compile(r"(%[A-Za-z_]*|\^bb|#map)[\d_]*\d")
_LONGEST_COMPARISON = 4000
"""Lines. Matching takes quadratic time, so a longer changed stretch is shown as replaced whole."""


@lru_cache(maxsize=1 << 17)  # most lines are the same from pass to pass
def _unnumbered(line: str) -> str:
    return _NUMBERED.sub(itemgetter(1), line)


def changes(before: list[str], after: list[str]) -> list[tuple[int, int, int, int]]:
    """The stretches of lines that differ, other than in the numbers of values, which one new op shifts for all."""
    old, new = (list(map(_unnumbered, lines)) for lines in (before, after))
    if old == new:
        old, new = before, after
    shorter = min(len(old), len(new))
    start = next((i for i in range(shorter) if old[i] != new[i]), shorter)
    end = next((i for i in range(shorter - start) if old[-1 - i] != new[-1 - i]), shorter - start)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if min(len(old), len(new)) > _LONGEST_COMPARISON:
        return [(start, start + len(old), start, start + len(new))]
    steps = SequenceMatcher(None, old, new).get_opcodes()
    return [(a + start, b + start, c + start, d + start) for tag, a, b, c, d in steps if tag != "equal"]


class Recorder:
    def __init__(self, module: ir.Operation) -> None:
        self._lines = to_text(module, BRIEF).splitlines()
        self.passes = [{"name": "input", "seconds": 0.0, "lines": self._lines, "changes": []}]
        self.remarks: list[dict[str, Any]] = []
        self.groups = Groups()
        self._running: list[tuple[str, float]] = []

    @hookimpl
    def tierce_before_pass(self, name: str) -> None:
        self._running.append((name, time.perf_counter()))

    @hookimpl
    def tierce_after_pass(self, name: str, op: ir.Operation) -> None:
        seconds = time.perf_counter() - self._running.pop()[1]
        if self._running:
            return
        lines = to_text([op, *op.ancestors()][-1], BRIEF).splitlines()
        found = changes(self._lines, lines)
        self.passes.append({"name": name, "seconds": seconds, "lines": lines if found else None, "changes": found})
        self._lines = lines

    @hookimpl
    def tierce_decided(self, topic: str, ops: Sequence[ir.Operation], reason: str) -> None:
        if topic == "group":
            self.groups.add(ops)
        else:
            self.remark(f"{label(ops[0])}: {reason}", ops[0].location, topic)

    def remark(self, message: str, location: Location | None, topic: str = "remark") -> None:
        running = self._running[0][0] if self._running else ""
        if (found := {"topic": topic, "message": message, "pass": running, **place(location)}) not in self.remarks:
            self.remarks.append(found)
