"""When a product and the sum that uses it become one `math.fma`: in `math-uplift-to-fma`, and in schedules."""

from __future__ import annotations

from tierce import ir
from tierce.rewrite import Rewriter
from tierce_std.dialects import arith, math


def uplift_to_fma(op: ir.Operation) -> None:
    """Only where the `fastmath` flags of both ops allow contraction."""
    for add in op.walk(arith.AddF):
        for product, addend in (add.operands, add.operands[::-1]):
            multiply = product.owner
            if isinstance(multiply, arith.MulF) and "contract" in (flags := add.fastmath & multiply.fastmath):
                b = Rewriter.ahead_of(add)
                b.replace(add, math.Fma(*multiply.operands, addend, fastmath=flags))
                b.erase_if_dead(multiply)
                break


def fuses_into_user(op: ir.Operation | ir.Block) -> bool:
    """Whether it is a multiply that, where fusing is allowed, becomes one with the add that alone uses it.

    Of two such operands the right one fuses. Every schedule asks here, so that all round alike.
    """
    if not isinstance(op, arith.MulF) or op.result.type not in (ir.f32, ir.f64) or len(op.result.users) != 1:
        return False
    (user,) = op.result.users
    if not isinstance(user, arith.AddF) or user.parent is not op.parent:
        return False
    lhs, rhs = user.operands
    return lhs is not rhs and (rhs is op.result or not fuses_into_user(rhs.owner))
