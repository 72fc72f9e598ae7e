"""The error for what the interpreter lacks, which says nothing against the program."""

from __future__ import annotations

from tierce.diagnostics import Error


class Unsupported(Error):
    """Another back end may well run the program."""
