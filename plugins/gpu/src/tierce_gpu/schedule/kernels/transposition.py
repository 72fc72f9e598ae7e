"""The kernel for elementwise ops of which some operands lie across the output.

Those are read along their own rows into workgroup memory, and from there along the output's.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from tierce.ir.elements import storage_bytes
from tierce_gpu.schedule.candidates import is_harmless
from tierce_gpu.schedule.code.elements import Elements, Footprint, Place, Point, clamped, point_of
from tierce_gpu.schedule.code.indices import Index, delinearize, volume
from tierce_gpu.schedule.code.writer import Guard

_SIDES = (64, 32)
_PER_THREAD = 8
_SHORTEST = 16


def _crosses(elements: Elements, place: Place, position: Sequence[Index], other: int) -> bool:
    root, layouts = elements.dispatch.root, elements.layouts
    large = 4 * layouts.count(place.array) > volume(layouts.extents(root)).typical
    along, across = (place.address.step(position[loop]) or 0 for loop in (other, -1))
    return large and not place.guarded and along == 1 and abs(across) >= _SHORTEST


def _side(elements: Elements, places: Sequence[Place], extents: Sequence[Index]) -> int | None:
    model, size = elements.kernel.model, sum(storage_bytes(place.array.type.element) for place in places)
    total = volume(elements.layouts.extents(elements.dispatch.root)).typical
    fitting = [side for side in _SIDES if side * (side + 1) * size <= model.memory]
    shortest = min(extent.typical for extent in extents)
    ample = (side for side in fitting if total >= 4 * model.units * side * side and shortest >= 2 * side)
    return next(ample, fitting[-1] if fitting else None)


def crossing_loop(elements: Elements, places: Sequence[Place], position: Sequence[Index]) -> int | None:
    """Which of the dispatch's loops large operands run along, if they do not run along its last."""
    dispatch = elements.dispatch
    extents = elements.layouts.extents(dispatch.root, dispatch.loops)
    for other in range(len(position) - 1):
        crossing = [each for each in places if _crosses(elements, each, position, other)]
        pair = extents[other], extents[-1]
        if crossing and min(each.typical for each in pair) >= _SHORTEST and _side(elements, crossing, pair):
            return other if all(map(is_harmless, dispatch.generics)) else None
    return None


def emit(elements: Elements, other: int, probe: Sequence[Index]) -> None:
    kernel, root, loops = elements.kernel, elements.dispatch.root, elements.dispatch.loops
    extents, last = elements.layouts.extents(root, loops), len(loops) - 1

    def places(point: Point) -> list[Place]:
        return Footprint(elements).of_results(root, point)

    probed = places(point_of(root, (loops, probe)))
    crossing = [place for place in probed if _crosses(elements, place, probe, other)]
    side = _side(elements, crossing, (extents[other], extents[last]))
    assert side is not None
    threads, pitch = min(max(side * side // _PER_THREAD, 256), kernel.model.threads), side + 1
    counts = [extent.ceildiv(side) if i in (other, last) else extent for i, extent in enumerate(extents)]
    with kernel.spread(volume(counts), threads) as (workgroup, thread):
        starts = delinearize(workgroup, counts, bounded=True)

        def cells(fast: int, slow: int) -> Sequence[tuple[Point, Guard, Index]]:
            """The thread's points when neighbours run along `fast`, whether they exist, and their slots."""
            lanes, found = math.gcd(extents[fast].multiple, kernel.model.lanes, 4), []
            for first in range(0, side * side // lanes, threads):
                along, down = (thread + first).wrapped(side // lanes) * lanes, (thread + first) // (side // lanes)
                line, begin = starts[slow] * side + down, starts[fast] * side + along
                for lane, index in enumerate(clamped(begin, lanes, extents[fast])):
                    position = list(starts)
                    position[fast], position[slow] = index, line.at_most(extents[slow] - 1)
                    guard = kernel.below(line, extents[slow]) + kernel.below(begin + lane, extents[fast])
                    slot = down * pitch + along + lane if fast == other else (along + lane) * pitch + down
                    found.append((point_of(root, (loops, position)), guard, slot))
            return found

        arriving, leaving = cells(other, last), cells(last, other)
        tiles = {
            probed.index(each): kernel.workgroup_memory(side * pitch, each.array.type.element) for each in crossing
        }
        sources = [(places(point), slot) for point, _, slot in arriving]
        for i, tile in tiles.items():
            loaded = [
                (slot, kernel.load(elements.buffer(read[i].array), read[i].address), ()) for read, slot in sources
            ]
            kernel.store(tile, loaded)
        kernel.barrier()
        for point, _, slot in leaving:
            read = places(point)
            for i, tile in tiles.items():
                elements.provide(read[i], kernel.load(tile, slot))
        elements.write([(point, guard) for point, guard, _ in leaving])
