"""`Export` for the nvvm ops that LLVM reasons about: ops in, calls of its intrinsics out."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tierce import ir
from tierce_cuda.dialects import nvvm
from tierce_gpu.llvm_targets.export import spell_range
from tierce_llvm.export import Emitter, Export

_NAMES: dict[type[ir.Operation], Callable[[Any], str]] = {
    nvvm.Shfl: lambda op: f"shfl.sync.{op.kind}.{op.val.type}{'p' * op.return_value_and_is_valid}",
    nvvm.VoteSync: lambda op: f"vote.{op.kind}.sync",
    nvvm.Redux: lambda op: f"redux.sync.{op.kind}{'.abs' * op.abs}{'.NaN' * op.nan}",
    nvvm.SyncWarp: lambda op: "bar.warp.sync",
    nvvm.RcpApproxFtzF32: lambda op: "rcp.approx.ftz.f",
    nvvm.Mapa: lambda op: "mapa.shared.cluster" if op.a.type is nvvm.SHARED else "mapa",
}
"""Of the intrinsics that take an op's operands as they are."""


@Export.register(*_NAMES)
def _intrinsic(op: ir.Operation, emitter: Emitter) -> None:
    emitter.call_intrinsic(op, f"llvm.nvvm.{_NAMES[type(op)](op)}", emitter.typed_all(op.operands))


@Export.register(nvvm.Register)
def _register(op: nvvm.Register, emitter: Emitter) -> None:
    emitter.call_intrinsic(op, f"llvm.{op.name}", "", spell_range(op.range, op.result.type))


def _barrier_call(op: ir.Operation, action: str, emitter: Emitter) -> tuple[str, str]:
    """The intrinsic's name, and the arguments that say which barrier it is and for how many threads."""
    number, count = getattr(op, "barrier_id", None), getattr(op, "number_of_threads", None)
    name, barrier = f"llvm.nvvm.barrier.cta.{action}.aligned", emitter.typed(number) if number else "i32 0"
    return (f"{name}.count", f"{barrier}, {emitter.typed(count)}") if count else (f"{name}.all", barrier)


@Export.register(nvvm.BarrierArrive)
def _arrive(op: nvvm.BarrierArrive, emitter: Emitter) -> None:
    emitter.call_intrinsic(op, *_barrier_call(op, "arrive", emitter))


@Export.register(nvvm.Barrier0, nvvm.Barrier)
def _barrier(op: ir.Operation, emitter: Emitter) -> None:
    if not (isinstance(op, nvvm.Barrier) and op.predicate):
        emitter.call_intrinsic(op, *_barrier_call(op, "sync", emitter))
        return
    name, arguments = _barrier_call(op, f"red.{op.reduction}", emitter)
    holds = emitter.local(f"icmp ne {emitter.typed(op.predicate)}, 0")
    call = f"@{name}({arguments}, i1 {holds})"
    if op.reduction == "popc":
        emitter.write(op, f"call i32 {call}")
    else:
        emitter.write(op, f"zext i1 {emitter.local(f'call i1 {call}')} to i32")
