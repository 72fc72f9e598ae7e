"""Partial results of a reduction whose vectors lie along the loop that it reduces: one for each lane."""

from __future__ import annotations

from tierce import ir
from tierce.ir import Value
from tierce_linalg.transforms.register_tiles.memory import Memory
from tierce_std.dialects import arith
from tierce_vector.dialects import vector


class Partial:
    """Holds them as they are."""

    def __init__(self, memory: Memory, kind: str, element: ir.Type) -> None:
        self.memory = memory
        self.kind = kind
        self.element = element

    def neutral(self) -> Value:
        identity = vector.identity(self.kind, self.element)
        if self.kind == "add" and isinstance(self.element, ir.FloatType):  # 0 + -0 is not -0
            identity = ir.FloatAttr.of(-0.0, self.element)
        return self.memory.spread(self.memory.scopes.constant(identity))

    def finish(self, parts: list[Value], initial: Value) -> Value:
        """The result, from the vectors of partial results and the output's value before the reduction."""
        b = self.memory.scopes.here
        while len(parts) > 1:
            parts = [*parts[2:], vector.combine(b, self.kind, parts[0], parts[1])]
        flags = ["reassoc"] if isinstance(initial.type, ir.FloatType) else None
        return vector.combine(b, self.kind, initial, b(vector.Reduction(parts[0], None, self.kind, fastmath=flags)))


class OrderedKeys(Partial):
    """Holds a float maximum or minimum as integers, whose plain maximum gets NaN and signed zeros right.

    A key rises with the float (for a minimum, falls), and is then shifted so that NaNs of both signs are highest.
    """

    def __init__(self, memory: Memory, kind: str, element: ir.FloatType) -> None:
        self.float, self.falls = element, kind == "minimumf"
        self.shift = (1 << element.format.mantissa_bits) - 1
        super().__init__(memory, "maxsi", ir.IntegerType(element.width))

    def _number(self, number: int, like: Value) -> Value:
        constant = self.memory.scopes.constant(ir.IntegerAttr.of(number, self.element))
        return self.memory.spread(constant) if self.memory.varies(like) else constant

    def _flip_negatives(self, bits: Value) -> Value:
        pure, width = self.memory.scopes.pure, self.float.width
        sign = pure(arith.ShRSI, bits, self._number(width - 1, bits))
        return pure(arith.XOrI, bits, pure(arith.AndI, sign, self._number((1 << width - 1) - 1, bits)))

    def _key(self, value: Value) -> Value:
        pure = self.memory.scopes.pure
        ordered = self._flip_negatives(pure(arith.Bitcast, value, result=ir.with_element(value.type, self.element)))
        if self.falls:
            return pure(arith.SubI, self._number(-1 - self.shift, value), ordered)
        return pure(arith.SubI, ordered, self._number(self.shift, value))

    def include(self, keys: Value, value: Value) -> Value:
        return self.memory.scopes.pure(arith.MaxSI, keys, self._key(self.memory.spread(value)))

    def finish(self, parts: list[Value], initial: Value) -> Value:
        pure, key = self.memory.scopes.pure, super().finish(parts, self._key(initial))
        if self.falls:
            ordered = pure(arith.SubI, self._number(-1 - self.shift, key), key)
        else:
            ordered = pure(arith.AddI, key, self._number(self.shift, key))
        return pure(arith.Bitcast, self._flip_negatives(ordered), result=self.float)


def partial_for(memory: Memory, kind: str, element: ir.Type) -> Partial:
    if kind in ("maximumf", "minimumf") and isinstance(element, ir.FloatType) and element.width >= 16:
        return OrderedKeys(memory, kind, element)
    return Partial(memory, kind, element)
