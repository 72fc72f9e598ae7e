"""`ToLLVM` for the ops of vector that make vectors and masks, and that move lanes and rows about."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import product

from tierce import ir
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering import LLVMConverter, ToLLVM
from tierce_llvm.transforms.lowering.elementwise import elementwise
from tierce_llvm.transforms.lowering.numbers import from_lanes, lane, lane_numbers, reinterpret, resize
from tierce_llvm.transforms.lowering.parts import part_types
from tierce_llvm.transforms.lowering.types import has_rows, row_type
from tierce_std.dialects.mixed import Size
from tierce_vector.dialects import vector

elementwise(vector.BitCast, computes=False)(lambda op, b, operands, type: reinterpret(b, operands[0], type))


@ToLLVM.register(vector.Broadcast)
def _broadcast(op: vector.Broadcast, b: LLVMConverter) -> None:
    source, type = op.source.type, op.result.type
    row, rows = row_type(type), b.rows(op.source)
    if not isinstance(source, ir.VectorType):
        b.define(op, [b.splat(rows[0], row)] * (type.size // row.size))
        return
    if rows[0].type is not row:
        rows = [b(llvm.ShuffleVector(each, b.poison(each.type), (0,) * row.size)) for each in rows]
    outer = (1,) * (type.rank - max(source.rank, 1)) + source.shape[:-1]
    steps = [step * (size > 1) for size, step in zip(outer, ir.row_major_strides(outer))]
    b.define(op, [rows[sum(map(math.prod, zip(at, steps)))] for at in product(*map(range, type.shape[:-1]))])


@ToLLVM.register(vector.ShapeCast)
def _shape_cast(op: vector.ShapeCast, b: LLVMConverter) -> None:
    if row_type(op.source.type) is row_type(op.result.type):
        b.define(op, b.rows(op.source))


def _locate(b: LLVMConverter, type: ir.VectorType, position: Sequence[Size]) -> tuple[Size, Size | None] | None:
    """The first row at a position, and the lane if it names one. None if it is known to be outside."""
    indices, outer = list(map(b.size, position)), type.shape[:-1]
    if any(isinstance(index, int) and not 0 <= index < size for index, size in zip(indices, type.shape)):
        return None
    row: Size = 0
    for index, size, step in zip(indices, outer, ir.row_major_strides(outer)):
        if not isinstance(index, int):  # outside, the result is poison, but the stack must come to no harm
            index = b.intrinsic("umin", [index, b.constant(size - 1)], ir.i64)
        row = b.add(row, b.multiply(index, step))
    return row, (indices[-1] if indices else 0) if len(indices) == type.rank else None


def _spill(b: LLVMConverter, rows: Sequence[ir.Value], slot: ir.Value | None = None) -> ir.Value:
    """Put rows in memory, as LLVM indexes arrays in registers only by constants."""
    slot = slot or b.stack_slot(rows[0].type, len(rows))
    for number, row in enumerate(rows):
        b.insert(llvm.Store(row, b.advance(slot, number, row.type)))
    return slot


def _reload(b: LLVMConverter, slot: ir.Value, count: int, row: ir.Type) -> list[ir.Value]:
    return [b(llvm.Load(b.advance(slot, number, row), result=row)) for number in range(count)]


@ToLLVM.register(vector.Extract)
def _extract(op: vector.Extract, b: LLVMConverter) -> None:
    if (found := _locate(b, op.source.type, op.position)) is None:
        b.define_poison(op)
        return
    (first, position), rows, type = found, b.rows(op.source), op.result.type
    count, row = len(part_types(type)), rows[0].type
    if isinstance(first, int):
        rows = rows[first : first + count]
    else:
        rows = _reload(b, b.advance(_spill(b, rows), first, row), count, row)
    if position is not None:
        scalar = b(llvm.ExtractElement(rows[0], b.value(position)))
        rows = [from_lanes(b, [scalar]) if isinstance(type, ir.VectorType) else scalar]
    b.define(op, rows)


@ToLLVM.register(vector.Insert)
def _insert(op: vector.Insert, b: LLVMConverter) -> None:
    if (found := _locate(b, op.dest.type, op.position)) is None:
        b.define_poison(op)
        return
    (first, position), rows, new = found, b.rows(op.dest), b.rows(op.value)

    def with_lane(old: ir.Value, position: Size) -> list[ir.Value]:
        scalar = lane(b, new[0], 0) if isinstance(op.value.type, ir.VectorType) else new[0]
        return [b(llvm.InsertElement(old, scalar, b.value(position)))]

    if isinstance(first, int):
        new = new if position is None else with_lane(rows[first], position)
        b.define(op, rows[:first] + new + rows[first + len(new) :])
        return
    row, slot = rows[0].type, _spill(b, rows)
    place = b.advance(slot, first, row)
    _spill(b, new if position is None else with_lane(_reload(b, place, 1, row)[0], position), place)
    b.define(op, _reload(b, slot, len(rows), row))


@ToLLVM.register(vector.FromElements)
def _from_elements(op: vector.FromElements, b: LLVMConverter) -> None:
    elements, width = b.get_all(op.operands), row_type(op.result.type).size
    b.define(op, [from_lanes(b, elements[start : start + width]) for start in range(0, len(elements), width)])


@ToLLVM.register(vector.ToElements)
def _to_elements(op: vector.ToElements, b: LLVMConverter) -> None:
    b.define(op, *[lane(b, row, position) for row in b.rows(op.source) for position in range(row.type.size)])


@ToLLVM.register(vector.Shuffle)
def _shuffle(op: vector.Shuffle, b: LLVMConverter) -> None:
    if has_rows(type := op.result.type):
        rows, count = b.rows(op.v1) + b.rows(op.v2), math.prod(type.shape[1:-1])
        poison = [b.poison(rows[0].type)] * count
        b.define(op, [row for i in op.mask for row in (rows[i * count : (i + 1) * count] if i >= 0 else poison)])
        return
    sources = b.get_all(op.operands)
    first, width = sources[0].type.size, max(source.type.size for source in sources)
    for number, source in enumerate(sources):
        if (size := source.type.size) < width:  # LLVM shuffles vectors of one length
            sources[number] = b(llvm.ShuffleVector(source, source, [*range(size), *[-1] * (width - size)]))
    b.replace(op, llvm.ShuffleVector(*sources, [i if i < first else i - first + width for i in op.mask]))


ToLLVM.register(vector.Step)(lambda op, b: b.define(op, lane_numbers(b, row_type(op.result.type))))


def _prefix_mask(b: LLVMConverter, size: Size, type: ir.VectorType) -> ir.Value:
    if isinstance(size, int):
        return b.constant(ir.DenseElementsAttr.of(type, [position < size for position in range(type.size)]), type)
    # Once clamped, the size fits lanes half as wide as an index.
    clamped = b.intrinsic("smin", [b.intrinsic("smax", [size, b.constant(0)], ir.i64), b.constant(type.size)], ir.i64)
    lanes = type.with_element(ir.i32)
    return b(llvm.ICmp(lane_numbers(b, lanes), b.splat(resize(b, clamped, ir.i32), lanes), "slt"))


@ToLLVM.register(vector.CreateMask, vector.ConstantMask)
def _mask(op: vector.CreateMask | vector.ConstantMask, b: LLVMConverter) -> None:
    if not has_rows(op.result.type):
        size = b.size(op.sizes[0]) if isinstance(op, vector.CreateMask) else op.mask_dim_sizes[0]
        b.define(op, _prefix_mask(b, size, row_type(op.result.type)))
