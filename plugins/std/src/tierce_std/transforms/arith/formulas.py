"""Python's operators over SSA values, so that an expansion reads as the formula that it computes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from tierce import ir
from tierce.rewrite import Builder
from tierce_std.dialects import arith, math

Operand: TypeAlias = "Term | float"


class Emitter:
    """Inserts ops in order into one block, and each distinct constant only once."""

    def __init__(self, b: Builder) -> None:
        self.b = b
        self._constants: dict[tuple[str, ir.Type], Term] = {}

    def __call__(self, op: ir.Operation) -> Term:
        return Term(self, self.b.insert(op).results[0])

    def constant(self, number: float, type: ir.Type) -> Term:
        key = repr(number), type
        if key not in self._constants:
            self._constants[key] = Term(self, arith.constant(self.b, number, type))
        return self._constants[key]


def _binary(on_floats: Any, on_integers: Any, swapped: bool = False) -> Callable[[Term, Operand], Term]:
    def apply(self: Term, other: Operand) -> Term:
        kind = on_floats if self.is_float else on_integers
        return self.like(other).apply(kind, self) if swapped else self.apply(kind, other)

    return apply


def _comparison(on_floats: str, on_integers: str) -> Callable[[Term, Operand], Term]:
    def apply(self: Term, other: Operand) -> Term:
        values = self.value, self.like(other).value
        return self.emit(arith.CmpF(*values, on_floats) if self.is_float else arith.CmpI(*values, on_integers))

    return apply


class Term:
    """A scalar or vector value. Integers are signed, comparisons with NaN are false, and numbers become constants."""

    __slots__ = ("emit", "value")

    def __init__(self, emit: Emitter, value: ir.Value) -> None:
        self.emit = emit
        self.value = value

    @property
    def element(self) -> Any:
        return ir.element_type(self.value.type)

    @property
    def is_float(self) -> bool:
        return isinstance(self.element, ir.FloatType)

    def like(self, other: Operand) -> Term:
        """A number as a constant of this term's type."""
        return other if isinstance(other, Term) else self.emit.constant(other, self.value.type)

    def apply(self, kind: type[ir.Operation], *others: Operand) -> Term:
        return self.emit(kind(self.value, *[self.like(other).value for other in others]))

    def cast(self, kind: type[arith.Cast], element: ir.Type) -> Term:
        """This term converted, unless it has such elements already."""
        if element is self.element:
            return self
        return self.emit(kind(self.value, result=ir.with_element(self.value.type, element)))

    def resized(self, element: ir.Type) -> Term:
        """A float as another kind of float, or an unsigned integer as another integer."""
        wider, narrower = (arith.ExtF, arith.TruncF) if self.is_float else (arith.ExtUI, arith.TruncI)
        return self.cast(wider if ir.bit_width(element) > self.element.width else narrower, element)

    def bits(self) -> Term:
        return self.cast(arith.Bitcast, ir.IntegerType(self.element.width))

    def as_float(self, element: ir.Type) -> Term:
        """The float that has these bits."""
        return self.cast(arith.Bitcast, element)

    __add__ = __radd__ = _binary(arith.AddF, arith.AddI)
    __mul__ = __rmul__ = _binary(arith.MulF, arith.MulI)
    __sub__, __rsub__ = _binary(arith.SubF, arith.SubI), _binary(arith.SubF, arith.SubI, swapped=True)
    __truediv__, __rtruediv__ = _binary(arith.DivF, arith.DivSI), _binary(arith.DivF, arith.DivSI, swapped=True)
    __and__, __or__, __xor__ = _binary(None, arith.AndI), _binary(None, arith.OrI), _binary(None, arith.XOrI)
    __lshift__, __rshift__ = _binary(None, arith.ShLI), _binary(None, arith.ShRSI)
    __lt__, __le__ = _comparison("olt", "slt"), _comparison("ole", "sle")
    __gt__, __ge__ = _comparison("ogt", "sgt"), _comparison("oge", "sge")
    equals, differs = _comparison("oeq", "eq"), _comparison("une", "ne")

    def __neg__(self) -> Term:
        return self.apply(arith.NegF)

    def __abs__(self) -> Term:
        return self.apply(math.AbsF)

    def fma(self, factor: Operand, addend: Operand) -> Term:
        return self.apply(math.Fma, factor, addend)

    def sqrt(self) -> Term:
        return self.apply(math.Sqrt)

    def with_sign_of(self, other: Term) -> Term:
        return self.apply(math.CopySign, other)

    def unless(self, condition: Term, other: Operand) -> Term:
        """This term, but `other` where a condition holds."""
        return self.emit(arith.Select(condition.value, self.like(other).value, self.value))

    # A comparison and a select in this order keep a NaN, and are one instruction on x86.

    def at_most(self, limit: float) -> Term:
        return self.unless(self > limit, limit)

    def at_least(self, limit: float) -> Term:
        return self.unless(self < limit, limit)

    def polynomial(self, coefficients: Sequence[float]) -> Term:
        """By Horner's rule. The constant term comes first."""
        total = self.like(coefficients[-1])
        for coefficient in coefficients[-2::-1]:
            total = total.fma(self, coefficient)
        return total
