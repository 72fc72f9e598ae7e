"""The canonical forms of arith ops: constants on the right and merged, and no chains of casts."""

from __future__ import annotations

from typing import NamedTuple

from tierce import ir
from tierce.dialect import Commutative
from tierce.interfaces import Canonicalize
from tierce.rewrite import Rewriter, constant_of
from tierce_std.dialects import arith
from tierce_std.dialects.arith.cast_folds import is_lossless
from tierce_std.dialects.arith.evaluation import uniform, uniform_integer
from tierce_std.dialects.arith.predicates import inverted_float, inverted_integer, mirrored


def _number(value: ir.Value) -> int | None:
    return uniform_integer(constant_of(value))


def negated(value: ir.Value) -> ir.Value | None:
    """What a value is the bitwise complement of, if it is one."""
    op = value.owner
    return op.lhs if isinstance(op, arith.XOrI) and _number(op.rhs) == -1 else None


def move_constant_right(op: ir.Operation, rewriter: Rewriter) -> None:
    """For an op that is commutative, or else a comparison whose predicate its caller then mirrors."""
    lhs, rhs = op.operands
    if constant_of(lhs) and not constant_of(rhs):
        op.set_operands([rhs, lhs])
        rewriter.modified(op)


def merge_constants(op: ir.Operation, rewriter: Rewriter) -> None:
    """(x op a) op b is x op (a op b), for an op that is associative."""
    inner, outer = op.operands[0].owner, op.operands[1]
    if isinstance(inner, type(op)) and _number(outer) is not None and _number(inner.operands[1]) is not None:
        rewriter.replace(op, type(op)(inner.operands[0], rewriter(type(op)(inner.operands[1], outer))))


Canonicalize.register(*[cls for cls in arith.dialect.ops.values() if Commutative in cls.traits])(move_constant_right)
Canonicalize.register(
    arith.MulI, arith.AndI, arith.OrI, arith.XOrI, arith.MaxSI, arith.MaxUI, arith.MinSI, arith.MinUI
)(merge_constants)


@Canonicalize.register(arith.CmpI, arith.CmpF)
def _compare_with_constant(op: arith.CmpI | arith.CmpF, rewriter: Rewriter) -> None:
    lhs = op.lhs
    move_constant_right(op, rewriter)
    if op.lhs is not lhs:
        op.predicate = mirrored(op.predicate)


class _Shifted(NamedTuple):
    """sign * value + offset."""

    sign: int
    value: ir.Value
    offset: int


def _as_shifted(op: ir.Operation | ir.Block) -> _Shifted | None:
    if not isinstance(op, arith.AddI | arith.SubI):
        return None
    sign = 1 if isinstance(op, arith.AddI) else -1
    if (offset := _number(op.rhs)) is not None:
        return _Shifted(1, op.lhs, sign * offset)
    return None if (offset := _number(op.lhs)) is None else _Shifted(sign, op.rhs, offset)


@Canonicalize.register(arith.AddI, arith.SubI)
def _merge_offsets(op: arith.IntegerBinary, rewriter: Rewriter) -> None:
    if (outer := _as_shifted(op)) and (inner := _as_shifted(outer.value.owner)):
        offset = arith.constant(rewriter, outer.sign * inner.offset + outer.offset, op.result.type)
        merged = arith.AddI(inner.value, offset) if outer.sign == inner.sign else arith.SubI(offset, inner.value)
        rewriter.replace(op, merged)


@Canonicalize.register(arith.AddI)
def _add_negative(op: arith.IntegerBinary, rewriter: Rewriter) -> None:
    for kept, term in (op.operands, op.operands[::-1]):
        if isinstance(term.owner, arith.MulI) and _number(term.owner.rhs) == -1:
            rewriter.replace(op, arith.SubI(kept, term.owner.lhs))
            return


@Canonicalize.register(arith.XOrI)
def _invert_comparison(op: arith.IntegerBinary, rewriter: Rewriter) -> None:
    test = op.lhs.owner
    if negated(op.result) is None:
        return
    if isinstance(test, arith.CmpI):
        rewriter.replace(op, arith.CmpI(*test.operands, inverted_integer(test.predicate)))
    elif isinstance(test, arith.CmpF):
        rewriter.replace(op, arith.CmpF(*test.operands, inverted_float(test.predicate), test.fastmath))


@Canonicalize.register(arith.CmpI)
def _compare_narrow(op: arith.CmpI, rewriter: Rewriter) -> None:
    one, other = op.lhs.owner, op.rhs.owner
    if not isinstance(one, arith.ExtSI | arith.ExtUI) or not isinstance(other, type(one)):
        return
    if one.source.type is other.source.type:
        predicate = op.predicate.replace("s", "u") if isinstance(one, arith.ExtUI) else op.predicate
        rewriter.replace(op, arith.CmpI(one.source, other.source, predicate))


@Canonicalize.register(arith.Select)
def _simplify_select(op: arith.Select, rewriter: Rewriter) -> None:
    condition, chosen, other = op.operands
    type = op.result.type
    if inverse := negated(condition):
        rewriter.replace(op, arith.Select(inverse, other, chosen))
    elif isinstance(inner := chosen.owner, arith.Select) and inner.condition is condition:
        rewriter.replace(op, arith.Select(condition, inner.true_value, other))
    elif isinstance(inner := other.owner, arith.Select) and inner.condition is condition:
        rewriter.replace(op, arith.Select(condition, chosen, inner.false_value))
    elif condition.type is type and (_number(chosen), _number(other)) == (0, -1):
        rewriter.replace(op, arith.XOrI(condition, other))
    elif isinstance(type, ir.IntegerType) and not type.signedness and (_number(chosen), _number(other)) == (1, 0):
        rewriter.replace(op, arith.ExtUI(condition, result=type))


@Canonicalize.register(arith.MulF, arith.DivF)
def _cancel_signs(op: arith.FloatBinary, rewriter: Rewriter) -> None:
    one, other = op.lhs.owner, op.rhs.owner
    if isinstance(one, arith.NegF) and isinstance(other, arith.NegF):
        rewriter.replace(op, type(op)(one.source, other.source, op.fastmath))


@Canonicalize.register(arith.AddUIExtended, arith.MulSIExtended, arith.MulUIExtended)
def _drop_high_half(op: ir.Operation, rewriter: Rewriter) -> None:
    if not op.results[1].users:
        plain = arith.AddI if isinstance(op, arith.AddUIExtended) else arith.MulI
        rewriter.replace_uses(op.results[0], rewriter(plain(*op.operands)))
        rewriter.erase(op)


# The one cast that does what a cast of a cast does, by (outer, inner).
_CHAINS: dict[tuple[type[arith.Cast], type], type[arith.Cast]] = {
    (arith.ExtSI, arith.ExtSI): arith.ExtSI,
    (arith.ExtUI, arith.ExtUI): arith.ExtUI,
    (arith.ExtSI, arith.ExtUI): arith.ExtUI,
    (arith.TruncI, arith.TruncI): arith.TruncI,
    (arith.TruncI, arith.ExtSI): arith.ExtSI,
    (arith.TruncI, arith.ExtUI): arith.ExtUI,
    (arith.IndexCast, arith.ExtSI): arith.IndexCast,
    (arith.IndexCastUI, arith.ExtUI): arith.IndexCastUI,
    (arith.SIToFP, arith.ExtSI): arith.SIToFP,
    (arith.UIToFP, arith.ExtUI): arith.UIToFP,
    (arith.Bitcast, arith.Bitcast): arith.Bitcast,
    (arith.ExtF, arith.ExtF): arith.ExtF,
}


@Canonicalize.register(*{outer for outer, _ in _CHAINS})
def _merge_casts(op: arith.Cast, rewriter: Rewriter) -> None:
    inner = op.source.owner
    merged = _CHAINS.get((type(op), type(inner)))
    if merged is None or not isinstance(inner, arith.Cast) or (merged is arith.ExtF and not is_lossless(inner)):
        return
    if isinstance(op, arith.TruncI) and ir.bit_width(inner.source.type) > ir.bit_width(op.result.type):
        merged = arith.TruncI
    rewriter.replace(op, merged(inner.source, result=op.result.type))


@Canonicalize.register(arith.SubI)
def _subtract_minuend(op: arith.IntegerBinary, rewriter: Rewriter) -> None:
    """(a - b) - a is 0 - b."""
    inner = op.lhs.owner
    if isinstance(inner, arith.SubI) and inner.lhs is op.rhs and (zero := uniform(0, op.result.type)):
        rewriter.replace(op, arith.SubI(arith.constant(rewriter, zero, op.result.type), inner.rhs))
