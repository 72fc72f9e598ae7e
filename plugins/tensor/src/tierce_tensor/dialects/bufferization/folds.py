"""A conversion between tensor and buffer that undoes the one before it, where nothing can have written between."""

from __future__ import annotations

from tierce.interfaces import Fold, Folded
from tierce_tensor.dialects.bufferization.ops import ToBuffer, ToTensor
from tierce_tensor.dialects.tensor.folds import Constants


@Fold.register(ToBuffer)
def _original_buffer(op: ToBuffer, constants: Constants) -> Folded | None:
    source = op.tensor.owner
    if isinstance(source, ToTensor) and op.read_only and (source.restrict or source.next is op):
        return source.buffer
    return None


@Fold.register(ToTensor)
def _original_tensor(op: ToTensor, constants: Constants) -> Folded | None:
    source = op.buffer.owner
    if isinstance(source, ToBuffer) and (source.read_only or source.next is op):
        return source.tensor
    return None
