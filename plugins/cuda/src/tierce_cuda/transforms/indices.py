"""Arithmetic on `index` in; the same on i32 out, wherever intervals prove that nothing overflows.

A multiprocessor computes in 32 bits, and takes several instructions and two registers for anything wider.
The `Solver` of tierce-std would lose the bounds of an index at an `or`, an `xor` or a shift by a variable.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import product
from operator import add, lshift, mul, rshift, sub

from tierce import ir
from tierce.rewrite import Builder, constant_int
from tierce_cuda.dialects import nvvm
from tierce_std.dialects import arith, scf

Interval = tuple[int, int]
"""The least value and the greatest."""
_Rule = Callable[[Interval, Interval], Interval | None]
"""From the intervals of two operands, that of the result, if it is known."""
_LARGEST = 2**31 - 1


def _corners(apply: Callable[[int, int], int]) -> _Rule:
    def rule(lhs: Interval, rhs: Interval) -> Interval:
        found = [apply(*pair) for pair in product(lhs, rhs)]
        return min(found), max(found)

    return rule


def _shift(apply: Callable[[int, int], int]) -> _Rule:
    return lambda lhs, rhs: _corners(apply)(lhs, rhs) if min(lhs[0], rhs[0]) >= 0 and rhs[1] < 32 else None


def _quotient(lhs: Interval, rhs: Interval) -> Interval | None:
    return (lhs[0] // rhs[1], lhs[1] // rhs[0]) if lhs[0] >= 0 and rhs[0] > 0 else None


def _remainder(lhs: Interval, rhs: Interval) -> Interval | None:
    return (0, min(lhs[1], rhs[1] - 1)) if lhs[0] >= 0 and rhs[0] > 0 else None


def _bits(lhs: Interval, rhs: Interval) -> Interval | None:
    return (0, (1 << max(lhs[1], rhs[1]).bit_length()) - 1) if min(lhs[0], rhs[0]) >= 0 else None


def _unsigned(apply: Callable[[int, int], int]) -> _Rule:
    return lambda lhs, rhs: _corners(apply)(lhs, rhs) if min(lhs[0], rhs[0]) >= 0 else None


_RULES: dict[type[ir.Operation], _Rule] = {
    arith.AddI: _corners(add), arith.SubI: _corners(sub), arith.MulI: _corners(mul),
    arith.MinSI: _corners(min), arith.MaxSI: _corners(max), arith.MinUI: _unsigned(min), arith.MaxUI: _unsigned(max),
    arith.ShLI: _shift(lshift), arith.ShRSI: _shift(rshift), arith.ShRUI: _shift(rshift),
    arith.DivSI: _quotient, arith.DivUI: _quotient, arith.FloorDivSI: _quotient,
    arith.RemSI: _remainder, arith.RemUI: _remainder, arith.OrI: _bits, arith.XOrI: _bits,
    arith.AndI: lambda lhs, rhs: _bits(lhs, rhs) and (0, min(lhs[1], rhs[1])),
}  # fmt: skip
_WITHOUT_SIGN: dict[type[ir.Operation], type[ir.Operation]] = {
    arith.DivSI: arith.DivUI, arith.FloorDivSI: arith.DivUI, arith.RemSI: arith.RemUI,
}  # fmt: skip


class _Narrower:
    def __init__(self) -> None:
        self.intervals: dict[ir.Value, Interval] = {}

    def interval(self, value: ir.Value) -> Interval | None:
        """None unless the value surely fits in an i32."""
        if value not in self.intervals and (known := constant_int(value)) is not None and abs(known) <= _LARGEST:
            return known, known
        if isinstance(op := value.owner, nvvm.Register) and op.range and value.type is ir.i32:
            low, high = op.range.lower, (op.range.upper - 1) % 2**32
            return (low, high) if 0 <= low <= high <= _LARGEST else None
        return self.intervals.get(value)

    def narrow(self, b: Builder, value: ir.Value) -> ir.Value:
        op = value.owner
        if isinstance(op, arith.IndexCast | arith.IndexCastUI) and op.source.type is ir.i32:
            return op.source
        return b(arith.IndexCast(value, result=ir.i32))

    def widen(self, b: Builder, narrow: ir.Value, interval: Interval) -> ir.Value:
        wide = b.insert(arith.IndexCast(narrow, result=ir.index)).result
        self.intervals[wide] = self.intervals[narrow] = interval
        return wide

    def visit(self, op: ir.Operation) -> None:
        if isinstance(op, scf.For):
            self.loop(op)
        elif isinstance(op, arith.IndexCast | arith.IndexCastUI):
            found = self.interval(op.source)
            if found and found[0] >= 0 and {op.source.type, op.result.type} == {ir.i32, ir.index}:
                self.intervals[op.result] = found
        elif type(op) in _RULES or isinstance(op, arith.Select | arith.CmpI):
            *_, lhs, rhs = op.operands
            if lhs.type in (ir.index, ir.i32) and (one := self.interval(lhs)) and (other := self.interval(rhs)):
                self.binary(op, one, other)

    def binary(self, op: ir.Operation, lhs: Interval, rhs: Interval) -> None:
        rule, b = _RULES.get(type(op)), Builder.ahead_of(op)
        found = rule(lhs, rhs) if rule else (min(lhs[0], rhs[0]), max(lhs[1], rhs[1]))
        if found is None or max(map(abs, found)) > _LARGEST:
            return
        if op.operands[-1].type is ir.i32:
            if op.result.type is ir.i32:
                self.intervals[op.result] = found
            return
        operands = [self.narrow(b, value) if value.type is ir.index else value for value in op.operands]
        if isinstance(op, arith.CmpI):
            value = b(arith.CmpI(operands[0], operands[1], op.predicate))
        else:
            made = b.insert(_WITHOUT_SIGN.get(type(op), type(op)).create(operands, [ir.i32]))
            if isinstance(made, arith.AddI | arith.SubI | arith.MulI | arith.ShLI):
                made.overflow_flags = frozenset({"nsw"})  # so that LLVM may move constants into addresses
            value = self.widen(b, made.result, found)
        op.result.replace_uses(value)
        op.erase()

    def loop(self, op: scf.For) -> None:
        lower, upper, step = map(self.interval, op.operands[:3])
        variable = op.induction_variable
        if variable.type is not ir.index or op.unsigned_cmp or not (lower and upper and step):
            return
        if step[0] > 0 and upper[1] + step[1] <= _LARGEST:
            b = Builder.ahead_of(op)
            op.lower_bound, op.upper_bound, op.step = (self.narrow(b, value) for value in op.operands[:3])
            variable.type = ir.i32
            with b.after_value(variable):
                wide = self.widen(b, variable, (lower[0], max(lower[0], upper[1] - 1)))
            variable.replace_uses(wide, lambda user: user is not wide.owner)

    def region(self, region: ir.Region) -> None:
        for block in region.blocks:
            for op in block.ops:
                regions = op.regions
                self.visit(op)
                for inner in regions:
                    self.region(inner)


def narrow_indices(scope: ir.Operation) -> None:
    _Narrower().region(scope.regions[0])
