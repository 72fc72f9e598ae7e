"""Index arithmetic for passes: building it, bounding it, and finding the sizes of shaped values."""

from tierce_std.dialects.indexing.composition import (
    D0,
    D1,
    D2,
    D3,
    Composition,
    apply,
    apply_map,
    expand_extremum,
    extremum,
    maximum,
    minimum,
    product,
    total,
)
from tierce_std.dialects.indexing.expansion import expand
from tierce_std.dialects.indexing.feasibility import may_hold
from tierce_std.dialects.indexing.simplification import simplified
from tierce_std.dialects.indexing.sizes import (
    DIM_OPS,
    Sizes,
    derived_size,
    dim,
    fold_dim,
    fold_rank,
    measured_dim,
    size_from_producer,
    sizes_of,
)
from tierce_std.dialects.indexing.slices import compose_slices, indices_in_whole
from tierce_std.dialects.indexing.solver import Bounds, Solver, Sum, bounds

__all__ = [
    "D0", "D1", "D2", "D3", "DIM_OPS", "Bounds", "Composition", "Sizes", "Solver", "Sum", "apply", "apply_map",
    "bounds", "compose_slices", "derived_size", "dim", "expand", "expand_extremum", "extremum", "fold_dim", "fold_rank",
    "indices_in_whole", "maximum", "may_hold", "measured_dim", "minimum", "product", "simplified", "size_from_producer",
    "sizes_of", "total",
]  # fmt: skip
