"""Spells out the matrix intrinsics, which no code generator takes, as shuffles and arithmetic. Columns come first."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tierce import ir
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering import LLVMConverter, ToLLVM


def _pick(b: LLVMConverter, vector: ir.Value, lanes: Iterable[int]) -> ir.Value:
    return b(llvm.ShuffleVector(vector, vector, tuple(lanes)))


@ToLLVM.register(llvm.INTRINSICS["matrix.transpose"])
def _transpose(op: Any, b: LLVMConverter) -> None:
    llvm.check_signature(op)
    lanes = (column * op.rows + row for row in range(op.rows) for column in range(op.columns))
    b.replace(op, _pick(b, b.get(op.matrix), lanes))


@ToLLVM.register(llvm.INTRINSICS["matrix.multiply"])
def _multiply(op: Any, b: LLVMConverter) -> None:
    llvm.check_signature(op)
    rows, depth, columns = op.lhs_rows, op.lhs_columns, op.rhs_columns
    add, multiply = (llvm.FAdd, llvm.FMul) if isinstance(op.result.type.element, ir.FloatType) else (llvm.Add, llvm.Mul)
    points = [(row, column) for column in range(columns) for row in range(rows)]
    total = None
    for k in range(depth):
        lhs = _pick(b, b.get(op.lhs), (k * rows + row for row, _ in points))
        rhs = _pick(b, b.get(op.rhs), (column * depth + k for _, column in points))
        product = b(multiply(lhs, rhs))
        total = product if total is None else b(add(total, product))
    assert total is not None
    b.replace(op, total)
