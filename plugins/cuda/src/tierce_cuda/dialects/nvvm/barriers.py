"""The barriers of a workgroup, of a cluster, and between grids."""

from __future__ import annotations

from tierce import ir
from tierce.dialect import (
    Kind,
    attribute,
    flag,
    operand,
    optional_attribute,
    optional_operand,
    optional_result,
    template,
)
from tierce_cuda.dialects.nvvm.base import Instruction, bare, dialect

Barrier0 = bare("barrier0", "Waits for the workgroup, and makes its writes visible to it.")


_Case = dialect.enum("reduction", ["popc", "and", "or"], bracketed=True)
_Reduction = Kind[str](_Case.description, _Case.accepts, _Case.unwrap, _Case.wrap, starts=lambda p: p.token[:1] == "#")
"""Always spelled in full."""


@dialect.op(
    format="""(`id` `=` $barrier_id^)? (`number_of_threads` `=` $number_of_threads^)?
        ($reduction^ $predicate)? (`->` type($reduced)^)? attr-dict"""
)
class Barrier(Instruction):
    """Waits at one of the workgroup's sixteen barriers, for all its threads or so many, and may combine a condition."""

    barrier_id, number_of_threads = optional_operand(ir.i32), optional_operand(ir.i32)
    predicate, reduction = optional_operand(ir.i32), optional_attribute(_Reduction, key="reductionOp")
    reduced = optional_result(ir.i32)

    def verify(self) -> None:
        if self.number_of_threads and not self.barrier_id:
            raise self.error("has a number of threads, but its barrier id is missing")
        if len({each is None for each in (self.predicate, self.reduction, self.reduced)}) > 1:
            raise self.error("needs all or none of a reduction, its predicate and a result")


@dialect.op("barrier.arrive", format="(`id` `=` $barrier_id^)? `number_of_threads` `=` $number_of_threads attr-dict")
class BarrierArrive(Instruction):
    """Arrives at a barrier without waiting."""

    barrier_id, number_of_threads = optional_operand(ir.i32), operand(ir.i32)


@template(format="attr-dict")
class ClusterBarrier(Instruction):
    """One half of the barrier of a cluster."""

    since = 90
    aligned = flag()


ClusterArrive = dialect.derive(ClusterBarrier, "cluster.arrive", summary="Arrives at the cluster's barrier.")
ClusterArriveRelaxed = dialect.derive(
    ClusterBarrier, "cluster.arrive.relaxed", summary="Arrives at the cluster's barrier without ordering memory."
)
ClusterWait = dialect.derive(ClusterBarrier, "cluster.wait", summary="Waits until all the cluster has arrived.")


@dialect.op(format="$kind attr-dict")
class Griddepcontrol(Instruction):
    """Waits for the grids that this one depends on, or lets those that depend on it start."""

    since = 90
    kind = attribute(dialect.enum("grid_dep_action", ["wait", "launch_dependents"], bracketed=False))
