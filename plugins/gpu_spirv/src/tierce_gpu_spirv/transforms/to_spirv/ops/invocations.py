"""Lowers the gpu ops with which an invocation learns its place, waits for its workgroup, or prints."""

from __future__ import annotations

from tierce import ir
from tierce.diagnostics import Error
from tierce.ir.symbols import fresh_name
from tierce_gpu.dialects import gpu
from tierce_gpu_spirv.dialects import spirv
from tierce_gpu_spirv.transforms.to_spirv.buffers import element
from tierce_gpu_spirv.transforms.to_spirv.emitter import Emitter, Pieces, ToSPIRV

_BUILT_INS: dict[type[ir.Operation], str] = {
    gpu.ThreadId: "LocalInvocationId",
    gpu.BlockId: "WorkgroupId",
    gpu.BlockDim: "WorkgroupSize",
    gpu.GridDim: "NumWorkgroups",
    gpu.GlobalId: "GlobalInvocationId",
    gpu.SubgroupId: "SubgroupId",
    gpu.NumSubgroups: "NumSubgroups",
    gpu.SubgroupSize: "SubgroupSize",
    gpu.LaneId: "SubgroupLocalInvocationId",
}


def _built_in(e: Emitter, name: str, type: ir.Type = ir.i32) -> ir.Value:
    return e("Load", e.address(name, f"__builtin__{name}__", spirv.PointerType(type, "Input"), built_in=name))


def lane_id(e: Emitter) -> ir.Value:
    return _built_in(e, _BUILT_INS[gpu.LaneId])


@ToSPIRV.register(*_BUILT_INS)
def _query(op: ir.Operation, e: Emitter) -> Pieces:
    name = _BUILT_INS[type(op)]
    if not isinstance(op, gpu.AxisQuery):
        return [e.resize(_built_in(e, name), e.index)]
    if name == "WorkgroupSize" and e.workgroup_size:
        return [e.position(e.workgroup_size[op.axis])]
    word = ir.i64 if e.module.addressing_model == "Physical64" else ir.i32
    return [e.resize(e.lane(_built_in(e, name, ir.VectorType((3,), word)), op.axis), e.index)]


@ToSPIRV.register(gpu.Barrier)
def _barrier(op: gpu.Barrier, e: Emitter) -> None:
    buffers = "CrossWorkgroupMemory" if e.is_kernel else "UniformMemory"
    flushes = ("MakeAvailable", "MakeVisible") if e.module.memory_model == "Vulkan" else ()
    e("ControlBarrier", "Workgroup", "Workgroup", {"AcquireRelease", "WorkgroupMemory", buffers, *flushes})


@ToSPIRV.register(gpu.Printf)
def _printf(op: gpu.Printf, e: Emitter) -> None:
    if not e.is_kernel:
        raise Error("has no instruction in a Vulkan shader; gpu-lower-printf makes it write to a buffer")
    data = op.format.encode(errors="surrogateescape") + b"\0"
    letters = [e.declare(spirv.SpecConstant(fresh_name(e.module, "letter"), ir.IntegerAttr.of(c, ir.i8))) for c in data]
    type = spirv.ArrayType(len(data), ir.i8)
    text = e.declare(
        spirv.SpecConstantComposite(ir.TypeAttr(type), fresh_name(e.module, "text"), [c.sym_name for c in letters])
    )
    pointer = e.address(op, "format", spirv.PointerType(type, "UniformConstant"), initializer=text.sym_name)
    values = [
        e.resize(x, ir.i32, x.type is not ir.i1) if x.type in (ir.i1, ir.i8, ir.i16) else x for x in e.flat(op.args)
    ]
    e("CL.printf", element(e, pointer, 0), values, result=ir.i32)
