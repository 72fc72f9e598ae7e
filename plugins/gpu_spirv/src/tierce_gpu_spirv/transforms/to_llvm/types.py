"""SPIR-V's types in; LLVM's types out, and where their parts lie in memory."""

from __future__ import annotations

from functools import cache
from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce_gpu_spirv.dialects import spirv
from tierce_llvm.dialects import llvm


@cache
def convert_type(type: Any) -> Any:
    """Offsets and strides are left out: they bear only on addresses."""
    if isinstance(type, ir.IntegerType):
        return ir.IntegerType(type.width)
    if isinstance(type, ir.VectorType):
        return type.with_element(convert_type(type.element))
    if isinstance(type, spirv.PointerType):
        return llvm.ptr
    if isinstance(type, spirv.ArrayType | spirv.MatrixType | spirv.RuntimeArrayType):
        return llvm.ArrayType(getattr(type, "count", 0), convert_type(type.element))
    if isinstance(type, spirv.StructType):
        return llvm.StructType(tuple(convert_type(member.type) for member in type.members))
    if not llvm.is_compatible(type):
        raise Error(f"uses the type '{type}', which LLVM lacks")
    return type


def stride_of(type: Any) -> int:
    """The bytes from one element of an array, a matrix or a vector to the next."""
    return getattr(type, "stride", 0) or extent_of(type.element)


def offset_of(type: spirv.StructType, position: int) -> int:
    if (stated := type.members[position].offset) is not None:
        return stated
    end = offset_of(type, position - 1) + extent_of(type.members[position - 1].type) if position else 0
    return end + -end % llvm.alignment_of(convert_type(type.members[position].type))


@cache
def extent_of(type: Any) -> int:
    if isinstance(type, spirv.ArrayType | spirv.MatrixType):
        return type.count * stride_of(type)
    if not isinstance(type, spirv.StructType):
        return llvm.size_of(convert_type(type))
    end = max((offset_of(type, i) + extent_of(member.type) for i, member in enumerate(type.members)), default=0)
    return end + -end % llvm.alignment_of(convert_type(type))
