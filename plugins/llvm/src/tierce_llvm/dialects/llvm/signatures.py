"""What LLVM asks of the types of some intrinsics, beyond what MLIR's verifier does.

Text that breaks these rules is valid MLIR, so only those who compile or run an intrinsic check them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tierce.ir import Operation, Type, VectorType, bit_width, element_type, i32, with_element
from tierce_llvm.dialects.llvm.intrinsics import INTRINSICS
from tierce_llvm.dialects.llvm.types import Integers, StructType


def _check_matrix(op: Operation, vector: VectorType, rows: int, columns: int) -> None:
    if rows <= 0 or rows * columns != vector.size:
        raise op.error(f"has a vector that does not hold a {rows}x{columns} matrix")


def _check_product(op: Any) -> None:
    _check_matrix(op, op.lhs.type, op.lhs_rows, op.lhs_columns)
    _check_matrix(op, op.rhs.type, op.lhs_columns, op.rhs_columns)
    _check_matrix(op, op.result.type, op.lhs_rows, op.rhs_columns)


def _check_run(op: Any, part: VectorType, whole: VectorType) -> None:
    if op.pos % part.size or not 0 <= op.pos <= whole.size - part.size:
        raise op.error(f"needs a position that is a multiple of {part.size} and keeps {part} inside {whole}")


def _check_pair(op: Operation, first: Type, second: Type) -> None:
    if not isinstance(given := op.result.type, StructType) or given.elements != (first, second):
        raise op.error(f"must give {StructType((first, second))}, not {given}")


def _check_frexp(op: Any) -> None:
    """The exponents may be of any width."""
    given = op.result.type.elements if isinstance(op.result.type, StructType) else ()
    exponent = element_type(given[-1]) if given and Integers[given[-1]] else i32
    _check_pair(op, op.a.type, with_element(op.a.type, exponent))


def _check_halves(op: Any) -> None:
    if op.a.type.size % 2:
        raise op.error(f"needs an even number of lanes, unlike those of {op.a.type}")
    half = op.a.type.with_shape([op.a.type.size // 2])
    _check_pair(op, half, half)


def _check_byte_pairs(op: Operation) -> None:
    if bit_width(op.result.type) % 16:
        raise op.error(f"needs an even number of bytes, unlike those of {op.result.type}")


_CHECKS: dict[str, Callable[[Any], None]] = {
    "bswap": _check_byte_pairs,
    "frexp": _check_frexp,
    "sincos": lambda op: _check_pair(op, op.a.type, op.a.type),
    "vector.deinterleave2": _check_halves,
    "vector.extract": lambda op: _check_run(op, op.result.type, op.source.type),
    "vector.insert": lambda op: _check_run(op, op.source.type, op.result.type),
    "matrix.multiply": _check_product,
    "matrix.transpose": lambda op: _check_matrix(op, op.matrix.type, op.rows, op.columns),
    "matrix.column.major.load": lambda op: _check_matrix(op, op.result.type, op.rows, op.columns),
    "matrix.column.major.store": lambda op: _check_matrix(op, op.matrix.type, op.rows, op.columns),
}
_BY_CLASS: dict[type[Operation], Callable[[Any], None]] = {INTRINSICS[name]: check for name, check in _CHECKS.items()}


def check_signature(op: Operation) -> None:
    """Raise an error if LLVM has no such intrinsic for these types."""
    if check := _BY_CLASS.get(type(op)):
        check(op)
