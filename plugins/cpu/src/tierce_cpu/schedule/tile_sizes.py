"""Given a fusion group, chooses whether it should grow, and its tile sizes for the threads and for the caches."""

from __future__ import annotations

import math
from collections.abc import Container

from tierce import ir
from tierce.ir import divide_up
from tierce.rewrite import Rewriter
from tierce_cpu.machine import Machine
from tierce_cpu.schedule import contractions, costs
from tierce_cpu.schedule.contractions import Contraction
from tierce_cpu.schedule.tasks import Axis, dynamic_tasks, static_tasks
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.analysis import generics
from tierce_linalg.transforms.graph.groups import Group, nominal, points
from tierce_std.dialects.mixed import Size

_COPY_BYTES_PER_CYCLE = 12
_TRANSPOSED_SIDE = 128
_FEWEST_TILES_PER_CORE = 4
_NEGLIGIBLE = 8
"""An op this many times smaller than another has no say in how that one is tiled."""
# A tile's temporaries may fill one of this many parts of a cache, since its operands stream through it too.
_LEVEL1_PARTS, _LEVEL2_PARTS = 3, 8


class TileSizes:
    """The choices for one machine. `constants` are the values that are the same in every call."""

    def __init__(self, machine: Machine, constants: Container[ir.Value]) -> None:
        self.machine = machine
        self.constants = constants
        self._plans: dict[linalg.Generic, Contraction | None] = {}

    def plan(self, op: linalg.Generic) -> Contraction | None:
        if op not in self._plans:
            self._plans[op] = contractions.recognize(op, self.machine, self.constants)
        return self._plans[op]

    def plans(self, group: Group) -> dict[linalg.Generic, Contraction]:
        return {op: plan for op in group.members if (plan := self.plan(op))}

    def work(self, group: Group) -> float:
        return sum(costs.work(op, self.machine, generics.reuses_inputs(op)) for op in group.members)

    def accepts(self, group: Group, grown: Group) -> bool:
        """Whether to fuse more producers: if enough tiles remain, and every core can keep all the weights."""
        plans = self.plans(grown)
        if not grown.loops or _shared_bytes(plans) > self.machine.level2 // 2:
            return False
        # Weights of unknown size may be too large, though each batch's own operand hardly makes that worse.
        for op, plan in plans.items():
            batched = len(plan.row_loops) + 1 < len(op.result.type.shape)
            if not batched and not op.operands[plan.operand].type.is_static:
                return False
        if grown.loops == group.loops:
            return True
        joined = sum(points(op) for op in grown.members if op not in group.members)
        tiles = math.prod(axis.blocks for axis in self.axes(grown))
        matters = _NEGLIGIBLE * joined >= math.prod(nominal(group.root.results[0].type.shape))
        return matters and tiles >= _FEWEST_TILES_PER_CORE * self.machine.cores

    def axes(self, group: Group) -> list[Axis]:
        """The loops that may be cut, the best to cut first."""
        root, plans = group.root, self.plans(group)
        extents, lanes = nominal(root.static_loop_ranges()), costs.lanes_for(root, self.machine)
        results = [generics.plain_loop(result) for result in root.indexing_maps[len(root.inputs)].results]
        axes, first = [], set()
        main = [op for op in group.members if _NEGLIGIBLE * points(op) > points(root)]
        is_one_row = len(results) == 1 and len(group.members) == 1
        for loop in sorted(group.loops, key=results.index):
            has_vectors = is_one_row or any(_runs_along(op, group.members[op][loop]) for op in main)
            granule, repeated = lanes if has_vectors else 1, 0.0
            for op, plan in plans.items():
                own = group.members[op][loop]
                if own == plan.column:
                    granule = math.lcm(granule, plan.width)
                    streamed = sum(_bytes(value) for i, value in enumerate(op.inputs) if i != plan.operand)
                    if 2 * plan.shared_bytes > streamed or plan.packed_each_call:
                        first.add(loop)
                elif own in plan.row_loops:
                    granule = math.lcm(granule, plan.rows) if own == plan.row_loops[-1] else granule
                    if plan.packed_each_call or plan.shared_bytes > self.machine.level2:
                        repeated += _bytes(op.operands[plan.operand]) / _COPY_BYTES_PER_CYCLE
                else:
                    first.add(loop)
            axes.append(Axis(loop, max(extents[loop], 1), granule, repeated))
        return sorted(axes, key=lambda axis: axis.loop not in first)

    def tasks(self, group: Group, axes: list[Axis], rewriter: Rewriter) -> dict[int, Size]:
        """Loops of known length get static sizes, as if the others were short; those are cut at run time."""
        extents, work, cores = group.root.static_loop_ranges(), self.work(group), self.machine.cores
        known = [axis for axis in axes if extents[axis.loop] != ir.DYNAMIC]
        unknown = [axis for axis in axes if axis not in known]
        sizes = static_tasks(known, work / math.prod(axis.blocks for axis in unknown), cores)
        heaviest = max(group.members, key=points)
        if not unknown or not points(heaviest):
            return dict(sizes)
        count = math.prod(divide_up(axis.extent, sizes.get(axis.loop, axis.extent)) for axis in known)
        ranges, volume = group.root.loop_ranges(rewriter), heaviest.loop_ranges(rewriter)
        return {**sizes, **dynamic_tasks(rewriter, unknown, ranges, volume, work / points(heaviest), cores, count)}

    def cache_tile(self, group: Group, axes: list[Axis], tasks: dict[int, Size]) -> dict[int, Size]:
        """Sizes within a task that keep the group's temporaries, and any panels it packs, in the cache."""
        plans, machine = self.plans(group), self.machine
        current = {axis.loop: size if isinstance(size := tasks.get(axis.loop), int) else axis.extent for axis in axes}
        held: float = sum(map(_bytes, _revisited(group)))
        held *= math.prod(current[axis.loop] / axis.extent for axis in axes)
        fits_level1 = _shared_bytes(plans) <= machine.level1 // 2
        budget = machine.level1 // _LEVEL1_PARTS if fits_level1 else machine.level2 // _LEVEL2_PARTS
        sizes: dict[int, Size] = {}
        sides = _transposed_sides(group)
        for axis in axes:
            size, known = current[axis.loop], group.root.static_loop_ranges()[axis.loop] != ir.DYNAMIC
            wanted = size * budget / held if held else math.inf
            for op, plan in plans.items():
                own = group.members[op][axis.loop]
                if plan.packed_each_call and own not in plan.row_loops:
                    wanted = min(wanted, machine.level1 // max(plan.depth_bytes, 1) if own == plan.column else 1)
            wanted = sides.get(axis.loop, wanted)
            if wanted < size or (wanted < math.inf and not known):
                sizes[axis.loop] = chosen = _even_size(size, axis.granule, wanted)
                held *= chosen / size
        return {loop: size for loop, size in sizes.items() if size != tasks.get(loop)}


def _revisited(group: Group) -> set[ir.Value]:
    """The tensors of which a tile is touched by one member and then again by another."""
    found = set[ir.Value]()
    for op, loops in group.members.items():
        for value, map in zip(op.inputs, op.indexing_maps):
            source = value.owner
            if isinstance(source, linalg.Generic) and source in group.members:
                overwrites = generics.is_elementwise(source) and source.inits[0] in source.inputs
                again = not overwrites and not _stays_in_registers(value, source, op)
            else:
                again = len(value.users.keys() & group.members.keys()) > 1
            if again and map.used_dims().issuperset(loops[loop] for loop in group.loops):
                found.add(value)
    return found


def _stays_in_registers(result: ir.Value, op: linalg.Generic, user: linalg.Generic) -> bool:
    """Whether a member's result will need no temporary."""
    if "reduction" not in op.iterator_types or not generics.is_elementwise(user) or len(result.users) > 1:
        return False
    read = user.indexing_maps[user.operands.index(result)]
    return read.results[-1:] == user.indexing_maps[-1].results[-1:] and costs.instructions(user) < costs.HEAVY_BODY


def _runs_along(op: linalg.Generic, loop: int) -> bool:
    """Whether a loop is the last dimension of one of the op's main operands, so that vectors may lie along it."""
    rank = max(len(map.results) for map in op.indexing_maps)
    return rank > 1 and any(map.results[rank - 1 :] == (ir.AffineDim(loop),) for map in op.indexing_maps)


def _transposed_sides(group: Group) -> dict[int, int]:
    """Tile sizes for a transposition whose rows fall in the same cache sets, so that few of them fit at once."""
    op = group.root
    written = op.indexing_maps[-1].positions() if len(group.members) == 1 and generics.is_elementwise(op) else None
    for value, map in zip(op.inputs, op.indexing_maps):
        read = map.positions()
        if written and read and written[-1] in read[:-1] and costs.rows_collide(value.type):
            return dict.fromkeys((read[-1], written[-1]), _TRANSPOSED_SIDE)
    return {}


def _shared_bytes(plans: dict[linalg.Generic, Contraction]) -> int:
    return sum(plan.shared_bytes for plan in plans.values())


def _bytes(value: ir.Value) -> int:
    return math.prod(nominal(getattr(value.type, "shape", ()))) * ir.element_bytes(value.type)


def _even_size(extent: int, granule: int, wanted: float) -> int:
    """A multiple of the granule that is about `wanted`, and divides the extent if one near it does."""
    most = max(int(wanted) // granule, 1)
    sizes = (blocks * granule for blocks in range(most, most // 2, -1))
    return next((size for size in sizes if extent % size == 0), most * granule)
