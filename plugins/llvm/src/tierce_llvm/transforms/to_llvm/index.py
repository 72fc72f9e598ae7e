"""`ToLLVM` for index, mostly by way of the ops of arith that compute the same."""

from __future__ import annotations

from tierce import ir
from tierce_llvm.transforms.lowering import LLVMConverter, ToLLVM
from tierce_llvm.transforms.lowering.numbers import resize
from tierce_llvm.transforms.lowering.types import convert_type
from tierce_llvm.transforms.to_llvm.arith import lower_constant
from tierce_std.dialects import arith, index

ToLLVM.register(index.SizeOf)(lambda op, b: b.define(op, b.constant(ir.index.width)))
ToLLVM.register(index.Cmp)(lambda op, b: b.replace(op, arith.CmpI(op.lhs, op.rhs, op.pred)))


@ToLLVM.register(*index.ARITH_EQUIVALENTS)
def _index_as_arith(op: ir.Operation, b: LLVMConverter) -> None:
    if isinstance(op, index.Cast):
        converted = convert_type(op.result.type)
        b.define(op, resize(b, b.get(op.source), converted, isinstance(op, index.CastS)))
    else:
        b.replace(op, index.ARITH_EQUIVALENTS[type(op)].create(op.operands, [op.result.type]))


ToLLVM.register(index.Constant, index.BoolConstant)(lower_constant)
