"""Pipeline text in; its parts out, with whatever is in brackets or quotes kept whole."""

from collections.abc import Iterator

from tierce.diagnostics import Error

CLOSING = {"(": ")", "{": "}", "[": "]", '"': '"', "'": "'"}


def split(text: str, separators: str) -> Iterator[str]:
    """The parts of `text` between the separators that are in no bracket or quote."""
    pending: list[str] = []
    start = 0
    for position, character in enumerate(text):
        if pending and character == pending[-1]:
            pending.pop()
        elif character in CLOSING and not (pending and pending[-1] in "\"'"):
            pending.append(CLOSING[character])
        elif character in separators and not pending:
            yield text[start:position].strip()
            start = position + 1
    if pending:
        raise Error(f"missing '{pending[-1]}' in the pipeline text '{text}'")
    yield text[start:].strip()
