"""The kernel in which threads work alone: elementwise ops, stencils, pools, short convolutions, and all the rest.

Each thread computes a small tile of results, shaped so that it loads little for each. Reductions keep their order.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

from tierce import ir
from tierce_gpu.device import RESIDENT
from tierce_gpu.dialects.gpu.subgroups import USUAL_LANES
from tierce_gpu.schedule.code.elements import Elements, Footprint, Point, point_of
from tierce_gpu.schedule.code.indices import Index, delinearize, unknown, volume
from tierce_gpu.schedule.code.writer import Guard
from tierce_gpu.schedule.kernels import transposition
from tierce_gpu.schedule.model import power_of_two

_WORKGROUP = 128
_COUNTS = (1, 2, 3, 4, 6, 8)
_FEWEST_RAGGED_TILES, _SAMPLED_STEPS = 6, 8
_THREAD_WORDS = 2
"""What starting a thread costs, in loads."""
_HELD_WORDS = 256
"""Loads beyond so many crowd the registers."""
_RESIDENT_THREADS = 512
_MOST_OPS = 1500


def emit(elements: Elements) -> None:
    dispatch, layouts = elements.dispatch, elements.layouts
    root, loops = dispatch.root, dispatch.loops
    extents, position = layouts.extents(root, loops), [unknown() for _ in loops]
    footprint = Footprint(elements)
    footprint.of_results(root, point_of(root, (loops, position)))
    arrays = [*(place.array for place in footprint.places), *root.inits]
    lanes = elements.kernel.model.lanes_of(max(arrays, key=layouts.count).type.element)
    if not footprint.reductions:
        if (other := transposition.crossing_loop(elements, footprint.places, position)) is not None:
            transposition.emit(elements, other, position)
            return
        if loops and extents[-1].multiple % lanes and _runs_flat(elements, extents, lanes):
            _emit_flat(elements, extents, lanes)
            return
    _emit_tiles(elements, extents, _choose_tile(elements, footprint, position, lanes))


def _threads(elements: Elements, count: Index, width: int) -> int:
    """Narrow accesses share more of their cache lines with their neighbours, and so want more of those."""
    model, usual = elements.kernel.model, 2 * _WORKGROUP if width == 1 else _WORKGROUP
    return min(usual, model.threads, max(power_of_two(count.typical // model.units), USUAL_LANES))


def _emit_tiles(elements: Elements, extents: list[Index], tile: list[int]) -> None:
    kernel, root, loops = elements.kernel, elements.dispatch.root, elements.dispatch.loops
    counts = [extent.ceildiv(size) for extent, size in zip(extents, tile)]
    threads = _threads(elements, total := volume(counts), tile[-1] if tile else 1)
    # Without leave to use many registers, a compiler keeps few loads in flight.
    if elements.dispatch.anchors or (math.prod(tile) >= 16 and tile[-1] > 1):
        kernel.function.attributes[RESIDENT] = ir.IntegerAttr.of(min(_RESIDENT_THREADS // threads, 16))
    with kernel.spread(total.ceildiv(threads), threads) as (workgroup, thread):
        number = workgroup * threads + thread
        with kernel.when(kernel.below(number, total)):
            if set(tile[:-1]) <= {1} and tile and extents[-1].multiple % tile[-1] == 0:
                *outer, first = delinearize(number * tile[-1], extents)
                axes = [*([index] for index in outer), [first + i for i in range(tile[-1])]]
            else:
                starts = zip(delinearize(number, counts, bounded=True), extents, tile)
                axes = [_axis(*start, is_last=i == len(tile) - 1) for i, start in enumerate(starts)]
            _compute(elements, [(point_of(root, (loops, cell)), Guard()) for cell in product(*axes)])


def _axis(number: Index, extent: Index, size: int, is_last: bool) -> list[Index]:
    """A tile's positions along one loop. At a ragged edge two threads compute some results, and both store them.

    Conditional stores would draw the arithmetic into their branches, and leave all the loads in registers till then.
    """
    if extent.multiple % size == 0:
        return [number * size + i for i in range(size)]
    if is_last:  # with no vectors to be had, it is neighbouring threads that should take neighbouring results
        return [(number + extent.ceildiv(size) * i).at_most(extent - 1) for i in range(size)]
    return [(number * size).at_most(extent - size) + i for i in range(size)]


def _compute(elements: Elements, points: Sequence[tuple[Point, Guard]]) -> None:
    for op, loops in elements.dispatch.anchors:
        elements.reduce(op, [point_of(op, (loops, (point[label] for label in loops.values()))) for point, _ in points])
    elements.write(points)


class _Stream(NamedTuple):
    """Elements of one array that lie at constant distances from each other, and that one result needs."""

    offsets: set[int]
    steps: list[int | None]
    """How far they move with each of the root's loops."""


def _streams(footprint: Footprint, position: list[Index]) -> list[_Stream]:
    groups: dict[tuple[ir.Value, Index], set[int]] = {}
    for place in footprint.places:
        groups.setdefault((place.array, place.address.varying), set()).add(place.address.constant)
    streams = []
    for (_, address), offsets in groups.items():
        for loop, extent in footprint.reductions.items():
            offsets = _swept(offsets, address.step(loop), min(extent.typical, _SAMPLED_STEPS))
        streams.append(_Stream(offsets, [address.step(index) for index in position]))
    return streams


def _cost(streams: list[_Stream], extents: list[Index], lanes: int, tile: list[int]) -> float:
    """The loads for each result, with what ragged edges repeat and penalties for the registers that a tile takes."""
    words, results = _THREAD_WORDS, math.prod(tile)
    for offsets, steps in streams:
        for step, size in zip(steps, tile):
            offsets = _swept(offsets, step, size)
        words += len(offsets)
    lengths = [extent.typical for extent in extents]
    repeated = math.prod((length + -length % size) / max(length, 1) for length, size in zip(lengths, tile))
    return repeated * (words / results + 1) * (1 + results * lanes / tile[-1] / 100) * max(words / _HELD_WORDS, 1)


def _choose_tile(elements: Elements, footprint: Footprint, position: list[Index], lanes: int) -> list[int]:
    """How many results a thread computes along each of the root's loops."""
    dispatch, model = elements.dispatch, elements.kernel.model
    extents = elements.layouts.extents(dispatch.root, dispatch.loops)
    if not extents:
        return []
    total, ops = volume(extents).typical, sum(len(op.walk()) for op in dispatch.generics)
    width = math.gcd(extents[-1].multiple, lanes)
    if footprint.reductions and total < model.busy:
        width = min(width, max(power_of_two(4 * total // model.busy + 1) // 2, 1))
    may_overlap = bool(dispatch.root.results)  # a memref may be read where it is written

    def counts(extent: Index) -> list[int]:
        ragged = [n for n in _COUNTS if may_overlap and extent.low >= n and extent.typical >= _FEWEST_RAGGED_TILES * n]
        return [n for n in _COUNTS if extent.multiple % n == 0 or n in ragged]

    streams, outer = _streams(footprint, position), extents[:-1]
    choices = [counts(extent) if i >= len(outer) - 2 else [1] for i, extent in enumerate(outer)]
    is_shared = footprint.reductions and any(stream.steps[-1] == 0 for stream in streams)
    widths = [n for n in counts(extents[-1]) if n % width == 0 and n <= lanes] if is_shared else []
    most = max(min(model.registers // 4, total * 2 // model.busy, _MOST_OPS // ops), width)
    tiles = (list(sizes) for sizes in product(*choices, widths or [width]) if math.prod(sizes) <= most)
    return min(tiles, key=partial(_cost, streams, extents, lanes))


def _swept(offsets: set[int], step: int | None, count: int) -> set[int]:
    """A step that is not known is taken to reach new elements every time."""
    distance = max(offsets) - min(offsets) + 1 if step is None else step
    return {offset + distance * i for offset in offsets for i in range(max(count, 1))} if distance else offsets


def _runs_flat(elements: Elements, extents: list[Index], lanes: int) -> bool:
    """Whether all large operands lie in memory as the output does, so that vectors may run on from row to row."""
    root, start, layouts = elements.dispatch.root, unknown() * lanes, elements.layouts
    point = point_of(root, (elements.dispatch.loops, delinearize(start, extents)))
    places = Footprint(elements).of_results(root, point)
    large = [place for place in places if 4 * layouts.count(place.array) > volume(extents).typical]
    is_contiguous = bool(root.results) or all(value.type.layout is None for value in root.inits)
    return is_contiguous and all(place.address == start for place in large)


def _emit_flat(elements: Elements, extents: list[Index], lanes: int) -> None:
    kernel, root, loops, total = elements.kernel, elements.dispatch.root, elements.dispatch.loops, volume(extents)
    threads = _threads(elements, total.ceildiv(lanes), lanes)

    def write(positions: Sequence[Index]) -> list[ir.Value]:
        elements.write([(point_of(root, (loops, delinearize(flat, extents))), ()) for flat in positions])
        return []

    with kernel.spread(total.ceildiv(lanes * threads), threads) as (workgroup, thread):
        start = (workgroup * threads + thread) * lanes
        with kernel.when(kernel.below(start + (lanes - 1), total)):
            write([start + lane for lane in range(lanes)])
        if total.multiple % lanes:
            with kernel.when(kernel.holds(start + (lanes - 1) - total)):
                kernel.repeat(unknown(kernel.number(total - start)), [], lambda lane, _: write([start + lane]))
