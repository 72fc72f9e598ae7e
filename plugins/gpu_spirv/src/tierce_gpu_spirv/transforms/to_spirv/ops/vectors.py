"""Lowers the vector ops that `lower-vector` leaves."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import reduce
from itertools import product
from typing import Any

from tierce import ir
from tierce.rewrite import constant_int
from tierce_gpu_spirv.transforms.to_spirv.buffers import load, locate, store
from tierce_gpu_spirv.transforms.to_spirv.emitter import Emitter, Number, Pieces, ToSPIRV
from tierce_gpu_spirv.transforms.to_spirv.formulas import combine
from tierce_vector.dialects import vector


def _by_lanes(kind: type[ir.Operation], lanes: Callable[[Any, Emitter], Pieces]) -> None:
    """Lower an op with a function that gives each element of its result."""
    ToSPIRV.register(kind)(lambda op, e: e.pieces(lanes(op, e), op.result.type))


def _shuffle(op: vector.Shuffle, e: Emitter) -> Pieces:
    lanes = e.lanes(e.flat(op.operands))
    return [lanes[max(position, 0)] for position in op.mask]


def _bitcast(op: vector.BitCast, e: Emitter) -> Pieces:
    lanes, element = e.lanes(e[op.source]), e.scalar(op.result.type.element)
    old, new = lanes[0].type.width, ir.bit_width(element)
    lanes, integer = [e.bits(lane) for lane in lanes], ir.IntegerType(new)
    if new < old:
        lanes = [
            e.resize(e("ShiftRightLogical", lane, shift), integer) for lane in lanes for shift in range(0, old, new)
        ]
    elif new > old:
        parts = [e("ShiftLeftLogical", e.resize(lane, integer), i * old % new) for i, lane in enumerate(lanes)]
        groups = (parts[i : i + new // old] for i in range(0, len(parts), new // old))
        lanes = [reduce(lambda x, y: e("BitwiseOr", x, y), group) for group in groups]
    return [e.bitcast(lane, element) for lane in lanes]


def _constant_mask(op: vector.ConstantMask, e: Emitter) -> Pieces:
    positions = product(*map(range, op.result.type.shape or (1,)))
    return [e.constant(all(map(operator.lt, position, op.mask_dim_sizes)), ir.i1) for position in positions]


_by_lanes(vector.Broadcast, lambda op, e: (lanes := e.lanes(e[op.source])) * (op.result.type.size // len(lanes)))
_by_lanes(vector.FromElements, lambda op, e: e.flat(op.operands))
_by_lanes(vector.ShapeCast, lambda op, e: e.lanes(e[op.source]))
_by_lanes(vector.Step, lambda op, e: [e.position(i) for i in range(op.result.type.size)])
_by_lanes(vector.CreateMask, lambda op, e: [e("SLessThan", i, e.one(op.sizes[0])) for i in range(op.result.type.size)])
_by_lanes(vector.ConstantMask, _constant_mask)
_by_lanes(vector.Shuffle, _shuffle)
_by_lanes(vector.BitCast, _bitcast)
ToSPIRV.register(vector.ToElements)(lambda op, e: tuple([lane] for lane in e.lanes(e[op.source])))
ToSPIRV.register(vector.Load)(
    lambda op, e: load(e, *locate(e, op.base, op.indices), e.types(op.result.type), op.alignment)
)
ToSPIRV.register(vector.Store)(lambda op, e: store(e, *locate(e, op.base, op.indices), e[op.value], op.alignment))


@ToSPIRV.register(vector.Reduction)
def _reduction(op: vector.Reduction, e: Emitter) -> Pieces:
    return [reduce(lambda x, y: combine(e, op.kind, x, y), e.lanes(e.flat(op.operands[::-1])))]


def _parts(op: Any, e: Emitter, whole: ir.Value) -> tuple[list[Pieces], Number]:
    """A vector cut into the parts that an op could name, and which of them it does."""
    shape, dynamic = whole.type.shape, iter(op.dynamic_position)
    position: Number = 0
    for size, static in zip(shape, op.static_position, strict=False):
        position = e.add(e.multiply(position, size), e.one(next(dynamic)) if static == ir.DYNAMIC else static)
    items = e[whole] if len(op.static_position) < len(shape) else e.lanes(e[whole])
    count = len(items) // math.prod(shape[: len(op.static_position)])
    return [items[start : start + count] for start in range(0, len(items), count)], position


@ToSPIRV.register(vector.Extract)
def _extract(op: vector.Extract, e: Emitter) -> Pieces:
    parts, position = _parts(op, e, op.source)
    if (fixed := constant_int(position)) is not None:
        return parts[fixed % len(parts)]  # any value will do for poison
    found = parts[0]
    for number, part in enumerate(parts[1:], 1):
        found = [e.select(e("IEqual", position, number), *pair) for pair in zip(part, found, strict=True)]
    return found


@ToSPIRV.register(vector.Insert)
def _insert(op: vector.Insert, e: Emitter) -> Pieces:
    parts, position = _parts(op, e, op.dest)
    for number, part in enumerate(parts):
        if constant_int(position) is None:
            parts[number] = [
                e.select(e("IEqual", position, number), *pair) for pair in zip(e[op.value], part, strict=True)
            ]
        elif constant_int(position) == number:
            parts[number] = e[op.value]
    items = [item for part in parts for item in part]
    return items if len(op.static_position) < op.dest.type.rank else e.pieces(items, op.dest.type)


@ToSPIRV.register(
    vector.MaskedLoad, vector.Gather, vector.ExpandLoad, vector.MaskedStore, vector.Scatter, vector.CompressStore
)
def _masked(op: Any, e: Emitter) -> Pieces | None:
    scattered = isinstance(op, vector.Gather | vector.Scatter)
    packed = isinstance(op, vector.ExpandLoad | vector.CompressStore)
    buffer, start = locate(e, op.base, op.offsets if scattered else op.indices)
    masks, lanes = e.lanes(e[op.mask]), e.lanes(e[op.pass_thru if op.results else op.value])
    steps: list[Number] = [0]
    if scattered:
        steps = [e.resize(lane, e.index, signed=True) for lane in e.lanes(e[op.indices])]
    while len(steps) < len(masks):
        steps.append(e.add(steps[-1], e.resize(masks[len(steps) - 1], e.index) if packed else 1))

    def access(mask: ir.Value, lane: ir.Value, step: Number) -> Pieces:
        if op.results:
            return e.choose(mask, lambda: load(e, buffer, e.add(start, step), [lane.type]), lambda: [lane])
        return e.choose(mask, lambda: store(e, buffer, e.add(start, step), [lane]))

    found = [value for each in zip(masks, lanes, steps, strict=True) for value in access(*each)]
    return e.pieces(found, op.result.type) if op.results else None
