"""`expand-realloc`: a reallocation becomes a test of whether the buffer grows, and plain ops for each case."""

from __future__ import annotations

from tierce import ir
from tierce.rewrite import Rewriter
from tierce_std.dialects import arith, indexing, memref, scf
from tierce_std.dialects.mixed import as_value


def expand_realloc(op: ir.Operation, *, emit_deallocs: bool = True) -> None:
    """Turn `memref.realloc` into an allocation and a copy where the buffer grows, and a view where it does not."""
    for realloc in op.walk(memref.Realloc):
        b, source, type = Rewriter.ahead_of(realloc), realloc.source, realloc.result.type
        old = indexing.dim(b, source, 0) if source.type.is_static else b(memref.Dim(source, as_value(b, 0)))
        grows = b(arith.CmpI(as_value(b, old), as_value(b, realloc.sizes[0]), "ult"))
        choice = b.insert(scf.If.build(grows, [type]))
        with b.at(choice.then_region.block):
            buffer = b(memref.Alloc(realloc.operands[1:], (), realloc.alignment, type))
            start = as_value(b, 0)  # a constant would have the verifier judge a branch that may never run
            b.insert(memref.Copy(source, b(memref.SubView.build(buffer, [start], [old]))))
            if emit_deallocs:
                b.insert(memref.Dealloc(source))
            b.insert(scf.Yield([buffer]))
        with b.at(choice.else_region.block):
            b.insert(scf.Yield([b(memref.ReinterpretCast.build(source, 0, realloc.sizes, [1], type))]))
        b.replace(realloc, choice)
