"""Lowers gpu's mma ops to cooperative matrices."""

from __future__ import annotations

from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce_gpu.dialects import gpu
from tierce_gpu_spirv.transforms.to_spirv.buffers import element, locate
from tierce_gpu_spirv.transforms.to_spirv.emitter import Emitter, Pieces, ToSPIRV


def _matrix_place(e: Emitter, op: Any, source: ir.Value) -> tuple[ir.Value, dict[str, Any]]:
    buffer, position = locate(e, source, op.indices)
    layout = {
        "matrix_layout": "ColumnMajor" if op.transpose else "RowMajor",
        "stride": e.constant(op.lead_dimension, ir.i32),
    }
    return element(e, buffer.pointer(buffer.stored), position), layout


@ToSPIRV.register(gpu.SubgroupMmaLoadMatrix)
def _load_matrix(op: gpu.SubgroupMmaLoadMatrix, e: Emitter) -> Pieces:
    pointer, layout = _matrix_place(e, op, op.src_memref)
    return [e("KHR.CooperativeMatrixLoad", pointer, result=e.types(op.result.type)[0], **layout)]


@ToSPIRV.register(gpu.SubgroupMmaStoreMatrix)
def _store_matrix(op: gpu.SubgroupMmaStoreMatrix, e: Emitter) -> None:
    pointer, layout = _matrix_place(e, op, op.dst_memref)
    e("KHR.CooperativeMatrixStore", pointer, e.one(op.src), **layout)


@ToSPIRV.register(gpu.SubgroupMmaCompute)
def _multiply_matrices(op: gpu.SubgroupMmaCompute, e: Emitter) -> Pieces:
    signs = (getattr(value.type.element, "signedness", "u") != "u" for value in (*op.operands, op.result))
    signed = {f"{name}Signed" for name, sign in zip(("A", "B", "C", "Result"), signs, strict=True) if sign}
    return [e("KHR.CooperativeMatrixMulAdd", *e.flat(op.operands), signed or None)]


_MATRIX_OPS = {"addf": "FAdd", "subf": "FSub", "mulf": "FMul", "divf": "FDiv", "negatef": "FNegate", "extf": "FConvert"}
_MATRIX_OPS |= {"addi": "IAdd", "subi": "ISub", "muli": "IMul", "divs": "SDiv", "divu": "UDiv", "negates": "SNegate"}


@ToSPIRV.register(gpu.SubgroupMmaElementwise)
def _matrix_elementwise(op: gpu.SubgroupMmaElementwise, e: Emitter) -> Pieces:
    if op.op_type not in _MATRIX_OPS:
        raise Error(f"applies {op.op_type}, which cooperative matrices lack")
    return [e(_MATRIX_OPS[op.op_type], *e.flat(op.args), result=e.types(op.result.type)[0])]


ToSPIRV.register(gpu.SubgroupMmaConstantMatrix)(
    lambda op, e: [e("CompositeConstruct", e[op.value], result=e.types(op.result.type)[0])]
)
