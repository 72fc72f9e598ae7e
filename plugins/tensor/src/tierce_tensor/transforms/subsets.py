"""The pass `fold-tensor-subset-ops`: ops that work on a slice work on the whole tensor instead."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tierce import ir
from tierce.interfaces import Interface
from tierce.rewrite import Rewriter, apply_patterns, pattern
from tierce_std.dialects import indexing
from tierce_std.dialects.mixed import as_value
from tierce_tensor.dialects import tensor
from tierce_tensor.dialects.tensor.patterns.slices import merge_extractions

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


FoldSubset.register(tensor.ExtractSlice)(merge_extractions)


@FoldSubset.register(tensor.Extract)
def _element_of_slice(op: tensor.Extract, rewriter: Rewriter) -> None:
    if isinstance(piece := op.tensor.owner, tensor.ExtractSlice):
        indices = indexing.indices_in_whole(rewriter, piece, op.indices)
        rewriter.replace(op, tensor.Extract(piece.source, [as_value(rewriter, index) for index in indices]))


@FoldSubset.register(tensor.SliceInsertion)
def _insertion_of_insertion(op: tensor.SliceInsertion, rewriter: Rewriter) -> None:
    inner = op.source.owner
    if not isinstance(inner, tensor.InsertSlice):
        return
    covers = inner.sizes == op.kept_sizes and set(inner.static_strides) <= {1}
    if covers or op.replaces(inner.dest):
        with rewriter.before(op.anchor):
            box = indexing.compose_slices(rewriter, op, inner)
        rewriter.replace(op, op.build(inner.source, op.dest, *box))
