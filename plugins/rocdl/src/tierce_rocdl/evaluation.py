"""What the amdgpu ops mean to `interp`: each element inside the memref's extent moves, and no other."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tierce import ir
from tierce.diagnostics import Error
from tierce_gpu.evaluation.grid import Meeting, invocation
from tierce_interp import values
from tierce_interp.evaluation import Frame, evaluates
from tierce_interp.memory import Cells, MemRef, extent
from tierce_rocdl.dialects import amdgpu

_UPDATES: dict[str, Callable[[Any, Any], Any]] = {
    "fadd": np.add,
    "fmax": np.fmax,
    "smax": lambda old, new: np.maximum(old.view("i4"), new.view("i4")).view(old.dtype),
    "umin": lambda old, new: np.minimum(old.view("u4"), new.view("u4")).view(old.dtype),
}


def _signed(word: Any) -> int:
    return ir.wrap_integer(int(values.require_known(word, "an index")), ir.i32)


def _window(op: amdgpu.BufferAccess, frame: Frame, writing: bool) -> tuple[Cells | None, int]:
    """The elements that an access touches, or None if they are beyond the extent; and how many they are."""
    buffer: MemRef = frame[op.memref]
    count = op.value.type.size if isinstance(op.value.type, ir.VectorType) else 1
    start = sum(_signed(frame[index]) * stride for index, stride in zip(op.indices, buffer.strides))
    start += (op.index_offset or 0) + (_signed(frame[op.sgpr_offset]) if op.sgpr_offset else 0)
    limit = extent(0, buffer.sizes, buffer.strides).stop
    if start >= 0 and start + count <= limit:
        return buffer.view(buffer.offset + start, [count], [1]).cells(writing), count
    if not op.bounds_check:
        raise Error(f"is out of bounds without a check: it starts at element {start} of {limit}")
    if max(start, 0) < min(start + count, limit):
        raise Error(f"is partly out of bounds, which chips treat differently: it starts at element {start} of {limit}")
    return None, count


def _lanes(value: Any, op: amdgpu.BufferAccess) -> Any:
    return values.reshape(values.as_array(value, op.value.type), (-1,))


def _read(op: amdgpu.BufferAccess, cells: Cells | None, count: int) -> Any:
    found = values.move(np.copy, cells.get()) if cells else np.zeros(count, values.storage_dtype(op.value.type))
    return values.as_type(values.reshape(found, getattr(op.value.type, "shape", ())), op.value.type)


@evaluates("amdgpu.raw_buffer_load")
def _load(op: amdgpu.RawBufferLoad, frame: Frame) -> Any:
    return _read(op, *_window(op, frame, writing=False))


@evaluates("amdgpu.raw_buffer_store", *(cls.name for cls in amdgpu.ATOMICS))
def _write(op: amdgpu.BufferAccess, frame: Frame) -> None:
    cells, new = _window(op, frame, writing=True)[0], _lanes(frame[op.value], op)
    if cells and (kind := amdgpu.ATOMICS.get(op.__class__)):
        old = cells.get()
        with np.errstate(all="ignore"):
            updated = _UPDATES[kind](values.data_of(old), values.data_of(new))
        new = values.partly(updated, np.ones(len(updated), bool) & values.known_of(old) & values.known_of(new))
    if cells:
        cells.put(..., new)


@evaluates("amdgpu.raw_buffer_atomic_cmpswap")
def _swap(op: amdgpu.RawBufferAtomicCmpswap, frame: Frame) -> Any:
    cells, count = _window(op, frame, writing=True)
    old = _read(op, cells, count)
    if cells:
        held, expected = (values.require_known(_lanes(each, op), "a comparison") for each in (old, frame[op.cmp]))
        if held.tobytes() == expected.tobytes():
            cells.put(..., _lanes(frame[op.src], op))
    return old


@evaluates("amdgpu.fat_raw_buffer_cast")
def _cast(op: amdgpu.FatRawBufferCast, frame: Frame) -> MemRef:
    """Accesses outside the result stay faults, as they are for any memref."""
    source: MemRef = frame[op.source]
    if op.valid_bytes:
        raise Error("cannot be interpreted with validBytes")
    start, storage = source.offset * op.reset_offset, source.storage
    cells = Cells(storage.data[start:], storage.known[start:])
    return MemRef(source.allocation, cells, source.offset - start, source.sizes, source.strides)


@evaluates("amdgpu.sched_barrier")
def _hint(op: ir.Operation, frame: Frame) -> None:
    """Only a compiler's schedule depends on it."""


@evaluates("amdgpu.lds_barrier")
def _barrier(op: ir.Operation, frame: Frame) -> Iterator[Meeting]:
    invocation(frame)
    yield Meeting(op, True, None, len)
