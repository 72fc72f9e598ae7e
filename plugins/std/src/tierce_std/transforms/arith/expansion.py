"""`arith-expand`: arith ops that LLVM has no instruction for in, simpler arith ops out.

Those are the divisions that round up or down, the scaling casts, and all that involves bf16 or a narrower float.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tierce import ir
from tierce.rewrite import Builder
from tierce_std.dialects import arith, index, math
from tierce_std.transforms.arith.formulas import Emitter, Term
from tierce_std.transforms.arith.narrow_floats import SCALE, convert, is_emulated


def expand_arith(
    op: ir.Operation, *, include_bf16: bool = True, include_f4e2m1: bool = True, include_f8e8m0: bool = True
) -> None:
    """Ops on a type whose option is false stay. So do those on tensors of dynamic shape, which no constant has."""
    options = {ir.bf16: include_bf16, ir.FloatType("f4E2M1FN"): include_f4e2m1, SCALE: include_f8e8m0}
    kept = {element for element, is_included in options.items() if not is_included}
    for each in op.walk():
        expand = EXPANSIONS.get(type(each))
        if expand is None or not _has_constants(each.result.type):
            continue
        if kept and any(ir.element_type(value.type) in kept for value in each.operands + each.results):
            continue
        if value := expand(each, Builder.ahead_of(each)):
            each.result.replace_uses(value)
            each.erase()


def _has_constants(type: ir.Type) -> bool:
    return type.is_static if isinstance(type, ir.ShapedType) else not isinstance(type, ir.UnrankedTensorType)


def _ceiling_unsigned(a: Term, b: Term) -> Term:
    return ((a - 1).apply(arith.DivUI, b) + 1).unless(a.equals(0), 0)


def _ceiling(a: Term, b: Term) -> Term:
    quotient = a / b
    return quotient.unless((quotient * b).differs(a) & ((a ^ b) >= 0), quotient + 1)


def _floor(a: Term, b: Term) -> Term:
    quotient = a / b
    return quotient.unless((quotient * b).differs(a) & ((a ^ b) < 0), quotient - 1)


def _terms(op: ir.Operation, b: Builder) -> list[Term]:
    emit = Emitter(b)
    return [Term(emit, value) for value in op.operands]


def _expand_conversion(op: arith.Cast, b: Builder) -> ir.Value | None:
    source, target = (ir.element_type(value.type) for value in (op.source, op.result))
    assert isinstance(source, ir.FloatType) and isinstance(target, ir.FloatType)
    if getattr(op, "roundingmode", None) not in (None, "to_nearest_even") or source.width > 64:
        return None
    return convert(_terms(op, b)[0], target).value if is_emulated(source) or is_emulated(target) else None


def _expand_scaling(op: arith.Cast, b: Builder) -> ir.Value | None:
    (x, scale), target = _terms(op, b), ir.element_type(op.result.type)
    assert isinstance(target, ir.FloatType)
    if getattr(op, "roundingmode", None) not in (None, "to_nearest_even") or x.element.width > 64:
        return None
    working = ir.f64 if max(x.element.width, target.width) > 32 else ir.f32
    x, scale = convert(x, working), convert(convert(scale, SCALE), working)
    return convert(x * scale if isinstance(op, arith.ScalingExtF) else x / scale, target).value


def _promote(op: ir.Operation, b: Builder) -> ir.Value | None:
    """Do an op on narrow floats in a wider type, and round its result."""
    target = ir.element_type(op.result.type)
    rounds = isinstance(target, ir.FloatType)
    narrow = target if rounds else ir.element_type(op.operands[0].type)
    if not isinstance(narrow, ir.FloatType) or not is_emulated(narrow):
        return None
    # Rounding twice is harmless for one operation on narrow floats, but these have more exact results.
    working = ir.f64 if isinstance(op, arith.IntegerToFloat | math.Fma) else ir.f32
    terms = [convert(term, working) if term.is_float else term for term in _terms(op, b)]
    type = ir.with_element(op.result.type, working if rounds else target)
    wide = terms[0].emit(op.create([term.value for term in terms], [type], dict(op.attributes)))
    return (convert(wide, narrow) if rounds else wide).value


_PROMOTED = (
    arith.FloatUnary, arith.FloatBinary, arith.CmpF, arith.IntegerToFloat, arith.FloatToInteger, math.Classification,
    math.Fma, math.ClampF, math.FPowI,
)  # fmt: skip


def _of_terms(formula: Callable[..., Term]) -> Callable[[ir.Operation, Builder], ir.Value]:
    return lambda op, b: formula(*_terms(op, b)).value


EXPANSIONS: dict[type[ir.Operation], Callable[[Any, Builder], ir.Value | None]] = {
    **{
        kind: _promote
        for kind in (*arith.dialect.ops.values(), *math.dialect.ops.values())
        if issubclass(kind, _PROMOTED) and kind is not math.IsNormal  # a narrow subnormal may be a normal f32
    },
    **dict.fromkeys((arith.CeilDivUI, index.CeilDivU), _of_terms(_ceiling_unsigned)),
    **dict.fromkeys((arith.CeilDivSI, index.CeilDivS), _of_terms(_ceiling)),
    **dict.fromkeys((arith.FloorDivSI, index.FloorDivS), _of_terms(_floor)),
    **dict.fromkeys((arith.ExtF, arith.TruncF), _expand_conversion),
    **dict.fromkeys((arith.ScalingExtF, arith.ScalingTruncF), _expand_scaling),
}
"""`fn(op, b)` inserts what computes an op's result and gives that, or gives None if the op needs no expansion."""
