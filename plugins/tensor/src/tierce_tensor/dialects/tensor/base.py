"""The dialect object, and what several of its ops share."""

from collections.abc import Sequence

from tierce import ir
from tierce.dialect import Dialect
from tierce_std.dialects import arith

dialect = Dialect("tensor", arith.materialize)


def refines(precise: Sequence[int], vague: Sequence[int]) -> bool:
    """Whether a shape has the rank of another, and every size that the other states."""
    pairs = zip(precise, vague, strict=True)
    return len(precise) == len(vague) and all(stated in (ir.DYNAMIC, known) for known, stated in pairs)
