"""For `fold-tensor-subset-ops`: a transfer that stays inside a slice goes to the whole tensor instead."""

from __future__ import annotations

from tierce import ir
from tierce.rewrite import Rewriter
from tierce_std.dialects import indexing
from tierce_std.dialects.mixed import as_value
from tierce_tensor.dialects import tensor
from tierce_tensor.transforms.subsets import FoldSubset
from tierce_vector.dialects import vector


def _can_move(op: vector.Transfer, piece: tensor.Slice) -> bool:
    plain = not op.is_masked and not isinstance(piece.whole_type.element, ir.VectorType)
    return plain and all(op.in_bounds) and set(piece.static_strides) <= {1}


def _on_whole(op: vector.Transfer, piece: tensor.Slice, whole: ir.Value, rewriter: Rewriter) -> ir.Operation:
    indices, kept, new = indexing.indices_in_whole(rewriter, piece, op.indices), piece.kept_dims, op.clone()
    new.base, new.indices = whole, [as_value(rewriter, index) for index in indices]
    results = (ir.AffineConstant(0) if axis is None else ir.AffineDim(kept[axis]) for axis in op.base_dims)
    new.permutation_map = ir.AffineMap(whole.type.rank, 0, tuple(results))
    if isinstance(new, vector.TransferWrite):
        new.result.type = whole.type
    return new


@FoldSubset.register(vector.TransferRead)
def _read_of_slice(op: vector.TransferRead, rewriter: Rewriter) -> None:
    if isinstance(piece := op.base.owner, tensor.ExtractSlice) and _can_move(op, piece):
        rewriter.replace(op, _on_whole(op, piece, piece.source, rewriter))


@FoldSubset.register(tensor.InsertSlice)
def _insertion_of_write(op: tensor.InsertSlice, rewriter: Rewriter) -> None:
    write = op.source.owner
    if not (isinstance(write, vector.TransferWrite) and _can_move(write, op)):
        return
    covers = write.mask is None and op.source.type.is_static and write.vector_type.size == op.source.type.size
    if covers or op.replaces(write.base):
        rewriter.replace(op, _on_whole(write, op, op.dest, rewriter))
