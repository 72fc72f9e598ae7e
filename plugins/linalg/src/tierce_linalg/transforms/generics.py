"""Questions about generics, and ways to remake them, that the rewrites of graphs share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeGuard

from tierce import ir
from tierce.dialect import ConstantLike
from tierce.ir import AffineDim, AffineExpr, AffineMap, Value
from tierce.rewrite import Builder, Rewriter
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.building import copy_discardable, generic
from tierce_std.dialects import indexing
from tierce_std.dialects.mixed import as_value
from tierce_tensor.dialects import tensor


def on_tensors(op: ir.Operation | ir.Block) -> TypeGuard[linalg.Generic]:
    return isinstance(op, linalg.Generic) and bool(op.results) and op.has_tensor_semantics


def is_elementwise(op: ir.Operation | ir.Block) -> TypeGuard[linalg.Generic]:
    """Whether it computes each element of its one result once, with no reduction."""
    if not on_tensors(op) or "reduction" in op.iterator_types:
        return False
    return len(op.results) == 1 and op.indexing_maps[-1].is_permutation


def is_free(op: linalg.Generic) -> bool:
    """Whether it only moves data about: a fill, copy, transpose or broadcast."""
    return all(ConstantLike in inner.traits for inner in op.body.block.ops[:-1])


def only_moves(op: ir.Operation | ir.Block) -> TypeGuard[linalg.Generic]:
    """Whether it is free and elementwise and ignores its init, so that it can be done again into any tensor."""
    return is_elementwise(op) and is_free(op) and not op.reads(-1)


def is_static(op: ir.Operation) -> bool:
    """Whether all the tensors that an op takes have static shapes."""
    return all(value.type.is_static for value in op.operands if isinstance(value.type, ir.TensorType))


def outside_padding(op: tensor.Pad) -> Value | None:
    """The one value that a pad fills with, if it can be used outside the pad."""
    value = op.padding_value
    return None if value is None or op.defines(value) else value


def parallel_dims(op: linalg.Generic) -> list[int]:
    return [loop for loop, kind in enumerate(op.iterator_types) if kind == "parallel"]


def plain_loop(expr: AffineExpr) -> int | None:
    """The loop that an index is, if it is just one."""
    return expr.position if isinstance(expr, AffineDim) else None


def reuses_inputs(op: linalg.Generic) -> bool:
    """Whether it is a reduction that reads elements many times over, as contractions and windows do."""
    if "reduction" not in op.iterator_types or len(op.inputs) < 2:
        return False
    maps = op.indexing_maps[: len(op.inputs)]
    return not any(map.is_permutation for map in maps)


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


empty_like = tensor.empty_like


def transpose(b: Builder, value: Value, order: Sequence[int]) -> Value:
    """The tensor whose dimension i is dimension `order[i]` of a value."""
    if isinstance(value.owner, tensor.Empty):
        return tensor.empty_like(b, value, order)
    rank = len(order)
    source_map = AffineMap.projection(rank, ir.inverse_permutation(order))
    return copy(b, value, tensor.empty_like(b, value, order), source_map, AffineMap.identity(rank)).result
