"""The sets of patterns that a schedule can name, by what follows `transform.apply_patterns.`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from tierce import ir
from tierce.interfaces import Canonicalize
from tierce.passes.cse import eliminate_common_subexpressions
from tierce.rewrite import Pattern, Rewriter, apply_patterns, pattern
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.decompose import decompose_concat, decompose_pad, single_tile
from tierce_linalg.transforms.graph.unit_dims import fold_unit_dims
from tierce_linalg.transforms.vectorize import vectorize, why_not_vectorizable
from tierce_std.dialects import affine, memref, scf
from tierce_std.transforms.memref.aliases import fold_memref_alias_ops
from tierce_std.transforms.memref.expansion import expand_strided_metadata, memref_expand
from tierce_tensor.dialects import tensor
from tierce_tensor.transforms.subsets import fold_tensor_subset_ops
from tierce_vector.dialects import vector
from tierce_vector.transforms import simplification
from tierce_vector.transforms.lowering import bits, masks, memory, reductions, shapes, transfers


class PatternSet(NamedTuple):
    """Patterns to apply together with those of other sets. `canonical` adds every op's canonicalization patterns."""

    patterns: Sequence[Pattern] = ()
    canonical: bool = False
    finish: Callable[[ir.Operation], object] | None = None
    """A rewrite of the whole target, which runs once the patterns have."""


def apply_sets(target: ir.Operation, sets: Sequence[PatternSet], *, cse: bool = False) -> None:
    """Apply the sets inside an op until nothing changes. Ops are folded on the way, whatever the sets."""
    patterns = list(dict.fromkeys(each for chosen in sets for each in chosen.patterns))
    canonical = any(each.canonical for each in sets)
    finishes = list(dict.fromkeys(each.finish for each in sets if each.finish))
    if cse:
        finishes.append(eliminate_common_subexpressions)
    apply_patterns(target, patterns, canonical=canonical)
    for finish in finishes:
        finish(target)
        apply_patterns(target, patterns, canonical=canonical)


def _canonicalize(op: ir.Operation, rewriter: Rewriter) -> None:
    for apply in Canonicalize.all(op):
        if not rewriter.changed:
            apply(op, rewriter)


def _canonical(*roots: type[ir.Operation]) -> PatternSet:
    return PatternSet([Pattern(roots, _canonicalize)])


def _lowering(*tables: Iterable[Pattern], only: tuple[type[ir.Operation], ...] = (ir.Operation,)) -> PatternSet:
    chosen = [each for table in tables for each in table if any(issubclass(root, only) for root in each.roots)]
    return PatternSet([*shapes.POSITIONS, *chosen])


@pattern(tensor.Pad)
def _vectorize_pad(op: tensor.Pad, rewriter: Rewriter) -> None:
    if not why_not_vectorizable(op):
        vectorize(op, rewriter)


def fold_empty_tensors(single_use_only: bool = False) -> PatternSet:
    """Slices and reshapes of a `tensor.empty` become empty tensors of their own."""

    @pattern(tensor.ExtractSlice, tensor.CollapseShape, tensor.ExpandShape)
    def fold_view(op: ir.Operation, rewriter: Rewriter) -> None:
        source = op.operands[0]
        if isinstance(source.owner, tensor.Empty) and not (single_use_only and len(source.uses()) > 1):
            _canonicalize(op, rewriter)

    return PatternSet([fold_view, *_canonical(tensor.Empty).patterns])


_TRANSFERS = _lowering(transfers.TRANSFERS, memory.MEMORY)
_UNIT_DIMS = PatternSet([simplification.drop_leading_unit_dims, *_canonical(vector.ShapeCast).patterns])
_ONLY_FOLDS = PatternSet()
"""For sets that only reshape vector code for upstream's lowering, which `lower-vector` has no need of."""

PATTERN_SETS = {
    "canonicalization": PatternSet(canonical=True),
    "scf.for_loop_canonicalization": _canonical(scf.For, affine.Min, affine.Max, tensor.Dim, memref.Dim),
    "memref.expand_ops": PatternSet(finish=memref_expand),
    "memref.expand_strided_metadata": PatternSet(finish=expand_strided_metadata),
    "memref.fold_memref_alias_ops": PatternSet(finish=fold_memref_alias_ops),
    "memref.resolve_ranked_shaped_type_result_dims": _canonical(tensor.Dim, memref.Dim),
    "linalg.decompose_pack_unpack": PatternSet([single_tile.decompose_pack, single_tile.decompose_unpack]),
    "linalg.decompose_pad": PatternSet([Pattern((tensor.Pad,), decompose_pad)]),
    "linalg.erase_unnecessary_inputs": _canonical(linalg.Generic),
    "linalg.fold_unit_extent_dims_via_reshapes": PatternSet(finish=fold_unit_dims),
    "linalg.fold_unit_extent_dims_via_slices": PatternSet(
        finish=partial(fold_unit_dims, use_rank_reducing_slices=True)
    ),
    "linalg.pad_vectorization": PatternSet([_vectorize_pad]),
    "linalg.tiling_canonicalization": PatternSet(canonical=True),
    "tensor.decompose_concat": PatternSet([Pattern((tensor.Concat,), decompose_concat)]),
    "tensor.drop_redundant_insert_slice_rank_expansion": PatternSet(finish=fold_tensor_subset_ops),
    "tensor.fold_tensor_empty": fold_empty_tensors(),
    "tensor.fold_tensor_subset_ops": PatternSet(finish=fold_tensor_subset_ops),
    "tensor.fold_tensor_subset_ops_into_vector_transfers": PatternSet(finish=fold_tensor_subset_ops),
    "tensor.merge_consecutive_insert_extract_slice": PatternSet(finish=fold_tensor_subset_ops),
    "tensor.reassociative_reshape_folding": _canonical(tensor.CollapseShape, tensor.ExpandShape),
    "vector.cast_away_vector_leading_one_dim": _UNIT_DIMS,
    "vector.drop_unit_dims_with_shape_cast": _UNIT_DIMS,
    "vector.fold_arith_extension": PatternSet([simplification.fold_extensions]),
    "vector.interleave_to_shuffle": _lowering(shapes.SHUFFLES),
    "vector.lower_bitcast": _lowering(shapes.ROWWISE, only=(vector.BitCast,)),
    "vector.lower_broadcast": _lowering(shapes.BROADCASTS),
    "vector.lower_contraction": _lowering(reductions.CONTRACTIONS),
    "vector.lower_create_mask": _lowering(masks.MASKS),
    "vector.lower_gather": _lowering(memory.MEMORY, only=(vector.Gather,)),
    "vector.lower_interleave": _lowering(shapes.SHUFFLES),
    "vector.lower_masked_transfers": PatternSet([simplification.mask_transfer]),
    "vector.lower_masks": _lowering(masks.MASKS),
    "vector.lower_multi_reduction": _lowering(reductions.REDUCTIONS),
    "vector.lower_outerproduct": _lowering(reductions.CONTRACTIONS, only=(vector.OuterProduct,)),
    "vector.lower_scan": _lowering(reductions.SCANS),
    "vector.lower_shape_cast": _lowering(shapes.RESHAPES),
    "vector.lower_transfer": _TRANSFERS,
    "vector.lower_transpose": _lowering(shapes.TRANSPOSES),
    "vector.materialize_masks": _lowering(masks.MASKS),
    "vector.reduction_to_contract": PatternSet(simplification.TO_CONTRACTION),
    "vector.rewrite_narrow_types": _lowering(bits.BITCASTS),
    "vector.transfer_permutation_patterns": PatternSet([simplification.read_in_order, simplification.write_in_order]),
    "vector.transfer_to_scf": _TRANSFERS,
    "vector.unroll_from_elements": _lowering(shapes.ELEMENTS, only=(vector.FromElements,)),
    "vector.unroll_to_elements": _lowering(shapes.ELEMENTS, only=(vector.ToElements,)),
    "vector.drop_inner_most_unit_dims_from_xfer_ops": _ONLY_FOLDS,
    "vector.elementwise_to_vector": _ONLY_FOLDS,
    "vector.rank_reducing_subview_patterns": _ONLY_FOLDS,
    "vector.sink_mem_ops": _ONLY_FOLDS,
    "vector.sink_ops": _ONLY_FOLDS,
    "vector.split_transfer_full_partial": _ONLY_FOLDS,
}
