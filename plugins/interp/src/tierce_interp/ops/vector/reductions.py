"""The ops of the vector dialect that combine lanes. They do so in row-major order, starting from the accumulator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tierce import ir
from tierce_interp import values
from tierce_interp.elementwise import apply, combine, elementwise, floats, integers
from tierce_interp.elementwise.identities import identity
from tierce_interp.elementwise.integers import Kernel
from tierce_interp.evaluation import Frame, evaluates
from tierce_interp.indexing import iteration
from tierce_interp.ops.vector.masks import region_mask
from tierce_interp.values import Array
from tierce_vector.dialects import vector


def _arith_name(kind: str, type: ir.Type) -> str:
    if kind in ("add", "mul", "and", "or", "xor"):
        return kind + ("f" if isinstance(ir.element_type(type), ir.FloatType) else "i")
    return kind


def _combine(kind: str, type: ir.Type, lhs: Any, rhs: Any) -> Any:
    return combine(_arith_name(kind, type), type, lhs, rhs)


def _reduce(kind: str, type: ir.Type, total: Any, source: Any, axes: Sequence[int], mask: Array | None) -> Any:
    """Fold some axes of `source` into `total`, which has the others."""
    axes = sorted(axes)
    for positions in np.ndindex(*[source.shape[axis] for axis in axes]):
        index = tuple(positions[axes.index(i)] if i in axes else slice(None) for i in range(len(source.shape)))
        combined = _combine(kind, type, total, values.take(source, index))
        total = combined if mask is None else values.select(mask[index], combined, total)
    return total


@evaluates("vector.reduction")
def _reduction(op: vector.Reduction, frame: Frame) -> Any:
    """Without an accumulator it starts from the first lane, since a sum in a format with no zero has no identity."""
    type, mask = op.result.type, region_mask(op, frame)
    lanes = values.reshape(frame[op.vector], (-1,))
    if mask is not None:
        lanes = values.take(lanes, mask.reshape(-1))
    if op.acc is not None:
        start = frame.array(op.acc)
    elif lanes.shape[0]:
        start, lanes = values.take(lanes, 0), values.take(lanes, slice(1, None))
    else:
        return values.constant(identity(_arith_name(op.kind, type), type))
    return values.as_scalar(_reduce(op.kind, type, start, lanes, [0], None))


@evaluates("vector.multi_reduction")
def _multi_reduction(op: vector.MultiDimReduction, frame: Frame) -> Any:
    type, mask = op.result.type, region_mask(op, frame)
    return values.as_type(_reduce(op.kind, type, frame.array(op.acc), frame[op.source], op.reduction_dims, mask), type)


@evaluates("vector.scan")
def _scan(op: vector.Scan, frame: Frame) -> list[Any]:
    """As upstream lowers it: only an exclusive scan uses the initial value, and the second result is the last slice."""
    source, axis = frame[op.source], op.reduction_dim
    parts = [values.take(source, (slice(None),) * axis + (i,)) for i in range(source.shape[axis])]
    if not op.inclusive:
        parts = [frame[op.initial_value], *parts[:-1]]
    totals = parts[:1]
    for part in parts[1:]:
        totals.append(_combine(op.kind, op.source.type, totals[-1], part))
    return [values.move(lambda *slices: np.stack(slices, axis), *totals), totals[-1]]


def _extended(value: Any, source: ir.Type, result: ir.Type) -> Any:
    source, result = ir.element_type(source), ir.element_type(result)
    if isinstance(result, ir.FloatType):
        return values.as_array(apply(lambda x: x.astype(values.storage_dtype(result)), [value]), result)
    return values.as_array(apply(integers.convert(source, result, signed=True), [value]), result)


@evaluates("vector.contract")
def _contract(op: vector.Contraction, frame: Frame) -> Any:
    type, maps = op.result.type, op.indexing_maps
    ranges = iteration.loop_ranges(maps[:2], [op.lhs.type.shape, op.rhs.type.shape])

    def spread(value: ir.Value, map: ir.AffineMap) -> Any:
        return values.move(lambda x: iteration.spread(x, map, ranges), _extended(frame[value], value.type, type))

    products = values.broadcast(_combine("mul", type, spread(op.lhs, maps[0]), spread(op.rhs, maps[1])), ranges)
    kept = list(maps[2].positions() or ())
    order = kept + [loop for loop in range(len(ranges)) if loop not in kept]
    mask = region_mask(op, frame)
    mask = None if mask is None else mask.transpose(order)
    summed = range(len(kept), len(ranges))
    return values.as_type(
        _reduce(op.kind, type, frame.array(op.acc), values.transpose(products, order), summed, mask), type
    )


@evaluates("vector.outerproduct")
def _outer_product(op: vector.OuterProduct, frame: Frame) -> Any:
    type, mask, lhs, rhs = op.result.type, region_mask(op, frame), frame[op.lhs], frame.array(op.rhs)
    if type.rank == 2:
        lhs = values.reshape(lhs, (-1, 1))
    if op.acc is None:
        return _combine("mul", type, lhs, rhs)
    start = frame[op.acc]
    if op.kind == "add" and isinstance(type.element, ir.FloatType):
        total = apply(floats.fma, [lhs, rhs, start])
    else:
        total = _combine(op.kind, type, _combine("mul", type, lhs, rhs), start)
    return total if mask is None else values.select(mask, total, start)


@elementwise("vector.fma")
def _fma(op: ir.Operation, source: ir.Type, result: ir.Type) -> Kernel:
    return floats.fma
