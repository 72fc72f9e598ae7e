"""The ops of the vector dialect that make masks, and `vector.mask`, which applies one to another op."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tierce import ir
from tierce_interp import values
from tierce_interp.evaluation import Frame, Running, evaluates
from tierce_interp.values import Array
from tierce_vector.dialects import vector


def _corner(sizes: Sequence[int], shape: values.Shape) -> Array:
    """The mask of the lanes whose every index is below its size."""
    mask = np.zeros(shape or 1, bool)
    mask[tuple(slice(max(size, 0)) for size in sizes)] = True
    return mask.reshape(shape)


@evaluates("vector.create_mask")
def _create_mask(op: vector.CreateMask, frame: Frame) -> Array:
    return _corner(frame.sizes(op.operands), op.result.type.shape)


@evaluates("vector.constant_mask")
def _constant_mask(op: vector.ConstantMask, frame: Frame) -> Array:
    return _corner(op.mask_dim_sizes, op.result.type.shape)


def region_mask(op: ir.Operation, frame: Frame) -> Array | None:
    """The mask of the `vector.mask` round an op."""
    parent = op.parent_op
    return np.asarray(frame[parent.mask]) if isinstance(parent, vector.Mask) else None


@evaluates("vector.mask")
def _mask(op: vector.Mask, frame: Frame) -> Running:
    results = yield from frame.run(op.body)
    if op.passthru is None:
        return results
    mask, masked = frame[op.mask], op.masked_op
    if isinstance(masked, vector.TransferRead):
        mask = lane_mask(masked, mask)
    return [values.select(mask, results[0], frame[op.passthru])]


def lane_mask(op: vector.TransferRead | vector.TransferWrite, mask: Array) -> Array:
    """A transfer's mask, which has an axis for each dimension of the base that it spans, in the vector's order."""
    dims = [expr.position if isinstance(expr, ir.AffineDim) else None for expr in op.permutation_map.results]
    spanned = sorted(dim for dim in dims if dim is not None)
    ordered = mask.reshape(mask.shape[: len(spanned)]).transpose(
        [spanned.index(dim) for dim in dims if dim is not None]
    )
    return np.expand_dims(ordered, [axis for axis, dim in enumerate(dims) if dim is None])
