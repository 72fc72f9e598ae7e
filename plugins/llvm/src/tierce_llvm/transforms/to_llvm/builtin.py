"""`ToLLVM` for the casts that partial conversions left, which a conversion of every dialect cancels."""

from __future__ import annotations

from tierce.builtin import UnrealizedConversionCast
from tierce_llvm.transforms.lowering import LLVMConverter, ToLLVM
from tierce_llvm.transforms.lowering.types import convert_type


@ToLLVM.register(UnrealizedConversionCast)
def _cancel_cast(op: UnrealizedConversionCast, b: LLVMConverter) -> None:
    if b.dialects is None and b.is_given(op) and len(op.operands) == len(op.results) == 1:
        (source,), type = op.operands, op.result.type
        if convert_type(source.type) is convert_type(type):
            b.define(op, b.unpack(b.get(source), type))
