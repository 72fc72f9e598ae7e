"""`ToLLVM` for the ops of vector that read and write memrefs, in one dimension."""

from __future__ import annotations

from tierce import ir
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering import LLVMConverter, ToLLVM, accesses
from tierce_llvm.transforms.lowering.numbers import lane_numbers, resize
from tierce_llvm.transforms.lowering.types import convert_type, has_rows, stored_type
from tierce_vector.dialects import vector

_Read = vector.MaskedLoad | vector.Gather | vector.ExpandLoad
_Write = vector.MaskedStore | vector.Scatter | vector.CompressStore
_INTRINSICS: dict[type[ir.Operation], str] = {
    vector.MaskedLoad: "masked.load", vector.Gather: "masked.gather", vector.ExpandLoad: "masked.expandload",
    vector.MaskedStore: "masked.store", vector.Scatter: "masked.scatter", vector.CompressStore: "masked.compressstore",
}  # fmt: skip


def _is_consecutive(type: ir.Type, base: ir.Value) -> bool:
    return not has_rows(type) or type is base.type.element


@ToLLVM.register(vector.Load)
def _load(op: vector.Load, b: LLVMConverter) -> None:
    if _is_consecutive(op.result.type, op.base):
        accesses.load(op, b, op.base, op.indices)


@ToLLVM.register(vector.Store)
def _store(op: vector.Store, b: LLVMConverter) -> None:
    if _is_consecutive(op.value.type, op.base):
        accesses.store(op, b, op.value, op.base, op.indices)


def _lane_addresses(b: LLVMConverter, base: ir.Value, start: ir.Value, indices: ir.Value) -> ir.Value:
    strides = b.descriptor(base).strides
    if strides and strides[-1] != 1:
        wide = indices.type.with_element(ir.i64)
        indices = b(llvm.Mul(resize(b, indices, wide, signed=True), b.splat(b.value(strides[-1]), wide)))
    return b(llvm.GEP.build(start, [indices], convert_type(base.type.element)))


def _address(op: _Read | _Write, b: LLVMConverter, type: ir.VectorType) -> tuple[ir.Value, str]:
    """Where the lanes lie, and the intrinsic that reaches them. Those that are off may lie outside, even the first."""
    name = _INTRINSICS[op.__class__]
    if isinstance(op, vector.Gather | vector.Scatter):
        start = accesses.address(b, op.base, op.offsets, inbounds=False)
        return _lane_addresses(b, op.base, start, b.get(op.indices)), name
    start, strides = accesses.address(b, op.base, op.indices, inbounds=False), b.descriptor(op.base).strides
    if not strides or strides[-1] == 1 or type.size == 1:
        return start, name
    if isinstance(op, vector.ExpandLoad | vector.CompressStore):
        raise op.error(f"cannot be lowered to LLVM, as the last stride of {op.base.type} is not 1")
    pointers = _lane_addresses(b, op.base, start, lane_numbers(b, type.with_element(ir.i64)))
    return pointers, "masked.gather" if isinstance(op, _Read) else "masked.scatter"


@ToLLVM.register(*_INTRINSICS)
def _masked_access(op: _Read | _Write, b: LLVMConverter) -> None:
    if has_rows(op.mask.type):
        return
    value, mask = b.get(op.pass_thru if isinstance(op, _Read) else op.value), b.get(op.mask)
    stored = stored_type(value.type)
    assert isinstance(stored, ir.VectorType)
    pointer, name = _address(op, b, stored)
    cls, attributes = llvm.INTRINSICS[name], dict[str, ir.Attribute]()
    if "alignment" in cls.definition.fields:
        alignment = accesses.element_alignment(stored)
        if name == _INTRINSICS[type(op)]:  # or else what is known of the first lane is not true of the others
            alignment = op.alignment or accesses.default_alignment(b, stored)
        attributes["alignment"] = ir.IntegerAttr(alignment, ir.i32)
    if isinstance(op, _Read):
        loaded = b(cls.create([pointer, mask, resize(b, value, stored)], [stored], attributes))
        b.define(op, resize(b, loaded, value.type))
    else:
        b.replace(op, cls.create([resize(b, value, stored), pointer, mask], (), attributes))


@ToLLVM.register(vector.TypeCast)
def _type_cast(op: vector.TypeCast, b: LLVMConverter) -> None:
    source, type = op.memref.type, op.result.type
    if len({each.size * llvm.size_of(convert_type(each.element)) for each in (source, type)}) > 1:
        raise op.error(f"cannot be lowered to LLVM, which does not lay out {type.element} as {source} is")
    descriptor = b.descriptor(op.memref)
    b.define(op, b.gather(type, iter([descriptor.allocated, descriptor.origin])))
