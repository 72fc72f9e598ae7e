"""Finds the installed plugins through their entry points, and imports what they name on demand."""

from tierce.plugins.hints import absent_package, find, missing
from tierce.plugins.listings import (
    Category,
    Listed,
    extend,
    extend_all,
    extensions,
    find_dialect,
    levels,
    listing,
    lowerings,
    passes,
    registered,
)
from tierce.plugins.registry import STARTED, Installed, describe, installed, is_ours, manager

__all__ = [
    "STARTED", "Category", "Installed", "Listed", "absent_package", "describe", "extend", "extend_all",
    "extensions", "find", "find_dialect", "installed", "is_ours", "levels", "listing", "lowerings", "manager",
    "missing", "passes", "registered",
]  # fmt: skip
