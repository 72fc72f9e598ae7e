"""`math-uplift-to-fma`: a product and the sum that uses it become one `math.fma`."""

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
