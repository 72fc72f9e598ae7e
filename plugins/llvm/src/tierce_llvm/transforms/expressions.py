"""Writes expressions of the llvm dialect, with their constants folded, for code that is generated in that dialect.

A lowering of other ops uses its converter instead, which folds little and keeps each constant once in a function.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

from tierce import ir
from tierce.rewrite import Builder
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering.numbers import reinterpret, resize

Number = ir.Value | int | float
Values = Sequence[ir.Value]

FOLDS: dict[Any, Callable[[int, int], int]] = {
    llvm.Add: operator.add, llvm.Sub: operator.sub, llvm.Mul: operator.mul,
    llvm.And: operator.and_, llvm.Or: operator.or_, llvm.XOr: operator.xor,
}  # fmt: skip
NEUTRAL: dict[Any, int] = {
    **dict.fromkeys((llvm.Add, llvm.Sub, llvm.Or, llvm.XOr, llvm.Shl, llvm.LShr), 0),
    llvm.Mul: 1,
    llvm.UDiv: 1,
    llvm.And: -1,
}
"""The right operand that leaves the left one as it is."""
_ABSORBING: dict[Any, int] = {llvm.Mul: 0, llvm.And: 0, llvm.Or: -1}


def known(value: ir.Value) -> int | None:
    """The integer that a scalar constant holds."""
    owner = value.owner
    found = owner.attributes["value"] if isinstance(owner, llvm.Constant) else None
    return found.value if isinstance(found, ir.IntegerAttr) else None


class Code:
    """`code(llvm.Add, x, 1)` gives a value of its operands' type. Python numbers become constants of that type."""

    def __init__(self, b: Builder) -> None:
        self.b = b

    def put(self, op: ir.Operation) -> ir.Value:
        return self.b.insert(op).result

    def make(self, kind: Any, operands: Values, type: ir.Type, attributes: Any = ()) -> ir.Value:
        return self.put(kind.create(operands, [type], dict(attributes)))

    def constant(self, number: float, type: Any = ir.i64) -> ir.Value:
        element = ir.element_type(type)
        if isinstance(element, ir.IntegerType):
            return self.put(llvm.Constant.build(ir.wrap_integer(int(number), element), type))
        return self.put(llvm.Constant.build(float(number), type))

    def zero(self, type: ir.Type) -> ir.Value:
        return self.make(llvm.Zero, (), type)

    def alike(self, *numbers: Number) -> list[ir.Value]:
        type = next((each.type for each in numbers if isinstance(each, ir.TypedValue)), ir.i64)
        return [each if isinstance(each, ir.TypedValue) else self.constant(each, type) for each in numbers]

    def __call__(self, kind: Any, *numbers: Number) -> ir.Value:
        operands = self.alike(*numbers)
        type = operands[0].type
        if kind in NEUTRAL and isinstance(type, ir.IntegerType):
            left, right = map(known, operands)
            if left is not None and right is not None and kind in FOLDS:
                return self.constant(FOLDS[kind](left, right), type)
            if left is not None and kind in FOLDS and kind is not llvm.Sub:
                operands, right = operands[::-1], left
            if right == ir.wrap_integer(NEUTRAL[kind], type):
                return operands[0]
            if kind in _ABSORBING and right == ir.wrap_integer(_ABSORBING[kind], type):
                return operands[1]
        return self.make(kind, operands, type)

    def intrinsic(self, name: str, *numbers: Number, **fields: Any) -> ir.Value:
        return self.put(llvm.INTRINSICS[name](*self.alike(*numbers), **fields))

    def compare(self, left: Number, predicate: str, right: Number) -> ir.Value:
        return self.put(llvm.ICmp(*self.alike(left, right), predicate))

    def select(self, condition: ir.Value, yes: Number, no: Number) -> ir.Value:
        return self.put(llvm.Select(condition, *self.alike(yes, no)))

    def negate(self, value: ir.Value) -> ir.Value:
        return self(llvm.XOr, value, -1)

    def all(self, first: ir.Value, *others: ir.Value) -> ir.Value:
        for other in others:
            first = first if other is first else self(llvm.And, first, other)
        return first

    def resize(self, value: ir.Value, element: ir.Type, signed: bool = False) -> ir.Value:
        """Integers at another width."""
        return resize(self.put, value, ir.with_element(value.type, element), signed)

    def bitcast(self, value: ir.Value, type: ir.Type) -> ir.Value:
        return reinterpret(self.put, value, type)

    def extract(self, vector: ir.Value, position: Number) -> ir.Value:
        return self.put(llvm.ExtractElement(vector, *self.alike(position)))

    def insert(self, vector: ir.Value, value: ir.Value, position: Number) -> ir.Value:
        return self.put(llvm.InsertElement(vector, value, *self.alike(position)))

    def join(self, elements: Values) -> ir.Value:
        vector = self.zero(ir.VectorType((len(elements),), elements[0].type))
        for position, element in enumerate(elements):
            vector = self.insert(vector, element, position)
        return vector

    def shuffle(self, vector: ir.Value, picks: Sequence[int], other: ir.Value | None = None) -> ir.Value:
        type = ir.VectorType((len(picks),), vector.type.element)
        return self.put(llvm.ShuffleVector(vector, other or vector, list(picks), type))

    def splat(self, value: ir.Value, count: int) -> ir.Value:
        if (number := known(value)) is not None:
            return self.constant(number, ir.VectorType((count,), value.type))
        return self.shuffle(self.insert(self.zero(ir.VectorType((count,), value.type)), value, 0), [0] * count)

    def advance(self, pointer: ir.Value, steps: Number, element: ir.Type = ir.i8) -> ir.Value:
        return self.put(llvm.GEP.build(pointer, self.alike(steps), element))

    def load(self, pointer: ir.Value, type: ir.Type, alignment: int | None = None) -> ir.Value:
        return self.put(llvm.Load(pointer, alignment, result=type))

    def store(self, value: ir.Value, pointer: ir.Value, alignment: int | None = None) -> None:
        self.b.insert(llvm.Store(value, pointer, alignment))
