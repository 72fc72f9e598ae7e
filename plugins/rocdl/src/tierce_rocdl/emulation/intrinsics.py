"""Device code in the rocdl and llvm dialects in; the llvm dialect with calls of the grid's primitives out."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce.rewrite import Builder
from tierce_gpu.grid import primitives
from tierce_gpu.grid.primitives import SHUFFLE, Primitives
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.expressions import known
from tierce_rocdl.chips import Chip
from tierce_rocdl.dialects import rocdl
from tierce_rocdl.emulation import descriptors
from tierce_rocdl.emulation.pointers import replace_pointers
from tierce_rocdl.emulation.replacing import replace

_WITHOUT_EFFECT = ("s.wait", "s.nop", "s.sleep", "s.setprio", "s.barrier.signal", "iglp.", "sched.")
_QUADS, _ROTATION_OR_FFT = 0x8000, 0xC000
"""The bits that choose these modes of `ds_swizzle`. Without them it has three masks of 5 bits: and, or and xor."""
_QUERIES = {
    "workitem.id": primitives.LOCAL_ID, "workgroup.id": primitives.GROUP_ID,
    "workgroup.dim": primitives.GROUP_SIZE, "grid.dim": primitives.GROUP_COUNT,
}  # fmt: skip


def emulate(module: ir.Operation, chip: Chip) -> None:
    code, ops = Primitives(Builder(), module), module.walk()
    replace_pointers(code, module, chip)
    for op in ops:
        if isinstance(op, rocdl.Intrinsic):
            replace(code, op, chip, _emulate)
        elif rocdl.intrinsic_called_by(op):
            raise op.error("is not emulated by rocdl-cpu")


def _emulate(code: Primitives, op: rocdl.Intrinsic, chip: Chip) -> Any:
    name = op.intrinsic
    family, _, last = name.rpartition(".")
    if reason := chip.lacks(name):
        raise Error(reason)
    if family in _QUERIES:
        return code.query(_QUERIES[family], op.result.type, "xyz".index(last))
    if name.startswith("raw.") and last != "lds":
        return descriptors.raw_access(code, op, chip)
    if name in _RULES:
        return _RULES[name](code, op, *op.operands)
    if not name.startswith(_WITHOUT_EFFECT):
        raise Error("is not emulated by rocdl-cpu")
    return None


def _count_below(first: int) -> Callable[..., ir.Value]:
    """The mask stands for the 32 lanes from `first` on."""

    def count(code: Primitives, op: ir.Operation, mask: ir.Value, start: ir.Value) -> ir.Value:
        lane = code.query(primitives.LANE, ir.i32)
        if first:
            below = code(llvm.Sub, code.intrinsic("umax", lane, first), first)
        else:
            below = code.intrinsic("umin", lane, 32)
        if known(mask) != -1:
            earlier = code.resize(code.negate(code(llvm.Shl, -1, code.resize(below, ir.i64))), ir.i32)
            below = code.intrinsic("ctpop", code.all(mask, earlier))
        return code(llvm.Add, start, below)

    return count


def _swizzle(code: Primitives, op: ir.Operation, value: ir.Value, offset: ir.Value) -> ir.Value:
    pattern, lane = known(offset), code.query(primitives.LANE, ir.i32)
    if pattern is None or pattern & _ROTATION_OR_FFT == _ROTATION_OR_FFT:
        raise Error("is emulated by rocdl-cpu only for a constant pattern of bit masks or of quads")
    if pattern & _QUADS:
        chosen = code(llvm.And, code(llvm.LShr, pattern, code(llvm.Mul, code(llvm.And, lane, 3), 2)), 3)
        return code.exchange(SHUFFLE, value, code(llvm.Or, code(llvm.And, lane, ~3), chosen))
    kept = code(llvm.Or, code(llvm.And, lane, pattern | ~31), pattern >> 5 & 31)
    return code.exchange(SHUFFLE, value, code(llvm.XOr, kept, pattern >> 10 & 31))


def _median(code: Primitives, op: ir.Operation, x: ir.Value, y: ir.Value, z: ir.Value) -> ir.Value:
    lesser, greater = code.intrinsic("minnum", x, y), code.intrinsic("maxnum", x, y)
    return code.intrinsic("maxnum", lesser, code.intrinsic("minnum", greater, z))


_RULES: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("barrier", "s.barrier", "s.barrier.wait"), lambda code, op: code.barrier()),
    "wavefrontsize": lambda code, op: code.query(primitives.SUBGROUP_SIZE, op.result.type),
    "mbcnt.lo": _count_below(0),
    "mbcnt.hi": _count_below(32),
    "ds.bpermute": lambda code, op, address, value: code.exchange(SHUFFLE, value, code(llvm.LShr, address, 2)),
    "ds.swizzle": _swizzle,
    "readlane": lambda code, op, value, lane: code.exchange(SHUFFLE, value, lane),
    "readfirstlane": lambda code, op, value: code.exchange(SHUFFLE, value, code.first_lane()),
    "ballot": lambda code, op, condition: code.resize(code.ballot(condition), op.result.type),
    "make.buffer.rsrc": lambda code, op, *fields: descriptors.pack(code, *fields),
    "sqrt": lambda code, op, x: code.intrinsic("sqrt", x),
    "exp2": lambda code, op, x: code.intrinsic("exp2", x),
    "log": lambda code, op, x: code.intrinsic("log2", x),
    "rcp": lambda code, op, x: code(llvm.FDiv, 1, x),
    "fmed3": _median,
}
