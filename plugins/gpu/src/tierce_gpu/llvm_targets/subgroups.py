"""The gpu dialect's ids, barriers and exchanges between lanes in; the ops that a vendor's `Subgroup` builds out."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

from tierce import ir
from tierce.rewrite import constant_int
from tierce_gpu.dialects import gpu
from tierce_gpu.lanes import Lanes
from tierce_std.dialects import arith, cf

_SHUFFLE_MODES = {"xor": arith.XOrI, "up": arith.SubI, "down": arith.AddI}

SourceLane = Callable[[ir.Value], ir.Value]
"""From a lane's number, builds that of the lane which it reads."""


class Subgroup(Lanes):
    """Builds what replaces one op."""

    @abstractmethod
    def barrier(self) -> ir.Operation: ...

    @abstractmethod
    def broadcast(self, op: gpu.SubgroupBroadcast) -> ir.Value: ...

    @abstractmethod
    def reduce(self, op: gpu.SubgroupReduce) -> ir.Value: ...

    @abstractmethod
    def exchange(self, value: ir.Value, width: ir.Value, source_of: SourceLane) -> list[ir.Value]:
        """The value of another of the first `width` lanes, and whether there is such a lane."""

    def shuffled(self, op: gpu.Shuffle, lane: ir.Value) -> ir.Value:
        """The lane that this one reads."""
        return op.offset if op.mode == "idx" else self.apply(_SHUFFLE_MODES[op.mode], lane, op.offset)

    def shuffle(self, op: gpu.Shuffle) -> list[ir.Value]:
        self.check_width(op, constant_int(op.width))
        return self.exchange(op.value, op.width, partial(self.shuffled, op))


def _rotate(op: gpu.Rotate, subgroup: Subgroup) -> list[ir.Value]:
    subgroup.check_width(op, op.width)
    return subgroup.exchange(op.value, subgroup.constant(op.width), partial(subgroup.rotated, op))


def _reduce(op: gpu.SubgroupReduce, subgroup: Subgroup) -> list[ir.Value]:
    subgroup.check_width(op, (op.cluster_size or subgroup.size) * op.cluster_stride)
    return [subgroup.reduce(op)]


def _barrier(op: gpu.Barrier, subgroup: Subgroup) -> list[ir.Value]:
    subgroup.b.insert(subgroup.barrier())
    return []


_RULES: dict[type[ir.Operation], Callable[[Any, Subgroup], list[ir.Value]]] = {
    gpu.Shuffle: lambda op, subgroup: subgroup.shuffle(op),
    gpu.Rotate: _rotate,
    gpu.SubgroupBroadcast: lambda op, subgroup: [subgroup.broadcast(op)],
    gpu.SubgroupReduce: _reduce,
    gpu.Barrier: _barrier,
    cf.Assert: lambda op, subgroup: subgroup.trap_unless(op.condition),
    **dict.fromkeys(Lanes.QUERIES, lambda op, subgroup: [subgroup.answer(op)]),
}


def lower_subgroup_ops(scope: ir.Operation, subgroup_at: Callable[[ir.Operation], Subgroup]) -> None:
    for op in scope.walk():
        if rule := _RULES.get(type(op)):
            subgroup = subgroup_at(op)
            subgroup.b.replace(op, rule(op, subgroup))
