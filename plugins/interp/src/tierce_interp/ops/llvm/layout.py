"""The values of LLVM's types: constants, and the bytes that stand for them in memory."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from tierce import ir
from tierce.diagnostics import Error
from tierce_interp import values
from tierce_interp.integers import integers
from tierce_interp.memory import Cells
from tierce_interp.pointers import AddressSpace
from tierce_llvm.dialects import llvm
from tierce_llvm.dialects.llvm.layout import bits_of

Aggregate = llvm.ArrayType | llvm.StructType
values.HELD_AS[llvm.PointerType] = ir.i64


def as_number(type: ir.Type) -> ir.Type:
    return ir.i64 if isinstance(type, llvm.PointerType) else type


@cache
def members(type: Aggregate) -> list[tuple[int, ir.Type]]:
    """The offset and the type of each."""
    if isinstance(type, llvm.ArrayType):
        return [(i * llvm.size_of(type.element), type.element) for i in range(type.size)]
    found, offset = [], 0
    for element in type.elements:
        offset += 0 if type.packed else -offset % llvm.alignment_of(element)
        found.append((offset, element))
        offset += llvm.size_of(element)
    return found


def stored_size(type: ir.Type) -> int:
    return llvm.size_of(type) if isinstance(type, Aggregate) else (bits_of(type) + 7) // 8


def _shape(type: ir.Type) -> values.Shape:
    return type.shape if isinstance(type, ir.VectorType) else ()


def _is_packed(type: ir.Type) -> bool:
    """Whether memory holds the elements as runs of bits that numpy has no dtype for."""
    element = ir.element_type(type)
    return isinstance(element, ir.IntegerType) and element.width not in (8, 16, 32, 64)


def _part(cells: Cells, offset: int, type: ir.Type) -> Cells:
    span = slice(offset, offset + stored_size(type))
    return Cells(cells.data[span], cells.known[span])


def encode(cells: Cells, type: ir.Type, value: Any) -> None:
    """Write a value to as many bytes as it takes."""
    if isinstance(type, Aggregate):
        for (offset, member), each in zip(members(type), value):
            encode(_part(cells, offset, member), member, each)
        return
    array = values.as_array(value, type)
    data, known = values.data_of(array).reshape(-1), np.reshape(values.known_of(array), -1)
    if _is_packed(type):
        kind = integers(ir.element_type(type))
        bits = sum(kind.unsigned(int(lane)) << i * kind.width for i, lane in enumerate(data))
        cells.data[:] = np.frombuffer(bits.to_bytes(len(cells.data), "little"), np.uint8)
        known = np.reshape(known.all(), -1)
    else:
        cells.data[:] = np.ascontiguousarray(data).view(np.uint8)
    cells.known[:] = np.repeat(known, len(cells.data) // len(known)) * cells.full


def decode(cells: Cells, type: ir.Type) -> Any:
    if isinstance(type, Aggregate):
        return tuple(decode(_part(cells, offset, member), member) for offset, member in members(type))
    shape, dtype = _shape(type), values.storage_dtype(type)
    if _is_packed(type):
        kind, bits = integers(ir.element_type(type)), int.from_bytes(cells.data.tobytes(), "little")
        data = np.array([kind.wrap(bits >> i * kind.width) for i in range(shape[0] if shape else 1)], dtype)
        known: Any = cells.known.all()
    else:
        data, known = cells.data.copy().view(dtype), cells.known.reshape(*shape, -1).all(-1)
    return values.as_type(values.partly(data.reshape(shape), known), type)


def load(space: AddressSpace, address: int, type: ir.Type) -> Any:
    return decode(space.bytes(address, stored_size(type)), type)


def store(space: AddressSpace, address: int, type: ir.Type, value: Any) -> None:
    encode(space.bytes(address, stored_size(type), writing=True), type, value)


def scratch(type: ir.Type) -> Cells:
    return Cells.empty((stored_size(type),), np.dtype(np.uint8))


def undefined(type: ir.Type) -> Any:
    return decode(scratch(type), type)


def zero(type: ir.Type) -> Any:
    cells = scratch(type)
    cells.put(..., 0)
    return decode(cells, type)


def _from_numbers(numbers: Iterator[ir.Attribute], type: ir.Type) -> Any:
    if isinstance(type, Aggregate):
        return tuple(_from_numbers(numbers, member) for _, member in members(type))
    if isinstance(type, ir.VectorType):
        return np.array(
            [constant(each, type.element) for each in islice(numbers, type.size)], values.storage_dtype(type)
        )
    return constant(next(numbers), type)


def constant(attribute: ir.Attribute, type: ir.Type) -> Any:
    """The value that an attribute of `llvm.mlir.constant` or `llvm.mlir.global` stands for."""
    if isinstance(attribute, llvm.ZeroAttr | llvm.UndefAttr):
        return zero(type) if isinstance(attribute, llvm.ZeroAttr) else undefined(type)
    if isinstance(attribute, ir.StringAttr):
        return tuple(np.frombuffer(attribute.value.encode(errors="surrogateescape"), np.int8).tolist())
    if isinstance(attribute, ir.ArrayAttr) and isinstance(type, Aggregate):
        return tuple(constant(each, member) for each, (_, member) in zip(attribute.values, members(type)))
    if isinstance(attribute, ir.ArrayAttr):
        return _from_numbers(iter(attribute.values), type)
    if isinstance(attribute, ir.DenseResourceAttr | ir.SparseElementsAttr):
        attribute = ir.DenseElementsAttr.from_array(attribute.type, attribute.array())
    if isinstance(attribute, ir.DenseElementsAttr):
        return _from_numbers(iter(attribute.scalars()), type)
    if not isinstance(attribute, ir.IntegerAttr | ir.FloatAttr):
        raise Error(f"holds {attribute}, which the interpreter has no value for")
    if isinstance(type, Aggregate):
        return tuple(constant(attribute, member) for _, member in members(type))
    if isinstance(type, ir.VectorType):
        return _from_numbers(iter([attribute] * type.size), type)
    if isinstance(type, ir.IntegerType):
        return integers(type).wrap(attribute.value if isinstance(attribute, ir.IntegerAttr) else attribute.bits)
    return values.storage_dtype(type).type(values.constant(attribute))
