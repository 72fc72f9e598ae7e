"""The run-time checks of integer divisions, which the dialects of vectors and tensors make on their elements too."""

from __future__ import annotations

from collections.abc import Callable

from tierce import ir
from tierce_std.dialects import arith, index
from tierce_std.transforms.checks.checker import Checker, Checks

_SIGNED = arith.SIGNED_DIVISIONS + index.SIGNED_DIVISIONS
DIVISIONS = _SIGNED + arith.UNSIGNED_DIVISIONS + index.UNSIGNED_DIVISIONS


def may_fault(op: ir.Operation) -> bool:
    """Whether a division's divisor is anything but constants that are harmless."""
    return not arith.has_safe_divisor(op, signed=isinstance(op, _SIGNED))


def check_division(
    b: Checker, op: ir.Operation, lhs: ir.Value, rhs: ir.Value, every: Callable[[ir.Value], ir.Value] | None = None
) -> None:
    """Check that `op` can divide these. For vectors, `every` says whether a condition holds in all lanes."""
    solver, least = b.solver, -(1 << ir.bit_width(rhs.type) >> 1)

    def differs(value: ir.Value, number: int) -> ir.Value:
        return b(arith.CmpI(value, arith.constant(b, number, value.type), "ne"))

    def excludes(value: ir.Value, number: int) -> bool:
        return not every and any(b.proves(sign * (solver.of(value) - number) - 1) for sign in (1, -1))

    if not excludes(rhs, 0):
        b.check(every(differs(rhs, 0)) if every else differs(rhs, 0), "divides by zero")
    if isinstance(op, _SIGNED) and not (excludes(rhs, -1) or excludes(lhs, least)):
        fits = b(arith.OrI(differs(lhs, least), differs(rhs, -1)))
        b.check(every(fits) if every else fits, f"overflows: it divides {least} by -1")


@Checks.register(*DIVISIONS)
def _scalar_division(op: ir.Operation, b: Checker) -> None:
    if isinstance(op.result.type, ir.IntegerType | ir.IndexType) and may_fault(op):
        check_division(b, op, op.operands[0], op.operands[1])
