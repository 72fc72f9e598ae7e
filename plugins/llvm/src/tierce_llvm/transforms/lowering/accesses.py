"""Addresses of elements, and plain loads and stores, for the lowerings of memref and vector."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from tierce import ir
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering.converter import LLVMConverter
from tierce_llvm.transforms.lowering.numbers import resize
from tierce_llvm.transforms.lowering.parts import part_types
from tierce_llvm.transforms.lowering.types import convert_type, row_type, stored_type
from tierce_std.dialects.mixed import Size

_LARGEST_STEP = 1 << 31
"""A smaller static stride becomes the size of an array that a GEP steps over, which saves a multiplication."""


def _split_constant(b: LLVMConverter, index: Size) -> tuple[Size, int]:
    """`x + 4` as `x` and 4."""
    if isinstance(index, int):
        return 0, index
    if isinstance(total := index.owner, llvm.Add) and isinstance(constant := b.size(total.operands[1]), int):
        b.drop_if_unused(total)
        return total.operands[0], constant
    return index, 0


def address(b: LLVMConverter, memref: ir.Value, indices: Sequence[ir.Value], *, inbounds: bool) -> ir.Value:
    """One GEP for each index that is not constant, and one for the rest, so that neighbours share all but the last."""
    descriptor, element = b.descriptor(memref), convert_type(memref.type.element)
    steps: list[tuple[Size, ir.Type]] = []
    known = 0
    for index, stride in zip(map(b.size, indices), descriptor.strides):
        if not isinstance(stride, int):
            steps.append((b.multiply(index, stride), element))
            continue
        rest, constant = _split_constant(b, index)
        known += constant * stride
        inbounds &= rest == 0 or constant == 0  # without its constant, an index may point outside
        if 1 < stride < _LARGEST_STEP:
            steps.append((rest, llvm.ArrayType(stride, element)))
        else:
            steps.append((b.multiply(rest, stride), element))
    pointer = descriptor.origin
    for count, type in (*steps, (ir.wrap_integer(known, ir.i64), element)):
        pointer = b.advance(pointer, count, type, inbounds)
    return pointer


@cache
def element_alignment(type: ir.Type) -> int:
    """All that is sure of where a converted value lies: vectors are only as aligned as their elements."""
    return llvm.alignment_of(llvm.flatten(type)[1])


def default_alignment(b: LLVMConverter, type: ir.Type) -> int:
    """That of an access which states none."""
    return llvm.alignment_of(type) if b.options.vector_alignment else element_alignment(type)


def _hints(op: ir.Operation, b: LLVMConverter, type: ir.Type, first: bool) -> dict[str, ir.Attribute]:
    given = op.attributes.get("alignment") if first else None
    hints = {"alignment": given or ir.IntegerAttr(default_alignment(b, type), ir.i64)}
    if op.attributes.get("nontemporal") is ir.true:
        hints["nontemporal"] = ir.unit
    return hints


def _pieces(type: ir.Type, memref: ir.MemRefType) -> tuple[ir.Type, ir.Type]:
    """The converted type of each row of a value, and that which it has in memory."""
    row = row_type(type) if isinstance(type, ir.VectorType) else convert_type(type)
    return row, row if isinstance(memref.element, ir.VectorType) else stored_type(row)


def load(op: ir.Operation, b: LLVMConverter, memref: ir.Value, indices: Sequence[ir.Value]) -> None:
    """Replace an op that reads one element, or a 1-D vector of consecutive ones."""
    type, pointer = op.result.type, address(b, memref, indices, inbounds=True)
    if isinstance(type, ir.MemRefType):
        b.define(op, b.unpack(b(llvm.Load(pointer, result=convert_type(type))), type))
        return
    row, stored = _pieces(type, memref.type)
    places = (b.advance(pointer, i, row, True) for i in range(len(part_types(type))))
    loads = [b(llvm.Load.create([at], [stored], _hints(op, b, stored, at is pointer))) for at in places]
    b.define(op, [resize(b, value, row) for value in loads])


def store(op: ir.Operation, b: LLVMConverter, value: ir.Value, memref: ir.Value, indices: Sequence[ir.Value]) -> None:
    """Replace an op that writes one element, or a 1-D vector of consecutive ones."""
    pointer, (row, stored) = address(b, memref, indices, inbounds=True), _pieces(value.type, memref.type)
    for number, piece in enumerate(b.rows(value)):
        operands = [resize(b, piece, stored), b.advance(pointer, number, row, True)]
        b.insert(llvm.Store.create(operands, (), _hints(op, b, stored, number == 0)))
    b.erase(op)
