"""Replaces the pointers that only AMD has: a resource with four words, and a fat pointer with those and an offset."""

from __future__ import annotations

from functools import cache, partial
from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce_gpu.grid.primitives import Primitives
from tierce_llvm.dialects import llvm
from tierce_rocdl.chips import Chip
from tierce_rocdl.dialects import rocdl
from tierce_rocdl.emulation.descriptors import WORDS, Access
from tierce_rocdl.emulation.replacing import replace

_UNKNOWN = "uses a buffer's pointer in a way that rocdl-cpu does not emulate"
_FAT = llvm.StructType((WORDS, ir.i32))
_ONLY_PASS_ON = (llvm.InsertValue, llvm.Select, llvm.Br, llvm.CondBr, llvm.Switch, llvm.Call, llvm.Return)


@cache
def _replaced(type: ir.Type) -> ir.Type:
    if isinstance(type, llvm.StructType) and (members := tuple(map(_replaced, type.elements))) != type.elements:
        return llvm.StructType(members)
    return WORDS if type is rocdl.RESOURCE else _FAT if type is rocdl.FAT_BUFFER else type


def replace_pointers(code: Primitives, module: ir.Operation, chip: Chip) -> None:
    ops, special = module.walk(), (rocdl.RESOURCE, rocdl.FAT_BUFFER)
    users = [op for op in ops if any(value.type in special for value in op.operands)]
    for op in ops:
        arguments = (value for region in op.regions for block in region.blocks for value in block.arguments)
        for value in (*op.results, *arguments):
            value.type = _replaced(value.type)
    for op in users:
        if not isinstance(op, (rocdl.Intrinsic, *_ONLY_PASS_ON)):
            replace(code, op, chip, _through)


def _through(code: Primitives, op: Any, chip: Chip) -> Any:
    if isinstance(op, llvm.AddrSpaceCast) and (op.source.type, op.result.type) == (WORDS, _FAT):
        return code.put(llvm.InsertValue(code.zero(_FAT), op.source, [0]))
    pointer = op.operands[1 if isinstance(op, llvm.Store | llvm.MaskedWrite) else 0]
    if pointer.type is not _FAT:
        raise Error(_UNKNOWN)
    words, offset = (code.put(llvm.ExtractValue(pointer, [position])) for position in (0, 1))
    if isinstance(op, llvm.GEP) and op.result.type is _FAT:
        from_null = code.put(llvm.GEP.build(code.zero(llvm.ptr), op.indices, op.elem_type))
        moved = code.make(llvm.PtrToInt, [from_null], ir.i64)
        return code.put(llvm.InsertValue(pointer, code(llvm.Add, offset, code.resize(moved, ir.i32)), [1]))
    access = Access(code, words, offset, code.constant(0), chip)
    if isinstance(op, llvm.Load | llvm.MaskedRead):
        found = access.read(op.result.type, mask := getattr(op, "mask", None))
        return code.select(mask, found, op.operands[2]) if mask and op.operands[2:] else found
    if isinstance(op, llvm.Store | llvm.MaskedWrite):
        return access.write(op.value, getattr(op, "mask", None))
    if isinstance(op, llvm.AtomicRMW):
        return access.update(op.val.type, partial(access.combine, op.bin_op, op.val))
    if not isinstance(op, llvm.AtomicCmpXchg):
        raise Error(_UNKNOWN)
    old = access.update(op.val.type, partial(access.swap, op.val, op.cmp))
    pair = code.put(llvm.InsertValue(code.zero(op.result.type), old, [0]))
    return code.put(llvm.InsertValue(pair, code.compare(old, "eq", op.cmp), [1]))
