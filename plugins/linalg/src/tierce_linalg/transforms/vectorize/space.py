"""A structured op's loops as the dimensions of vectors: how its operands are read and written, and under what masks.

Some reduction loops are unrolled instead: the windows of convolutions and poolings, and those that run once.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tierce import ir
from tierce.rewrite import Builder
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.vectorize.boxes import filler, mask_for
from tierce_std.dialects import indexing, mixed
from tierce_std.dialects.indexing import D0
from tierce_vector.dialects import vector

Loops = tuple[int, ...]
Window = Mapping[int, int]
"""A position for each unrolled loop."""


class Lanes(NamedTuple):
    """A value of the body, with a dimension for each loop that it varies along, in order. With none it is a scalar."""

    value: ir.Value
    loops: Loops = ()


class Axis(NamedTuple):
    """One dimension of an operand, indexed by `offset + stride * loop`, or by `offset` alone."""

    offset: int
    loop: int | None = None
    stride: int = 1


def unrolled_loops(op: linalg.Structured) -> list[int]:
    ranges = op.static_loop_ranges()
    summed = [expr.used_dims() for map in op.indexing_maps for expr in map.results if len(expr.used_dims()) > 1]
    return [loop for loop in op.reduction_dims if ranges[loop] == 1 or any(loop in dims for dims in summed)]


def axes_of(map: ir.AffineMap, window: Window) -> list[Axis] | None:
    """How an operand is indexed at one position of the window, unless no transfer could read that."""
    fixed = [window.get(loop, ir.AffineDim(loop)) for loop in range(map.dims)]
    axes = []
    for expr in map.results:
        terms, offset = expr.replace(fixed).linear()
        moving = [(term.position, stride) for term, stride in terms.items() if isinstance(term, ir.AffineDim)]
        if len(terms) > 1 or len(moving) != len(terms) or any(stride < 0 for _, stride in moving):
            return None
        axes.append(Axis(offset, *moving[0]) if moving else Axis(offset))
    loops = [axis.loop for axis in axes if axis.loop is not None]
    return axes if len(set(loops)) == len(loops) else None


class Space:
    """Builds with vectors of `sizes` lanes along the loops of an op."""

    def __init__(self, b: Builder, op: linalg.Structured, sizes: Sequence[int]) -> None:
        self.b, self.sizes, self.ranges = b, sizes, op.loop_ranges(b)
        self.unrolled = unrolled_loops(op)
        self.loops = tuple(loop for loop in range(len(sizes)) if loop not in self.unrolled)
        self._masks: dict[Loops, ir.Value | None] = {}

    def type(self, loops: Loops, element: ir.Type) -> ir.VectorType:
        return ir.VectorType(tuple(self.sizes[loop] for loop in loops), element)

    def mask(self, loops: Loops) -> ir.Value | None:
        """The lanes that stand for iterations, unless all do."""
        if loops not in self._masks:
            self._masks[loops] = mask_for(self.b, [self.ranges[i] for i in loops], [self.sizes[i] for i in loops])
        return self._masks[loops]

    def spread(self, lanes: Lanes, loops: Loops) -> ir.Value:
        """A value repeated along those of `loops` that it lacks."""
        if lanes.loops == loops:
            return lanes.value
        order = (*(loop for loop in loops if loop not in lanes.loops), *lanes.loops)
        repeated = self.b(vector.Broadcast(lanes.value, self.type(order, ir.element_type(lanes.value.type))))
        return self.b(vector.Transpose(repeated, ir.inverse_permutation(order)))

    def _placement(self, axes: Sequence[Axis]) -> tuple[list[ir.Value], Loops, ir.AffineMap]:
        """A transfer's indices, the loops of its vector, and its permutation."""
        placed = sorted((axis.loop, dim) for dim, axis in enumerate(axes) if axis.loop is not None)
        indices = [mixed.as_value(self.b, axis.offset) for axis in axes]
        return indices, tuple(loop for loop, _ in placed), ir.AffineMap.projection(len(axes), (d for _, d in placed))

    def read(self, base: ir.Value, axes: Sequence[Axis]) -> Lanes:
        b, element = self.b, base.type.element
        indices, loops, permutation = self._placement(axes)
        strides = {axis.loop: axis.stride for axis in axes if axis.loop is not None}
        # A strided run is read whole. Its last stride may reach past the end, so that one is not in bounds.
        spans = {loop: self.sizes[loop] * stride for loop, stride in strides.items()}
        counts = [indexing.apply(b, D0 * stride, [self.ranges[loop]]) for loop, stride in strides.items()]
        type, in_bounds = ir.VectorType(tuple(map(spans.__getitem__, loops)), element), [strides[i] == 1 for i in loops]
        mask = self.mask(tuple(strides)) if all(in_bounds) else mask_for(b, counts, list(spans.values()))
        value = b(vector.TransferRead.build(base, indices, filler(b, element), type, permutation, in_bounds, mask))
        if not loops:
            return Lanes(b(vector.Extract.build(value, ())))
        for dim, loop in enumerate(loops):
            value = self._every(value, dim, strides[loop])
        return Lanes(value, loops)

    def _every(self, value: ir.Value, dim: int, stride: int) -> ir.Value:
        """Every `stride`-th slice of a vector along one dimension."""
        if stride == 1:
            return value
        b, type = self.b, value.type
        before, after = (*type.shape[:dim], type.shape[dim] // stride), type.shape[dim + 1 :]
        split = b(vector.ShapeCast(value, type.with_shape((*before, stride, *after))))
        first = b(vector.ExtractStridedSlice.build(split, [0] * (dim + 2), [*before, 1]))
        return b(vector.ShapeCast(first, type.with_shape(before + after)))

    def write(self, lanes: Lanes, base: ir.Value, axes: Sequence[Axis]) -> Sequence[ir.Value]:
        b, (indices, loops, permutation) = self.b, self._placement(axes)
        value = b(vector.Broadcast(self.spread(lanes, loops), self.type(loops, base.type.element)))
        mask = self.mask(tuple(axis.loop for axis in axes if axis.loop is not None))
        return b.values(vector.TransferWrite.build(value, base, indices, permutation, [True] * len(loops), mask))
