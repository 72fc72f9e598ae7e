"""Changes that patterns and passes make to ops in place, which spares a walk of their regions."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TypeVar

from tierce import ir
from tierce.rewrite import Rewriter

_T = TypeVar("_T")


def without(items: Sequence[_T], positions: Collection[int], offset: int = 0) -> list[_T]:
    """The items bar those at `positions`, which count from `offset`."""
    return [item for position, item in enumerate(items, -offset) if position not in positions]


def release(rewriter: Rewriter, op: ir.Operation) -> None:
    """Say that an op is about to lose operands, whose definitions may then be dead."""
    rewriter.modified(op)
    for value in op.operands:
        owner = value.owner if isinstance(value.owner, ir.Operation) else value.owner.parent_op
        if owner:
            rewriter.touched[owner] = None


def drop_operands(rewriter: Rewriter, op: ir.Operation, positions: Collection[int], offset: int = 0) -> None:
    release(rewriter, op)
    op.set_operands(without(op.operands, positions, offset))


def drop_arguments(block: ir.Block, positions: Collection[int], offset: int = 0) -> None:
    block.set_arguments(without(block.arguments, positions, offset))


def drop_results(rewriter: Rewriter, op: ir.Operation, positions: Collection[int]) -> None:
    """The results must be unused."""
    op.results = tuple(without(op.results, positions))
    for position, result in enumerate(op.results):
        result.index = position
    rewriter.modified(op)


def is_outside(value: ir.Value, block: ir.Block) -> bool:
    """Whether a value that the terminator of a region's only block uses comes from outside the region."""
    return value.block is not block
