"""The error for what the interpreter lacks, which says nothing against the program."""

from __future__ import annotations

from tierce import ir
from tierce.diagnostics import Error
from tierce.ir.blame import locate


class Unsupported(Error):
    """Another back end may well run the program."""

    def at(self, op: ir.Operation) -> Unsupported:
        """As `locate`, which would give a plain `Error`."""
        located = locate(self, op)
        return Unsupported(located.message, located.location, located.notes)
