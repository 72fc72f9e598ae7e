"""`ToLLVM` for the ops of vector that compute: `fma` and `reduction`."""

from __future__ import annotations

from tierce import ir
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering import LLVMConverter, ToLLVM
from tierce_llvm.transforms.lowering.elementwise import direct, elementwise, flags_of, require_arithmetic
from tierce_llvm.transforms.lowering.types import convert_type
from tierce_vector.dialects import vector

_REDUCTIONS = {
    "minui": "umin", "minsi": "smin", "maxui": "umax", "maxsi": "smax", "minnumf": "fmin", "maxnumf": "fmax",
    "minimumf": "fminimum", "maximumf": "fmaximum",
}  # fmt: skip
elementwise(vector.FMA)(direct(llvm.INTRINSICS["fmuladd"]))


@ToLLVM.register(vector.Reduction)
def _reduction(op: vector.Reduction, b: LLVMConverter) -> None:
    require_arithmetic(op)
    source, kind, element = b.get(op.vector), op.kind, convert_type(op.result.type)
    accumulator, is_float = op.acc and b.get(op.acc), isinstance(element, ir.FloatType)
    flags = flags_of(op) if is_float else {}
    if is_float and kind in ("add", "mul"):
        if b.options.reassociate_reductions:
            flags["fastmathFlags"] = llvm.FastMath.wrap(op.fastmath | {"reassoc"})
        start = accumulator or b.constant(vector.identity(kind, element), element)
        b.define(op, b.intrinsic(f"vector.reduce.f{kind}", [start, source], element, **flags))
    else:
        reduced = b.intrinsic(f"vector.reduce.{_REDUCTIONS.get(kind, kind)}", [source], element, **flags)
        b.define(op, vector.combine(b, kind, accumulator, reduced) if accumulator else reduced)
