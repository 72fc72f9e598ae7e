"""The ops of linear algebra: dot products, and products of vectors, matrices and scalars."""

from __future__ import annotations

from typing import Any

from tierce import ir
from tierce.dialect import (
    Variable,
    any_of,
    operand,
    optional_attribute,
    result,
)
from tierce_gpu_spirv.dialects.spirv import types
from tierce_gpu_spirv.dialects.spirv.enums import PackedVectorFormat
from tierce_gpu_spirv.dialects.spirv.families import (
    Floats,
    Integers,
    family,
    mismatch,
)
from tierce_gpu_spirv.dialects.spirv.types import (
    Integer,
    MatrixType,
    component,
    length,
    vector_of,
)

T, F = Variable(Integers), Variable(Floats)
_FLOAT_VECTOR = vector_of(types.AnyFloat)
_ALL_TYPES = "$lhs `,` $rhs attr-dict `:` type($lhs) `,` type($rhs) `->` type($result)"
family(
    "GL.Distance", "The length of a difference.", _ALL_TYPES,
    lhs=operand(F), rhs=operand(F), result=result(F.derive(component)),
)  # fmt: skip
_FACTOR = Variable(_FLOAT_VECTOR)
family(
    "Dot", "The dot product of two vectors.", "$lhs `,` $rhs attr-dict `:` type($lhs) `->` type($result)",
    lhs=operand(_FACTOR), rhs=operand(_FACTOR), result=result(_FACTOR.derive(component)),
)  # fmt: skip


def _sizes(value: ir.Value) -> tuple[Any, ...]:
    """The rows and columns of a matrix, or the length of a vector."""
    type = value.type
    return (length(type.element), type.count) if isinstance(type, MatrixType) else (length(type),)


def _product(op: Any) -> str | None:
    if len({component(value.type) for value in (*op.operands, op.result)}) > 1:
        return "requires the same element type for all operands and results"
    (*rows, inner), (other, *columns) = _sizes(op.lhs), _sizes(op.rhs)
    return mismatch("the right operand's rows", other, inner) or mismatch(
        "the shape", _sizes(op.result), (*rows, *columns)
    )


_PRODUCTS: list[tuple[Any, ...]] = [
    ("MatrixTimesMatrix", MatrixType, MatrixType, MatrixType),
    ("MatrixTimesVector", MatrixType, _FLOAT_VECTOR, _FLOAT_VECTOR),
    ("VectorTimesMatrix", _FLOAT_VECTOR, MatrixType, _FLOAT_VECTOR),
]
for _names, _from, _by, _to in _PRODUCTS:
    family(_names, "A matrix product.", _ALL_TYPES, _product, lhs=operand(_from), rhs=operand(_by), result=result(_to))
family(
    "Transpose", "Swaps a matrix's rows and columns.", "$source attr-dict `:` type($source) `->` type($result)",
    lambda op: mismatch("rows and columns", _sizes(op.result), _sizes(op.source)[::-1]),
    source=operand(MatrixType), result=result(MatrixType),
)  # fmt: skip
_SCALED = Variable(any_of(MatrixType, types.CooperativeMatrixType))
family(
    "MatrixTimesScalar", "Scales a matrix.", "$lhs `,` $rhs attr-dict `:` type($lhs) `,` type($rhs)",
    lhs=operand(_SCALED), rhs=operand(_SCALED.derive(component)), result=result(_SCALED),
)  # fmt: skip
family(
    "VectorTimesScalar", "Scales a vector.",
    "$lhs `,` $rhs attr-dict `:` `(` type($lhs) `,` type($rhs) `)` `->` type($result)",
    lhs=operand(_FACTOR), rhs=operand(_FACTOR.derive(component)), result=result(_FACTOR),
)  # fmt: skip


def _integer_dot(op: Any) -> str | bool:
    factor = op.lhs.type
    if Integer[factor] != (op.packing is not None) or (Integer[factor] and factor.width != 32):
        return "requires a packed vector format with 32-bit integer operands, and with nothing else"
    return component(factor).width > op.result.type.width and "result type has insufficient bit-width"


_PACKED, _SUM = "(`,` $packing^)? attr-dict `:` type($lhs) `->` type($result)", Variable(Integer)
family(
    "SDot SUDot UDot", "An integer dot product.", f"$lhs `,` $rhs {_PACKED}", _integer_dot,
    lhs=operand(T), rhs=operand(T), packing=optional_attribute(PackedVectorFormat, key="format"),
    result=result(Integer),
)  # fmt: skip
family(
    "SDotAccSat SUDotAccSat UDotAccSat", "An integer dot product, added with saturation.",
    f"$lhs `,` $rhs `,` $accumulator {_PACKED}", _integer_dot,
    lhs=operand(T), rhs=operand(T), accumulator=operand(_SUM),
    packing=optional_attribute(PackedVectorFormat, key="format"), result=result(_SUM),
)  # fmt: skip
