"""The linalg dialect's folds and canonical patterns. Importing this package registers them."""

from tierce_linalg.dialects.linalg.patterns import fills, rearrangements, redundancy, static_shapes

__all__ = ["fills", "rearrangements", "redundancy", "static_shapes"]
