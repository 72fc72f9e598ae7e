"""Static pads and concatenations as the pieces that they are made of."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from tierce import ir
from tierce.ir import Value
from tierce.rewrite import Builder
from tierce_linalg.transforms.analysis import generics
from tierce_tensor.dialects import bufferization, tensor


class Piece(NamedTuple):
    value: Value
    """A tensor, or the scalar that fills the piece."""
    offsets: Sequence[int]
    sizes: Sequence[int]
    strides: Sequence[int]


def pieces_of(op: ir.Operation) -> list[Piece] | None:
    """Pieces that cover the result of a static pad or concatenation once: its operands', and then any padding."""
    if not isinstance(op, tensor.Pad | tensor.Concat):
        return None
    if not all(isinstance(value.type, ir.TensorType) and value.type.size > 0 for value in (*op.operands, op.result)):
        return None
    type = op.result.type
    if isinstance(op, tensor.Concat):
        starts = accumulate((value.type.shape[op.dim] for value in op.operands), initial=0)
        offsets = ([start * (i == op.dim) for i in range(type.rank)] for start in starts)
        return [Piece(value, at, value.type.shape, [1] * type.rank) for value, at in zip(op.operands, offsets)]
    padding = generics.outside_padding(op)
    if padding is None or min(op.static_low + op.static_high, default=-1) < 0:
        return None
    return [Piece(op.source, op.static_low, op.source.type.shape, [1] * type.rank), *_borders(op, padding)]


def _with(numbers: list[int], position: int, number: int) -> list[int]:
    return [*numbers[:position], number, *numbers[position + 1 :]]


def _borders(op: tensor.Pad, value: Value) -> Iterator[Piece]:
    """The padding at the two ends of each dimension. Two ends of one element each are one piece with a stride."""
    shape = op.result.type.shape
    offsets, sizes = [0] * len(shape), list(shape)
    for i, (before, after, size) in enumerate(zip(op.static_low, op.static_high, shape)):
        runs = [(0, 2, size - 1)] if before == after == 1 else [(0, before, 1), (size - after, after, 1)]
        for offset, count, stride in runs:
            if count:
                yield Piece(
                    value, _with(offsets, i, offset), _with(sizes, i, count), _with([1] * len(shape), i, stride)
                )
        offsets[i], sizes[i] = before, size - before - after


def allocate(b: Builder, type: ir.TensorType) -> Value:
    """A tensor to put pieces in. It is no `tensor.empty`, whose slices would fold to empty tensors of their own."""
    return b.insert(bufferization.AllocTensor(result=type)).result
