"""What every implementation gives for a problem: ways to build a `Program`, by the name of their setting."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.measuring.accuracy import results_of
from benchmarks.workloads.operators import Array


def _as_arrays(returned: Any) -> list[Array]:
    return [np.array(value) for value in results_of(returned)]


@dataclass(frozen=True)
class Program:
    call: Callable[[], Any]
    """Runs to completion on inputs that are already in the library's own form. Only this is timed."""
    results: Callable[[Any], list[Array]] = _as_arrays
    """Turns what `call` returned into numpy arrays."""
    compile_seconds: float | None = None
    """What compiling took the first time, if this program may have come from a cache."""
    survey: Callable[[], dict[str, Any]] = dict
    """Measures further fields of `Checked`."""


Settings = dict[str, Callable[[], Program]]
