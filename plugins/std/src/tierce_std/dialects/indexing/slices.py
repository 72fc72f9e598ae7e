"""From an element or a slice of a slice, of a memref or a tensor, to where it lies in the whole."""

from __future__ import annotations

from collections.abc import Sequence

from tierce.rewrite import Builder
from tierce_std.dialects.indexing.composition import D0, D1, D2, apply, product
from tierce_std.dialects.mixed import Box, Size, SliceLike, as_value


def indices_in_whole(b: Builder, piece: SliceLike, indices: Sequence[Size]) -> list[Size]:
    found, strides = piece.offsets, piece.strides
    for position, index in zip(piece.kept_dims, indices, strict=True):
        found[position] = apply(b, D0 + D1 * D2, [found[position], index, strides[position]])
    return found


def compose_slices(b: Builder, outer: SliceLike, inner: SliceLike) -> Box:
    """Where `inner`, a slice of the slice `outer`, lies in the whole."""
    box = Box(indices_in_whole(b, outer, inner.offsets), outer.sizes, outer.strides)
    for position, size, stride in zip(outer.kept_dims, inner.sizes, inner.strides, strict=True):
        box.sizes[position], box.strides[position] = size, product(b, [box.strides[position], stride])
    if box.fault(outer.whole_type.shape):  # it may sit in code that never runs, and must still pass the verifier
        return box._replace(offsets=[as_value(b, offset) for offset in box.offsets])
    return box
