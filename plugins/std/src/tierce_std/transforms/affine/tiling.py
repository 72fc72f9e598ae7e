"""`affine-loop-tile`: perfect nests become loops over tiles round loops over their points, where dependences allow."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.diagnostics import Error
from tierce.rewrite import Builder
from tierce_std.dialects import affine
from tierce_std.dialects.affine import Bound, joined
from tierce_std.dialects.indexing import simplified
from tierce_std.transforms.affine.dependence import is_permutable
from tierce_std.transforms.affine.nests import band_of, outermost_loops

_TILE_SIZE = 32
_MAX_STEP = 2**62  # so that the end of a tile, a step past its start, is still an index


def tile_loops(
    op: ir.Operation,
    *,
    tile_size: int | None = None,
    tile_sizes: Sequence[int] = (),
    cache_size: int | None = None,
    separate: bool = False,
) -> None:
    """Tile each outermost perfect nest: all its loops by `tile-size`, or else by `tile-sizes` in turn and then 32.

    With neither, `cache-size` picks a size at which a tile's elements fit in that many KiB.
    `separate` gives the whole tiles a copy of the nest of their own, whose trip counts are constants.
    """
    if any(size < 1 for size in (*tile_sizes, 1 if tile_size is None else tile_size)):
        raise Error("affine-loop-tile needs tile sizes of at least 1")
    for loop in outermost_loops(op):
        band = band_of(loop)
        while band and not is_permutable(band):
            band.pop()
        if not band:
            continue
        if tile_size is not None:
            sizes = [tile_size] * len(band)
        elif cache_size is not None and not tile_sizes:
            sizes = [_size_for_cache(band, cache_size * 1024)] * len(band)
        else:
            sizes = [*tile_sizes, *[_TILE_SIZE] * len(band)][: len(band)]
        tiles = _tile(band, sizes)
        if separate:
            _separate_whole_tiles(band, tiles)


def _size_for_cache(band: Sequence[affine.For], capacity: int) -> int:
    """The greatest power of two whose tile fits, taking each loop that an access follows to multiply its elements."""
    accesses = band[0].walk(affine.Access)
    distinct = {(access.memref, access.map, tuple(access.indices)): access for access in accesses}.values()
    footprints = [
        (ir.element_bytes(access.memref.type), sum(loop.induction_variable in access.indices for loop in band))
        for access in distinct
    ]
    if not any(loops for _, loops in footprints):
        return _TILE_SIZE
    size = 1
    while sum(width * (2 * size) ** loops for width, loops in footprints) <= capacity:
        size *= 2
    return size


def _tile(band: Sequence[affine.For], sizes: Sequence[int]) -> list[affine.For]:
    """Put new loops over the tiles round the band, which then covers one tile, and give those."""
    b, tiles = Builder.ahead_of(band[0]), []
    for loop, size in zip(band, sizes, strict=True):
        if loop.step * size > _MAX_STEP:
            raise loop.error(f"cannot be tiled by {size}, as that many steps do not fit in an index")
        tiles.append(outer := b.insert(affine.For.build(loop.lower, loop.upper, loop.step * size)))
        b.block, b.anchor = outer.body.block, None
        b.anchor = b.insert(affine.Yield())
        loop.lower, loop.upper = Bound.offset(outer.induction_variable), joined([_end_of_tile(outer), loop.upper])
    band[0].move_before(tiles[-1].body.block.terminator)
    for loop in band:
        loop.upper = simplified(loop, loop.upper, affine.Min)
    return tiles


def _end_of_tile(tiles: affine.For) -> Bound:
    return Bound.offset(tiles.induction_variable, tiles.step)


def _separate_whole_tiles(band: Sequence[affine.For], tiles: Sequence[affine.For]) -> None:
    partial = [depth for depth, loop in enumerate(band) if not loop.upper.is_single]
    if not partial:
        return
    margins = []
    for depth in partial:
        both = joined([_end_of_tile(tiles[depth]), tiles[depth].upper])
        end, *limits = both.map.results
        margins.append(both.with_results(*(limit - end for limit in limits)))
    map, operands = joined(margins)
    is_whole = ir.IntegerSet(map.dims, map.symbols, tuple((margin, False) for margin in map.results))
    b, whole, rest = Builder.ahead_of(band[0]), ir.Block(), ir.Block()
    b.insert(affine.If(operands, is_whole, (), ir.Region(whole), ir.Region(rest)))
    with b.at(whole):
        copies = b.clone(band[0]).walk(affine.For)
        b.insert(affine.Yield())
    for depth in partial:
        copies[depth].upper = _end_of_tile(tiles[depth])
    with b.at(rest):
        band[0].move_before(b.insert(affine.Yield()))
