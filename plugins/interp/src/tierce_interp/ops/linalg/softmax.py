"""`linalg.softmax`, computed in a wider format and rounded once."""

from __future__ import annotations

from typing import Any

import numpy as np

from tierce_interp import values
from tierce_interp.elementwise import floats
from tierce_interp.evaluation import Frame, evaluates
from tierce_linalg.dialects import linalg


@evaluates("linalg.softmax")
def _softmax(op: linalg.Softmax, frame: Frame) -> Any:
    input, output = op.operands
    source, axis = frame.contents(input), op.dimension
    values.check_same_shape(source.shape, frame.shape(output))

    def softmax(x: Any) -> Any:
        powers = np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))
        return powers / powers.sum(axis, keepdims=True)

    known = np.broadcast_to(values.known_of(source), source.shape).all(axis, keepdims=True)
    return frame.deliver(output, values.partly(floats.precisely(softmax)(values.data_of(source)), known))
