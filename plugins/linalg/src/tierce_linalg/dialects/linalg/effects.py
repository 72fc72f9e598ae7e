"""What linalg's ops do to memory. On tensors that is only what their bodies do."""

from tierce import ir
from tierce.effects import is_pure
from tierce.interfaces import CanSpeculate, Effect, Effects
from tierce_linalg.dialects import linalg


@Effects.register(linalg.Structured)
def _structured(op: linalg.Structured) -> list[Effect]:
    effects, first_init = [], len(op.inputs)
    for position, value in enumerate(op.operands):
        if isinstance(value.type, ir.MemRefType):
            if op.reads(position):
                effects.append(Effect("read", value))
            if position >= first_init:
                effects.append(Effect("write", value))
    return effects


@Effects.register(linalg.Softmax)
def _softmax(op: linalg.Softmax) -> list[Effect]:
    return [] if op.results else [Effect("read", op.input), Effect("write", op.output)]


@CanSpeculate.register(linalg.Structured, linalg.Relayout)
def _cannot_fault(op: ir.Operation) -> bool:
    # Only the verifier's checks of static shapes rule out an access out of bounds.
    if any(ir.DYNAMIC in linalg.shape_of(value) for value in op.operands):
        return False
    return all(is_pure(inner) for region in op.regions for inner in region.block.ops)
