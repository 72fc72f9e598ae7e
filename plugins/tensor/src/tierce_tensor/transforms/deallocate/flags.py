"""Conditions that are mostly known at compile time, and the code that frees a buffer under one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from tierce import ir
from tierce.rewrite import Builder
from tierce_std.dialects import arith, memref, scf

Flag: TypeAlias = bool | ir.Value


def flag_value(b: Builder, flag: Flag) -> ir.Value:
    return arith.constant(b, int(flag), ir.i1) if isinstance(flag, bool) else flag


def both(b: Builder, one: Flag, other: Flag) -> Flag:
    if isinstance(one, bool):
        return other if one else False
    if isinstance(other, bool):
        return one if other else False
    return b(arith.AndI(one, other))


def either(b: Builder, one: Flag, other: Flag) -> Flag:
    if isinstance(one, bool):
        return True if one else other
    if isinstance(other, bool):
        return True if other else one
    return b(arith.OrI(one, other))


def compare_buffers(b: Builder, one: ir.Value, other: ir.Value, predicate: str) -> ir.Value:
    """Whether two memrefs are views of one allocation ("eq") or of two ("ne")."""
    return b(arith.CmpI(*(b(memref.ExtractAlignedPointerAsIndex(value)) for value in (one, other)), predicate))


def unless_shared(b: Builder, flag: Flag, value: ir.Value, others: Sequence[ir.Value]) -> Flag:
    """`flag`, but false if any of the others is a view of the same allocation."""
    for other in others:
        flag = both(b, flag, compare_buffers(b, value, other, "ne"))
    return flag


def free(b: Builder, value: ir.Value, flag: Flag) -> None:
    """Free the allocation that a memref is a view of, if the flag holds."""
    if flag is False:
        return
    with b.at(b.block, b.anchor):
        if flag is not True:
            b.block, b.anchor = b.insert(scf.If.build(flag)).then_region.block, None
            b.anchor = b.insert(scf.Yield(()))
        if isinstance(value.type, ir.MemRefType) and value.type.layout and not isinstance(value.owner, memref.Alloc):
            value = b.insert(memref.ExtractStridedMetadata.build(value)).results[0]
        b.insert(memref.Dealloc(value))
