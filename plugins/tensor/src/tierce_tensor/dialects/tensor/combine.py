"""What a thread's insertion into a shared output becomes when an `scf.forall` of one thread is inlined."""

from tierce import ir
from tierce.rewrite import Builder
from tierce_std.dialects import scf
from tierce_tensor.dialects.tensor.slices import InsertSlice, ParallelInsertSlice


@scf.Combine.register(ParallelInsertSlice)
def _insert_in_sequence(op: ParallelInsertSlice, whole: ir.Value, b: Builder) -> ir.Value:
    return b(InsertSlice.build(op.source, whole, op.offsets, op.sizes, op.strides))
