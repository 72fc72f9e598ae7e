"""`Export` for the nvvm ops that LLVM need only place: ops in, single instructions of inline PTX out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tierce import ir
from tierce.ir.attributes import quote
from tierce_cuda.dialects import nvvm
from tierce_llvm.dialects import llvm
from tierce_llvm.export import Emitter, Export
from tierce_llvm.export.spelling import spell_type

_CONSTRAINTS: dict[ir.Type, str] = {ir.i1: "b", ir.i16: "h", ir.i64: "l", ir.f32: "f", ir.f64: "d"}
_CONSTRAINTS |= {nvvm.GENERIC: "l", nvvm.GLOBAL: "l"}
"""The letter of the class of registers for each type. All other types take the 32 bits of `r`."""
_STATE_SPACES: dict[ir.Type, str] = {nvvm.SHARED: ".shared", nvvm.CLUSTER: ".shared::cluster"}


class _Operands:
    """Numbers the operands of an instruction as its text asks for them. The results come first."""

    def __init__(self, op: ir.Operation, emitter: Emitter) -> None:
        self.emitter = emitter
        self.types = [type for result in op.results for type in nvvm.registers_of(result.type)]
        self.constraints = [f"={_CONSTRAINTS.get(type, 'r')}" for type in self.types]
        self.arguments: list[str] = []
        self.results = "{" + ", ".join(f"${i}" for i in range(len(self.types))) + "}"

    def _add(self, constraint: str, argument: str) -> str:
        self.constraints.append(constraint)
        self.arguments.append(argument)
        return f"${len(self.constraints) - 1}"

    def __call__(self, value: ir.Value) -> str:
        typed = self.emitter.typed(value)
        if value.type in _STATE_SPACES:
            typed = f"i32 {self.emitter.local(f'ptrtoint {typed} to i32')}"
        return self._add(_CONSTRAINTS.get(value.type, "r"), typed)

    def optional(self, *values: ir.Value | None) -> str:
        return "".join(f", {self(value)}" for value in values if value)

    def vector(self, values: Iterable[ir.Value]) -> str:
        return "{" + ", ".join(map(self, values)) + "}"

    def tie(self, struct: ir.Value) -> None:
        """The results start out as the members of a struct."""
        for i, type in enumerate(self.types):
            member = self.emitter.local(f"extractvalue {self.emitter.typed(struct)}, {i}")
            self._add(str(i), f"{spell_type(type)} {member}")


def _space(address: ir.Value) -> str:
    return _STATE_SPACES.get(address.type, "")


def _arrive(
    op: nvvm.MBarrierArrive | nvvm.MBarrierArriveExpectTx, use: _Operands, kind: str, count: ir.Value | None
) -> str:
    order = "" if op.scope == "cta" else f".release.{op.scope}"
    state = "$0" if op.results else "_"
    return f"mbarrier.{kind}{order}{_space(op.addr)}.b64 {state}, [{use(op.addr)}]{use.optional(count)}"


def _wait(op: nvvm.MBarrierTryWaitParity, use: _Operands) -> str:
    attempt = f"mbarrier.try_wait.parity{_space(op.addr)}.b64 ended, [{use(op.addr)}], {use(op.phase)}, {use(op.ticks)}"
    return f"{{ .reg .pred ended; again: {attempt}; @!ended bra again; }}"


def _test(op: nvvm.MBarrierTestWait, use: _Operands) -> str:
    kind = f"test_wait{'.parity' * (op.state.type is ir.i32)}{'' if op.scope == 'cta' else f'.acquire.{op.scope}'}"
    return f"mbarrier.{kind}{_space(op.addr)}.b64 $0, [{use(op.addr)}], {use(op.state)}"


def _box(
    op: nvvm.CpAsyncBulkTensorGlobalToSharedCluster | nvvm.CpAsyncBulkTensorSharedCTAToGlobal, use: _Operands
) -> str:
    return f"[{use(op.tma_descriptor)}, {use.vector(op.coordinates)}]"


def _load_box(op: nvvm.CpAsyncBulkTensorGlobalToSharedCluster, use: _Operands) -> str:
    offsets, mask, hint = op.im2col_offsets, op.multicast_mask, op.l2_cache_hint
    name = f"cp.async.bulk.tensor.{len(op.coordinates)}d.shared::cluster.global{'.im2col' * bool(offsets)}"
    name += f".mbarrier::complete_tx::bytes{'.multicast::cluster' * bool(mask)}{'.L2::cache_hint' * bool(hint)}"
    places = f"[{use(op.dst_mem)}], {_box(op, use)}, [{use(op.mbar)}]"
    return f"{name} {places}{f', {use.vector(offsets)}' if offsets else ''}{use.optional(mask, hint)}"


def _store_box(op: nvvm.CpAsyncBulkTensorSharedCTAToGlobal, use: _Operands) -> str:
    name = f"cp.async.bulk.tensor.{len(op.coordinates)}d.global.shared::cta.bulk_group"
    name += ".L2::cache_hint" * bool(op.l2_cache_hint)
    return f"{name} {_box(op, use)}, [{use(op.src_mem)}]{use.optional(op.l2_cache_hint)}"


def _matrices(op: nvvm.MatrixAccess, count: int) -> str:
    shape = f"m{op.shape.get('m')}n{op.shape.get('n')}"
    name, order = op.name.removeprefix("nvvm."), ".trans" * (op.layout == "col")
    return f"{name}.sync.aligned.{shape}.x{count}{order}.shared.{op.elt_type}"


def _shape(op: nvvm.Mma | nvvm.WgmmaMmaAsync) -> str:
    return "m{}n{}k{}".format(*op.shape.sizes)


def _warp_product(op: nvvm.Mma, use: _Operands) -> str:
    types = nvvm.type_name(op.result.type), op.type_a, op.type_b, nvvm.type_name(op.c[0].type)
    saturation = "satfinite" if op.overflow == "satfinite" else None
    bit_operation = op.b1_op.replace("_", ".") if op.b1_op and op.b1_op != "none" else None
    words = ["mma.sync.aligned", _shape(op), op.layout_a, op.layout_b, saturation, *types, bit_operation]
    return f"{'.'.join(filter(None, words))} {use.results}, {use.vector(op.a)}, {use.vector(op.b)}, {use.vector(op.c)}"


def _warpgroup_product(op: nvvm.WgmmaMmaAsync, use: _Operands) -> str:
    use.tie(op.inouts)
    name = f"wgmma.mma_async.sync.aligned.{_shape(op)}{'.satfinite' * (op.satfinite == 'satfinite')}"
    name += f".{op.type_d}.{op.type_a}.{op.type_b}{'.and.popc' * (op.type_a == 'b1')}"
    settings = [int(op.scale_d == "one")]
    if op.type_d != "s32":
        settings += [1 if scale == "one" else -1 for scale in (op.scale_a, op.scale_b)]
    if op.type_a in ("f16", "bf16"):
        settings += [int(op.layout_a == "col"), int(op.layout_b == "row")]
    return f"{name} {use.results}, {use(op.descriptor_a)}, {use(op.descriptor_b)}, {', '.join(map(str, settings))}"


_INSTRUCTIONS: dict[type[ir.Operation], str | Callable[[Any, _Operands], str]] = {
    nvvm.FenceMbarrierInit: "fence.mbarrier_init.release.cluster",
    nvvm.FenceScCluster: "fence.sc.cluster",
    nvvm.CpAsyncCommitGroup: "cp.async.commit_group",
    nvvm.CpAsyncBulkCommitGroup: "cp.async.bulk.commit_group",
    nvvm.WgmmaFenceAligned: "wgmma.fence.sync.aligned",
    nvvm.WgmmaGroupSyncAligned: "wgmma.commit_group.sync.aligned",
    nvvm.WgmmaWaitGroupSync: lambda op, use: f"wgmma.wait_group.sync.aligned {op.group}",
    nvvm.WgmmaMmaAsync: _warpgroup_product,
    nvvm.Mma: _warp_product,
    nvvm.LdMatrix: lambda op, use: f"{_matrices(op, op.num)} {use.results}, [{use(op.ptr)}]",
    nvvm.StMatrix: lambda op, use: f"{_matrices(op, len(op.sources))} [{use(op.ptr)}], {use.vector(op.sources)}",
    nvvm.ElectSync: lambda op, use: f"elect.sync _|$0, {use(op.membermask) if op.membermask else -1}",
    nvvm.SetMaxRegister: lambda op, use: f"setmaxnreg.{op.action[:3]}.sync.aligned.u32 {op.reg_count}",
    nvvm.Griddepcontrol: lambda op, use: f"griddepcontrol.{op.kind}",
    nvvm.FenceProxy: lambda op, use: f"fence.proxy.{op.kind}{f'::{op.space}' if op.space else ''}",
    nvvm.MBarrierInit: lambda op, use: f"mbarrier.init{_space(op.addr)}.b64 [{use(op.addr)}], {use(op.count)}",
    nvvm.MBarrierInval: lambda op, use: f"mbarrier.inval{_space(op.addr)}.b64 [{use(op.addr)}]",
    nvvm.MBarrierArrive: lambda op, use: _arrive(op, use, "arrive", op.count),
    nvvm.MBarrierArriveExpectTx: lambda op, use: _arrive(op, use, "arrive.expect_tx", op.txcount),
    nvvm.MBarrierTryWaitParity: _wait,
    nvvm.MBarrierTestWait: _test,
    nvvm.CpAsync: lambda op, use: (
        f"cp.async.{op.modifier}.shared.global [{use(op.dst)}], [{use(op.src)}], {op.size}{use.optional(op.cp_size)}"
    ),
    nvvm.CpAsyncWaitGroup: lambda op, use: f"cp.async.wait_group {op.n}",
    nvvm.CpAsyncBulkWaitGroup: lambda op, use: f"cp.async.bulk.wait_group{'.read' * op.read} {op.group}",
    nvvm.CpAsyncBulkTensorGlobalToSharedCluster: _load_box,
    nvvm.CpAsyncBulkTensorSharedCTAToGlobal: _store_box,
    **dict.fromkeys(
        (nvvm.ClusterArrive, nvvm.ClusterArriveRelaxed, nvvm.ClusterWait),
        lambda op, use: f"barrier.{op.name.removeprefix('nvvm.')}{'.aligned' * op.aligned}",
    ),
}


def _result_type(types: Sequence[ir.Type]) -> str:
    return spell_type(types[0] if len(types) == 1 else llvm.StructType(tuple(types))) if types else "void"


@Export.register(*_INSTRUCTIONS)
def _instruction(op: ir.Operation, emitter: Emitter) -> None:
    use, rule = _Operands(op, emitter), _INSTRUCTIONS[type(op)]
    text = rule if isinstance(rule, str) else rule(op, use)
    if predicate := getattr(op, "predicate", None):
        text = f"@{use(predicate)} {text}"
    if not text.startswith("{"):
        text += ";"
    constraints = ",".join([*use.constraints, "~{memory}"])
    call = f"asm sideeffect {quote(text)}, {quote(constraints)}({', '.join(use.arguments)})"
    emitter.write(op, f"call {_result_type(use.types)} {call} convergent nounwind")
