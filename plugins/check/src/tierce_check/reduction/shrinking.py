"""A text and a test in; a smaller text on which the test still holds out."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache

import tierce
from tierce import Error
from tierce.builtin import Module
from tierce_check.reduction.edits import EDITS, Edit, drop


def shrink(text: str, still_fails: Callable[[str], bool]) -> Iterator[str]:
    """Ever smaller texts that fail. Valid IR stays valid; any other text loses lines and then words."""
    still_fails = cache(still_fails)
    try:
        module = tierce.parse(text, allow_unregistered=True)
    except Exception:  # that the parser breaks may be the very fault
        module = None
    if module is not None and still_fails(f"{module}\n"):
        yield f"{module}\n"
        yield from _shrink_module(module, still_fails)
        return
    for separator in ("\n", " "):
        parts = text.split(separator)
        for start, stop in _spans(parts.__len__):
            if still_fails(candidate := separator.join(parts[:start] + parts[stop:])):
                del parts[start:stop]
                yield (text := candidate)


def _spans(length: Callable[[], int]) -> Iterator[tuple[int, int]]:
    """Halves, quarters and so on, each from the end, so that taking one out does not move those to come."""
    width = length()
    while width > 1:
        width = (width + 1) // 2
        for stop in range(length(), 0, -width):
            yield max(stop - width, 0), stop


def _shrink_module(module: Module, still_fails: Callable[[str], bool]) -> Iterator[str]:
    seen = {str(module)}

    def attempt(edit: Edit, start: int, stop: int) -> bool:
        nonlocal module
        copy = module.clone()
        with suppress(Error):
            if sum(edit(op) for op in reversed(copy.walk()[start:stop]) if op.parent):
                tierce.verify(copy)
                if (text := str(copy)) not in seen and still_fails(f"{text}\n"):
                    seen.add(text)
                    module = copy
                    return True
        return False

    known = 0
    while known < len(seen):
        known = len(seen)
        for start, stop in _spans(lambda: len(module.walk())):
            if attempt(drop, start, stop):
                yield f"{module}\n"
        for position in reversed(range(len(module.walk()))):
            if any(attempt(edit, position, position + 1) for edit in EDITS):
                attempt(drop, 0, len(module.walk()))
                yield f"{module}\n"
