"""The ops of the vector dialect that read and write memrefs and tensors."""

from __future__ import annotations

from typing import Any

import numpy as np

from tierce import ir
from tierce_interp import values
from tierce_interp.elementwise.integers import integers
from tierce_interp.evaluation import Frame, evaluates
from tierce_interp.indexing import transfers
from tierce_interp.memory import MemRef
from tierce_interp.ops.vector.masks import lane_mask, region_mask
from tierce_interp.values import Array
from tierce_vector.dialects import vector


def _base(op: Any, frame: Frame, writing: bool = False) -> tuple[Any, values.Shape]:
    held = frame[op.base]
    return held.cells(writing) if isinstance(held, MemRef) else held, frame.shape(op.base)


@evaluates("vector.load")
def _load(op: vector.Load, frame: Frame) -> Any:
    return transfers.load(frame[op.base], frame.sizes(op.indices), op.result.type.shape)


@evaluates("vector.store")
def _store(op: vector.Store, frame: Frame) -> None:
    transfers.store(frame[op.base], frame.sizes(op.indices), frame[op.value])


def _lanes(op: Any, frame: Frame) -> tuple[list[Any], Array]:
    """Where each lane of a masked access lies, and whether it is enabled."""
    base, mask = frame[op.base], np.asarray(frame[op.mask])
    if isinstance(op, vector.MaskedLoad | vector.MaskedStore):
        return transfers.block(base, frame.sizes(op.indices), mask), mask
    if isinstance(op, vector.ExpandLoad | vector.CompressStore):
        start, offsets = frame.sizes(op.indices), mask.cumsum().reshape(mask.shape) - 1
    else:
        if (outer := region_mask(op, frame)) is not None:
            mask = mask & outer
        enabled = values.select(mask, frame[op.indices], np.zeros((), values.storage_dtype(op.indices.type)))
        start, offsets = frame.sizes(op.offsets), integers(op.indices.type.element).signed(np.asarray(enabled))
    contiguous = not isinstance(base, MemRef) or base.is_contiguous
    return transfers.along_last(start, offsets, frame.shape(op.base), mask, contiguous), mask


@evaluates("vector.maskedload", "vector.expandload", "vector.gather")
def _masked_read(op: vector.Gather, frame: Frame) -> Any:
    return transfers.gather(*_base(op, frame), *_lanes(op, frame), frame[op.pass_thru])


@evaluates("vector.maskedstore", "vector.compressstore", "vector.scatter")
def _masked_write(op: vector.Scatter, frame: Frame) -> Any:
    return transfers.scatter(*_base(op, frame, writing=True), *_lanes(op, frame), frame[op.value])


def _transfer_lanes(op: vector.TransferRead | vector.TransferWrite, frame: Frame) -> tuple[list[Any], Array]:
    """As `_lanes`. The lanes past the end of a dimension are disabled, unless it is declared in bounds."""
    results, sizes = op.permutation_map.results, frame.shape(op.base)
    shape = op.vector_type.shape[: len(results)]
    indices: list[Any] = frame.sizes(op.indices)
    enabled = np.ones(shape, bool)
    for mask in (region_mask(op, frame), None if op.mask is None else np.asarray(frame[op.mask])):
        if mask is not None:
            enabled &= lane_mask(op, mask)
    for expr, grid, in_bounds in zip(results, np.indices(shape, sparse=True), op.in_bounds):
        if isinstance(expr, ir.AffineDim):
            indices[expr.position] = indices[expr.position] + grid
            enabled &= in_bounds | (indices[expr.position] < sizes[expr.position])
    return indices, enabled


@evaluates("vector.transfer_read")
def _transfer_read(op: vector.TransferRead, frame: Frame) -> Any:
    padding = values.broadcast(frame.array(op.padding), op.result.type.shape)
    return transfers.gather(*_base(op, frame), *_transfer_lanes(op, frame), padding)


@evaluates("vector.transfer_write")
def _transfer_write(op: vector.TransferWrite, frame: Frame) -> Any:
    return transfers.scatter(*_base(op, frame, writing=True), *_transfer_lanes(op, frame), frame[op.value])


@evaluates("vector.type_cast")
def _type_cast(op: vector.TypeCast, frame: Frame) -> MemRef:
    source: MemRef = frame[op.memref]
    return source.retyped(0, op.result.type, op.result.type.shape)
