"""Questions about generics that the rewrites of graphs, and the schedules, share."""

from __future__ import annotations

from typing import TypeGuard

from tierce import ir
from tierce.dialect import ConstantLike
from tierce.ir import AffineDim, AffineExpr, Value
from tierce_linalg.dialects import linalg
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
