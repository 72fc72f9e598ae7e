"""The values of LLVM's types: constants, and the bytes that stand for them in memory."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from tierce import ir
from tierce_interp import values
from tierce_interp.elementwise.integers import integers
from tierce_interp.memory import Cells
from tierce_interp.memory.pointers import AddressSpace
from tierce_llvm.dialects import llvm

Aggregate = llvm.ArrayType | llvm.StructType


@cache
def members(type: Aggregate) -> list[tuple[int, ir.Type]]:
    """The offset and the type of each."""
    if isinstance(type, llvm.ArrayType):
        return [(i * llvm.size_of(type.element), type.element) for i in range(type.size)]
    return list(zip(llvm.field_offsets(type), type.elements))


def stored_size(type: ir.Type) -> int:
    return llvm.size_of(type) if isinstance(type, Aggregate) else (llvm.bits_of(type) + 7) // 8


def _is_packed(type: ir.Type) -> bool:
    """Whether memory holds the elements as runs of bits that numpy has no dtype for."""
    element = ir.element_type(type)
    return isinstance(element, ir.IntegerType) and element.width not in (8, 16, 32, 64)


def _part(cells: Cells, offset: int, type: ir.Type) -> Cells:
    return cells.part(slice(offset, offset + stored_size(type)))


def encode(cells: Cells, type: ir.Type, value: Any) -> None:
    """Write a value to as many bytes as it takes."""
    if isinstance(type, Aggregate):
        for (offset, member), each in zip(members(type), value):
            encode(_part(cells, offset, member), member, each)
        return
    array = values.as_array(value, type)
    data, known = values.data_of(array).reshape(-1), np.reshape(values.known_of(array), -1)
    if _is_packed(type):
        bits = integers(ir.element_type(type)).join(data)
        cells.data[:] = np.frombuffer(bits.to_bytes(len(cells.data), "little"), np.uint8)
        known = np.reshape(known.all(), -1)
    else:
        cells.data[:] = np.ascontiguousarray(data).view(np.uint8)
    cells.known[:] = np.repeat(known, len(cells.data) // len(known)) * cells.full


def decode(cells: Cells, type: ir.Type) -> Any:
    if isinstance(type, Aggregate):
        return tuple(decode(_part(cells, offset, member), member) for offset, member in members(type))
    shape, dtype = values.vector_shape(type), values.storage_dtype(type)
    if _is_packed(type):
        bits = int.from_bytes(cells.data.tobytes(), "little")
        data = integers(ir.element_type(type)).split(bits, shape[0] if shape else 1)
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


def _number(attribute: ir.IntegerAttr | ir.FloatAttr, type: ir.Type) -> Any:
    if isinstance(type, ir.IntegerType):
        return integers(type).wrap(attribute.value if isinstance(attribute, ir.IntegerAttr) else attribute.bits)
    return values.constant(attribute)


def _from_numbers(numbers: Iterator[ir.IntegerAttr | ir.FloatAttr], type: ir.Type) -> Any:
    if isinstance(type, Aggregate):
        return tuple(_from_numbers(numbers, member) for _, member in members(type))
    if isinstance(type, ir.VectorType):
        lanes = [_number(each, type.element) for each in islice(numbers, type.size)]
        return np.array(lanes, values.storage_dtype(type))
    return _number(next(numbers), type)


def constant(attribute: ir.Attribute, type: ir.Type) -> Any:
    """The value that an attribute of `llvm.mlir.constant` or `llvm.mlir.global` stands for."""
    attribute = llvm.fitted(attribute, type)
    if isinstance(attribute, ir.IntegerAttr | ir.FloatAttr):
        return _number(attribute, type)
    if isinstance(attribute, ir.ElementsAttr):
        return _from_numbers(iter(ir.as_dense(attribute).scalars()), type)
    if isinstance(attribute, ir.StringAttr):
        return tuple(np.frombuffer(llvm.string_bytes(attribute.value), np.int8).tolist())
    if isinstance(attribute, ir.ArrayAttr):
        return tuple(map(constant, attribute.values, llvm.member_types(type)))
    return zero(type) if isinstance(attribute, llvm.ZeroAttr) else undefined(type)
