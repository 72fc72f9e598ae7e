"""Results and the expected ones in; how far apart they are out."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.measuring.failures import Failure

TOLERANCE = 1e-4
TOLERANCES = {"f32": TOLERANCE, "bf16": 5e-2}
"""By the precision that was asked for."""


def results_of(returned: Any) -> list[Any]:
    """What a call returned, as a list whether it was one value or several."""
    return list(returned) if isinstance(returned, tuple) else [returned]


def relative_error(results: Sequence[NDArray[Any]], expected: Sequence[NDArray[Any]]) -> float:
    """The largest difference over the largest expected magnitude, in the worst of the results."""
    if [result.shape for result in results] != [wanted.shape for wanted in expected]:
        return math.inf
    worst = 0.0
    for result, wanted in zip(results, expected):
        result, wanted = np.asarray(result, np.float64), np.asarray(wanted, np.float64)
        if not (finite := np.isfinite(wanted)).all():
            if not np.array_equal(result[~finite], wanted[~finite], equal_nan=True):
                return math.inf
            result, wanted = result[finite], wanted[finite]
        difference = float(np.abs(result - wanted).max(initial=0))
        scale = float(np.abs(wanted).max(initial=0)) or 1.0
        worst = math.inf if math.isnan(difference) else max(worst, difference / scale)
    return worst


def require_within(tolerance: float, error: float) -> None:
    if error > tolerance:
        raise Failure(f"wrong result: relative error {error:.1e}")
