"""C's math functions, for floats and doubles."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from tierce_interp import values
from tierce_interp.elementwise import apply, floats
from tierce_interp.elementwise.functions import FUNCTIONS
from tierce_interp.elementwise.integers import Kernel
from tierce_interp.evaluation import Frame
from tierce_interp.library.registry import provides

LIBM: dict[str, Kernel] = {
    **{name: kernel for name, kernel in FUNCTIONS.items() if not name.startswith(("is", "absf", "powf", "clampf"))},
    "fabs": FUNCTIONS["absf"],
    "pow": FUNCTIONS["powf"],
    "rint": FUNCTIONS["roundeven"],
    "nearbyint": FUNCTIONS["roundeven"],
    "fmod": floats.BINARY["remf"],
    "fmax": floats.BINARY["maxnumf"],
    "fmin": floats.BINARY["minnumf"],
    "hypot": floats.precisely(np.hypot),
    "logb": floats.precisely(lambda x: np.where(np.isfinite(x) & (x != 0), np.frexp(x)[1] - 1, np.log2(abs(x)))),
    "nextafter": np.nextafter,
}
_ARITIES = {"fma": 3, **dict.fromkeys(("atan2", "copysign", "pow", "fmod", "fmax", "fmin", "hypot", "nextafter"), 2)}


def _mathematical(kernel: Kernel, frame: Frame, *arguments: Any) -> Any:
    return values.as_scalar(apply(kernel, arguments))


for _name, _kernel in LIBM.items():
    for _ending, _type in (("f", "f32"), ("", "f64")):
        _inputs = ", ".join([_type] * _ARITIES.get(_name, 1))
        provides(_name + _ending, rf"\({_inputs}\) -> {_type}")(partial(_mathematical, _kernel))
