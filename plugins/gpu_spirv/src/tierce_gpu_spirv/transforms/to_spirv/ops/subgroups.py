"""Lowers the gpu ops with which the lanes of a subgroup exchange and reduce values."""

from __future__ import annotations

from tierce import ir
from tierce.diagnostics import Error
from tierce.rewrite import constant_int
from tierce_gpu.dialects import gpu
from tierce_gpu_spirv.transforms.to_spirv.emitter import Emitter, Pieces, ToSPIRV
from tierce_gpu_spirv.transforms.to_spirv.formulas import combine
from tierce_gpu_spirv.transforms.to_spirv.ops.invocations import lane_id


def _fit(e: Emitter, lanes: int | None) -> None:
    if (lanes or 0) > (size := e.target.limits.subgroup_size):
        raise Error(f"spans {lanes} lanes, but the target's subgroups have {size}; gpu-lower-collectives emulates it")


def _from_lane(e: Emitter, value: ir.Value, source: ir.Value, width: ir.Value) -> tuple[Pieces, Pieces]:
    _fit(e, constant_int(width))
    valid = e("ULessThan", source, width)
    source = e("Select", valid, source, lane_id(e))
    return [e("GroupNonUniformShuffle", piece, source, "Subgroup") for piece in e[value]], [valid]


@ToSPIRV.register(gpu.Shuffle)
def _shuffle(op: gpu.Shuffle, e: Emitter) -> tuple[Pieces, Pieces]:
    source = e.one(op.offset)
    if name := {"xor": "BitwiseXor", "up": "ISub", "down": "IAdd"}.get(op.mode):
        source = e(name, lane_id(e), source)
    return _from_lane(e, op.value, source, e.one(op.width))


@ToSPIRV.register(gpu.Rotate)
def _rotate(op: gpu.Rotate, e: Emitter) -> tuple[Pieces, Pieces]:
    lane, width = lane_id(e), e.constant(op.width, ir.i32)
    rotated, _ = _from_lane(e, op.value, e("UMod", e("IAdd", lane, op.offset), width), width)
    return rotated, [e("ULessThan", lane, width)]


@ToSPIRV.register(gpu.SubgroupBroadcast)
def _broadcast(op: gpu.SubgroupBroadcast, e: Emitter) -> Pieces:
    own = lane_id(e)
    lane = e.one(op.lane) if op.lane else e("GroupNonUniformUMin", own, None, "Subgroup", "Reduce")
    return [e("GroupNonUniformShuffle", piece, lane, "Subgroup") for piece in e[op.src]]


_REDUCTIONS = {"add": "IAdd", "mul": "IMul", "and": "BitwiseAnd", "or": "BitwiseOr", "xor": "BitwiseXor"}
_REDUCTIONS |= {"minsi": "SMin", "maxsi": "SMax", "minui": "UMin", "maxui": "UMax"}


@ToSPIRV.register(gpu.SubgroupReduce)
def _reduce(op: gpu.SubgroupReduce, e: Emitter) -> Pieces:
    cluster, stride = op.cluster_size, op.cluster_stride or 1
    _fit(e, cluster and cluster * stride)
    if cluster and (stride > 1 or not e.target.has("GroupNonUniformClustered")):
        return [_reduce_by_shuffles(e, op.op, piece, cluster, stride) for piece in e[op.value]]
    return [_reduce_natively(e, op.op, piece, cluster) for piece in e[op.value]]


def _reduce_by_shuffles(e: Emitter, kind: str, x: ir.Value, cluster: int, stride: int) -> ir.Value:
    for step in range(cluster.bit_length() - 1):
        other = e("GroupNonUniformShuffleXor", x, e.constant(stride << step, ir.i32), "Subgroup")
        x = combine(e, kind, x, other)
    return x


def _reduce_natively(e: Emitter, kind: str, x: ir.Value, cluster: int | None) -> ir.Value:
    def reduce(name: str, value: ir.Value) -> ir.Value:
        size = e.constant(cluster, ir.i32) if cluster else None
        return e(f"GroupNonUniform{name}", value, size, "Subgroup", "ClusteredReduce" if cluster else "Reduce")

    scalar = ir.element_type(x.type)
    if scalar is ir.i1:
        return e.resize(reduce(_REDUCTIONS[kind], e.resize(x, ir.i32, signed=kind.endswith("si"))), ir.i1)
    if not isinstance(scalar, ir.FloatType):
        return reduce(_REDUCTIONS[kind], x)
    if kind in ("add", "mul"):
        return reduce(f"F{kind.title()}", x)
    # SPIR-V's own minimum and maximum settle neither NaN nor the sign of zero. Integers in the floats' order do.
    last_bit = scalar.width - 1
    greatest = (1 << last_bit) - 1

    def ordered(bits: ir.Value) -> ir.Value:
        return e("BitwiseXor", bits, e("BitwiseAnd", e("ShiftRightArithmetic", bits, last_bit), greatest))

    key = e("Select", e("IsNan", x), greatest if kind in ("maximumf", "minnumf") else ~greatest, ordered(e.bits(x)))
    return e.bitcast(ordered(reduce("SMax" if kind.startswith("max") else "SMin", key)), scalar)
