"""Folds of integer arithmetic, comparisons and selection. What would be undefined at run time is left."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial

from tierce import ir
from tierce.dialect import Commutative
from tierce.interfaces import Fold, Folded
from tierce.ir import divide_up
from tierce_std.dialects import arith, ub
from tierce_std.dialects.arith.evaluation import (
    Constants,
    evaluate,
    evaluate_integers,
    signed,
    uniform,
    uniform_integer,
    unsigned,
)
from tierce_std.dialects.arith.predicates import ORDERINGS

_Kind = type[ir.Operation]


def _truncated(a: int, b: int) -> int:
    return divide_up(a, b) if (a < 0) != (b < 0) else a // b


_RULES: dict[_Kind, tuple[Callable[[ir.IntegerAttr], int], Callable[[int, int], int]]] = {
    arith.AddI: (signed, operator.add),
    arith.SubI: (signed, operator.sub),
    arith.MulI: (signed, operator.mul),
    arith.AndI: (signed, operator.and_),
    arith.OrI: (signed, operator.or_),
    arith.XOrI: (signed, operator.xor),
    arith.MaxSI: (signed, max),
    arith.MinSI: (signed, min),
    arith.MaxUI: (unsigned, max),
    arith.MinUI: (unsigned, min),
    arith.ShLI: (signed, operator.lshift),
    arith.ShRSI: (signed, operator.rshift),
    arith.ShRUI: (unsigned, operator.rshift),
    arith.DivSI: (signed, _truncated),
    arith.CeilDivSI: (signed, divide_up),
    arith.FloorDivSI: (signed, operator.floordiv),
    arith.RemSI: (signed, lambda a, b: a - b * _truncated(a, b)),
    arith.DivUI: (unsigned, operator.floordiv),
    arith.CeilDivUI: (unsigned, divide_up),
    arith.RemUI: (unsigned, operator.mod),
}
_SHIFTS = (arith.ShLI, arith.ShRSI, arith.ShRUI)
_DIVISIONS = arith.SIGNED_DIVISIONS + arith.UNSIGNED_DIVISIONS
_IDEMPOTENT = (arith.AndI, arith.OrI, arith.MaxSI, arith.MinSI, arith.MaxUI, arith.MinUI)
_UNDONE_BY_DIVISION: dict[_Kind, str] = {arith.DivSI: "nsw", arith.DivUI: "nuw"}

# The right operand that leaves the left as it is, and the one that is itself the result.
_NEUTRAL: dict[_Kind, int | str] = {
    arith.AddI: 0, arith.SubI: 0, arith.OrI: 0, arith.XOrI: 0, arith.MaxUI: 0, arith.AndI: -1, arith.MinUI: -1,
    arith.MulI: 1, arith.DivSI: 1, arith.DivUI: 1, arith.CeilDivSI: 1, arith.CeilDivUI: 1, arith.FloorDivSI: 1,
    arith.ShLI: 0, arith.ShRSI: 0, arith.ShRUI: 0, arith.MaxSI: "least", arith.MinSI: "greatest",
}  # fmt: skip
_ABSORBING: dict[_Kind, int | str] = {
    arith.MulI: 0, arith.AndI: 0, arith.MinUI: 0, arith.OrI: -1, arith.MaxUI: -1, arith.MaxSI: "greatest",
    arith.MinSI: "least",
}  # fmt: skip


def _compute(kind: _Kind, constants: Constants, type: ir.Type) -> ir.Attribute | None:
    (read, function), width = _RULES[kind], ir.bit_width(type)

    def checked(a: int, b: int) -> int | None:
        if kind in _SHIFTS and not 0 <= b < width:
            return None
        if kind in _DIVISIONS and (b == 0 or (b == -1 and a == -(1 << width >> 1))):
            return None
        return function(a, b)

    return evaluate_integers(constants, type, read, checked)


def fold_binary(kind: _Kind, op: ir.Operation, constants: Constants) -> Folded | None:
    """Fold an op that computes what the arith op `kind` does."""
    (lhs, rhs), (left, right), type = op.operands, constants, op.operands[0].type
    if left and right:
        return _compute(kind, constants, type)
    if left and Commutative in kind.traits:
        lhs, rhs, right = rhs, lhs, left
    if (number := uniform_integer(right)) is not None:
        half = 1 << ir.bit_width(type) >> 1
        names = (number, "least" if number == -half else "greatest" if number == half - 1 else number)
        if _NEUTRAL.get(kind) in names:
            return lhs
        if _ABSORBING.get(kind) in names:
            return rhs
        if number == 1 and kind in (arith.RemSI, arith.RemUI):
            return uniform(0, type)
    if lhs is rhs:
        return lhs if kind in _IDEMPOTENT else uniform(0, type) if kind in (arith.SubI, arith.XOrI) else None
    return _cancel(kind, lhs, rhs) or (_cancel(kind, rhs, lhs) if Commutative in kind.traits else None)


def _cancel(kind: _Kind, lhs: ir.Value, rhs: ir.Value) -> ir.Value | None:
    """The result, where `rhs` undoes or repeats what made `lhs`."""
    if kind is arith.SubI and isinstance(rhs.owner, arith.SubI) and rhs.owner.lhs is lhs:
        return rhs.owner.rhs
    inner = lhs.owner
    if not isinstance(inner, arith.IntegerBinary) or rhs not in inner.operands:
        return None
    other, pair = inner.lhs if inner.rhs is rhs else inner.rhs, (kind, type(inner))
    if pair in ((arith.SubI, arith.AddI), (arith.XOrI, arith.XOrI)):
        return other
    if pair == (arith.AddI, arith.SubI) and inner.rhs is rhs:
        return other
    if kind is type(inner) and kind in _IDEMPOTENT:
        return lhs
    if isinstance(inner, arith.MulI) and _UNDONE_BY_DIVISION.get(kind, "") in inner.overflow_flags:
        return other
    return None


for _kind in _RULES:
    Fold.register(_kind)(partial(fold_binary, _kind))


def fold_comparison(predicate: str, op: ir.Operation, constants: Constants) -> Folded | None:
    (lhs, rhs), type, holds = op.operands, op.results[0].type, ORDERINGS[predicate[-2:]]
    if lhs is rhs:
        return uniform(holds(0, 0), type)
    if constants[1] is None:
        return None
    read = unsigned if predicate[0] == "u" else signed
    if constants[0]:
        return evaluate_integers(constants, type, read, holds)
    bound = ir.uniform_scalar(constants[1])
    if not isinstance(bound, ir.IntegerAttr):
        return None
    if predicate in ("eq", "ne"):
        # A flag is what `flag == true` and `flag != 0` give, the latter also once it is extended.
        flag = lhs.owner.source if isinstance(lhs.owner, arith.ExtUI | arith.ExtSI) and not bound.value else lhs
        return flag if flag.type is type and bound.value == (predicate == "eq") else None
    # An ordering is decided if it is the same for the least and the greatest value of the type.
    count = 1 << ir.bit_width(lhs.type)
    least = 0 if read is unsigned else -(count >> 1)
    verdict = holds(least, read(bound))
    return uniform(verdict, type) if verdict == holds(least + count - 1, read(bound)) else None


Fold.register(arith.CmpI)(lambda op, constants: fold_comparison(op.predicate, op, constants))


@Fold.register(arith.Select)
def _fold_select(op: arith.Select, constants: Constants) -> Folded | None:
    (condition, chosen, other), (known, first, second) = op.operands, constants
    if chosen is other or second is ub.poison or (first and first is second):
        return chosen
    if first is ub.poison:
        return other
    if (flag := uniform_integer(known)) is not None:
        return chosen if flag else other
    if condition.type is chosen.type and uniform_integer(first) and uniform_integer(second) == 0:
        return condition
    test = condition.owner
    if isinstance(test, arith.CmpI) and set(test.operands) == {chosen, other} and test.predicate in ("eq", "ne"):
        return other if test.predicate == "eq" else chosen
    return evaluate(constants, chosen.type, lambda flag, one, another: one if flag.value else another)


@Fold.register(arith.AddUIExtended, arith.MulSIExtended, arith.MulUIExtended)
def _fold_extended(op: ir.Operation, constants: Constants) -> list[Folded] | None:
    adds = isinstance(op, arith.AddUIExtended)
    whole = operator.add if adds else operator.mul
    read = signed if isinstance(op, arith.MulSIExtended) else unsigned
    low_type, high_type = (result.type for result in op.results)
    low: Folded | None = evaluate_integers(constants, low_type, read, whole)
    high = evaluate_integers(constants, high_type, read, lambda a, b: whole(a, b) >> ir.bit_width(low_type))
    if low is None:
        number, neutral = uniform_integer(constants[1]), 0 if adds else 1
        if number == neutral and read is unsigned:
            low, high = op.operands[0], uniform(0, high_type)
        elif number == 0:  # a product with zero
            low, high = op.operands[1], uniform(0, high_type)
    return [low, high] if low and high else None
