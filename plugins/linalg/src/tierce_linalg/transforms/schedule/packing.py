"""Rewrites a structured op to work on packed operands, with an inner loop for each packed one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tierce.ir import DYNAMIC, AffineDim, AffineMap
from tierce.rewrite import Rewriter
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms import remaking
from tierce_linalg.transforms.building import in_place_of
from tierce_linalg.transforms.schedule.neutral import padding_fault, padding_values
from tierce_std.dialects import arith, indexing
from tierce_std.dialects.indexing import D0, D1, D2
from tierce_std.dialects.mixed import Size, as_size, as_value
from tierce_tensor.dialects import tensor


class Packed(NamedTuple):
    packs: list[linalg.Pack]
    op: linalg.Generic
    unpacks: list[linalg.UnPack]


def _fault(op: linalg.Structured, sizes: Sequence[Size], tiles: dict[int, Size]) -> str | None:
    if not op.has_tensor_semantics:
        return "it works on buffers"
    if len(sizes) != len(op.iterator_types):
        return f"it has {len(op.iterator_types)} loops, but {len(sizes)} packed sizes are given"
    for loop, tile in tiles.items():
        if isinstance(tile, int) and tile < 0:
            return "a packed size is negative"
        for number, map in enumerate(op.indexing_maps):
            if [expr for expr in map.results if loop in expr.used_dims()] not in ([], [AffineDim(loop)]):
                return f"loop {loop} does not by itself index just one dimension of operand #{number}"
    return None


def _divides(tile: Size, extent: int) -> bool:
    return isinstance(tile, int) and extent != DYNAMIC and extent % tile == 0


def _join_indices(packed: linalg.Generic, tiles: dict[int, Size], inner: dict[int, int], b: Rewriter) -> None:
    """Put the index of each loop that was split together again, from its outer and its `inner` loop."""
    for index in packed.index_ops():
        if index.dim in tiles:
            with b.before(index):
                parts = [b.insert(linalg.Index(loop)).result for loop in (index.dim, inner[index.dim])]
                whole = indexing.apply(b, D0 * D2 + D1, [*parts, tiles[index.dim]])
                b.replace(index, as_value(b, whole))


def pack(op: linalg.Structured, sizes: Sequence[Size], rewriter: Rewriter) -> Packed:
    """Split each loop whose size is not 0 into an outer and an inner one, and lay the operands out to match.

    The inner loops come last. Partial tiles are padded with zero, which must not change a reduction.
    """
    tiles = {loop: tile for loop, size in enumerate(sizes) if (tile := as_size(size)) != 0}
    if fault := _fault(op, sizes, tiles):
        raise op.error(f"cannot be packed: {fault}")
    ranges, fillers = op.static_loop_ranges(), padding_values(op, {})
    partial = {loop for loop, tile in tiles.items() if not _divides(tile, ranges[loop])}
    if fault := padding_fault(op, partial, fillers):
        raise op.error(f"cannot be packed: {fault}")
    b, inner = in_place_of(op, rewriter), {loop: len(sizes) + at for at, loop in enumerate(tiles)}
    kinds = [*op.iterator_types, *(op.iterator_types[loop] for loop in tiles)]
    operands, maps, packs = list(op.operands), [], dict[int, linalg.Pack]()
    for position, (value, map) in enumerate(zip(op.operands, op.indexing_maps, strict=True)):
        loops = [loop for loop in tiles if AffineDim(loop) in map.results]
        maps.append(AffineMap.of(len(kinds), [*map.results, *(AffineDim(inner[loop]) for loop in loops)]))
        if loops:
            layout = [map.results.index(AffineDim(loop)) for loop in loops], [tiles[loop] for loop in loops]
            shape = linalg.packed_sizes(b, indexing.sizes_of(b, value), *layout)
            padding = arith.constant(b, fillers[position], value.type.element) if partial.intersection(loops) else None
            dest = b(tensor.Empty.build(shape, value.type.element))
            packs[position] = b.insert(linalg.Pack.build(value, dest, *layout, padding))
            operands[position] = packs[position].result
    first_init = len(op.inputs)
    packed = remaking.remake(op, b, operands, maps, kinds)
    _join_indices(packed, tiles, inner, rewriter)
    results, unpacks = list(packed.results), []
    for number, init in enumerate(op.inits):
        if made := packs.get(first_init + number):
            unpacks.append(b.insert(linalg.UnPack.build(results[number], init, made.inner_dims_pos, made.tiles)))
            results[number] = unpacks[-1].result
    rewriter.replace(op, results)
    return Packed(list(packs.values()), packed, unpacks)
