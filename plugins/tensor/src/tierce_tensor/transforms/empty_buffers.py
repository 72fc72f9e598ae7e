"""Gives empty tensors buffers, as `bufferization.alloc_tensor` ops."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce

from tierce import ir
from tierce.rewrite import Builder, Rewriter
from tierce_tensor.dialects import bufferization, tensor


def empty_tensor_to_alloc_tensor(op: ir.Operation) -> None:
    """Replace each `tensor.empty` with a `bufferization.alloc_tensor`."""
    for empty in op.walk(tensor.Empty):
        replace_with_allocation(empty)


def replace_with_allocation(empty: tensor.Empty) -> bufferization.AllocTensor:
    allocation = _allocation_like(empty, empty)
    Rewriter().replace(empty, allocation)
    return allocation


def _allocation_like(empty: tensor.Empty, anchor: ir.Operation) -> bufferization.AllocTensor:
    return Builder.ahead_of(anchor).insert(bufferization.AllocTensor(empty.operands, result=empty.result.type))


def _box_key(op: tensor.Slice) -> tuple[object, ...]:
    return (op.parent, *op.offsets, *op.sizes, *op.strides)


def pin_destinations(root: ir.Operation) -> None:
    """Give one buffer to an empty tensor and those of its slices that are inserted back into it.

    Every other use of an empty tensor gets a buffer of its own.
    """
    for empty in root.walk(tensor.Empty):
        slices: dict[tuple[object, ...], ir.Operation] = {}
        for user in empty.result.users:
            if isinstance(user, tensor.ExtractSlice):
                slices.setdefault(_box_key(user), user)
        for first in list(empty.result.users) if slices else ():
            if not (isinstance(first, tensor.InsertSlice) and first.dest is empty.result):
                continue
            if pieces := [piece for link in _chain(first) if (piece := slices.pop(_box_key(link), None))]:
                earliest = reduce(_earlier, [*pieces, first])
                first.set_operand(1, allocation := _allocation_like(empty, earliest).result)
                for piece in pieces:
                    piece.set_operand(0, allocation)


def _earlier(one: ir.Operation, other: ir.Operation) -> ir.Operation:
    return one if one.is_before(other) else other


def _chain(first: tensor.InsertSlice) -> Iterator[tensor.InsertSlice]:
    """An insertion and those of its block that follow, each into the result of the one before."""
    link: tensor.InsertSlice | None = first
    while link and link.parent is first.parent:
        yield link
        users = (user for user in link.result.users if isinstance(user, tensor.InsertSlice))
        link = next((user for user in users if user.dest.owner is link), None)
