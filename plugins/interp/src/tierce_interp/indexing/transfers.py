"""Moves the lanes of vectors to and from memrefs and tensors, checking the bounds of the lanes that are enabled."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tierce_interp import values
from tierce_interp.memory import Cells, MemRef
from tierce_interp.values import Array, Shape


def _enabled(indices: Sequence[Any], mask: Array, sizes: Shape) -> tuple[Array, ...]:
    """The indices of the enabled lanes, each as a flat array."""
    chosen = tuple(np.broadcast_to(index, mask.shape)[mask] for index in indices)
    values.check_indices(chosen, sizes)
    return chosen


def gather(source: Any, sizes: Shape, indices: Sequence[Any], mask: Array, fallback: Any) -> Any:
    """`source[indices]` in the lanes that `mask` enables. The source is a tensor or `Cells`."""
    chosen = _enabled(indices, mask, sizes)
    found = source.get(chosen) if isinstance(source, Cells) else values.take(source, chosen)
    return values.replace(fallback, mask, found)


def scatter(target: Any, sizes: Shape, indices: Sequence[Any], mask: Array, vector: Any) -> Any:
    """Writes `Cells` in place. For a tensor it returns a new one."""
    chosen, lanes = _enabled(indices, mask, sizes), values.take(vector, mask)
    if not mask.any():
        return None if isinstance(target, Cells) else target
    lanes = lanes if chosen else values.take(lanes, -1)
    return target.put(chosen, lanes) if isinstance(target, Cells) else values.replace(target, chosen, lanes)


def along_last(start: Sequence[int], offsets: Any, sizes: Shape, mask: Array, contiguous: bool) -> list[Any]:
    """The indices that lie `offsets` along the last axis. Where rows are contiguous, one runs on into the next."""
    indices = [*start[:-1], start[-1] + offsets] if start else []
    if contiguous and len(start) > 1 and 0 not in sizes and all(0 <= i < n for i, n in zip(start, sizes[:-1])):
        flat = sum(index * math.prod(sizes[axis + 1 :]) for axis, index in enumerate(indices))
        if np.all(~mask | ((flat >= 0) & (flat < math.prod(sizes)))):
            return list(np.unravel_index(np.where(mask, flat, 0), sizes))
    return indices


def block(memref: MemRef, start: Sequence[int], mask: Array) -> list[Any]:
    """The indices of a block of the mask's shape that spans the last axes."""
    if mask.ndim == 1:
        return along_last(start, np.arange(mask.size), memref.sizes, mask, memref.is_contiguous)
    grids = [0] * len(start) + list(np.indices(mask.shape, sparse=True))
    return [first + grid for first, grid in zip(start, grids[len(grids) - len(start) :])]


def _plain(memref: MemRef, start: Sequence[int], shape: Shape) -> tuple[Any, ...] | None:
    """A numpy index of slices, if the block is simply within bounds."""
    counts = (1,) * (len(start) - len(shape)) + shape
    if len(counts) != len(start) or any(i < 0 or i + n > size for i, n, size in zip(start, counts, memref.sizes)):
        return None
    return (*[slice(first, first + count) for first, count in zip(start, counts)], ...)


def load(memref: MemRef, start: Sequence[int], shape: Shape) -> Any:
    cells, mask = memref.cells(), np.ones(shape, bool)
    if cells.data.ndim > len(start):
        return memref.load(start)
    if index := _plain(memref, start, shape):
        return values.move(lambda array: array.reshape(shape).copy(), cells.get(index))
    return gather(cells, memref.sizes, block(memref, start, mask), mask, np.zeros(shape, cells.data.dtype))


def store(memref: MemRef, start: Sequence[int], vector: Any) -> None:
    cells, mask = memref.cells(writing=True), np.ones(vector.shape, bool)
    if cells.data.ndim > len(start):
        memref.store(start, vector)
    elif index := _plain(memref, start, vector.shape):
        cells.put(index, vector)
    else:
        scatter(cells, memref.sizes, block(memref, start, mask), mask, vector)
