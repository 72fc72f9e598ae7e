"""The host's ops. The device shares the host's memory, and each op has ended when it returns."""

from __future__ import annotations

from typing import Any

from tierce import Error, ir
from tierce_gpu.dialects import gpu
from tierce_gpu.evaluation.runner import fill
from tierce_interp.evaluation import Frame, evaluates
from tierce_interp.memory import MemRef
from tierce_interp.ops.memref.buffers import allocation_layout

DONE = [True]
"""The results of an op that gives at most a token."""


@evaluates("gpu.alloc")
def _allocate(op: gpu.Alloc, frame: Frame) -> list[Any]:
    type = op.memref.type
    sizes = frame.mixed(type.shape, op.dynamic_sizes)
    layout = allocation_layout(type, op.symbol_operands, frame, sizes)
    return [MemRef.allocate(frame.allocation("heap", op), type.element, sizes, layout), *DONE]


@evaluates("gpu.dealloc")
def _free(op: gpu.Dealloc, frame: Frame) -> list[bool]:
    frame.free(frame[op.memref].allocation, op)
    return DONE


@evaluates("gpu.memcpy")
def _copy(op: gpu.Memcpy, frame: Frame) -> list[bool]:
    frame[op.dst].write(frame[op.src].read())
    return DONE


@evaluates("gpu.memset")
def _set(op: gpu.Memset, frame: Frame) -> list[bool]:
    fill(frame, frame[op.dst], frame[op.value])
    return DONE


@evaluates("gpu.host_register")
def _register(op: gpu.Registration, frame: Frame) -> None:
    """Memory that a driver maps holds some value, so it may be printed."""
    cells = frame[op.value].cells()
    cells.known[...] = cells.full


@evaluates("gpu.wait", "gpu.host_unregister")
def _nothing(op: ir.Operation, frame: Frame) -> list[bool]:
    return DONE


@evaluates("gpu.set_default_device")
def _set_device(op: gpu.SetDefaultDevice, frame: Frame) -> None:
    if number := int(frame[op.dev_index]):
        raise Error(f"picks device {number}, but a program has one device, number 0")
