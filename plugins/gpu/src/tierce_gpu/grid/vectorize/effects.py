"""Writes a gang's nodes that are not arithmetic: accesses, atomics, calls and exchanges between lanes."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from tierce import ir
from tierce_gpu.grid import primitives
from tierce_gpu.grid.nodes import PRIVATE_MEMORY, SHARED_MEMORY, Level, Node, vector_of
from tierce_gpu.grid.primitives import COMBINERS
from tierce_gpu.grid.vectorize.hints import Line
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.expressions import Values

if TYPE_CHECKING:
    from tierce_gpu.grid.vectorize.gangs import Gang

_WIDEST_STRIDE = 4
"""In elements. Up to here, a wide access and a shuffle beat a gather."""
_UPDATES = {"_and": "and", "_or": "or", "_xor": "xor", "min": "smin", "max": "smax"}


def write(gang: Gang, node: Node) -> Values:
    """The node's result, if it has one: a vector if its level is that of lanes."""
    if node.is_plain_access:
        return _access(gang, node)
    if node.kind in primitives.EXCHANGES:
        return [_exchange(gang, node)]
    if node.level is not Level.LANE:
        return _once(gang, node, list(map(gang.scalar, node.operands)))
    operands = list(map(gang.value, node.operands))
    if node.is_failure:
        return _once(gang, node, _in_lane(gang, operands, _first(gang, gang.bits(gang.mask))))
    return _lane_by_lane(gang, node, operands)


def _first(gang: Gang, bits: ir.Value) -> ir.Value:
    return gang.code.resize(gang.code.intrinsic("cttz", bits, is_zero_poison=True), ir.i32)


def _in_lane(gang: Gang, values: Values, lane: ir.Value) -> Values:
    return [gang.code.extract(each, lane) if isinstance(each.type, ir.VectorType) else each for each in values]


def _once(gang: Gang, node: Node, operands: Values) -> Values:
    code, kind, attributes = gang.code, node.kind, dict(node.attributes)
    assert not isinstance(kind, str)
    if kind is llvm.AtomicCmpXchg:
        outcome = code.make(kind, operands, llvm.StructType((node.type, ir.i1)), attributes)
        return [code.put(llvm.ExtractValue(outcome, [0]))]
    op: Any = kind.create(operands, [node.type] if node.type else [], attributes)
    combiner = kind is llvm.AtomicRMW and COMBINERS.get(_UPDATES.get(op.bin_op, op.bin_op))
    if combiner and node.operands[0].root.kind in (SHARED_MEMORY, PRIVATE_MEMORY):  # which only this thread can reach
        op.erase()
        code.store(code(combiner, old := code.load(operands[0], node.type), operands[1]), operands[0])
        return [old]
    if kind in (llvm.Load, llvm.Store):
        op.alignment = llvm.size_of(node.type or operands[0].type)
    return list(code.b.insert(op).results)


def _lane_by_lane(gang: Gang, node: Node, operands: Values) -> Values:
    code = gang.code

    def step(state: Values) -> Values:
        bits, *results = state
        found = _once(gang, node, _in_lane(gang, operands, lane := _first(gang, bits)))
        rest = code.all(bits, code(llvm.Sub, bits, 1))
        return [rest, *(code.insert(vector, value, lane) for vector, value in zip(results, found))]

    inits = [gang.bits(gang.mask), *([code.zero(vector_of(node.type, gang.lanes))] if node.type else ())]
    return code.repeat(inits, lambda state: code.compare(state[0], "ne", 0), step)[1:]


def _access(gang: Gang, node: Node) -> Values:
    code, lanes, pointer = gang.code, gang.lanes, node.operands[-1]
    stored = None if node.type else node.operands[0]
    type = node.type or node.operands[0].type
    size, line = llvm.size_of(type), gang.hint(pointer)
    if node.level is not Level.LANE:
        if stored is None:
            return [code.load(gang.scalar(pointer), type, 1)]
        code.store(gang.scalar(stored), gang.scalar(pointer), 1)
        return []
    value = gang.vector(stored) if stored else None

    def masked(name: str, address: ir.Value, mask: ir.Value, data: ir.Value | None) -> Values:
        if data:
            code.b.insert(llvm.INTRINSICS[f"masked.{name}"](data, address, mask, alignment=1))
            return []
        whole = mask.type.with_element(type)
        return [code.put(llvm.INTRINSICS[f"masked.{name}"](address, mask, code.zero(whole), alignment=1, result=whole))]

    def scattered() -> Values:
        return masked("scatter" if value else "gather", gang.vector(pointer), gang.active(), value)

    def regular(base: ir.Value, step: int) -> Values:
        if step == 0 and value:
            code.store(code.extract(value, _first(gang, gang.bits(gang.mask))), base, 1)
        elif step == 0:
            return [code.splat(code.load(base, type, 1), lanes)]
        elif step > 1 or gang.mask:
            mask, data, places = gang.active(), value, range(lanes * step)
            if step > 1:
                mask = code.shuffle(mask, [lanes if i % step else i // step for i in places], code.zero(mask.type))
                data = value and code.shuffle(value, [i // step for i in places])
            found = masked("store" if value else "load", base, mask, data)
            return [code.shuffle(each, places[::step]) if step > 1 else each for each in found]
        elif value:
            code.store(value, base, 1)
        else:
            return [code.load(base, vector_of(type, lanes), 1)]
        return []

    if not isinstance(line, Line) or line.stride % size or not 0 <= line.stride <= _WIDEST_STRIDE * size:
        return scattered()
    return gang.choose(line.holds, partial(regular, line.base, line.stride // size), scattered, likely=True)


def _identity(name: str, type: Any) -> float:
    if name[0] == "f":
        return {"fadd": -0.0, "fmul": 1.0}.get(name, math.inf if "min" in name else -math.inf)
    half: int = 1 << type.width - 1
    return {"mul": 1, "and": -1, "umin": -1, "smin": half - 1, "smax": -half}.get(name, 0)


def _exchange(gang: Gang, node: Node) -> ir.Value:
    code, lanes, value = gang.code, gang.lanes, gang.vector(node.operands[0])
    if node.kind == primitives.BALLOT:
        return code.resize(gang.bits(gang.active(value)), ir.i64)
    if node.kind == primitives.SHUFFLE:
        return _shuffle(gang, gang.blend(value, code.zero(value.type)), node.operands[1])
    combine: Callable[..., ir.Value] = partial(code, COMBINERS[node.reduction])
    identity = code.constant(_identity(node.reduction, node.type), value.type)
    value, cluster = gang.blend(value, identity), min(node.operands[1].number or lanes, lanes)

    def shifted(vector: ir.Value, distance: int) -> ir.Value:
        return code.shuffle(identity, range(lanes - distance, 2 * lanes - distance), vector)

    for distance in (1 << step for step in range(cluster.bit_length() - 1)):
        if node.kind == primitives.REDUCE:
            value = combine(value, code.shuffle(value, [lane ^ distance for lane in range(lanes)]))
        else:
            value = combine(shifted(value, distance), value)
    return shifted(value, 1) if node.kind == primitives.EXCLUSIVE_SCAN else value


def _shuffle(gang: Gang, value: ir.Value, source: Node) -> ir.Value:
    """Lane by lane, which LLVM makes one permutation where it can work the lanes out."""
    code = gang.code
    lane = code(llvm.And, gang.value(source), gang.lanes - 1)
    if source.level is not Level.LANE:
        return code.splat(code.extract(value, lane), gang.lanes)
    return code.join([code.extract(value, code.extract(lane, position)) for position in range(gang.lanes)])
