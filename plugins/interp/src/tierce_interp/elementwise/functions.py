"""The elementary functions, as kernels named as in the math dialect."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tierce_interp.elementwise import floats
from tierce_interp.elementwise.integers import Kernel, by_element


def _from_python(function: Callable[[float], float]) -> Kernel:
    return lambda x: by_element(function)(floats.widen(x)).astype(np.float64)


def _round_half_away(x: Any) -> Any:
    whole = np.trunc(x)
    return np.copysign(abs(whole) + (abs(x - whole) >= 0.5), x)


def _power(x: Any, y: Any) -> Any:
    """numpy may take a square root for the power 0.5, which differs at -0 and at minus infinity."""
    return np.power(np.where((y == 0.5) & ((x == 0) | np.isinf(x)), abs(x), x), y)


_SAME_NAME = "cbrt ceil copysign cos cosh exp exp2 expm1 floor log log10 log1p log2 sin sinh tan tanh trunc"
_WIDE: dict[str, Kernel] = {
    **{name: getattr(np, name) for name in _SAME_NAME.split()},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("cos", "cosh", "sin", "sinh", "tan", "tanh", "tan2")},
    "erf": _from_python(math.erf),
    "erfc": _from_python(math.erfc),
    "powf": _power,
    "round": _round_half_away,
    "roundeven": np.rint,
    "rsqrt": lambda x: 1 / np.sqrt(x),
}

FUNCTIONS: dict[str, Kernel] = {
    **{name: floats.precisely(function) for name, function in _WIDE.items()},
    "absf": np.abs,
    "sqrt": np.sqrt,
    "fma": floats.fma,
    "clampf": lambda x, low, high: floats.BINARY["maximumf"](floats.BINARY["minimumf"](x, high), low),
    "isfinite": np.isfinite,
    "isinf": np.isinf,
    "isnan": np.isnan,
}
