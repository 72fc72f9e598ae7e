"""The ops on cooperative matrices, which the invocations of a scope hold between them."""

from __future__ import annotations

from typing import Any

from tierce import ir
from tierce.declare.kinds import type_attribute
from tierce.dialect import (
    Directive,
    Parser,
    Printer,
    Variable,
    attribute,
    operand,
    optional_attribute,
    result,
)
from tierce_gpu_spirv.dialects.spirv import enums, types
from tierce_gpu_spirv.dialects.spirv.enums import MemoryAccess, spell_word
from tierce_gpu_spirv.dialects.spirv.families import family, mismatch
from tierce_gpu_spirv.dialects.spirv.memory import access_fields, check_alignment
from tierce_gpu_spirv.dialects.spirv.types import CooperativeMatrixType, Integer, PointerType


def _matrix_access(op: Any) -> str | None:
    if not types.or_vector(types.Scalar)[op.pointer.type.pointee]:
        return f"Pointer must point to a scalar or vector type but provided '{op.pointer.type.pointee}'"
    if (barred := "MakePointerAvailable" if op.results else "MakePointerVisible") in (op.memory_operand or ()):
        return f"not compatible with memory operand '{barred}'"
    return check_alignment(op.memory_operand, op.alignment)


def _multiply_add(op: Any) -> str | None:
    a, b, c = matrices = [value.type for value in op.operands]
    if op.matrix_operands and not all(Integer[each.element] for each in matrices):
        return "Matrix Operands require all matrix element types to be Integer Types"
    return (
        mismatch("the uses", [each.use for each in matrices], ["MatrixA", "MatrixB", "MatrixAcc"])
        or mismatch("the scopes", [a.scope, b.scope], [c.scope] * 2)
        or mismatch("the sizes M, N and K", (a.rows, b.columns, b.rows), (c.rows, c.columns, a.columns))
    )


_LAID_OUT = "$stride `,` $matrix_layout custom<Access>($memory_operand, $alignment) attr-dict `:` type($pointer) `,`"
_ACCUMULATOR = Variable(CooperativeMatrixType)


def _parse_matrix_access(parser: Parser) -> tuple[Any, Any]:
    more = parser.accept(",")
    access = MemoryAccess.unwrap(MemoryAccess.parse(parser)) if more and parser.token == "<" else None
    return access, parser.integer() if more and (access is None or parser.accept(",")) else None


def _print_matrix_access(printer: Printer, access: Any, alignment: int | None) -> None:
    printer.write("" if access is None else f", <{spell_word(MemoryAccess.wrap(access))}>")
    printer.write(f", {alignment}" if alignment else "")


_ACCESS = [Directive("Access", _parse_matrix_access, _print_matrix_access)]
family(
    "KHR.CooperativeMatrixLoad", "Reads a matrix, with the other invocations of its scope.",
    f"$pointer `,` {_LAID_OUT} type($stride) `->` type($result)", _matrix_access, traits=(), directives=_ACCESS,
    pointer=operand(PointerType), matrix_layout=attribute(enums.MatrixLayout), stride=operand(Integer),
    **access_fields(key="memory_operand"), result=result(CooperativeMatrixType),
)  # fmt: skip
family(
    "KHR.CooperativeMatrixStore", "Writes a matrix, with the other invocations of its scope.",
    f"$pointer `,` $value `,` {_LAID_OUT} type($value) `,` type($stride)", _matrix_access,
    traits=(), directives=_ACCESS,
    pointer=operand(PointerType), value=operand(CooperativeMatrixType), matrix_layout=attribute(enums.MatrixLayout),
    stride=operand(Integer), **access_fields(key="memory_operand"),
)  # fmt: skip
family(
    "KHR.CooperativeMatrixMulAdd", "a times b, plus c.",
    "$a `,` $b `,` $c (`,` $matrix_operands^)? attr-dict `:` type($a) `,` type($b) `->` type($c)", _multiply_add,
    traits=(),
    a=operand(CooperativeMatrixType), b=operand(CooperativeMatrixType), c=operand(_ACCUMULATOR),
    matrix_operands=optional_attribute(enums.MatrixOperands), result=result(_ACCUMULATOR),
)  # fmt: skip
family(
    "KHR.CooperativeMatrixLength", "How many of a matrix's elements each invocation holds.",
    "attr-dict `:` $cooperative_matrix_type",
    cooperative_matrix_type=attribute(type_attribute(CooperativeMatrixType)), result=result(ir.i32),
)  # fmt: skip
