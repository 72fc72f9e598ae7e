"""What a few scalars can say of a vector at run time: that its lanes form a line, or that its truth values agree.

A hint is never trusted blindly. It carries the condition under which it holds, which LLVM can often fold.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tierce import ir
from tierce_gpu.grid.nodes import Node, predicate_of
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.expressions import Code, known


class Line(NamedTuple):
    """If `holds` is true, lane i has `base + i * stride`, wrapped round."""

    base: ir.Value
    stride: int
    holds: ir.Value


class Vote(NamedTuple):
    """If `every` is true so is each lane, and if `none` is, no lane is. Both may be false."""

    every: ir.Value
    none: ir.Value


Hint = Line | Vote


class _Stride(NamedTuple):
    """That of a result, and what must hold for it besides the lines of the operands."""

    step: int
    conditions: Sequence[ir.Value] = ()


_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}
_EXTREMES = {
    llvm.INTRINSICS[name]: predicate
    for name, predicate in {"smin": "sle", "smax": "sge", "umin": "ule", "umax": "uge"}.items()
}
"""The predicate under which each gives its first operand."""


class Hints:
    """`compute` gives a node's result for scalar operands."""

    def __init__(self, code: Code, lanes: int, compute: Callable[[Node, Sequence[ir.Value]], ir.Value]) -> None:
        self.code, self.lanes, self.compute = code, lanes, compute
        self.true, self.false = code.constant(1, ir.i1), code.constant(0, ir.i1)

    def derive(self, node: Node, hints: Sequence[Hint | None]) -> Hint | None:
        code, kind = self.code, node.kind
        lines = [hint for hint in hints if isinstance(hint, Line)]
        if len(lines) == len(hints):
            return self._of_lines(node, lines)
        if kind is llvm.Select and isinstance(vote := hints[0], Vote) and isinstance(line := hints[1], Line):
            return line._replace(holds=code.all(line.holds, vote.every))
        if node.type is not ir.i1 or kind not in (llvm.And, llvm.Or, llvm.XOr) or not any(hints):
            return None
        x, y = map(self.vote, hints)
        if kind is llvm.And:
            return Vote(code.all(x.every, y.every), code(llvm.Or, x.none, y.none))
        if kind is llvm.Or:
            return Vote(code(llvm.Or, x.every, y.every), code.all(x.none, y.none))
        differ = code(llvm.Or, code.all(x.every, y.none), code.all(x.none, y.every))
        return Vote(differ, code(llvm.Or, code.all(x.every, y.every), code.all(x.none, y.none)))

    def vote(self, hint: Hint | None) -> Vote:
        if not isinstance(hint, Line):
            return hint or Vote(self.false, self.false)
        return Vote(*(self.code.all(hint.holds, each) for each in (hint.base, self.code.negate(hint.base))))

    def _of_lines(self, node: Node, lines: list[Line]) -> Hint | None:
        code, kind, (x, *_) = self.code, node.kind, lines
        if not any(line.stride for line in lines):
            found: _Stride | None = _Stride(0)
        elif kind is llvm.ICmp:
            return self._compare(predicate_of(node), *lines)
        elif kind in _EXTREMES:
            x, y = lines if x.stride else lines[::-1]
            vote = self._compare(_EXTREMES[kind], x, y)
            return x._replace(holds=vote.every) if vote else None
        else:
            found = self._stride(node, *lines)
        width = llvm.bits_of(node.type)
        if found is None or abs(found.step) * self.lanes > 2**width // 4:
            return None
        holds = code.all(*(line.holds for line in lines), *found.conditions)
        return Line(self.compute(node, [line.base for line in lines]), found.step, holds)

    def _last(self, line: Line) -> ir.Value:
        return self.code(llvm.Add, line.base, line.stride * (self.lanes - 1))

    def _never_wraps(self, line: Line, sign: str) -> ir.Value:
        return self.code.compare(line.base, sign + ("le" if line.stride > 0 else "ge"), self._last(line))

    def _stride(self, node: Node, x: Line, *others: Line) -> _Stride | None:
        code, kind = self.code, node.kind
        if kind in (llvm.Trunc, llvm.Freeze) or (kind in (llvm.PtrToInt, llvm.IntToPtr) and _has_64_bits(node)):
            return _Stride(x.stride)
        if kind in (llvm.SExt, llvm.ZExt):
            return _Stride(x.stride, [self._never_wraps(x, "s" if kind is llvm.SExt else "u")])
        if len(others) != 1:
            return None
        x, y = (others[0], x) if kind in (llvm.Mul, llvm.And) and not x.stride else (x, others[0])
        if kind in (llvm.Add, llvm.GEP, llvm.Sub):
            return _Stride(x.stride - y.stride if kind is llvm.Sub else x.stride + y.stride)
        if y.stride:
            return None
        number, width = known(y.base), x.base.type.width
        if kind is llvm.Mul:  # a factor that is not known may be a memref's stride, which is mostly 1
            return _Stride(x.stride, [code.compare(y.base, "eq", 1)]) if number is None else _Stride(x.stride * number)
        if kind in (llvm.UDiv, llvm.SDiv, llvm.URem, llvm.SRem):
            return self._in_one_block(x, y.base, kind in (llvm.URem, llvm.SRem))
        if number is None or number < 0:
            return None
        if kind is llvm.And and (number + 1).bit_count() == 1:  # a mask of the low bits
            return self._in_one_block(x, code.constant(number + 1, node.type), True)
        if kind in (llvm.LShr, llvm.AShr) and number < width - 1:
            if x.stride % (1 << number) == 0:
                return _Stride(x.stride >> number, [self._never_wraps(x, "s" if kind is llvm.AShr else "u")])
            return self._in_one_block(x, code.constant(1 << number, node.type), False)
        return _Stride(x.stride << number) if kind is llvm.Shl and number < width else None

    def _in_one_block(self, line: Line, size: ir.Value, is_remainder: bool) -> _Stride | None:
        """For a quotient or a remainder: all lanes must have the same quotient."""
        code, span, fixed = self.code, line.stride * (self.lanes - 1), known(size)
        if span < 0 or (fixed is not None and fixed <= span):
            return None
        is_large = self.true if fixed else code.compare(size, "sgt", span)
        remainder = code(llvm.URem, line.base, size if fixed else code.select(is_large, size, 1))
        fits = code.compare(remainder, "ult", code(llvm.Sub, size, span))
        is_positive = code.compare(code(llvm.Or, line.base, self._last(line)), "sge", 0)
        return _Stride(line.stride if is_remainder else 0, [is_large, fits, is_positive])

    def _compare(self, predicate: str, x: Line, y: Line) -> Vote | None:
        code, sign, order = self.code, predicate[:-2], predicate[-2:]
        if not x.stride:
            x, y, order = y, x, _MIRRORED[order]
        if y.stride or x.base.type is llvm.ptr:
            return None
        low, high = (x.base, self._last(x)) if x.stride > 0 else (self._last(x), x.base)
        holds = code.all(x.holds, y.holds)
        if not sign:
            apart = code.compare(code(llvm.Sub, y.base, low), "ugt", abs(x.stride) * (self.lanes - 1))
            all_differ = code.all(holds, apart)
            return Vote(self.false, all_differ) if order == "eq" else Vote(all_differ, self.false)
        holds = code.all(holds, self._never_wraps(x, sign))
        ends = (high, low) if order in ("lt", "le") else (low, high)
        hardest, easiest = (code.compare(end, sign + order, y.base) for end in ends)
        return Vote(code.all(holds, hardest), code.all(holds, code.negate(easiest)))


def _has_64_bits(node: Node) -> bool:
    return ir.i64 in (node.type, node.operands[0].type)
