"""Rewrites ops that stand for several simpler ones as generics, fills, slices and reshapes."""

from tierce_linalg.transforms.decompose.creation import (
    decompose_concat,
    decompose_generate,
    decompose_pad,
    decompose_splat,
)
from tierce_linalg.transforms.decompose.relayout import lower_pack, lower_unpack
from tierce_linalg.transforms.decompose.softmax import decompose_softmax
from tierce_linalg.transforms.decompose.winograd import decompose_winograd

__all__ = [
    "decompose_concat", "decompose_generate", "decompose_pad", "decompose_softmax", "decompose_splat",
    "decompose_winograd", "lower_pack", "lower_unpack",
]  # fmt: skip
