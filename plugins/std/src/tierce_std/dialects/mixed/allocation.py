"""The rules of the fields that say how memory is laid out: an alignment, and the sizes of a new memref or tensor."""

from collections.abc import Sequence

from tierce import ir
from tierce.dialect import I64

Alignment = I64.where("that is a positive power of two", lambda value: value > 0 and value.bit_count() == 1)


def verify_dynamic_sizes(op: ir.Operation, sizes: Sequence[ir.Value]) -> None:
    """Check that there is one size for each dynamic dimension of the op's result."""
    if len(sizes) != (wanted := op.result.type.shape.count(ir.DYNAMIC)):
        raise op.error(f"has {len(sizes)} dynamic sizes, but its result type has {wanted} dynamic dimensions")
