"""The bufferization dialect: the border between tensors and buffers, and deallocation under conditions."""

from tierce_tensor.dialects.bufferization.ops import (
    ACCESS,
    AllocTensor,
    Clone,
    Dealloc,
    DeallocTensor,
    MaterializeInDestination,
    ToBuffer,
    ToTensor,
    dialect,
)

__all__ = [
    "ACCESS", "AllocTensor", "Clone", "Dealloc", "DeallocTensor", "MaterializeInDestination", "ToBuffer",
    "ToTensor", "dialect",
]  # fmt: skip
