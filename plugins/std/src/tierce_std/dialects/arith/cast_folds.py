"""Folds of casts: of constants, and of a cast that undoes another without loss."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction

from tierce import ir
from tierce.interfaces import Fold, Folded
from tierce.ir.elements import Scalar
from tierce_std.dialects import arith
from tierce_std.dialects.arith.evaluation import (
    Constants,
    evaluate,
    evaluate_floats,
    evaluate_integers,
    rounded,
    signed,
    unsigned,
)


def fold_resize(op: ir.Operation, constants: Constants, read: Callable[[ir.IntegerAttr], int]) -> Folded | None:
    """Fold a cast between integers or indices, which extends as `read` does."""
    source, type = op.operands[0], op.results[0].type
    inner = source.owner
    is_resize = isinstance(inner, arith.IntegerCast | arith.IndexConversion | op.__class__)
    if is_resize and ir.bit_width(source.type) >= ir.bit_width(type):
        assert isinstance(inner, ir.Operation)
        if inner.operands[0].type is type:
            return inner.operands[0]
    element = ir.element_type(type)
    return None if ir.has_sign(element) else evaluate_integers(constants, type, read, int)


Fold.register(arith.ExtSI, arith.TruncI, arith.IndexCast)(lambda op, constants: fold_resize(op, constants, signed))
Fold.register(arith.ExtUI, arith.IndexCastUI)(lambda op, constants: fold_resize(op, constants, unsigned))


@Fold.register(arith.SIToFP, arith.UIToFP)
def _fold_to_float(op: arith.Cast, constants: Constants) -> Folded | None:
    read, element = signed if isinstance(op, arith.SIToFP) else unsigned, ir.element_type(op.result.type)
    assert isinstance(element, ir.FloatType)
    return evaluate(constants, op.result.type, lambda number: rounded(Fraction(read(number)), element))


@Fold.register(arith.FPToSI, arith.FPToUI)
def _fold_to_integer(op: arith.Cast, constants: Constants) -> Folded | None:
    count = 1 << ir.bit_width(op.result.type)
    least = -(count >> 1) if isinstance(op, arith.FPToSI) else 0
    return evaluate_floats(constants, op.result.type, lambda x: int(x) if 0 <= int(x) - least < count else None)


def is_lossless(op: ir.Operation | ir.Block) -> bool:
    """Whether this is an `extf` to a type that has every value of its operand's."""
    if not isinstance(op, arith.ExtF):
        return False
    narrow, wide = (ir.element_type(value.type) for value in (op.source, op.result))
    assert isinstance(narrow, ir.FloatType) and isinstance(wide, ir.FloatType)
    if wide.format.specials != "ieee" or narrow.format.mantissa_bits > wide.format.mantissa_bits:
        return False
    return narrow.format.exponent_bits + (narrow.format.specials != "ieee") <= wide.format.exponent_bits


@Fold.register(arith.ExtF, arith.TruncF)
def _fold_float_resize(op: arith.Cast, constants: Constants) -> Folded | None:
    inner, type = op.source.owner, op.result.type
    if isinstance(inner, arith.ExtF) and inner.source.type is type and is_lossless(inner):
        return inner.source
    if isinstance(op, arith.TruncF) and op.roundingmode not in (None, "to_nearest_even"):
        return None
    return evaluate_floats(constants, type, float)


@Fold.register(arith.Bitcast)
def _fold_bitcast(op: arith.Bitcast, constants: Constants) -> Folded | None:
    source, type, element = op.source, op.result.type, ir.element_type(op.result.type)
    if source.type is type:
        return source
    if isinstance(source.owner, arith.Bitcast) and source.owner.source.type is type:
        return source.owner.source

    def cast(number: Scalar) -> Scalar:
        bits = number.bits if isinstance(number, ir.FloatAttr) else unsigned(number)
        return ir.FloatAttr(bits, element) if isinstance(element, ir.FloatType) else ir.IntegerAttr.of(bits, element)

    return evaluate(constants, type, cast)
