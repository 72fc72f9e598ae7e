"""Masked transfers of boxes of a tensor or memref, and the checks that vector sizes and elements will do."""

from collections.abc import Sequence

from tierce import ir
from tierce.rewrite import Builder
from tierce_std.dialects import arith, mixed, ub
from tierce_std.dialects.mixed import Size
from tierce_vector.dialects import vector


def why_no_vector_of(type: ir.Type) -> str | None:
    return None if isinstance(type, ir.IntegerType | ir.IndexType | ir.FloatType) else f"no vector can hold {type}"


def why_not_covered(extents: Sequence[int], sizes: Sequence[int] | None, noun: str) -> str | None:
    """Why vectors of `sizes`, or by default of the static `extents` themselves, cannot cover those."""
    if 0 in extents:
        return f"{noun} {extents.index(0)} is empty"
    if sizes is None:
        is_static = ir.DYNAMIC not in extents
        return None if is_static else f"{noun} {extents.index(ir.DYNAMIC)} is dynamic, so it needs vector sizes"
    if len(sizes) != len(extents):
        return f"it needs {len(extents)} vector sizes, one for each {noun}, but was given {len(sizes)}"
    for number, (extent, size) in enumerate(zip(extents, sizes)):
        if size < max(extent, 1):
            return f"the vector size {size} is less than {max(extent, 1)}, which {noun} {number} needs"
    return None


def mask_for(b: Builder, counts: Sequence[Size], shape: Sequence[int]) -> ir.Value | None:
    """The mask of the first `counts` lanes in each dimension, unless those are all of them."""
    if all(isinstance(count, int) and count >= size for count, size in zip(counts, shape)):
        return None
    return b(vector.CreateMask([mixed.as_value(b, count) for count in counts], ir.VectorType(tuple(shape), ir.i1)))


def filler(b: Builder, element: ir.Type) -> ir.Value:
    """A value for the lanes that nothing will look at."""
    if isinstance(element, ir.IntegerType) and element.signedness:  # of which arith has no constants
        return b.insert(ub.Poison(result=element)).result
    return arith.constant(b, 0, element)


def read_box(
    b: Builder, base: ir.Value, counts: Sequence[Size], shape: Sequence[int], padding: ir.Value | None
) -> ir.Value:
    """A vector of `shape` that starts with the first `counts` elements of each dimension, and is padded."""
    origin, type = [mixed.as_value(b, 0)] * len(shape), ir.VectorType(tuple(shape), base.type.element)
    padding = padding or filler(b, type.element)
    return b(
        vector.TransferRead.build(base, origin, padding, type, None, [True] * len(shape), mask_for(b, counts, shape))
    )


def write_box(
    b: Builder, value: ir.Value, base: ir.Value, counts: Sequence[Size], offsets: Sequence[Size] = ()
) -> ir.Value:
    """A tensor with the first `counts` lanes of each of a vector's dimensions written at `offsets`."""
    shape = value.type.shape
    origin = [mixed.as_value(b, offset) for offset in offsets or [0] * len(shape)]
    return b(vector.TransferWrite.build(value, base, origin, None, [True] * len(shape), mask_for(b, counts, shape)))
