"""The dialect object, and what several of its ops share."""

from collections.abc import Sequence

from tierce import ir
from tierce.dialect import Dialect
from tierce_std.dialects.mixed import index_constant

dialect = Dialect("tensor", index_constant)


def verify_dynamic_sizes(op: ir.Operation, sizes: Sequence[ir.Value]) -> None:
    """Check that there is one size for each dynamic dimension of the op's result."""
    if len(sizes) != (wanted := op.result.type.shape.count(ir.DYNAMIC)):
        raise op.error(f"has {len(sizes)} dynamic sizes, but its result type has {wanted} dynamic dimensions")


def refines(precise: Sequence[int], vague: Sequence[int]) -> bool:
    """Whether a shape has the rank of another, and every size that the other states."""
    pairs = zip(precise, vague, strict=True)
    return len(precise) == len(vague) and all(stated in (ir.DYNAMIC, known) for known, stated in pairs)
