"""What the reshapes of memrefs and tensors share: groups of dimensions, and their rules."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from tierce import ir
from tierce.dialect import I64, array_of
from tierce.ir import DYNAMIC
from tierce_std.dialects.mixed.lists import verify_list

Groups: TypeAlias = Sequence[Sequence[int]]
"""For each dimension of a collapsed shape, the dimensions of the expanded shape that it stands for."""

Reassociation = array_of(array_of(I64))
"""The kind of a reshape's `reassociation`, which reads as a tuple of tuples of int."""


def _static_product(sizes: Iterable[int]) -> int:
    """The product, or DYNAMIC if a factor is."""
    factors = list(sizes)
    return DYNAMIC if DYNAMIC in factors else math.prod(factors)


def collapsed_shape(shape: Sequence[int], groups: Groups) -> tuple[int, ...]:
    return tuple([_static_product(shape[position] for position in group) for group in groups])


def compose_groups(outer: Groups, inner: Groups) -> tuple[tuple[int, ...], ...]:
    """The one collapse that does `inner` and then `outer`."""
    return tuple(tuple(position for middle in group for position in inner[middle]) for group in outer)


def verify_reshape(op: ir.Operation, expanded: Sequence[int], collapsed: Sequence[int], groups: Groups) -> None:
    """Check that `groups` takes the shape `expanded` to the shape `collapsed`."""
    if len(collapsed) > len(expanded):
        raise op.error(f"expected the expanded rank ({len(expanded)}) to be at least the collapsed ({len(collapsed)})")
    if len(groups) != len(collapsed):
        raise op.error(f"expected collapsed rank ({len(collapsed)}) to equal the number of groups ({len(groups)})")
    listed = [position for group in groups for position in group]
    if listed != list(range(len(listed))) or not all(groups):
        raise op.error("expected the reassociation indices to be contiguous")
    if groups and len(listed) != len(expanded):
        raise op.error(f"expected the reassociation to cover the expanded rank ({len(expanded)}), not {len(listed)}")
    if not groups and any(size != 1 for size in expanded):
        raise op.error("can only reshape between rank 0 and dimensions of static size 1")
    for position, (size, wanted) in enumerate(zip(collapsed, collapsed_shape(expanded, groups), strict=True)):
        if size != wanted:
            reason = "dynamic, as its group is" if wanted == DYNAMIC else f"{wanted}, the product of its group"
            raise op.error(f"expected dimension {position} of the collapsed type to be {reason}")


def verify_output_shape(op: ir.Operation, static: Sequence[int], dynamic: Sequence[ir.Value]) -> None:
    """Check the `output_shape` of an expansion against its result."""
    shape = op.result.type.shape
    verify_list(op, "output_shape", len(shape), static, dynamic)
    for position, (size, given) in enumerate(zip(shape, static, strict=True)):
        if size not in (DYNAMIC, given):
            raise op.error(f"invalid output shape provided at position {position}")
