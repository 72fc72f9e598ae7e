"""`transform.apply_patterns`, and the ops in its body that name sets of patterns."""

from __future__ import annotations

from typing import Any

from tierce import ir
from tierce.dialect import (
    I64,
    NoRegionArguments,
    NoTerminator,
    SingleBlock,
    attribute,
    flag,
    integer_enum,
    operand,
    optional_region,
)
from tierce_transform.dialects.transform.base import (
    TARGET_TYPE,
    OpHandle,
    PatternDescriptor,
    TransformOp,
    declare,
    switch,
)


def _verify(op: TransformOp) -> None:
    for inner in (inner for block in op.patterns.blocks for inner in block.ops):
        if PatternDescriptor not in inner.traits:
            raise op.error("expects only ops that name patterns in its body", [("this one does not", inner.location)])


declare(
    "apply_patterns", "Applies sets of patterns inside ops until nothing changes.",
    f"`to` $target $patterns{TARGET_TYPE}", [NoTerminator, SingleBlock, NoRegionArguments],
    target=operand(OpHandle), apply_cse=flag(), max_iterations=attribute(I64, default=-1),
    max_num_rewrites=attribute(I64, default=-1), patterns=optional_region(), verify=_verify,
)  # fmt: skip


def _choice(cases: str, default: str) -> Any:
    return attribute(integer_enum(cases.split(), ir.i32), default=default)


_PLAIN = {
    "": "canonicalization",
    "scf.": "for_loop_canonicalization",
    "memref.": "expand_ops expand_strided_metadata fold_memref_alias_ops resolve_ranked_shaped_type_result_dims",
    "linalg.": """decompose_pack_unpack decompose_pad erase_unnecessary_inputs fold_unit_extent_dims_via_reshapes
        fold_unit_extent_dims_via_slices pad_vectorization tiling_canonicalization""",
    "tensor.": """decompose_concat drop_redundant_insert_slice_rank_expansion fold_tensor_subset_ops
        fold_tensor_subset_ops_into_vector_transfers merge_consecutive_insert_extract_slice
        reassociative_reshape_folding""",
    "vector.": """cast_away_vector_leading_one_dim drop_inner_most_unit_dims_from_xfer_ops
        drop_unit_dims_with_shape_cast elementwise_to_vector fold_arith_extension interleave_to_shuffle lower_bitcast
        lower_broadcast lower_create_mask lower_gather lower_interleave lower_masked_transfers lower_masks
        lower_outerproduct lower_scan lower_shape_cast materialize_masks rank_reducing_subview_patterns
        reduction_to_contract rewrite_narrow_types sink_mem_ops sink_ops transfer_permutation_patterns
        unroll_from_elements unroll_to_elements""",
}
# Each option is spelled `name = value`, in any order.
_WITH_OPTIONS: dict[str, dict[str, Any]] = {
    "lower_contraction": {"lowering_strategy": _choice("dot llvmintr outerproduct parallelarith", "outerproduct")},
    "lower_multi_reduction": {"lowering_strategy": _choice("innerparallel innerreduction", "innerparallel")},
    "lower_transfer": {"max_transfer_rank": attribute(I64, default=1)},
    "lower_transpose": {
        "lowering_strategy": _choice("eltwise llvmintr shuffle_1d shuffle_16x16", "eltwise"),
        "avx2_lowering_strategy": switch(),
    },
    "split_transfer_full_partial": {
        "split_transfer_strategy": _choice("none vector-transfer linalg-copy force-in-bounds", "linalg-copy")
    },
    "transfer_to_scf": {"max_transfer_rank": attribute(I64, default=1), "full_unroll": switch()},
}


def _declare(name: str, format: str = "", **fields: Any) -> None:
    summary = f"Names the patterns for {name.rpartition('.')[2].replace('_', ' ')}."
    declare(f"apply_patterns.{name}", summary, f"{format} attr-dict", [PatternDescriptor], **fields)


for _prefix, _names in _PLAIN.items():
    for _name in _names.split():
        _declare(_prefix + _name)
for _name, _options in _WITH_OPTIONS.items():
    _declare(f"vector.{_name}", f"oilist({' | '.join(f'`{key}` `=` ${key}' for key in _options)})", **_options)
_declare("tensor.fold_tensor_empty", fold_single_use_only=switch())
