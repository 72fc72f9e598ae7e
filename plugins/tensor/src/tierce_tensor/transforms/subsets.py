"""The pass `fold-tensor-subset-ops`: ops that work on a slice work on the whole tensor instead."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tierce import ir
from tierce.interfaces import Interface
from tierce.rewrite import Builder, Rewriter, apply_patterns, pattern
from tierce_std.dialects.mixed import as_value
from tierce_tensor.dialects import tensor
from tierce_tensor.dialects.tensor.patterns.slices import compose, index_in_whole, merge_extractions

FoldSubset = Interface[Callable[[Any, Rewriter], None]]("fold-subset")
"""Patterns that merge an op with the slice that it reads, or that its result is inserted as."""


@pattern(ir.Operation)
def _fold(op: ir.Operation, rewriter: Rewriter) -> None:
    for apply in FoldSubset.all(op):
        if not rewriter.changed:
            apply(op, rewriter)


def fold_tensor_subset_ops(op: ir.Operation) -> None:
    """Merge slices of slices, insertions of insertions, and slices with the reads and writes of their elements."""
    apply_patterns(op, [_fold])


def indices_in_whole(piece: tensor.Slice, indices: Sequence[ir.Value], b: Builder) -> list[ir.Value]:
    """Where an element of a slice lies in the tensor that it is a slice of."""
    inner = dict(zip(piece.kept_dims, indices, strict=True))
    steps = enumerate(zip(piece.offsets, piece.strides, strict=True))
    return [as_value(b, index_in_whole(b, offset, inner.get(axis, 0), stride)) for axis, (offset, stride) in steps]


FoldSubset.register(tensor.ExtractSlice)(merge_extractions)


@FoldSubset.register(tensor.Extract)
def _element_of_slice(op: tensor.Extract, rewriter: Rewriter) -> None:
    if isinstance(piece := op.tensor.owner, tensor.ExtractSlice):
        rewriter.replace(op, tensor.Extract(piece.source, indices_in_whole(piece, op.indices, rewriter)))


@FoldSubset.register(tensor.SliceInsertion)
def _insertion_of_insertion(op: tensor.SliceInsertion, rewriter: Rewriter) -> None:
    inner = op.source.owner
    if not isinstance(inner, tensor.InsertSlice):
        return
    covers = inner.sizes == op.kept_sizes and set(inner.static_strides) <= {1}
    if covers or op.replaces(inner.dest):
        with rewriter.before(op.anchor):
            box = compose(op, inner, rewriter)
        rewriter.replace(op, op.build(inner.source, op.dest, *box))
