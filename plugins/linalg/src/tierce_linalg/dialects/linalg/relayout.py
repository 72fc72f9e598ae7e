"""pack and unpack, which move between a plain layout and one of tiles."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self, TypeVar

from tierce import ir
from tierce.dialect import (
    I64Array,
    NoMemoryEffect,
    RankedTensor,
    Variable,
    attribute,
    operand,
    optional_operand,
    result,
    template,
    variadic_operand,
)
from tierce.ir import DYNAMIC, Value, divide_up
from tierce.rewrite import Builder
from tierce_linalg.dialects.linalg.base import dialect
from tierce_std.dialects import mixed
from tierce_std.dialects.indexing import D0, D1
from tierce_std.dialects.mixed import Size

_T = TypeVar("_T")
_Dest = Variable(RankedTensor)
_LAYOUT = """(`outer_dims_perm` `=` $outer_dims_perm^)? `inner_dims_pos` `=` $inner_dims_pos
    `inner_tiles` `=` custom<DynamicIndexList>($inner_tiles, $static_inner_tiles)
    `into` $dest attr-dict `:` type($source) `->` type($dest)"""


def _permuted(items: Sequence[_T], order: Sequence[int] | None) -> list[_T]:
    return [items[position] for position in order] if order else list(items)


def packed_sizes(
    b: Builder,
    sizes: Sequence[Size],
    inner_dims_pos: Sequence[int],
    inner_tiles: Sequence[Size],
    outer_dims_perm: Sequence[int] | None = None,
) -> list[Size]:
    """The sizes of the destination that packing a tensor of `sizes` needs."""
    from tierce_std.dialects import indexing  # not needed to read and print, so kept out of start-up

    outer = list(sizes)
    for position, tile in zip(inner_dims_pos, inner_tiles, strict=True):
        outer[position] = indexing.apply(b, D0.ceildiv(D1), [sizes[position], tile])
    return [*_permuted(outer, outer_dims_perm), *inner_tiles]


@template(traits=[NoMemoryEffect], directives=[mixed.DynamicIndexList])
class Relayout(ir.Operation):
    """The packed side has a dimension for each of the plain side's, in `outer_order`, then one for each tile."""

    source = operand(RankedTensor)
    dest = operand(_Dest)
    outer_dims_perm = attribute(I64Array, default=())
    inner_dims_pos = attribute(I64Array)
    static_inner_tiles = attribute(I64Array)
    result = result(_Dest)
    if TYPE_CHECKING:
        inner_tiles: Sequence[Value]

    @property
    def packed(self) -> Value:
        return self.dest if isinstance(self, Pack) else self.source

    @property
    def plain(self) -> Value:
        return self.source if isinstance(self, Pack) else self.dest

    @property
    def tiles(self) -> list[Size]:
        return mixed.merge(self.static_inner_tiles, self.inner_tiles)

    @property
    def outer_order(self) -> tuple[int, ...]:
        """`outer_dims_perm`, spelled out even where it is the identity."""
        return self.outer_dims_perm or tuple(range(self.plain.type.rank))

    @property
    def packed_dims(self) -> list[list[int]]:
        """For each plain dimension, the packed ones that it becomes: the outer one, and its tile's if it is cut."""
        rank = self.plain.type.rank
        dims = [[self.outer_order.index(position)] for position in range(rank)]
        for inner, position in enumerate(self.inner_dims_pos, rank):
            dims[position].append(inner)
        return dims

    def result_name(self) -> str:
        return self.name.partition(".")[2]

    def verify(self) -> None:
        plain, packed = self.plain.type, self.packed.type
        positions, tiles = self.inner_dims_pos, self.static_inner_tiles
        mixed.verify_list(self, "inner tile", len(positions), tiles, self.inner_tiles)
        if any(DYNAMIC < tile <= 0 for tile in tiles):
            raise self.error("has an invalid zero or negative tile factor")
        if len(set(positions)) != len(positions) or not all(0 <= each < plain.rank for each in positions):
            raise self.error(f"has invalid inner_dims_pos: they must be distinct and less than {plain.rank}")
        if sorted(self.outer_order) != list(range(plain.rank)):
            raise self.error(f"outer_dims_perm must be empty or a permutation of {plain.rank} dimensions")
        if packed.rank != plain.rank + len(tiles):
            raise self.error(f"expected a packed rank of {plain.rank} + {len(tiles)} tiles, but got {packed.rank}")
        if packed.element is not plain.element:
            raise self.error("requires the same element type for its source and its destination")
        if packed.shape[plain.rank :] != tiles:
            raise self.error(f"has inner tile sizes that differ from the last dimensions of '{packed}'")
        outer = list(plain.shape)
        for position, tile in zip(positions, tiles, strict=True):
            outer[position] = DYNAMIC if DYNAMIC in (tile, outer[position]) else divide_up(outer[position], tile)
        wanted = packed.with_shape([*_permuted(outer, self.outer_dims_perm), *tiles])
        if not ir.compatible_shapes(wanted.shape, packed.shape):
            raise self.error(f"expected '{wanted}' to hold the packed data, but got '{packed}'")


@dialect.op(format="$source (`padding_value` `(` $padding_value^ `:` type($padding_value) `)`)? " + _LAYOUT)
class Pack(Relayout):
    """Cuts dimensions into tiles, which become the innermost dimensions. Partial tiles take the padding value."""

    padding_value = optional_operand()
    inner_tiles = variadic_operand(ir.index)

    @classmethod
    def build(
        cls,
        source: Value,
        dest: Value,
        inner_dims_pos: Sequence[int],
        inner_tiles: Sequence[Size],
        padding_value: Value | None = None,
        outer_dims_perm: Sequence[int] | None = None,
    ) -> Self:
        dynamic, static = mixed.split(inner_tiles)
        return cls(source, dest, padding_value, dynamic, tuple(outer_dims_perm or ()), tuple(inner_dims_pos), static)

    def verify(self) -> None:
        super().verify()
        source, padding = self.source.type, self.padding_value
        if padding is not None:
            if padding.type is not source.element:
                raise self.error(f"expected a padding_value of type '{source.element}', but got '{padding.type}'")
            return
        for position, tile in zip(self.inner_dims_pos, self.tiles, strict=True):
            # A size that is a whole number of tiles is a multiple both of the tile and of their number.
            known = mixed.as_size(tile)
            factor = known if isinstance(known, int) else self.dest.type.shape[self.outer_order.index(position)]
            if source.shape[position] != DYNAMIC and factor > 0 and source.shape[position] % factor:
                raise self.error(f"needs a padding_value, as dimension {position} is not a whole number of tiles")


@dialect.op("unpack", format="$source " + _LAYOUT)
class UnPack(Relayout):
    """The inverse of `linalg.pack`. What lies beyond the destination's sizes is dropped."""

    inner_tiles = variadic_operand(ir.index)

    @classmethod
    def build(
        cls,
        source: Value,
        dest: Value,
        inner_dims_pos: Sequence[int],
        inner_tiles: Sequence[Size],
        outer_dims_perm: Sequence[int] | None = None,
    ) -> Self:
        dynamic, static = mixed.split(inner_tiles)
        return cls(source, dest, dynamic, tuple(outer_dims_perm or ()), tuple(inner_dims_pos), static)
