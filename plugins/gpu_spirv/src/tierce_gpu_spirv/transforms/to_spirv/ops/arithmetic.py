"""Lowers arith, math, index and ub, piece by piece."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce_gpu_spirv.dialects.spirv.arithmetic import FLOAT_COMPARISONS, INTEGER_COMPARISONS
from tierce_gpu_spirv.dialects.spirv.types import component, length
from tierce_gpu_spirv.transforms.to_spirv.emitter import Emitter, Pieces, ToSPIRV, is_held_as_bits
from tierce_gpu_spirv.transforms.to_spirv.formulas import FORMULAS, Formula, apply, is_normal, multiply_add
from tierce_std.dialects import arith, index, math, ub


def _each(op: ir.Operation, e: Emitter, formula: Formula) -> Any:
    found = [formula(*pieces) for pieces in zip(*[e[value] for value in op.operands], strict=True)]
    return found if len(op.results) == 1 else tuple(map(list, zip(*found, strict=True)))


_OPS = [cls for each in (arith, index, math) for cls in each.dialect.ops.values()]


def _require_numbers(op: ir.Operation) -> None:
    """`simplify` has expanded what it can of the ops on floats that SPIR-V lacks."""
    for value in (*op.operands, *op.results):
        if is_held_as_bits(value.type):
            raise Error(f"has no form for the type '{ir.element_type(value.type)}' in SPIR-V")


def _fused_sum(op: ir.Operation, e: Emitter) -> Pieces | None:
    """A sum together with a product that only it uses, if it has one."""
    for product, addend in (op.operands, op.operands[::-1]):
        source = product.owner
        if isinstance(source, arith.MulF) and len(product.users) == 1 and source.parent is op.parent:
            return [multiply_add(e, *pieces) for pieces in zip(e[source.lhs], e[source.rhs], e[addend], strict=True)]
    return None


@ToSPIRV.register(*[cls for cls in _OPS if cls.name.partition(".")[2] in FORMULAS])
def _elementwise(op: ir.Operation, e: Emitter) -> Any:
    _require_numbers(op)
    may_fuse = e.fuse and not e.is_kernel  # OpenCL's drivers contract by themselves
    if isinstance(op, arith.AddF) and may_fuse and (fused := _fused_sum(op, e)):
        return fused
    return _each(op, e, lambda *x: apply(e, op.name.partition(".")[2], *x))


@ToSPIRV.register(math.IsNormal)
def _is_normal(op: ir.Operation, e: Emitter) -> Any:
    return _each(op, e, lambda x: is_normal(e, x, component(op.operands[0].type).format))


def _as_number(e: Emitter, x: ir.Value, signed: bool) -> ir.Value:
    """A truth value is no integer to SPIR-V."""
    return e.resize(x, ir.i32, signed) if component(x.type) is ir.i1 else x


@ToSPIRV.register(arith.CmpI, index.Cmp)
def _compare_integers(op: Any, e: Emitter) -> Any:
    predicate = op.predicate if isinstance(op, arith.CmpI) else op.pred
    name = INTEGER_COMPARISONS[predicate]

    def compare(*x: ir.Value) -> ir.Value:
        return e(name, *[_as_number(e, each, signed=predicate.startswith("s")) for each in x])

    return _each(op, e, compare)


@ToSPIRV.register(arith.CmpF)
def _compare_floats(op: arith.CmpF, e: Emitter) -> Any:
    _require_numbers(op)

    def compare(x: ir.Value, y: ir.Value) -> ir.Value:
        if (predicate := op.predicate) in ("true", "false"):
            return e.constant(predicate == "true", ir.with_element(x.type, ir.i1))
        if predicate in ("ord", "uno"):
            unordered = e("LogicalOr", e("IsNan", x), e("IsNan", y))
            return unordered if predicate == "uno" else e("LogicalNot", unordered)
        return e(FLOAT_COMPARISONS[predicate], x, y)

    return _each(op, e, compare)


@ToSPIRV.register(arith.Select)
def _select(op: arith.Select, e: Emitter) -> Pieces:
    pairs, conditions = zip(e.flat([op.true_value]), e[op.false_value], strict=True), e[op.condition]
    return [e.select(conditions[i % len(conditions)], *pair) for i, pair in enumerate(pairs)]


_FLOAT_CONVERSIONS: dict[type[ir.Operation], str] = {
    arith.ExtF: "FConvert", arith.TruncF: "FConvert", arith.SIToFP: "ConvertSToF", arith.UIToFP: "ConvertUToF",
    arith.FPToSI: "ConvertFToS", arith.FPToUI: "ConvertFToU",
}  # fmt: skip


@ToSPIRV.register(*_FLOAT_CONVERSIONS)
def _float_conversion(op: ir.Operation, e: Emitter) -> Any:
    _require_numbers(op)
    name, element = _FLOAT_CONVERSIONS[type(op)], e.scalar(ir.element_type(op.result.type))

    def convert(x: ir.Value) -> ir.Value:
        x = _as_number(e, x, signed=name == "ConvertSToF")
        value = e(name, x, result=ir.with_element(x.type, ir.i32 if element is ir.i1 else element))
        return e.resize(value, element)

    return _each(op, e, convert)


def _conversion(kinds: list[Any], convert: Callable[[Emitter, ir.Value, Any], ir.Value]) -> None:
    @ToSPIRV.register(*kinds)
    def lower(op: ir.Operation, e: Emitter) -> Any:
        return _each(op, e, lambda x: convert(e, x, e.scalar(ir.element_type(op.result.type))))


_conversion([arith.ExtSI, arith.IndexCast, index.CastS], lambda e, x, element: e.resize(x, element, signed=True))
_conversion([arith.ExtUI, arith.TruncI, arith.IndexCastUI, index.CastU], Emitter.resize)
_conversion([arith.Bitcast], Emitter.bitcast)


@ToSPIRV.register(arith.Constant, index.Constant, index.BoolConstant)
def _constant(op: ir.Operation, e: Emitter) -> Pieces:
    value, types = op.attributes["value"], e.types(op.result.type)
    listed = value.scalars() if isinstance(value, ir.DenseElementsAttr) else [value]
    scalars, width = [e.scalar_attribute(each) for each in listed], length(types[0]) or 1
    if not isinstance(type := types[0], ir.VectorType):
        return [e.literal(each, type) for each in scalars]
    return [
        e.literal(ir.DenseElementsAttr.of(type, scalars[i : i + width]), type) for i in range(0, len(scalars), width)
    ]


ToSPIRV.register(index.SizeOf)(lambda op, e: [e.position(e.index.width)])
ToSPIRV.register(ub.Poison)(lambda op, e: [e("Undef", result=type) for type in e.types(op.result.type)])
