"""The entry point: a refused text in; today's IR, a better error, or None for text that is not old."""

from __future__ import annotations

from tierce.builtin import Module
from tierce.bulk import bulk_work
from tierce.diagnostics import Error, remark
from tierce.text.files import Refusal, read_module
from tierce.verifier import verify
from tierce_legacy import families  # noqa: F401 (it fills the tables)
from tierce_legacy.evidence import NoUpgrade
from tierce_legacy.syntax.parser import OldParser
from tierce_legacy.upgrader import Upgrader


def read(refusal: Refusal) -> Module | None:
    parser = OldParser(refusal.text, refusal.name, refusal.first_line, refusal.allow_unregistered)
    evidence, upgrader = parser.evidence, Upgrader(parser)
    try:
        with bulk_work():
            module = read_module(parser)
            upgrader.run(module)
            verify(module)
    except Error as error:
        if not _knows_better(parser, error, refusal.error):
            return None
        change, location = next(iter(evidence.sightings.items()))
        if not isinstance(error, NoUpgrade):
            error.notes.append((f"the text was read as old MLIR, as it has {change.spelling}", location))
        raise
    if not evidence.is_old():
        return None
    change, location = min(evidence.sightings.items(), key=lambda sighting: sighting[1].token)
    remark(f"this is old MLIR (it has {change.spelling}), and was read as today's; `tierce opt` prints that", location)
    for message, where in upgrader.remarks:
        remark(message, where)
    return module


def _knows_better(parser: OldParser, error: Error, first: Error) -> bool:
    """Whether the fault found in reading a text as old says more than the one found in reading it as current."""
    evidence = parser.evidence
    if not evidence.is_old():
        return False
    if any(change.unmistakable for change in evidence.sightings):
        return True
    if error.location is None or first.location is None or error.location.token == first.location.token:
        return False
    # An op that reads in neither spelling is no evidence of the old one.
    failed = (error.location.token, parser.unfinished)
    return any(not change.doubtful and location.token not in failed for change, location in evidence.sightings.items())
