"""Folds of float arithmetic and comparisons. NaN, infinities and the sign of zero keep their meaning."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

from tierce import ir
from tierce.dialect import Commutative
from tierce.interfaces import Fold, Folded
from tierce_std.dialects import arith
from tierce_std.dialects.arith.evaluation import (
    Constants,
    evaluate,
    evaluate_floats,
    uniform,
    uniform_float,
)
from tierce_std.dialects.arith.predicates import ORDERINGS


def _divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _extremum(pick: Callable[..., float], ignores_nan: bool) -> Callable[[float, float], float]:
    def function(a: float, b: float) -> float:
        if math.isnan(a) or math.isnan(b):
            return b if math.isnan(a) == ignores_nan else a
        return pick(a, b, key=lambda number: (number, math.copysign(1, number)))

    return function


# What an op computes, and the right operand that leaves the left as it is.
_RULES: dict[type[ir.Operation], tuple[Callable[[float, float], float], str | None]] = {
    arith.AddF: (operator.add, "-0.0"),
    arith.SubF: (operator.sub, "0.0"),
    arith.MulF: (operator.mul, "1.0"),
    arith.DivF: (_divide, "1.0"),
    arith.RemF: (math.fmod, None),
    arith.MaximumF: (_extremum(max, ignores_nan=False), "-inf"),
    arith.MinimumF: (_extremum(min, ignores_nan=False), "inf"),
    arith.MaxNumF: (_extremum(max, ignores_nan=True), "nan"),
    arith.MinNumF: (_extremum(min, ignores_nan=True), "nan"),
}


@Fold.register(*_RULES)
def _fold_binary(op: arith.FloatBinary, constants: Constants) -> Folded | None:
    (lhs, rhs), (left, right), (function, neutral) = op.operands, constants, _RULES[type(op)]
    if left and right:
        return evaluate_floats(constants, lhs.type, function)
    if left and Commutative in op.traits:
        lhs, rhs, right = rhs, lhs, left
    if right is None:
        return lhs if lhs is rhs and neutral in ("inf", "-inf", "nan") else None
    number = uniform_float(right)
    if number == 0 and "nsz" in op.fastmath:
        if isinstance(op, arith.AddF | arith.SubF):
            return lhs
        if isinstance(op, arith.MulF) and "nnan" in op.fastmath:
            return rhs
    return lhs if number is not None and repr(number) == neutral else None


@Fold.register(arith.NegF)
def _fold_negation(op: arith.FloatUnary, constants: Constants) -> Folded | None:
    if isinstance(op.source.owner, arith.NegF):
        return op.source.owner.source
    element = ir.element_type(op.source.type)
    if isinstance(element, ir.FloatType) and element.format.specials == "ieee":
        sign = 1 << element.width - 1
        return evaluate(constants, op.source.type, lambda number: ir.FloatAttr(number.bits ^ sign, element))
    return evaluate_floats(constants, op.source.type, operator.neg)


@Fold.register(arith.CmpF)
def _fold_comparison(op: arith.CmpF, constants: Constants) -> Folded | None:
    predicate, type = op.predicate, op.result.type
    if predicate in ("true", "false"):
        return uniform(predicate == "true", type)
    if any(math.isnan(uniform_float(each) or 0) for each in constants):
        return uniform(predicate[0] == "u", type)

    def holds(a: float, b: float) -> bool:
        if math.isnan(a) or math.isnan(b):
            return predicate[0] == "u"
        return predicate == "ord" if predicate in ("ord", "uno") else ORDERINGS[predicate[1:]](a, b)

    return evaluate_floats(constants, type, holds)
