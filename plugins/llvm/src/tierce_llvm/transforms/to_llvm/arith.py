"""`ToLLVM` for arith."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering import LLVMConverter, ToLLVM
from tierce_llvm.transforms.lowering.elementwise import apply_rule, direct, elementwise, emulated_float, flags_of
from tierce_llvm.transforms.lowering.numbers import reinterpret, resize
from tierce_llvm.transforms.lowering.parts import part_types
from tierce_llvm.transforms.lowering.types import convert_type, has_rows, row_type
from tierce_std.dialects import arith
from tierce_std.transforms.arith.rounding import expand_rounding_mode

_Values = Sequence[ir.Value]
_DIRECT: dict[type[ir.Operation], type[ir.Operation] | str] = {
    arith.AddI: llvm.Add, arith.SubI: llvm.Sub, arith.MulI: llvm.Mul, arith.DivSI: llvm.SDiv, arith.DivUI: llvm.UDiv,
    arith.RemSI: llvm.SRem, arith.RemUI: llvm.URem, arith.AndI: llvm.And, arith.OrI: llvm.Or, arith.XOrI: llvm.XOr,
    arith.ShLI: llvm.Shl, arith.ShRSI: llvm.AShr, arith.ShRUI: llvm.LShr,
    arith.MaxSI: "smax", arith.MinSI: "smin", arith.MaxUI: "umax", arith.MinUI: "umin",
    arith.AddF: llvm.FAdd, arith.SubF: llvm.FSub, arith.MulF: llvm.FMul, arith.DivF: llvm.FDiv, arith.RemF: llvm.FRem,
    arith.NegF: llvm.FNeg,
    arith.MaximumF: "maximum", arith.MinimumF: "minimum", arith.MaxNumF: "maxnum", arith.MinNumF: "minnum",
    arith.ExtSI: llvm.SExt, arith.ExtUI: llvm.ZExt, arith.TruncI: llvm.Trunc,
    arith.SIToFP: llvm.SIToFP, arith.UIToFP: llvm.UIToFP, arith.FPToSI: llvm.FPToSI, arith.FPToUI: llvm.FPToUI,
}  # fmt: skip

for _source, _target in _DIRECT.items():
    elementwise(_source)(direct(llvm.INTRINSICS[_target] if isinstance(_target, str) else _target))


@ToLLVM.register(arith.Constant)
def lower_constant(op: ir.Operation, b: LLVMConverter) -> None:
    value, type = op.attributes["value"], op.result.type
    if isinstance(value, ir.IntegerAttr | ir.FloatAttr):
        if (converted := convert_type(type)) is not type:
            value = ir.IntegerAttr.of(value.bits if isinstance(value, ir.FloatAttr) else value.value, converted)
        b.define(op, b.constant(value, converted))
    elif isinstance(value, ir.ElementsAttr) and isinstance(type, ir.VectorType):
        row, count = row_type(type), len(part_types(type))
        elements = ir.as_dense(value)
        step = len(elements.data) // count
        pieces = [
            elements.data if elements.is_splat else elements.data[i * step : (i + 1) * step] for i in range(count)
        ]
        b.define(op, [b.constant(ir.DenseElementsAttr.from_bytes(row, data), row) for data in pieces])


@elementwise(arith.CmpI, arith.CmpF)
def _compare(op: arith.CmpI | arith.CmpF, b: LLVMConverter, operands: _Values, type: ir.Type) -> ir.Value:
    cls = llvm.ICmp if isinstance(op, arith.CmpI) else llvm.FCmp
    # Both dialects number their predicates alike.
    return b(cls.create(operands, [type], flags_of(op) | {"predicate": op.attributes["predicate"]}))


@ToLLVM.register(arith.Select)
def _select(op: arith.Select, b: LLVMConverter) -> None:
    if has_rows(op.condition.type):
        apply_rule(op, b, direct(llvm.Select))
        return
    condition, pairs = b.get(op.condition), zip(*map(b.scatter, op.operands[1:]))
    chosen = (one if one is other else b(llvm.Select(condition, one, other)) for one, other in pairs)
    b.define(op, b.gather(op.result.type, chosen))


@elementwise(arith.IndexCast, arith.IndexCastUI)
def _index_cast(op: ir.Operation, b: LLVMConverter, operands: _Values, type: ir.Type) -> ir.Value:
    if isinstance(op.result.type, ir.MemRefType) and ir.bit_width(op.result.type) != ir.bit_width(op.operands[0].type):
        raise op.error("cannot be lowered for memrefs whose elements differ in width")
    return resize(b, operands[0], type, isinstance(op, arith.IndexCast))


@elementwise(arith.Bitcast, computes=False)
def _bitcast(op: arith.Bitcast, b: LLVMConverter, operands: _Values, type: ir.Type) -> ir.Value:
    return reinterpret(b, operands[0], type)


@elementwise(arith.AddUIExtended)
def _add_extended(op: ir.Operation, b: LLVMConverter, operands: _Values, type: ir.Type) -> tuple[ir.Value, ...]:
    total = b(llvm.Add(*operands))
    return total, b(llvm.ICmp(total, operands[0], "ult"))


@elementwise(arith.MulSIExtended, arith.MulUIExtended)
def _mul_extended(op: ir.Operation, b: LLVMConverter, operands: _Values, type: ir.Type) -> tuple[ir.Value, ...]:
    width = ir.bit_width(type)
    wide = ir.with_element(type, ir.IntegerType(2 * width))
    whole = b(llvm.Mul(*[resize(b, each, wide, isinstance(op, arith.MulSIExtended)) for each in operands]))
    high = b(llvm.LShr(whole, b.constant(width, wide)))
    return resize(b, whole, type), resize(b, high, type)


def _resize_float(op: ir.Operation, b: LLVMConverter, operands: _Values, type: ir.Type) -> ir.Value:
    (exact,) = operands
    if ir.element_type(exact.type) is ir.bf16:  # LLVM cannot always widen it further in one step
        exact = resize(b, exact, ir.with_element(type, ir.f32))
    return resize(b, exact, type)


@ToLLVM.register(arith.CeilDivSI, arith.CeilDivUI, arith.FloorDivSI, arith.ScalingExtF, arith.ScalingTruncF)
def _expand(op: ir.Operation, b: LLVMConverter) -> None:
    from tierce_std.transforms.arith.expansion import EXPANSIONS

    expansion = EXPANSIONS.get(type(op))
    if (value := expansion and expansion(op, b)) is None:
        raise op.error(f"cannot be lowered to LLVM from {op.operands[0].type} to {op.result.type}")
    b.replace(op, value)


@ToLLVM.register(arith.ExtF, arith.TruncF)
def _float_cast(op: ir.Operation, b: LLVMConverter) -> None:
    if emulated_float(op):
        _expand(op, b)
    elif isinstance(op, arith.TruncF) and (rounded := expand_rounding_mode(op, b)):
        b.replace(op, rounded)
    else:
        apply_rule(op, b, _resize_float)
