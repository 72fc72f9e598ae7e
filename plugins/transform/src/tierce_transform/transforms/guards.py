"""Inserts run-time checks of what a schedule assumes, while the ops that it is about to rewrite are still there."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.dialect import ConstantLike
from tierce.ir.symbols import cached_symbols
from tierce_linalg.transforms.tiling import Tiling
from tierce_linalg.transforms.vectorize import Vectorization
from tierce_std.transforms.checks import Checker, check_op


def check_tileable_ops(root: ir.Operation) -> None:
    """Insert the checks of each op that a schedule could tile."""
    b = Checker()
    with cached_symbols():
        for op in filter(Tiling.of, root.walk()):
            with b.scope():
                check_op(op, b)


def check_vector_sizes(op: ir.Operation, sizes: Sequence[int]) -> list[ir.Operation]:
    """Check that vectors of these sizes cover an op, and give the ops that do so."""
    vectorizer = Vectorization.of(op)
    if not sizes or vectorizer is None or vectorizer.refusal(op, sizes):
        return []
    b, previous = Checker(), op.previous
    with b.scope(), b.checking(op):
        for extent, size in zip(vectorizer.extents(op, b), sizes):
            b.check(b.at_most(extent, size), f"a size of {{}} exceeds the vector size {size} of the schedule", extent)
    added, each = [], op.previous
    while each is not None and each is not previous:
        added += [inner for inner in each.walk() if ConstantLike not in inner.traits]
        each = each.previous
    return added
