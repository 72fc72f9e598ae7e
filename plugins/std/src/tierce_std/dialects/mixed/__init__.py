"""What the ops on shaped types share: sizes that are ints or values, and the slices and reshapes made of them."""

from tierce_std.dialects.mixed.allocation import Alignment, verify_dynamic_sizes
from tierce_std.dialects.mixed.conditions import Condition, all_of, any_of, condition_value
from tierce_std.dialects.mixed.lists import (
    DynamicIndexList,
    Size,
    as_extent,
    as_size,
    as_value,
    index_list,
    merge,
    parse_list,
    spell_list,
    split,
    static_shape,
    verify_list,
)
from tierce_std.dialects.mixed.reshapes import (
    Groups,
    Reassociation,
    collapsed_shape,
    compose_groups,
    verify_output_shape,
    verify_reshape,
)
from tierce_std.dialects.mixed.slices import Box, SliceLike, slice_fault, slice_fields

__all__ = [
    "Alignment", "Box", "Condition", "DynamicIndexList", "Groups", "Reassociation", "Size", "SliceLike", "all_of",
    "any_of", "as_extent", "as_size", "as_value", "collapsed_shape", "compose_groups", "condition_value", "index_list",
    "merge", "parse_list", "slice_fault", "slice_fields", "spell_list", "split", "static_shape", "verify_dynamic_sizes",
    "verify_list", "verify_output_shape", "verify_reshape",
]  # fmt: skip
