"""`cpu-tile-and-fuse`: forms fusion groups, and tiles each once for the threads and once for the caches."""

from __future__ import annotations

from tierce import ir
from tierce.rewrite import Rewriter
from tierce_cpu.machine import describe
from tierce_cpu.marks import KERNEL
from tierce_cpu.schedule import packing
from tierce_cpu.schedule.straightening import straighten
from tierce_cpu.schedule.tile_sizes import TileSizes
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.analysis import generics
from tierce_linalg.transforms.analysis.independence import INDEPENDENT
from tierce_linalg.transforms.analysis.ordering import must_keep_order
from tierce_linalg.transforms.fusion import fuse_producers
from tierce_linalg.transforms.graph.constants import constant_values, entry_function, precomputed
from tierce_linalg.transforms.graph.groups import Group, find_groups
from tierce_linalg.transforms.tiling import tile
from tierce_std.dialects import scf
from tierce_std.dialects.mixed import Size
from tierce_tensor.dialects import tensor

_STRETCH = "tierce.stretch"
"""On a deep contraction until its tiles are made: the loop and size of `Contraction.stretch`."""


def tile_and_fuse(op: ir.Operation, *, entry: str = "main", cpu: str = "") -> None:
    """Contractions whose operands should be packed are marked for `cpu-pack`."""
    function = entry_function(op, entry)
    machine, constants = describe(cpu), constant_values(function)
    for inner in filter(generics.on_tensors, op.walk()):
        straighten(inner, machine, constants)
    choices = TileSizes(machine, constant_values(function))  # the transposes of weights are constants too
    ops = list(filter(generics.on_tensors, op.walk()))
    ordered = set(filter(must_keep_order, ops))
    skipped = precomputed(function) | ordered
    for inner in ops:
        if inner not in ordered:
            inner.attributes[INDEPENDENT] = ir.unit
    for block in filter(None, dict.fromkeys(inner.parent for inner in ops)):
        for group in list(find_groups(block, skipped.__contains__, choices.accepts)):
            _tile_group(group, choices)


def _tile_group(group: Group, choices: TileSizes) -> None:
    root, axes = group.root, choices.axes(group)
    for op, plan in choices.plans(group).items():
        if plan.packed:
            packing.request_panels(op, plan)
        if plan.stretch:
            op.attributes[_STRETCH] = ir.DenseArrayAttr(ir.i64, plan.stretch)
    _update_in_place(group)
    rewriter = Rewriter.ahead_of(root)
    tasks: dict[int, Size] = {}
    if root.enclosing(scf.Forall) is None:
        tasks = choices.tasks(group, axes, rewriter)
    levels = [(tasks, True), (choices.cache_tile(group, axes, tasks), False)]
    members, outermost = set(group.members), True
    for sizes, parallel in levels:
        if not sizes or 0 in root.static_loop_ranges():
            continue
        count = len(root.iterator_types)
        order = [axis.loop for axis in axes]
        order += [loop for loop in range(count) if loop not in order]
        with rewriter.before(root):
            tiled = tile(
                root, [sizes.get(loop, 0) for loop in range(count)], rewriter, parallel=parallel, interchange=order
            )
            fused = fuse_producers(tiled.loops[0], rewriter, members.__contains__)
        if outermost:
            tiled.loops[0].attributes[KERNEL] = ir.unit
        assert isinstance(tiled.op, linalg.Generic)
        root, members, outermost = tiled.op, {op for op in fused if isinstance(op, linalg.Generic)}, False
    for op in {root, *members}:
        _take_in_stretches(op, outermost)


def _take_in_stretches(op: linalg.Generic, is_kernel: bool) -> None:
    if isinstance(stretch := op.attributes.pop(_STRETCH, None), ir.DenseArrayAttr) and op.parent:
        loop, size = stretch.values
        (deep,) = tile(op, [0] * loop + [size], Rewriter.ahead_of(op)).loops
        if is_kernel:
            deep.attributes[KERNEL] = ir.unit


def _update_in_place(group: Group) -> None:
    """Let an elementwise member overwrite a temporary that it is the last to read, so that less is in the cache."""
    for op in filter(generics.is_elementwise, group.members):
        if op.reads(-1) or not isinstance(op.inits[0].owner, tensor.Empty):
            continue
        for value, map in zip(op.inputs, op.indexing_maps):
            source = value.owner
            alike = value.type is op.result.type and map is op.indexing_maps[-1] and op.operands.count(value) == 1
            if alike and generics.is_elementwise(source) and source in group.members:
                others = [user for user in value.users if user is not op]
                if all(user.is_before(op) and value not in user.operands[-1:] for user in others):
                    op.set_operand(len(op.inputs), value)
                    break
