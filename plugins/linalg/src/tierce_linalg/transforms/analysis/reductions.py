"""Recognises, in the body of a structured op, the reductions that may be reordered."""

from typing import NamedTuple

from tierce import ir
from tierce_linalg.dialects import linalg
from tierce_vector.dialects import vector


class Combiner(NamedTuple):
    """An init that each iteration updates to `kind(accumulator, value)`."""

    kind: str
    """One of the vector dialect's combining kinds."""
    op: ir.Operation
    """The op of the body that combines. Only the yield uses its result."""
    value: ir.Value
    """What is accumulated. It does not depend on the accumulator."""


def combiner(op: linalg.Structured, init_index: int) -> Combiner | None:
    """How an init is accumulated, if nothing but one associative op sees its partial results."""
    block = op.body.block
    accumulator, yielded = block.arguments[len(op.inputs) + init_index], block.terminator.operands[init_index]
    combining = yielded.owner
    if not isinstance(combining, ir.Operation) or (kind := vector.kind_of(type(combining))) is None:
        return None
    uses = accumulator.uses()
    if len(uses) != 1 or uses[0][0] is not combining or len(yielded.uses()) != 1:
        return None
    return Combiner(kind, combining, combining.operands[1 - uses[0][1]])
