"""The steps of a schedule as plain functions. Each rewrites IR in place and gives the ops that it made.

They have the names of the transform ops that call them. A step that cannot be taken raises `tierce.Error`, and
so does one that is given an op which an earlier step replaced. Sizes are integers or values of type `index`.
"""

from tierce_transform.schedule.loops import (
    coalesce,
    forall_to_for,
    forall_to_parallel,
    hoist_loop_invariant_subsets,
    hoist_redundant_vector_transfers,
    outline,
    parallel_for_to_nested_fors,
    peel,
    promote_if_one_iteration,
    unroll,
    unroll_and_jam,
)
from tierce_transform.schedule.matching import match
from tierce_transform.schedule.rewrites import (
    apply_cse,
    apply_dce,
    apply_licm,
    apply_patterns,
    apply_registered_pass,
    empty_tensor_to_alloc_tensor,
    one_shot_bufferize,
)
from tierce_transform.schedule.structured import (
    convert_to_loops,
    decompose,
    decompose_interface,
    generalize,
    interchange,
    lower_pack,
    lower_unpack,
    pack,
    pad,
    promote,
    rewrite_in_destination_passing_style,
    specialize,
    vectorize,
    vectorize_children,
)
from tierce_transform.schedule.tiles import (
    fuse,
    fuse_into_containing_op,
    scalarize,
    split,
    split_reduction,
    tile_reduction_using_for,
    tile_reduction_using_forall,
    tile_using_for,
    tile_using_forall,
)

__all__ = [
    "apply_cse", "apply_dce", "apply_licm", "apply_patterns", "apply_registered_pass", "coalesce",
    "convert_to_loops", "decompose", "decompose_interface", "empty_tensor_to_alloc_tensor", "forall_to_for",
    "forall_to_parallel", "fuse", "fuse_into_containing_op", "generalize", "hoist_loop_invariant_subsets",
    "hoist_redundant_vector_transfers", "interchange", "lower_pack", "lower_unpack", "match", "one_shot_bufferize",
    "outline", "pack", "pad", "parallel_for_to_nested_fors", "peel", "promote", "promote_if_one_iteration",
    "rewrite_in_destination_passing_style", "scalarize", "specialize", "split", "split_reduction",
    "tile_reduction_using_for", "tile_reduction_using_forall", "tile_using_for", "tile_using_forall", "unroll",
    "unroll_and_jam", "vectorize", "vectorize_children",
]  # fmt: skip
