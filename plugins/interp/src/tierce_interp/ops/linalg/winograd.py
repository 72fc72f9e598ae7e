"""linalg's Winograd transforms, by Toom and Cook's construction.

MLIR leaves the basis of the transformed values open. In any, the three steps together give the convolution.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tierce_interp import values
from tierce_interp.elementwise import floats
from tierce_interp.evaluation import Frame, evaluates
from tierce_interp.values import Array
from tierce_linalg.dialects import linalg

_POINTS = (0.0, 1.0, -1.0, 2.0, -2.0)


def _evaluation(op: linalg.Winograd, terms: int) -> Array:
    """From the coefficients of a polynomial to its values at m + r - 1 points, the last of which is infinity."""
    finite = np.vander(_POINTS[: sum(op.factors) - 2], terms, increasing=True)
    return np.vstack([finite, np.eye(terms)[-1]])


def _unless_flat(matrix: Array, sizes: values.Shape) -> list[Array]:
    return [np.eye(1) if size == 1 else matrix for size in sizes]


def _operands(op: linalg.Winograd, frame: Frame) -> tuple[Array, Any]:
    return floats.widen(np.asarray(frame[op.operands[0]])), frame[op.operands[1]]


def _rounded(result: Array, output: Any) -> Any:
    values.check_same_shape(result.shape, output.shape)
    return floats.narrow(result, values.data_of(output).dtype)


@evaluates("linalg.winograd_filter_transform")
def _filter(op: linalg.Winograd, frame: Frame) -> Any:
    filter, output = _operands(op, frame)
    rows, columns = _unless_flat(_evaluation(op, op.factors[1]), filter.shape[1:3])
    return _rounded(np.einsum("ah,bw,fhwc->abcf", rows, columns, filter), output)


@evaluates("linalg.winograd_input_transform")
def _input(op: linalg.Winograd, frame: Frame) -> Any:
    (image, output), (m, r) = _operands(op, frame), op.factors
    rows, columns = _unless_flat(np.linalg.inv(_evaluation(op, m + r - 1)).T, output.shape[:2])
    values.check_indices([len(rows) - 1, len(columns) - 1], image.shape[1:3])
    down, across = (1 if size == 1 else m for size in output.shape[:2])
    tiles = sliding_window_view(image, (len(rows), len(columns)), (1, 2))[:, ::down, ::across]
    return _rounded(np.einsum("ah,bw,nijchw->abijnc", rows, columns, tiles), output)


@evaluates("linalg.winograd_output_transform")
def _output(op: linalg.Winograd, frame: Frame) -> Any:
    products, output = _operands(op, frame)
    rows, columns = _unless_flat(_evaluation(op, op.factors[0]).T, products.shape[:2])
    tiles = np.einsum("ha,wb,abijnf->nihjwf", rows, columns, products)
    batch, down, height, across, width, filters = tiles.shape
    image = tiles.reshape(batch, down * height, across * width, filters)
    values.check_same_shape(image.shape, output.shape)
    return values.partly(_rounded(image + floats.widen(values.data_of(output)), output), values.known_of(output))
