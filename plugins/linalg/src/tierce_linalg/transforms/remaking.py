"""Makes generics from other generics, with other loops or operands, and the generics that only move data."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.ir import AffineExpr, AffineMap, Value
from tierce.rewrite import Builder, Rewriter
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.analysis.generics import plain_loop
from tierce_linalg.transforms.building import copy_discardable, generic
from tierce_std.dialects import indexing
from tierce_std.dialects.mixed import as_value
from tierce_tensor.dialects import tensor


def substitute(map: AffineMap, exprs: Sequence[AffineExpr], loops: int) -> AffineMap:
    """A map in which each old loop is the given expression of the new loops."""
    return AffineMap.of(loops, (result.replace(exprs) for result in map.results))


def reindex(indices: Sequence[linalg.Index], exprs: Sequence[AffineExpr], loops: int, rewriter: Rewriter) -> None:
    """Make the index of each old loop the given expression of the new loops."""
    for index in indices:
        expr = exprs[index.dim]
        if (loop := plain_loop(expr)) is not None:
            index.dim = loop
            continue
        with rewriter.before(index):
            used = expr.used_dims()
            new = [rewriter.insert(linalg.Index(loop)).result if loop in used else 0 for loop in range(loops)]
            rewriter.replace(index, as_value(rewriter, indexing.apply(rewriter, expr, new)))


def remake(
    op: linalg.Structured,
    b: Builder,
    operands: Sequence[Value],
    maps: Sequence[AffineMap],
    iterator_types: Sequence[str] | None = None,
) -> linalg.Generic:
    """A new generic that takes over the body and the discardable attributes of `op`, which must then go."""
    split = len(operands) - len(op.inits)
    kinds = op.iterator_types if iterator_types is None else iterator_types
    new = linalg.Generic.build(operands[:split], operands[split:], maps, kinds, op.body.take())
    copy_discardable(op, new)
    new.location = op.location
    return b.insert(new)


def copy(b: Builder, source: Value, init: Value, source_map: AffineMap, init_map: AffineMap) -> linalg.Generic:
    """A generic that moves each element of `source`, or a scalar, to `init`."""
    return generic(b, [source], init, [source_map, init_map], lambda element, _: element)


def fill(b: Builder, value: Value, init: Value) -> Value:
    return copy(b, value, init, AffineMap.of(init.type.rank, ()), AffineMap.identity(init.type.rank)).result


def transpose(b: Builder, value: Value, order: Sequence[int]) -> Value:
    """The tensor whose dimension i is dimension `order[i]` of a value."""
    if isinstance(value.owner, tensor.Empty):
        return tensor.empty_like(b, value, order)
    rank = len(order)
    source_map = AffineMap.projection(rank, ir.inverse_permutation(order))
    return copy(b, value, tensor.empty_like(b, value, order), source_map, AffineMap.identity(rank)).result
