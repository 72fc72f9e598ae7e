"""The barriers in workgroup memory, and the fences, that order asynchronous copies."""

from __future__ import annotations

from tierce import ir
from tierce.dialect import (
    Bool,
    any_of,
    attribute,
    operand,
    optional_attribute,
    optional_operand,
    optional_result,
    result,
)
from tierce_cuda.dialects.nvvm.base import CLUSTER, GENERIC, PREDICATE, SHARED, Instruction, bare, dialect

_Near, _Anywhere = any_of(GENERIC, SHARED), any_of(GENERIC, SHARED, CLUSTER)
_Scope = dialect.enum("mem_scope", ["cta", "cluster", "gpu", "sys"], bracketed=True)


@dialect.op("mbarrier.init", format=f"$addr `,` $count {PREDICATE} attr-dict `:` type(operands)")
class MBarrierInit(Instruction):
    """Makes a barrier, each phase of which waits for so many arrivals."""

    since = 80
    addr, count, predicate = operand(_Near), operand(ir.i32), optional_operand(ir.i1)


@dialect.op("mbarrier.inval", format="$addr attr-dict `:` type($addr)")
class MBarrierInval(Instruction):
    """Ends a barrier, so that its memory may hold something else."""

    since = 80
    addr = operand(_Near)


class Arrival(Instruction):
    """An arrival, which may give the state of the barrier's phase."""

    __slots__ = ()

    def verify(self) -> None:
        if self.results and self.operands[0].type is CLUSTER:
            raise self.error("cannot return a value for a barrier in another workgroup's memory")


@dialect.op("mbarrier.arrive", format="$addr (`,` $count^)? attr-dict `:` type($addr) (`->` type($state)^)?")
class MBarrierArrive(Arrival):
    """Arrives at a barrier."""

    since = 80
    addr, count, state = operand(_Anywhere), optional_operand(ir.i32), optional_result(ir.i64)
    scope, relaxed = attribute(_Scope, default="cta"), attribute(Bool, default=False)


@dialect.op(
    "mbarrier.arrive.expect_tx",
    format=f"$addr `,` $txcount {PREDICATE} attr-dict `:` type(operands) (`->` type($state)^)?",
)
class MBarrierArriveExpectTx(Arrival):
    """Arrives at a barrier, whose phase then also waits for copies of so many bytes."""

    since = 90
    addr, txcount, predicate = operand(_Anywhere), operand(ir.i32), optional_operand(ir.i1)
    scope, state = attribute(_Scope, default="cta"), optional_result(ir.i64)
    relaxed = attribute(Bool, default=False)


@dialect.op("mbarrier.try_wait.parity", format="$addr `,` $phase `,` $ticks attr-dict `:` type(operands)")
class MBarrierTryWaitParity(Instruction):
    """Waits until the phase of this parity has ended."""

    since = 90
    addr, phase, ticks = operand(_Near), operand(ir.i32), operand(ir.i32)


@dialect.op("mbarrier.test.wait", format="$addr `,` $state attr-dict `:` type(operands) `->` type($result)")
class MBarrierTestWait(Instruction):
    """Says whether a phase, given by its state or its parity, has ended."""

    since = 80
    addr, state, result = operand(_Near), operand(any_of(ir.i64, ir.i32)), result(ir.i1)
    scope, relaxed = attribute(_Scope, default="cta"), attribute(Bool, default=False)


FenceMbarrierInit = bare("fence.mbarrier.init", "Shows the cluster the barriers that were made.", 90)
FenceScCluster = bare("fence.sc.cluster", "Orders memory accesses for the cluster.", 90)


@dialect.op("fence.proxy", format="attr-dict")
class FenceProxy(Instruction):
    """Orders ordinary accesses with those of the copy engine and the tensor cores."""

    since = 90
    kind = attribute(dialect.enum("proxy_kind", ["alias", "async", "async.global", "async.shared"], bracketed=True))
    space = optional_attribute(dialect.enum("shared_space", ["cta", "cluster"], bracketed=True))

    def verify(self) -> None:
        if (self.kind == "async.shared") != (self.space is not None):
            raise self.error("has a space if, and only if, its kind is async.shared")
