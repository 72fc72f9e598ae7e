"""`Portable` for amdgpu's buffer loads and stores: each element moves if it is inside the memref's extent."""

from __future__ import annotations

from collections.abc import Iterator

from tierce import ir
from tierce.rewrite import Builder
from tierce_gpu.transforms.device_code.kernels import when
from tierce_gpu.transforms.device_code.portable import Portable
from tierce_rocdl.dialects import amdgpu
from tierce_rocdl.transforms.views import View
from tierce_std.dialects import arith, memref, scf
from tierce_vector.dialects import vector


def _elements(op: amdgpu.BufferAccess, b: Builder) -> Iterator[tuple[ir.Value, ir.Value, ir.Value]]:
    """For each element: a memref of rank 1, the position there, and whether that is inside."""
    view = View(b, op.memref)
    start, limit = view.start_of(op), view.extent()
    flat = b.insert(memref.ReinterpretCast.build(view.base, view.offset, [limit], [1])).result
    for lane in range(op.value.type.size if isinstance(op.value.type, ir.VectorType) else 1):
        position = view.apply(arith.AddI, start, lane)
        yield flat, position, b(arith.CmpI(position, limit, "ult"))


@Portable.register(amdgpu.RawBufferLoad)
def _load(op: amdgpu.RawBufferLoad, b: Builder) -> list[ir.Value]:
    type, lanes = op.value.type, []
    for flat, position, inside in _elements(op, b):
        branch = b.insert(scf.If.build(inside, [flat.type.element], with_else=True))
        with b.at(branch.then_region.block):
            b.insert(scf.Yield([b(memref.Load(flat, [position]))]))
        with b.at(branch.else_region.block):
            b.insert(scf.Yield([arith.constant(b, 0, flat.type.element)]))
        lanes.append(branch.result)
    return [b(vector.FromElements(lanes, result=type))] if isinstance(type, ir.VectorType) else lanes


@Portable.register(amdgpu.RawBufferStore)
def _store(op: amdgpu.BufferAccess, b: Builder) -> list[ir.Value]:
    for lane, (flat, position, inside) in enumerate(_elements(op, b)):
        value = b(vector.Extract.build(op.value, [lane])) if isinstance(op.value.type, ir.VectorType) else op.value
        when(b, inside).insert(memref.Store(value, flat, [position]))
    return []
