"""Iteration spaces given by indexing maps: their sizes, and an operand as an array over all their points."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tierce import ir
from tierce.diagnostics import Error
from tierce_interp.values import Array, Shape, spell_shape, strided_view


class _Size(NamedTuple):
    size: int
    axis: int
    operand: int

    def __str__(self) -> str:
        return f"{self.size} in dimension {self.axis} of operand {self.operand}"


def loop_ranges(maps: Sequence[ir.AffineMap], shapes: Sequence[Shape]) -> Shape:
    """How far each loop runs, which is the size of any dimension that it alone indexes."""
    found: dict[int, _Size] = {}
    for number, (map, shape) in enumerate(zip(maps, shapes)):
        for axis, (expr, size) in enumerate(zip(map.results, shape)):
            if isinstance(expr, ir.AffineDim):
                first = found.setdefault(expr.position, here := _Size(size, axis, number))
                if first.size != size:
                    raise Error(f"has mismatched sizes: {first}, but {here}")
    ranges = tuple(found[loop].size for loop in range(maps[0].dims))
    if 0 not in ranges:
        for number, (map, shape) in enumerate(zip(maps, shapes)):
            _check_reach(number, map, shape, ranges)
    return ranges


def _check_reach(number: int, map: ir.AffineMap, shape: Shape, ranges: Shape) -> None:
    for axis, (expr, size) in enumerate(zip(map.results, shape)):
        if not isinstance(expr, ir.AffineDim):
            indices = expr.evaluate(grids(ranges))
            if outside := [int(end) for end in (np.min(indices), np.max(indices)) if not 0 <= end < size]:
                where = f"dimension {axis} of operand {number}, whose shape is {spell_shape(shape)}"
                raise Error(f"is out of bounds: it reaches index {outside[0]} in {where}")


def grids(ranges: Shape) -> tuple[Array, ...]:
    """Each loop's positions, along that loop's own axis."""
    return np.indices(ranges, np.int64, sparse=True)


def is_linear(map: ir.AffineMap) -> bool:
    return all(isinstance(term, ir.AffineDim) for expr in map.results for term in expr.linear()[0])


def spread(array: Array, map: ir.AffineMap, ranges: Shape) -> Array:
    """The element that `map` picks at each point, with size 1 along the loops that it ignores.

    For a linear map this is a view. No loop may be empty.
    """
    used = map.used_dims()
    shape = [size if loop in used else 1 for loop, size in enumerate(ranges)]
    if not is_linear(map):
        return np.asarray(array[tuple(map.evaluate(grids(ranges)))], array.dtype).reshape(shape)
    first: list[Any] = []
    strides = [0] * len(ranges)
    for expr, stride in zip(map.results, array.strides):
        terms, constant = expr.linear()
        first.append(slice(constant, None))
        for term, factor in terms.items():
            assert isinstance(term, ir.AffineDim)
            strides[term.position] += factor * stride
    return strided_view(array[(*first, ...)], shape, strides)


def section(shape: Shape, loops: Sequence[int], positions: Sequence[int]) -> tuple[Any, ...]:
    """The index that fixes some loops of what `spread` gave, and keeps their axes."""
    index: list[Any] = [slice(None)] * len(shape)
    for loop, position in zip(loops, positions):
        if shape[loop] > 1:
            index[loop] = slice(position, position + 1)
    return (*index, ...)
