"""What the slices of memrefs and tensors share: mixed lists of offsets, sizes and strides, and their rules."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tierce import ir
from tierce.ir import DYNAMIC
from tierce.ir.types import spell_size
from tierce_std.dialects.mixed.lists import Size, as_extent, as_size, merge, split, static_shape, verify_list


def dropped_dims(full: Sequence[int], reduced: Sequence[int]) -> frozenset[int] | None:
    """The unit dimensions whose removal turns one shape into the other, or None. Of equals the last is dropped."""
    dropped, kept = set(), 0
    for position, size in enumerate(full):
        if kept < len(reduced) and size == reduced[kept]:
            kept += 1
        elif size == 1:
            dropped.add(position)
        else:
            return None
    return frozenset(dropped) if kept == len(reduced) else None


def slice_fault(
    shape: Sequence[int], offsets: Sequence[int], sizes: Sequence[int], strides: Sequence[int]
) -> str | None:
    """Why the verifier would refuse a slice with these static parts, or None."""
    for noun, values in (("offsets", offsets), ("sizes", sizes)):
        if negative := [value for value in values if DYNAMIC < value < 0]:
            return f"expected {noun} to be non-negative, but got {negative[0]}"
    for position, (extent, offset, size, stride) in enumerate(zip(shape, offsets, sizes, strides, strict=False)):
        if DYNAMIC in (extent, offset):
            continue
        if offset >= extent:
            return f"offset {position} is out-of-bounds: {offset} >= {extent}"
        if DYNAMIC not in (size, stride) and (last := offset + (size - 1) * stride) >= extent:
            return f"slice along dimension {position} runs out-of-bounds: {last} >= {extent}"
    return None


def slice_fields(offsets: Sequence[Size], sizes: Sequence[Size], strides: Sequence[Size] | None) -> dict[str, Any]:
    """The six fields of a slice, as keywords for its constructor. Strides default to 1."""
    fields: dict[str, Any] = {}
    lists = {"offsets": offsets, "sizes": sizes, "strides": [1] * len(sizes) if strides is None else strides}
    for name, items in lists.items():
        fields[f"dynamic_{name}"], fields[f"static_{name}"] = split(items)
    return fields


class Box(NamedTuple):
    """The lists of a slice, in the order that its `build` takes them."""

    offsets: list[Size]
    sizes: list[Size]
    strides: list[Size]

    def fault(self, shape: Sequence[int]) -> str | None:
        """Why the verifier would refuse this slice of a shape, or None."""
        return slice_fault(shape, *map(static_shape, self))


class SliceLike(ir.Operation):
    """The base of ops with the fields `dynamic_offsets`, `static_offsets`, and the like for sizes and strides.

    An op that inserts a slice overrides `whole_type` and `slice_type`.
    """

    if TYPE_CHECKING:
        dynamic_offsets: Sequence[ir.Value]
        dynamic_sizes: Sequence[ir.Value]
        dynamic_strides: Sequence[ir.Value]
        static_offsets: tuple[int, ...]
        static_sizes: tuple[int, ...]
        static_strides: tuple[int, ...]

    @property
    def offsets(self) -> list[Size]:
        return merge(self.static_offsets, self.dynamic_offsets)

    @property
    def sizes(self) -> list[Size]:
        return merge(self.static_sizes, self.dynamic_sizes)

    @property
    def strides(self) -> list[Size]:
        return merge(self.static_strides, self.dynamic_strides)

    @property
    def whole_type(self) -> Any:
        """The type that the offsets index into."""
        return self.operands[0].type

    @property
    def slice_type(self) -> Any:
        """The type of the slice, which may lack some of the unit dimensions."""
        return self.results[0].type

    @property
    def dropped_dims(self) -> frozenset[int]:
        """The positions in `sizes` that the slice's type lacks."""
        return dropped_dims(self.static_sizes, self.slice_type.shape) or frozenset()

    @property
    def kept_dims(self) -> list[int]:
        """For each dimension of the slice's type, its position in `sizes`."""
        dropped = self.dropped_dims
        return [position for position in range(len(self.static_sizes)) if position not in dropped]

    def with_constants(self) -> Box:
        """The lists, with an int for each constant that the op could hold as one."""
        offsets, sizes = list(map(as_extent, self.offsets)), list(map(as_extent, self.sizes))
        return Box(offsets, sizes, list(map(as_size, self.strides)))

    def verify_lists(self, offsets: int, rank: int) -> None:
        verify_list(self, "offset", offsets, self.static_offsets, self.dynamic_offsets)
        verify_list(self, "size", rank, self.static_sizes, self.dynamic_sizes)
        verify_list(self, "stride", rank, self.static_strides, self.dynamic_strides)

    def verify(self) -> None:
        whole, part, sizes = self.whole_type, self.slice_type, self.static_sizes
        self.verify_lists(whole.rank, whole.rank)
        if fault := slice_fault((), self.static_offsets, sizes, self.static_strides):
            raise self.error(fault)
        if part.rank > whole.rank:
            raise self.error(f"expected the slice's rank to be smaller or equal to {whole.rank}, but got '{part}'")
        if dropped_dims(sizes, part.shape) is None:
            listed = "x".join(map(spell_size, sizes))
            raise self.error(f"expected a slice of sizes {listed} or a rank-reduced version, but got '{part}'")
        if part.element is not whole.element:
            raise self.error(f"expected the slice's element type to be '{whole.element}', but got '{part.element}'")
        if fault := slice_fault(whole.shape, self.static_offsets, sizes, self.static_strides):
            raise self.error(fault)
