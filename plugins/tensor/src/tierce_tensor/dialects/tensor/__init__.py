"""The tensor dialect: making, reading, slicing and reshaping immutable arrays.

The ops are gathered here. `folds`, `sizes`, `combine` and `patterns` are imported when they are first asked for.
"""

from tierce_tensor.dialects.tensor.base import dialect
from tierce_tensor.dialects.tensor.casting import cast
from tierce_tensor.dialects.tensor.creation import (
    Concat,
    Empty,
    FromElements,
    Generate,
    Pad,
    Splat,
    Yield,
    constant_like,
    empty_like,
)
from tierce_tensor.dialects.tensor.elements import Extract, Gather, Insert, Scatter
from tierce_tensor.dialects.tensor.shapes import Bitcast, Cast, CollapseShape, Dim, ExpandShape, Rank, Reshape
from tierce_tensor.dialects.tensor.slices import ExtractSlice, InsertSlice, ParallelInsertSlice, Slice, SliceInsertion

__all__ = [
    "Bitcast", "Cast", "CollapseShape", "Concat", "Dim", "Empty", "ExpandShape", "Extract", "ExtractSlice",
    "FromElements", "Gather", "Generate", "Insert", "InsertSlice", "Pad", "ParallelInsertSlice", "Rank", "Reshape",
    "Scatter", "Slice", "SliceInsertion", "Splat", "Yield", "cast", "constant_like", "dialect", "empty_like",
]  # fmt: skip
