"""`strip-debuginfo`: makes every location unknown."""

from tierce.diagnostics import Location
from tierce.ir import Operation


def strip_debuginfo(op: Operation) -> None:
    """Locations print as `unknown`. Errors still point at the text that was read."""
    for inner in op.walk():
        if inner.location:
            inner.location = Location(inner.location.source, inner.location.token, "unknown")
