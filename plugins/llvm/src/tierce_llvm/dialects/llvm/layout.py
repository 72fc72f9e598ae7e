"""How the types of the llvm dialect lie in memory on 64-bit targets: sizes, alignments and offsets."""

from __future__ import annotations

from functools import cache

from tierce.ir import FloatType, IntegerType, Type, VectorType
from tierce_llvm.dialects.llvm.types import ArrayType, StructType

POINTER_BYTES = 8
_LARGEST_SCALAR_ALIGNMENT = 16


def bits_of(type: Type) -> int:
    """The width of a number or pointer, or of a whole vector of them."""
    if isinstance(type, VectorType):
        return type.size * bits_of(type.element)
    return type.width if isinstance(type, IntegerType | FloatType) else 8 * POINTER_BYTES


@cache
def alignment_of(type: Type) -> int:
    """In bytes."""
    if isinstance(type, ArrayType):
        return alignment_of(type.element)
    if isinstance(type, StructType):
        return 1 if type.packed else max(map(alignment_of, type.elements), default=1)
    natural = 1 << max((bits_of(type) + 7) // 8 - 1, 0).bit_length()
    return natural if isinstance(type, VectorType) else min(natural, _LARGEST_SCALAR_ALIGNMENT)


def field_offsets(type: StructType) -> list[int]:
    """Where each field starts, in bytes."""
    offsets, end = [], 0
    for element in type.elements:
        offsets.append(end if type.packed else _aligned(end, element))
        end = offsets[-1] + size_of(element)
    return offsets


@cache
def size_of(type: Type) -> int:
    """The distance between two elements of an array, in bytes."""
    if isinstance(type, ArrayType):
        return type.size * size_of(type.element)
    if isinstance(type, StructType):
        return _aligned(field_offsets(type)[-1] + size_of(type.elements[-1]), type) if type.elements else 0
    return _aligned((bits_of(type) + 7) // 8, type)


def _aligned(offset: int, type: Type) -> int:
    return offset + -offset % alignment_of(type)
