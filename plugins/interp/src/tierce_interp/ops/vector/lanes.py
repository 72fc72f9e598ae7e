"""The ops of the vector dialect that make vectors, and move their lanes about."""

from __future__ import annotations

from typing import Any

import numpy as np

from tierce import ir
from tierce_interp import values
from tierce_interp.elementwise import floats
from tierce_interp.elementwise.integers import integers
from tierce_interp.evaluation import Frame, evaluates
from tierce_interp.indexing import slices
from tierce_interp.values import Array
from tierce_vector.dialects import vector

_POISON_INDEX = -1


@evaluates("vector.broadcast")
def _broadcast(op: vector.Broadcast, frame: Frame) -> Any:
    return values.broadcast(frame.array(op.source), op.result.type.shape)


@evaluates("vector.shape_cast")
def _shape_cast(op: vector.ShapeCast, frame: Frame) -> Any:
    return values.reshape(frame[op.source], op.result.type.shape)


@evaluates("vector.transpose")
def _transpose(op: vector.Transpose, frame: Frame) -> Any:
    return values.transpose(frame[op.vector], op.permutation)


@evaluates("vector.bitcast")
def _bitcast(op: vector.BitCast, frame: Frame) -> Any:
    """The first lane holds the lowest bits."""
    source, type = frame[op.source], op.result.type
    old, new = (ir.IntegerType(ir.bit_width(each)) for each in (op.source.type, type))
    bits = integers(old).join(np.ravel(floats.bitcast(op.source.type.element, old)(values.data_of(source))))
    lanes = floats.bitcast(new, type.element)(integers(new).split(bits, type.size).reshape(type.shape))
    known_bits = np.broadcast_to(values.known_of(source), source.shape).repeat(old.width)
    known = known_bits.reshape(*type.shape, new.width).any(-1)
    return values.partly(np.asarray(lanes, values.storage_dtype(type)), known)


@evaluates("vector.interleave")
def _interleave(op: vector.Interleave, frame: Frame) -> Any:
    return values.move(lambda *pair: np.stack(pair, -1).reshape(op.result.type.shape), frame[op.lhs], frame[op.rhs])


@evaluates("vector.deinterleave")
def _deinterleave(op: vector.Deinterleave, frame: Frame) -> list[Any]:
    return [values.take(frame[op.source], (..., slice(first, None, 2))) for first in (0, 1)]


@evaluates("vector.shuffle")
def _shuffle(op: vector.Shuffle, frame: Frame) -> Any:
    return values.shuffle(op.result.type, frame[op.v1], frame[op.v2], op.mask)


def _position(op: vector.Extract | vector.Insert, frame: Frame, whole: ir.Value) -> tuple[int, ...] | None:
    """None if it is poison."""
    position = tuple(frame.sizes(op.position))
    if _POISON_INDEX in op.static_position:
        return None
    values.check_indices(position, whole.type.shape)
    return position


@evaluates("vector.extract")
def _extract(op: vector.Extract, frame: Frame) -> Any:
    position, type = _position(op, frame, op.source), op.result.type
    shape = values.vector_shape(type)
    if position is None:
        return values.undefined(type, shape)
    return values.as_type(values.reshape(values.take(frame[op.source], position), shape), type)


@evaluates("vector.insert")
def _insert(op: vector.Insert, frame: Frame) -> Any:
    position, shape = _position(op, frame, op.dest), op.result.type.shape
    if position is None:
        return values.undefined(op.result.type, shape)
    return values.replace(frame[op.dest], position, values.reshape(frame.array(op.value), shape[len(position) :]))


@evaluates("vector.extract_strided_slice")
def _extract_slice(op: vector.ExtractStridedSlice, frame: Frame) -> Any:
    return values.take(frame[op.source], slices.numpy_index(op.offsets, op.sizes, op.strides))


@evaluates("vector.insert_strided_slice")
def _insert_slice(op: vector.InsertStridedSlice, frame: Frame) -> Any:
    outer = op.dest.type.rank - op.value.type.rank
    index = (*op.offsets[:outer], *slices.numpy_index(op.offsets[outer:], op.value.type.shape, op.strides))
    return values.replace(frame[op.dest], index, frame[op.value])


def _span(first: int, part: ir.Value, whole: ir.Value) -> slice:
    values.check_indices([first + part.type.size - 1], whole.type.shape)
    return slice(first, first + part.type.size)


@evaluates("vector.scalable.extract")
def _scalable_extract(op: vector.ScalableExtract, frame: Frame) -> Any:
    return values.take(frame[op.source], _span(op.pos, op.result, op.source))


@evaluates("vector.scalable.insert")
def _scalable_insert(op: vector.ScalableInsert, frame: Frame) -> Any:
    return values.replace(frame[op.dest], _span(op.pos, op.value, op.dest), frame[op.value])


@evaluates("vector.vscale")
def _vscale(op: ir.Operation, frame: Frame) -> int:
    return 1


@evaluates("vector.from_elements")
def _from_elements(op: vector.FromElements, frame: Frame) -> Any:
    return values.assemble([frame.array(value) for value in op.elements], op.result.type)


@evaluates("vector.to_elements")
def _to_elements(op: vector.ToElements, frame: Frame) -> list[Any]:
    source = frame[op.source]
    return [values.as_scalar(values.take(source, point)) for point in np.ndindex(source.shape)]


@evaluates("vector.step")
def _step(op: vector.Step, frame: Frame) -> Array:
    return np.arange(op.result.type.size, dtype=np.int64)
