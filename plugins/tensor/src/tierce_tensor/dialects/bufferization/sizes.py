"""The sizes of the results of the bufferization ops, in terms of their operands."""

from __future__ import annotations

from tierce.rewrite import Builder
from tierce_std.dialects import indexing
from tierce_std.dialects.indexing import Sizes
from tierce_std.dialects.mixed import Size
from tierce_tensor.dialects.bufferization.ops import AllocTensor, MaterializeInDestination, ToBuffer, ToTensor
from tierce_tensor.dialects.tensor.sizes import size_of_init, size_of_source

Sizes.register(MaterializeInDestination)(size_of_init)
Sizes.register(ToTensor, ToBuffer)(size_of_source)


@Sizes.register(AllocTensor)
def _of_allocation(op: AllocTensor, result: int, position: int, b: Builder) -> Size:
    return indexing.dim(b, op.copy, position) if op.copy else op.sizes[position]
