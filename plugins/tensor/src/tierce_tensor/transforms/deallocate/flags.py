"""The code that tells whether memrefs share an allocation, and that frees one if its ownership flag holds."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.rewrite import Builder
from tierce_std.dialects import arith, memref, scf
from tierce_std.dialects.mixed import Condition, all_of


def compare_buffers(b: Builder, one: ir.Value, other: ir.Value, predicate: str) -> ir.Value:
    """Whether two memrefs are views of one allocation ("eq") or of two ("ne")."""
    return b(arith.CmpI(*(b(memref.ExtractAlignedPointerAsIndex(value)) for value in (one, other)), predicate))


def unless_shared(b: Builder, flag: Condition, value: ir.Value, others: Sequence[ir.Value]) -> Condition:
    """`flag`, but false if any of the others is a view of the same allocation."""
    for other in others:
        flag = all_of(b, flag, compare_buffers(b, value, other, "ne"))
    return flag


def free(b: Builder, value: ir.Value, flag: Condition) -> None:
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
