"""Slices and reshapes, as tensors and memrefs have them alike: checked numpy indices and shapes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tierce import ir
from tierce.diagnostics import Error
from tierce_interp.evaluation import Frame
from tierce_interp.values import Shape, check_sizes, spell_shape
from tierce_std.dialects.mixed import SliceLike


def slice_of(op: SliceLike, frame: Frame, shape: Shape) -> tuple[list[int], list[int], list[int]]:
    """The offsets, sizes and strides, which must stay within `shape`."""
    offsets, sizes, strides = frame.sizes(op.offsets), frame.sizes(op.sizes), frame.sizes(op.strides)
    check_sizes(sizes)
    for axis, (offset, size, stride, limit) in enumerate(zip(offsets, sizes, strides, shape)):
        if size and not (0 <= offset < limit and 0 <= offset + (size - 1) * stride < limit):
            described = f"offset {offset}, size {size} and stride {stride}"
            raise Error(f"is out of bounds: the slice with {described} leaves dimension {axis} of {spell_shape(shape)}")
    return offsets, sizes, strides


def numpy_index(offsets: Sequence[int], sizes: Sequence[int], strides: Sequence[int]) -> tuple[Any, ...]:
    if any(stride <= 0 for stride in strides):
        return np.ix_(*[offset + stride * np.arange(size) for offset, size, stride in zip(offsets, sizes, strides)])
    return (*[slice(o, o + size * stride, stride) for o, size, stride in zip(offsets, sizes, strides)], ...)


def dimension(shape: Shape, position: int) -> int:
    if not 0 <= position < len(shape):
        raise Error(f"asks for dimension {int(position)} of the shape {spell_shape(shape)}")
    return shape[position]


def check_same_count(old: Sequence[int], new: Sequence[int]) -> None:
    if math.prod(check_sizes(new)) != math.prod(old):
        raise Error(f"cannot give the elements of the shape {spell_shape(old)} the shape {spell_shape(new)}")


def collapsed(shape: Sequence[int], reassociation: Sequence[Sequence[int]]) -> Shape:
    return tuple(math.prod(shape[axis] for axis in group) for group in reassociation)


def expanded(op: Any, frame: Frame) -> list[int]:
    """The sizes of the result of an `expand_shape`."""
    shape, sizes = frame.shape(op.source), frame.mixed(op.static_output_shape, op.output_shape)
    for size, group in zip(shape, op.reassociation):
        check_same_count([size], [sizes[axis] for axis in group])
    return sizes


def result_sizes(op: ir.Operation, frame: Frame, dynamic: Sequence[ir.Value]) -> Shape:
    """The sizes of a result whose dynamic dimensions are operands."""
    return check_sizes(frame.mixed(op.result.type.shape, dynamic))
