"""Finds whether a contraction's operands and result lie in memory as arrays that the copy engine can move."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from tierce import ir
from tierce.ir import Value
from tierce_cuda.tensor_cores.products import Product
from tierce_cuda.transforms.tensor_maps import tensor_map
from tierce_gpu.schedule.code.elements import Footprint, Point, point_of, subscripts
from tierce_gpu.schedule.code.indices import Index, as_index, unknown, volume
from tierce_gpu.schedule.structure import Factor
from tierce_tensor.dialects import tensor

LINE, LINE_BYTES = 64, 128
"""The elements of a swizzled line, and its bytes."""
_PLAIN_VIEWS = tensor.Cast, tensor.ExtractSlice, tensor.CollapseShape, tensor.ExpandShape
_MOST_DIMENSIONS = 5
_ALIGNED = 8
"""The elements in 16 bytes."""


class Strided(NamedTuple):
    """Two dimensions, of which the first is contiguous, and then one for each of `batch_loops`."""

    value: Value
    offset: Index
    sizes: list[Index]
    strides: list[Index]
    is_row_major: bool
    """Whether the contiguous dimension is an operand's depth, or the result's columns."""
    batch_loops: list[int]

    def describe(self, product: Product, lines: int, is_written: bool = False) -> Value:
        """The tensor map for boxes of so many lines."""
        kernel, box = product.kernel, [LINE, lines] + [1] * len(self.batch_loops)
        numbers = [kernel.local(kernel.host.number(each)) for each in (self.offset, *self.sizes, *self.strides)]
        return kernel.add(tensor_map(product.elements.buffer(self.value), numbers, box, is_written))[0]

    def corner(self, product: Product, batch: Index, outer: Index, inner: Index) -> list[Value]:
        """The coordinates of a box. `inner` is along an operand's depth, or the result's columns."""
        point = product.result_point(batch, Index(), Index())
        within = (inner, outer) if self.is_row_major else (outer, inner)
        return [product.word(each) for each in (*within, *(point[loop] for loop in self.batch_loops))]


def _strided(
    product: Product, value: Value, address: Callable[[Point], Index], outer: list[int], inner: list[int]
) -> Strided | None:
    """If `address` is linear in the contraction's loops, and the `outer` and `inner` ones each act as one."""
    op, extents = product.op, product.elements.layouts.extents(product.op)
    loops, origin = [unknown() for _ in extents], address(point_of(op))
    strides = [address(point_of(op, ([loop], [as_index(1)]))) - origin for loop in range(len(loops))]
    if address(loops) != sum((loop * stride for loop, stride in zip(loops, strides)), origin):
        return None
    if any(strides[one] != strides[other] * extents[other] for each in (outer, inner) for one, other in pairwise(each)):
        return None
    along_outer, along_inner = ((volume(extents[loop] for loop in each), strides[each[-1]]) for each in (outer, inner))
    is_row_major = strides[inner[-1]] == 1
    batch_loops = [loop for loop in product.contraction.batch if strides[loop] != 0]
    dimensions = [along_inner, along_outer] if is_row_major else [along_outer, along_inner]
    dimensions += [(extents[loop], strides[loop]) for loop in batch_loops]
    sizes, (first, *steps) = [size for size, _ in dimensions], [stride for _, stride in dimensions]
    if first != 1 or 0 in steps or len(sizes) > _MOST_DIMENSIONS or any(size.constant >= 2**31 for size in sizes):
        return None
    if any(each.multiple % _ALIGNED or each.low < 0 for each in (*steps, origin)):
        return None
    return Strided(value, origin, sizes, steps, is_row_major, batch_loops)


def strided_operand(product: Product, side: Factor) -> Strided | None:
    op, elements = product.op, product.elements
    value = stored = op.operands[side.operand]
    while isinstance(view := stored.owner, ir.Operation) and view in elements.dispatch.members:
        if not isinstance(view, _PLAIN_VIEWS):
            return None
        stored = view.operands[0]

    def address(point: Point) -> Index:
        places = Footprint(elements).of_element(value, subscripts(op, side.operand, point))
        return places[0].address if places else Index()

    is_plain = product.stored_type(side) is product.element
    return _strided(product, stored, address, side.loops, product.contraction.depth) if is_plain else None


def strided_result(product: Product) -> Strided | None:
    """If the dispatch has one result, of 16 bits, with an element for each of the contraction's."""
    root, contraction = product.elements.dispatch.root, product.contraction
    value, *others = root.results or root.inits
    if others or ir.bit_width(value.type.element) != 16:
        return None

    def address(point: Point) -> Index:
        return product.elements.layouts.address(value, subscripts(root, len(root.inputs), product.root_point(point)))

    found = _strided(product, value, address, contraction.left.loops, contraction.right.loops)
    # The copy engine ends a line only at a multiple of 16 bytes.
    return found if found and found.is_row_major and found.sizes[0].multiple % _ALIGNED == 0 else None
