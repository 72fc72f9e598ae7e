"""Recognises the contractions that matrix units can compute."""

from __future__ import annotations

from tierce import ir
from tierce.ir import Value
from tierce.rewrite import constant_of
from tierce_gpu.schedule.code.elements import Elements, Point
from tierce_gpu.schedule.kernels.matrices import Matrices
from tierce_gpu.schedule.structure import LEAST_DEPTH, Factor
from tierce_std.dialects import arith

_NARROW = ir.f16, ir.bf16


class NarrowProduct(Matrices):
    """Sums are kept in f32, and rounded once if the result is narrower."""

    def __init__(self, elements: Elements, element: ir.Type) -> None:
        super().__init__(elements, elements.dispatch.contractions[0])
        self.kernel, self.element = elements.kernel, element
        """The type that the matrix units read."""

    def typical_sizes(self) -> tuple[int, int, int]:
        """The batch, rows and columns for which tiles are chosen."""
        return self.batch.typical, self.rows.typical, self.columns.typical

    def stored_type(self, side: Factor) -> ir.Type:
        type: ir.Type = self.op.body.block.arguments[side.operand].type
        return type

    def total(self, point: Point, sum: Value) -> Value:
        """The contraction's result, from the sum of its products."""
        kernel, (initial,) = self.kernel, self.elements.initial(self.op, point)
        if constant_of(initial) is not ir.FloatAttr.of(0.0, initial.type):
            wide = initial if initial.type is ir.f32 else kernel.pure(arith.ExtF, initial, result=ir.f32)
            sum = kernel.pure(arith.AddF, sum, wide)
        return sum if initial.type is ir.f32 else kernel.pure(arith.TruncF, sum, result=initial.type)


def narrow_element(elements: Elements, may_round: bool = False) -> ir.Type | None:
    """The type in which a dispatch can multiply, if it is one contraction. With `may_round`, f32 becomes bf16."""
    dispatch = elements.dispatch
    if dispatch.kind != "contraction" or len(dispatch.contractions) != 1:
        return None
    (contraction,) = dispatch.contractions
    sides, arguments = (contraction.left, contraction.right), contraction.op.body.block.arguments
    if contraction.left.value.type not in (*_NARROW, ir.f32) or contraction.sizes().depth < LEAST_DEPTH:
        return None
    if not all(isinstance(op, arith.ExtF) for side in sides for op in side.ops):
        return None
    types: set[ir.Type] = {arguments[side.operand].type for side in sides}
    if len(types) == 1 and types <= {*_NARROW}:
        return types.pop()
    return ir.bf16 if may_round and types <= {ir.f32, ir.bf16} else None
