"""`vector.print`, whose text is that of upstream's runner functions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tierce import ir
from tierce_interp import library, values
from tierce_interp.evaluation import Frame, evaluates
from tierce_std import runner
from tierce_std.runner import write
from tierce_vector.dialects import vector

_PUNCTUATION = {
    "no_punctuation": "",
    **{name.removeprefix("print").lower(): text for name, text in runner.PUNCTUATION.items()},
}


def _spell(lanes: Any, scalar: Callable[[Any], str]) -> str:
    return (
        f"( {', '.join(_spell(item, scalar) for item in lanes)} )" if isinstance(lanes, np.ndarray) else scalar(lanes)
    )


@evaluates("vector.print")
def _print(op: vector.Print, frame: Frame) -> None:
    if op.string_literal is not None:
        write(op.string_literal)
        return
    text = ""
    if op.source is not None:
        element, value = ir.element_type(op.source.type), library.printable(frame, frame[op.source])
        scalar: Callable[[Any], str] = runner.format_unsigned if element is ir.index else lambda x: str(int(x))
        if isinstance(element, ir.IntegerType) and element.width == 1:
            value = value != 0
        shaped = np.atleast_1d(value) if isinstance(op.source.type, ir.VectorType) else values.as_scalar(value)
        text = _spell(shaped, runner.format_float if isinstance(element, ir.FloatType) else scalar)
    write(text + _PUNCTUATION[op.punctuation])
