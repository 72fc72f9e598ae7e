"""Tells from its indexing maps and its body what kind of kernel a reduction wants."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from tierce import ir
from tierce.dialect import ConstantLike
from tierce_gpu.schedule.candidates import is_harmless
from tierce_gpu.schedule.model import Model
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.analysis import generics
from tierce_linalg.transforms.analysis.reductions import combiner
from tierce_linalg.transforms.graph.groups import nominal
from tierce_std.dialects import arith

Kind = Literal["tiles", "rows", "contraction"]

SHORT = 32
"""A reduction of so many steps is not worth sharing among threads."""
LEAST_DEPTH = 16
"""Of a contraction that is worth staging in workgroup memory."""
_NARROWEST = 8


class Factor(NamedTuple):
    """One side of a contraction."""

    operand: int
    loops: list[int]
    """The parallel loops in which only this side varies."""
    ops: list[ir.Operation]
    """The ops of the body that make `value` from the operand's element, such as an extension."""
    value: ir.Value


class Sizes(NamedTuple):
    """Of a batch of matrix products."""

    batch: int
    rows: int
    columns: int
    depth: int


class Contraction(NamedTuple):
    """A sum of products. Each list of loops counts as one loop, the last varying fastest."""

    op: linalg.Generic
    batch: list[int]
    left: Factor
    right: Factor
    depth: list[int]

    def ordered(self, order: Sequence[int]) -> Contraction:
        """With the parallel loops in this order, and on the right the side that has the last of them."""
        sides = [side._replace(loops=sorted(side.loops, key=order.index)) for side in (self.left, self.right)]
        left, right = sorted(sides, key=lambda side: order.index(side.loops[-1]))
        return self._replace(batch=sorted(self.batch, key=order.index), left=left, right=right)

    def sizes(self) -> Sizes:
        """Dynamic ones are guessed."""
        return Sizes(*(length(self.op, loops) for loops in (self.batch, self.left.loops, self.right.loops, self.depth)))


def length(op: linalg.Generic, loops: Iterable[int]) -> int:
    extents = nominal(op.static_loop_ranges())
    return math.prod(extents[loop] for loop in loops)


def has_window(op: linalg.Generic) -> bool:
    return any(len(result.used_dims()) > 1 for map in op.indexing_maps for result in map.results)


def as_contraction(op: linalg.Generic) -> Contraction | None:
    sum = combiner(op, 0) if len(op.inits) == 1 and op.reduction_dims else None
    if sum is None or sum.kind != "add" or op.index_ops() or not is_harmless(op) or op.init_maps[0].positions() is None:
        return None
    product, maps, parallel = sum.value.owner, op.indexing_maps, generics.parallel_dims(op)
    if not isinstance(product, arith.MulF | arith.MulI) or product.parent is not op.body.block:
        return None
    sides = [_slice(op, value) for value in product.operands]
    if any(len(arguments) != 1 or any(each.regions for each in ops) for arguments, ops in sides):
        return None
    operands = [arguments[0].index for arguments, _ in sides]
    left, right = (maps[operand].used_dims() for operand in operands)
    own = [[loop for loop in parallel if loop in one - other] for one, other in ((left, right), (right, left))]
    if not all(own) or sum.value.type is ir.index or sum.value.type is ir.i1:
        return None
    factors = [Factor(*each) for each in zip(operands, own, (ops for _, ops in sides), product.operands)]
    batch = [loop for loop in parallel if loop not in own[0] + own[1]]
    return Contraction(op, batch, factors[0], factors[1], list(op.reduction_dims))


def _slice(op: linalg.Generic, value: ir.Value) -> tuple[list[ir.Value], list[ir.Operation]]:
    """The arguments and the ops of the body on which a value depends."""
    needed, ops = {value}, []
    for inner in reversed(op.body.block.ops):
        if needed.intersection(inner.results) and ConstantLike not in inner.traits:
            ops.append(inner)
            needed.update(inner.operands)
    return [argument for argument in op.body.block.arguments if argument in needed], ops[::-1]


def can_reorder(op: linalg.Generic, strict_fp: bool) -> bool:
    """Whether threads may each take a part of the reduction."""
    for number in range(len(op.inits)):
        found = combiner(op, number)
        if found is None or found.value.type is ir.index or op.init_maps[number].positions() is None:
            return False
        if strict_fp and found.kind in ("add", "mul") and isinstance(found.value.type, ir.FloatType):
            return False
    return bool(op.reduction_dims)


def runs_across(op: linalg.Generic) -> bool:
    """Whether neighbours in its largest input belong to different results, as in a sum over columns."""
    read = [map for i, map in enumerate(op.indexing_maps[: len(op.inputs)]) if op.reads(i) and map.results]
    largest = max(read, key=lambda map: length(op, map.used_dims()), default=None)
    return largest is not None and largest.results[-1].used_dims().isdisjoint(op.reduction_dims)


def classify(op: linalg.Generic, model: Model, strict_fp: bool) -> Kind:
    """The kind of kernel for a reduction whose results are each used once."""
    depth, results = length(op, op.reduction_dims), length(op, generics.parallel_dims(op))
    if (contraction := as_contraction(op)) and depth >= (SHORT + 1 if has_window(op) else LEAST_DEPTH):
        sizes = contraction.sizes()
        if min(sizes.rows, sizes.columns) >= _NARROWEST:
            return "contraction"
    if depth <= (2 * SHORT if has_window(op) else SHORT) or not can_reorder(op, strict_fp):
        return "tiles"
    return "tiles" if runs_across(op) and results >= model.busy else "rows"
