"""The ops that convert between numbers, and between pointers."""

from __future__ import annotations

from typing import Any

from tierce import ir
from tierce.dialect import (
    any_of,
    operand,
    result,
)
from tierce_gpu_spirv.dialects.spirv import types
from tierce_gpu_spirv.dialects.spirv.families import (
    AnyFloats,
    Integers,
    family,
    mismatch,
    or_matrix,
)
from tierce_gpu_spirv.dialects.spirv.types import (
    Integer,
    PointerType,
    component,
    length,
    or_vector,
)


def _shape(type: ir.Type) -> object:
    if isinstance(type, types.CooperativeMatrixType):
        return type.rows, type.columns, type.scope, type.use
    return length(type)


def _converted(op: Any) -> str | None:
    source, target = op.source.type, op.result.type
    if (
        op.name in ("spirv.FConvert", "spirv.SConvert", "spirv.UConvert")
        and component(source).width == component(target).width
    ):
        return f"expected different bit widths for operand type and result type, but provided '{source}' and '{target}'"
    return mismatch("the result's shape", _shape(target), _shape(source))


def _bitcast(op: Any) -> str | None:
    source, target = op.source.type, op.result.type
    if source is target:
        return "result type must be different from operand type"
    if (pointers := sum(isinstance(type, PointerType) for type in (source, target))) > 0:
        return None if pointers == 2 else "cannot convert between a pointer and a non-pointer type"
    return mismatch("the result's bit width", *(component(t).width * length(t) for t in (target, source)))


def _generic_cast(op: Any) -> str | None:
    generic, specific = op.source.type, op.result.type
    if op.name == "spirv.PtrCastToGeneric":
        generic, specific = specific, generic
    if generic.storage_class != "Generic" or specific.storage_class not in ("Workgroup", "CrossWorkgroup", "Function"):
        return "must cast between the Generic storage class and Workgroup, CrossWorkgroup or Function"
    return mismatch("the pointee type", op.result.type.pointee, op.source.type.pointee)


_BITS = any_of(or_vector(types.Numerical), PointerType)
_CASTS: list[tuple[str, Any, Any, Any]] = [
    ("ConvertFToS ConvertFToU", or_matrix(AnyFloats), or_matrix(Integers), _converted),
    ("ConvertSToF ConvertUToF", or_matrix(Integers), or_matrix(AnyFloats), _converted),
    ("FConvert", or_matrix(AnyFloats), or_matrix(AnyFloats), _converted),
    ("SConvert UConvert", or_matrix(Integers), or_matrix(Integers), _converted),
    ("Bitcast", _BITS, _BITS, _bitcast),
    ("ConvertPtrToU", PointerType, Integer, None),
    ("ConvertUToPtr", Integer, PointerType, None),
    ("GenericCastToPtr GenericCastToPtrExplicit PtrCastToGeneric", PointerType, PointerType, _generic_cast),
]
for _names, _from, _to, _rule in _CASTS:
    family(
        _names, "The conversion {}.", "$source attr-dict `:` type($source) `to` type($result)", _rule,
        source=operand(_from), result=result(_to),
    )  # fmt: skip
