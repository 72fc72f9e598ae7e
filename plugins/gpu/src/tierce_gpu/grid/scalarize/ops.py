"""An op of the llvm dialect on any types in; nodes for the leaves of its result out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import cycle
from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce_gpu.grid.nodes import ARITHMETIC
from tierce_gpu.grid.primitives import COMBINERS
from tierce_gpu.grid.scalarize.leaves import Leaves, NodeBuilder, leaf_types, members
from tierce_llvm.dialects import llvm
from tierce_llvm.dialects.llvm.types import member_type

# Idle lanes compute too, on any values, so nothing may promise that they are in range. Scopes are the GPU's.
_DROPPED = ("overflowFlags", "isExact", "isDisjoint", "nonNeg", "syncscope", "alignment", "nontemporal", "invariant")


def split(b: NodeBuilder, op: ir.Operation, operands: list[Leaves]) -> Leaves:
    if rule := _RULES.get(type(op)):
        return rule(b, op, *operands)
    types = leaf_types(op.result.type) if op.results else (None,)
    if not _is_leafwise(op, operands, len(types)):
        raise Error("cannot run in a kernel on the CPU")
    attributes = _kept_attributes(op)
    nodes = [b.add(type(op), list(row), leaf, attributes) for leaf, *row in zip(types, *map(cycle, operands))]
    return nodes if op.results else []


def _is_leafwise(op: ir.Operation, operands: list[Leaves], count: int) -> bool:
    """Whether it can be repeated for each of `count` leaves, with those of its operands or their only one."""
    if any(len(each) not in (1, count) for each in operands) or (isinstance(op, llvm.Call) and count > 1):
        return False
    if any(isinstance(value.type, llvm.StructType) for value in op.results) and not isinstance(op, llvm.Select):
        return False
    return type(op) in ARITHMETIC or isinstance(op, llvm.AnyCall | llvm.Intrinsic | llvm.AtomicRMW | llvm.Fence)


def _span(type: Any, position: Sequence[int]) -> slice:
    start = 0
    for number in position:
        earlier = type.elements[:number] if isinstance(type, llvm.StructType) else [type.element] * number
        start, type = start + sum(len(leaf_types(each)) for each in earlier), member_type(type, [number])
    return slice(start, start + len(leaf_types(type)))


def _kept_attributes(op: ir.Operation) -> dict[str, ir.Attribute]:
    return {key: value for key, value in op.attributes.items() if key not in _DROPPED}


def _constant(b: NodeBuilder, op: llvm.Constant) -> Leaves:
    def scalars(value: Any) -> list[Any]:
        if isinstance(value, ir.ArrayAttr):
            return [each for member in value.values for each in scalars(member)]
        if isinstance(value, ir.StringAttr):
            return [ir.IntegerAttr.of(byte, ir.i8) for byte in value.value.encode(errors="surrogateescape")]
        return list(value.scalars()) if isinstance(value, ir.DenseElementsAttr) else [value]

    return [
        b.constant(value.value, type)
        if isinstance(value, ir.IntegerAttr)
        else b.floating(llvm.Constant, type, value=value)
        for value, type in zip(scalars(op.value), leaf_types(op.result.type), strict=True)
    ]


def _address(b: NodeBuilder, op: llvm.GEP, bases: Leaves, *dynamic: Leaves) -> Leaves:
    found = []
    for _, base, *values in zip(leaf_types(op.result.type), cycle(bases), *map(cycle, dynamic)):
        type: Any = llvm.ArrayType(0, op.elem_type)
        for index in op.indices:
            if isinstance(type, llvm.StructType):
                assert isinstance(index, int)
                offset, type = members(type)[index]
                base = b.advance(base, offset)
            else:
                steps = b.constant(index) if isinstance(index, int) else b.resize(values.pop(0), ir.i64, signed=True)
                type = type.element
                base = b.advance(base, b.binary(llvm.Mul, steps, llvm.size_of(type)))
        found.append(base)
    return found


def _extract(b: NodeBuilder, op: ir.Operation, vector: Leaves, position: Leaves) -> Leaves:
    if (number := position[0].number) is not None:
        return [vector[number % len(vector)]]
    found = vector[0]
    for number, leaf in enumerate(vector[1:], 1):
        found = b.select(b.compare(position[0], "eq", number), leaf, found)
    return [found]


def _insert(b: NodeBuilder, op: ir.Operation, vector: Leaves, value: Leaves, position: Leaves) -> Leaves:
    if (fixed := position[0].number) is not None:
        return [value[0] if number == fixed else leaf for number, leaf in enumerate(vector)]
    return [b.select(b.compare(position[0], "eq", number), value[0], leaf) for number, leaf in enumerate(vector)]


def _insert_member(b: NodeBuilder, op: llvm.InsertValue, container: Leaves, value: Leaves) -> Leaves:
    found = list(container)
    found[_span(op.container.type, op.position)] = value
    return found


def _masked(b: NodeBuilder, op: Any, *operands: Leaves) -> Leaves:
    type = (op.result if op.results else op.value).type.element
    if op.results:
        pointers, mask, *passed_through = operands
        values = passed_through[0] if passed_through else _zeros(b, op)
    else:
        values, pointers, mask = operands
    found, offset, size = [], b.constant(0), llvm.size_of(type)
    for number, (enabled, value) in enumerate(zip(mask, values)):
        pointer = pointers[number] if len(pointers) > 1 else b.advance(pointers[0], offset)
        access = partial(b.load, pointer, type) if op.results else partial(b.store, [value], pointer, type)
        found += b.when(enabled, access, [value])
        is_packed = not isinstance(op, llvm.MaskedRead | llvm.MaskedWrite)
        offset = b.binary(llvm.Add, offset, b.binary(llvm.Mul, b.resize(enabled, ir.i64), size) if is_packed else size)
    return found


def _reduce(b: NodeBuilder, op: Any, *operands: Leaves) -> Leaves:
    combine = partial(b.binary, COMBINERS[op.intrinsic.rpartition(".")[2]])
    return [reduce(combine, (leaf for each in operands for leaf in each))]


def _overflowing(b: NodeBuilder, op: Any, left: Leaves, right: Leaves) -> Leaves:
    name, type = op.intrinsic.split(".")[1], left[0].type
    kind = {"add": llvm.Add, "sub": llvm.Sub, "mul": llvm.Mul}[name[1:]]
    widen = partial(b.resize, type=ir.IntegerType(2 * type.width), signed=name[0] == "s")
    exact = [b.binary(kind, widen(x), widen(y)) for x, y in zip(left, right)]
    wrapped = [b.resize(each, type) for each in exact]
    return wrapped + [b.compare(widen(low), "ne", whole) for low, whole in zip(wrapped, exact)]


def _swap(b: NodeBuilder, op: llvm.AtomicCmpXchg, pointer: Leaves, expected: Leaves, value: Leaves) -> Leaves:
    attributes = {key: each for key, each in _kept_attributes(op).items() if key != "weak"}
    old = b.add(llvm.AtomicCmpXchg, pointer + expected + value, value[0].type, attributes)
    return [old, b.compare(old, "eq", expected[0])]


def _active_lanes(b: NodeBuilder, op: ir.Operation, start: Leaves, stop: Leaves) -> Leaves:
    return [
        b.compare(b.binary(llvm.INTRINSICS["uadd.sat"], start[0], i), "ult", stop[0])
        for i in range(op.result.type.size)
    ]


def _zeros(b: NodeBuilder, op: ir.Operation, *_: Leaves) -> Leaves:
    return [b.zero(type) for value in op.results for type in leaf_types(value.type)]


_IGNORED = ("assume", "prefetch", "lifetime.start", "lifetime.end", "stacksave", "stackrestore", "is.constant")
_RULES: dict[Any, Callable[..., Leaves]] = {
    **dict.fromkeys((llvm.Zero, llvm.Undef, llvm.Poison, *map(llvm.INTRINSICS.get, _IGNORED)), _zeros),
    **{kind: _masked for name, kind in llvm.INTRINSICS.items() if name.startswith("masked.")},
    **{kind: _reduce for name, kind in llvm.INTRINSICS.items() if name.startswith("vector.reduce.")},
    **{kind: _overflowing for name, kind in llvm.INTRINSICS.items() if name.endswith(".with.overflow")},
    **dict.fromkeys(
        (llvm.AddrSpaceCast, llvm.INTRINSICS["expect"], llvm.INTRINSICS["expect.with.probability"]),
        lambda b, op, value, *_: value,
    ),
    llvm.Constant: _constant,
    llvm.GEP: _address,
    llvm.ExtractElement: _extract,
    llvm.InsertElement: _insert,
    llvm.InsertValue: _insert_member,
    llvm.AtomicCmpXchg: _swap,
    llvm.ExtractValue: lambda b, op, container: container[_span(op.container.type, op.position)],
    llvm.ShuffleVector: lambda b, op, first, second: list(map((first + second).__getitem__, op.mask)),
    llvm.Bitcast: lambda b, op, source: b.recast(source, leaf_types(op.result.type)),
    llvm.Load: lambda b, op, pointer: b.load(pointer[0], op.result.type, _kept_attributes(op)),
    llvm.Store: lambda b, op, value, pointer: b.store(value, pointer[0], op.value.type, _kept_attributes(op)),
    llvm.INTRINSICS["stepvector"]: lambda b, op: [
        b.constant(i, type) for i, type in enumerate(leaf_types(op.result.type))
    ],
    llvm.INTRINSICS["get.active.lane.mask"]: _active_lanes,
    llvm.INTRINSICS["vector.extract"]: lambda b, op, source: source[op.pos : op.pos + op.result.type.size],
    llvm.INTRINSICS["vector.insert"]: lambda b, op, whole, part: whole[: op.pos] + part + whole[op.pos + len(part) :],
    llvm.INTRINSICS["vector.interleave2"]: lambda b, op, even, odd: [leaf for pair in zip(even, odd) for leaf in pair],
    llvm.INTRINSICS["vector.deinterleave2"]: lambda b, op, source: source[::2] + source[1::2],
}
