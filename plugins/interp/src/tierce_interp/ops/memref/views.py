"""The ops of memref that make other views of a buffer, or say what a view is."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce_interp import values
from tierce_interp.evaluation import Frame, evaluates
from tierce_interp.indexing import slices
from tierce_interp.memory import MemRef
from tierce_interp.memory.storage import is_bytes
from tierce_std.dialects import memref


@evaluates("memref.dim")
def _dim(op: memref.Dim, frame: Frame) -> int:
    return slices.dimension(frame[op.source].sizes, frame[op.index])


@evaluates("memref.rank")
def _rank(op: memref.Rank, frame: Frame) -> int:
    return len(frame[op.memref].sizes)


@evaluates("memref.memory_space_cast", "memref.assume_alignment", "memref.distinct_objects")
def _unchanged(op: ir.Operation, frame: Frame) -> list[Any]:
    return frame.all(op.operands)


@evaluates("memref.cast")
def _cast(op: memref.Cast, frame: Frame) -> MemRef:
    source: MemRef = frame[op.source]
    values.check_fits(source.sizes, op.result.type)
    if not source.fits(op.result.type):
        raise Error(f"has the offset {source.offset} and strides {list(source.strides)}, unlike {op.result.type}")
    return source


@evaluates("memref.subview")
def _subview(op: memref.SubView, frame: Frame) -> MemRef:
    source: MemRef = frame[op.source]
    offsets, sizes, strides = slices.slice_of(op, frame, source.sizes)
    offset = source.offset + sum(start * stride for start, stride in zip(offsets, source.strides))
    kept = op.kept_dims
    return source.view(offset, [sizes[i] for i in kept], [strides[i] * source.strides[i] for i in kept])


@evaluates("memref.reinterpret_cast")
def _reinterpret(op: memref.ReinterpretCast, frame: Frame) -> MemRef:
    source: MemRef = frame[op.source]
    return source.view(frame.sizes(op.offsets)[0], values.check_sizes(frame.sizes(op.sizes)), frame.sizes(op.strides))


@evaluates("memref.transpose")
def _transpose(op: memref.Transpose, frame: Frame) -> MemRef:
    source: MemRef = frame[op.source]
    order = op.positions
    return source.view(source.offset, [source.sizes[i] for i in order], [source.strides[i] for i in order])


@evaluates("memref.expand_shape")
def _expand(op: memref.ExpandShape, frame: Frame) -> MemRef:
    source: MemRef = frame[op.source]
    sizes = slices.expanded(op, frame)
    groups = zip(source.strides, op.reassociation)
    strides = [stride * step for stride, group in groups for step in ir.row_major_strides([sizes[i] for i in group])]
    return source.view(source.offset, sizes, strides or [1] * len(sizes))


@evaluates("memref.collapse_shape")
def _collapse(op: memref.CollapseShape, frame: Frame) -> MemRef:
    source: MemRef = frame[op.source]
    sizes, strides = source.sizes, []
    for group in op.reassociation:
        moving = [axis for axis in group if sizes[axis] != 1] or [group[-1]]
        for outer, inner in pairwise(moving):
            if source.strides[outer] != source.strides[inner] * sizes[inner] and 0 not in sizes:
                described = f"sizes {list(sizes)} and strides {list(source.strides)}"
                raise Error(f"cannot merge dimensions {outer} and {inner} of a memref with {described}")
        strides.append(source.strides[moving[-1]])
    return source.view(source.offset, slices.collapsed(sizes, op.reassociation), strides)


@evaluates("memref.reshape")
def _reshape(op: memref.Reshape, frame: Frame) -> MemRef:
    source: MemRef = frame[op.source]
    sizes = [int(size) for size in values.require_known(frame[op.shape].read(), "is given a shape that")]
    slices.check_same_count(source.sizes, sizes)
    values.check_fits(sizes, op.result.type)
    return source.view(source.offset, sizes, ir.row_major_strides(sizes))


@evaluates("memref.view")
def _view(op: memref.View, frame: Frame) -> MemRef:
    source: MemRef = frame[op.source]
    sizes = slices.result_sizes(op, frame, op.dynamic_sizes)
    return source.retyped(int(frame[op.byte_shift]), op.result.type, sizes)


@evaluates("memref.extract_strided_metadata")
def _metadata(op: memref.ExtractStridedMetadata, frame: Frame) -> list[Any]:
    source = frame[op.source]
    return [source.view(0, (), ()), source.offset, *source.sizes, *source.strides]


@evaluates("memref.extract_aligned_pointer_as_index")
def _pointer(op: memref.ExtractAlignedPointerAsIndex, frame: Frame) -> Any:
    source = frame[op.source]
    # Deallocation only compares addresses, and needs no way back from them.
    if is_bytes(source.storage.data.dtype) and any(user.name != "arith.cmpi" for user in op.result.users):
        frame.program.addresses.expose(source.base_address, source.allocation, source.storage)
    return source.base_address
