"""The canonical patterns of the tensor ops. Importing this registers them."""

from tierce_tensor.dialects.tensor.patterns import casts, creation, reshapes, slices

__all__ = ["casts", "creation", "reshapes", "slices"]
