"""From builtin types to those that LLVM has, with upstream's layout of memref descriptors."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce_llvm.dialects import llvm

UNRANKED = llvm.StructType((ir.i64, llvm.ptr))
"""An unranked memref: its rank, and where its ranked descriptor is."""

ADDRESS_SPACES: dict[type[ir.Attribute], Callable[[Any], int]] = {ir.IntegerAttr: lambda space: space.value}
"""For each class of memory space, the number that LLVM knows one by. Plugins add their own."""


def pointer_type(memref: ir.AnyMemRefType) -> llvm.PointerType:
    space = memref.memory_space
    if space is None:
        return llvm.ptr
    if type(space) not in ADDRESS_SPACES:
        raise Error(f"the memory space of {memref} has no LLVM address space")
    return llvm.PointerType(ADDRESS_SPACES[type(space)](space))


@cache
def layout_of(type: ir.MemRefType) -> ir.StridedLayout:
    layout = type.strided()
    if layout is None:
        raise Error(f"{type} cannot be lowered to LLVM, as its layout has no strides")
    return layout


def descriptor_type(pointer: ir.Type, rank: int) -> llvm.StructType:
    """The allocated and aligned pointers, the offset, and unless the rank is 0 the sizes and the strides."""
    return llvm.StructType((pointer, pointer, ir.i64, *[llvm.ArrayType(rank, ir.i64)] * (2 if rank else 0)))


def _memref(type: ir.MemRefType) -> ir.Type:
    layout_of(type)
    return descriptor_type(pointer_type(type), type.rank) if is_convertible(type.element) else type


@cache
def row_type(type: ir.VectorType) -> ir.VectorType:
    """The converted type of a vector's innermost dimension."""
    if type.scalable:
        raise Error(f"tierce does not support scalable vectors, such as {type}")
    return ir.VectorType(type.shape[-1:] or (1,), convert_type(type.element))


def _vector(type: ir.VectorType) -> ir.Type:
    converted: ir.Type = row_type(type)
    for size in reversed(type.shape[:-1]):
        converted = llvm.ArrayType(size, converted)
    return converted


def _complex(type: ir.ComplexType) -> ir.Type:
    return llvm.StructType((convert_type(type.element),) * 2)


TYPE_CONVERSIONS: dict[type[ir.Type], Callable[[Any], ir.Type]] = {
    ir.IndexType: lambda type: ir.i64,
    ir.IntegerType: lambda type: ir.IntegerType(type.width),
    ir.FloatType: lambda type: type if type.name in llvm.FLOAT_NAMES else ir.IntegerType(type.width),
    ir.ComplexType: _complex,
    ir.FunctionType: lambda type: llvm.ptr,
    ir.VectorType: _vector,
    ir.MemRefType: _memref,
    ir.UnrankedMemRefType: lambda type: UNRANKED,
}
"""How each class of type converts. Plugins add their own."""


@cache
def convert_type(source: ir.Type) -> ir.Type:
    """A type that has no conversion, such as a tensor, is given back as it is."""
    conversion = TYPE_CONVERSIONS.get(type(source))
    return conversion(source) if conversion else source


@cache
def is_convertible(type: ir.Type) -> bool:
    return llvm.is_compatible(convert_type(type))


def has_rows(type: ir.Type) -> bool:
    """Whether a type becomes nested arrays of vectors."""
    return isinstance(type, ir.VectorType) and len(type.shape) > 1


@cache
def stored_type(type: ir.Type) -> ir.Type:
    """What a converted scalar, or a vector of consecutive ones, is in a memref: LLVM would pack narrow integers."""
    element = ir.element_type(type)
    if not isinstance(element, ir.IntegerType):
        return type
    return ir.with_element(type, ir.IntegerType(8 * llvm.size_of(element)))
