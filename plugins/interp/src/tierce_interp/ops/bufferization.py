"""The bufferization dialect. A tensor is a snapshot of its buffer, and a tensor's buffer is a copy."""

from __future__ import annotations

from typing import Any

from tierce import ir
from tierce_interp import values
from tierce_interp.evaluation import Frame, evaluates
from tierce_interp.indexing import slices
from tierce_interp.memory import MemRef
from tierce_tensor.dialects import bufferization


@evaluates("bufferization.alloc_tensor")
def _alloc_tensor(op: bufferization.AllocTensor, frame: Frame) -> Any:
    if op.copy is not None:
        return frame[op.copy]
    return values.undefined(op.result.type, slices.result_sizes(op, frame, op.dynamic_sizes))


@evaluates("bufferization.dealloc_tensor")
def _dealloc_tensor(op: ir.Operation, frame: Frame) -> None:
    """Tensors have no buffers here."""


@evaluates("bufferization.clone")
def _clone(op: bufferization.Clone, frame: Frame) -> MemRef:
    return MemRef.holding(frame.allocation("heap", op), frame[op.input].read(), op.result.type)


@evaluates("bufferization.to_tensor")
def _to_tensor(op: bufferization.ToTensor, frame: Frame) -> Any:
    return frame[op.buffer].read()


@evaluates("bufferization.to_buffer")
def _to_buffer(op: bufferization.ToBuffer, frame: Frame) -> MemRef:
    return MemRef.holding(frame.allocation("tensor", op), frame[op.tensor], op.result.type)


@evaluates("bufferization.materialize_in_destination")
def _materialize(op: bufferization.MaterializeInDestination, frame: Frame) -> Any:
    values.check_same_shape(frame.shape(op.source), frame.shape(op.dest))
    return frame.deliver(op.dest, frame[op.source])


@evaluates("bufferization.dealloc")
def _dealloc(op: bufferization.Dealloc, frame: Frame) -> list[Any]:
    owned = {frame[each].allocation: None for each, flag in zip(op.memrefs, op.conditions) if frame[flag]}
    retained = [frame[each].allocation for each in op.retained]
    for allocation in owned:
        if allocation not in retained:
            frame.free(allocation, op)
    return [int(allocation in owned) for allocation in retained]
