"""Prepares a region of several blocks, so that each can own its buffers as the one block of a loop does.

Afterwards every edge is a `cf.br`, and every buffer that outlives a block is among the values that it passes.
"""

from __future__ import annotations

from typing import NamedTuple

from tierce import ir
from tierce.interfaces import SuccessorOperands
from tierce.ir.dominance import predecessors
from tierce.rewrite import Builder
from tierce_std.dialects import cf
from tierce_std.dialects.memref import is_memref
from tierce_tensor.transforms.deallocate.flow import Channel, Flow

_Live = dict[ir.Block, dict[ir.Value, None]]
"""For each block, the managed bases from earlier blocks that it or a later one uses, in order."""


class Edges(NamedTuple):
    exits: dict[ir.Block, list[ir.Operation]]
    """For each block that branches, its `cf.br`s. Where it has a choice, each is in a new block that follows it."""
    stand_ins: dict[ir.Block, dict[ir.Value, ir.Value]]
    """For each block, the new argument that keeps alive each buffer from an earlier block."""
    channels: list[Channel]


def _live_on_entry(region: ir.Region, flow: Flow) -> _Live:
    earlier = predecessors(region)
    live: _Live = {block: {} for block in region.blocks}
    for block in region.blocks:
        used = (value for op in block.ops for inner in op.walk() for value in inner.operands if is_memref(value))
        for base in map(flow.base, used):
            pending = [block] if base.block in live and flow.managed_origins(base) else []
            while pending:
                if (reached := pending.pop()) is not base.block and base not in live[reached]:
                    live[reached][base] = None
                    pending += earlier[reached]
    return live


def _split(end: ir.Operation, region: ir.Region, live: _Live) -> list[ir.Operation]:
    """Put a new block on each edge of a branch with a choice. Gives the `cf.br`s that end them."""
    branches: list[ir.Operation] = []
    passed = SuccessorOperands.of(end)
    for number, target in enumerate(end.successors):
        original = target.arguments[: len(target.arguments) - len(live[target])]
        block = region.insert(ir.Block(argument.type for argument in original))
        values = [end.operands[i] for i in passed(end, number)] if passed else block.arguments
        branches.append(Builder(block, None, end.location).insert(cf.Branch(values, target)))
    end.successors = tuple(branch.parent for branch in branches if branch.parent)
    return branches


def prepare_edges(region: ir.Region, flow: Flow) -> Edges:
    live = _live_on_entry(region, flow)
    edges = Edges({}, {block: {} for block in live}, [])
    senders: dict[ir.Block, list[ir.Operation]] = {block: [] for block in live}
    for block, bases in live.items():
        for base in bases:
            edges.stand_ins[block][base] = argument = block.add_argument(base.type)
            flow.origins[argument] = flow.origins[base]
    for block in live:
        if not (end := block.terminator).successors:
            continue
        edges.exits[block] = [end] if isinstance(end, cf.Branch) else _split(end, region, live)
        for branch in edges.exits[block]:
            (target,) = branch.successors
            branch.set_operands([*branch.operands, *(edges.stand_ins[block].get(base, base) for base in live[target])])
            senders[target].append(branch)
    edges.channels.extend(Channel(senders[block], [block], len(block.arguments)) for block in list(live)[1:])
    return edges
