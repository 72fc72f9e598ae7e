"""A strided view in; its buffer as a memref of rank 1, with the arithmetic of addresses in it, out."""

from typing import NamedTuple

from tierce.ir import Value
from tierce.rewrite import Builder
from tierce_std.dialects import indexing, memref
from tierce_std.dialects.indexing import D0, D1, D2
from tierce_std.dialects.mixed import Size


def multiply_add(b: Builder, factor: Size, other: Size, addend: Size = 0) -> Size:
    """`factor * other + addend`, in affine arithmetic."""
    if isinstance(factor, int):
        return indexing.apply(b, D0 * factor + D1, [other, addend])
    if isinstance(other, int):
        return multiply_add(b, other, factor, addend)
    return indexing.apply(b, D0 * D1 + D2, [factor, other, addend])


class Flattened(NamedTuple):
    """The buffer under a view as a memref of rank 1, with the view's offset and strides in it."""

    buffer: Value
    offset: Size
    strides: list[Size]


def flatten(b: Builder, view: Value) -> Flattened:
    base, offset, sizes, strides = memref.strided_metadata(b, view)
    end = multiply_add(b, 1, 1, offset)
    for size, stride in zip(sizes, strides):
        if not isinstance(stride, int) or stride > 0:
            end = multiply_add(b, indexing.apply(b, D0 - 1, [size]), stride, end)
    end = max(end, 0) if isinstance(end, int) else end
    return Flattened(b.insert(memref.ReinterpretCast.build(base, 0, [end], [1])).result, offset, strides)
