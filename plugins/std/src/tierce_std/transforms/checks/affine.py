"""The run-time checks of the affine ops: their divisors, steps and subscripts."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce_std.dialects import affine, indexing
from tierce_std.dialects.affine.accesses import Element
from tierce_std.dialects.mixed import Size
from tierce_std.transforms.checks.checker import Checker, Checks


def _check_divisors(b: Checker, map: ir.AffineMap, operands: Sequence[Size]) -> None:
    parts = (part for expr in map.results for part in expr.walk() if isinstance(part, ir.AffineBinary))
    for divisor in dict.fromkeys(part.rhs for part in parts if part.kind not in ("+", "*")):
        if not (isinstance(divisor, ir.AffineConstant) and divisor.value > 0):
            (value,) = indexing.apply_map(b, ir.AffineMap(map.dims, map.symbols, (divisor,)), operands)
            b.check(b.at_most(1, value), "divides by {}, which is not positive", value)


Checks.register(affine.MapOp)(lambda op, b: _check_divisors(b, op.map, op.operands))
Checks.register(affine.If)(lambda op, b: _check_divisors(b, op.constraint_map, op.operands))


@Checks.register(affine.DelinearizeIndex)
def _radices(op: affine.DelinearizeIndex, b: Checker) -> None:
    for radix in op.inner_basis:
        b.check(b.at_most(1, radix), "has the basis element {}, which is not positive", radix)


@Checks.register(affine.For, affine.Parallel)
def _loop_bounds(op: affine.For | affine.Parallel, b: Checker) -> None:
    for _, lower, upper, step in op.ranges:
        _check_divisors(b, *lower)
        _check_divisors(b, *upper)
        b.check(step > 0, "has the step {}, which is not positive", step)


def _check_element(b: Checker, element: affine.Access | Element, shape: Sequence[int] = ()) -> None:
    _check_divisors(b, element.map, element.indices)
    b.check_indices(element.memref, indexing.apply_map(b, element.map, element.indices), shape)


Checks.register(affine.Load, affine.Store)(lambda op, b: _check_element(b, op))
Checks.register(affine.VectorAccess)(lambda op, b: _check_element(b, op, op.vector_type.shape))


@Checks.register(affine.Dma)
def _transfer(op: affine.Dma, b: Checker) -> None:
    for element in op.parts()[0]:
        _check_element(b, element)
