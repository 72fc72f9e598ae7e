"""Index arithmetic for passes: building it, bounding it, and finding the sizes of shaped values."""

from tierce_std.dialects.indexing.composition import (
    D0,
    D1,
    D2,
    Composition,
    apply,
    apply_map,
    expand_extremum,
    extremum,
    maximum,
    minimum,
    product,
)
from tierce_std.dialects.indexing.expansion import expand
from tierce_std.dialects.indexing.feasibility import may_hold
from tierce_std.dialects.indexing.simplification import simplified
from tierce_std.dialects.indexing.sizes import DIM_OPS, Sizes, derived_size, dim, measured_dim, sizes_of
from tierce_std.dialects.indexing.solver import Bounds, Solver, Sum, bounds

__all__ = [
    "D0", "D1", "D2", "DIM_OPS", "Bounds", "Composition", "Sizes", "Solver", "Sum", "apply", "apply_map", "bounds",
    "derived_size", "dim", "expand", "expand_extremum", "extremum", "maximum", "may_hold", "measured_dim", "minimum",
    "product", "simplified", "sizes_of",
]  # fmt: skip
