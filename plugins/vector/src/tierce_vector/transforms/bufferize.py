"""How the vector ops that take tensors work on buffers."""

from __future__ import annotations

from tierce import ir
from tierce.rewrite import constant_int
from tierce_tensor.dialects.destination import is_tensor
from tierce_tensor.transforms.bufferizable import rule
from tierce_tensor.transforms.bufferize.liveness import Liveness
from tierce_tensor.transforms.bufferize.rules.control import drop_results
from tierce_tensor.transforms.bufferize.state import State
from tierce_vector.dialects import vector


def _reads(op: ir.Operation, position: int, liveness: Liveness) -> bool:
    """A write needs the old elements unless it replaces them all."""
    if not isinstance(op, vector.TransferWrite) or op.mask or op.is_masked:
        return True
    written = op.value.type
    covers = op.has_minor_identity and not written.scalable and written.shape == op.base.type.shape
    return not (covers and all(constant_int(index) == 0 for index in op.indices))


@rule(vector.Transfer, vector.Gather, vector.Scatter, reads=_reads)
def _access(op: ir.Operation, state: State) -> None:
    # The lanes of these may run on from one row of a tensor into the next, as they can only in a contiguous memref.
    crosses_rows = isinstance(op, vector.Gather | vector.Scatter) and is_tensor(op.base) and op.base.type.rank > 1
    if crosses_rows and isinstance(op, vector.Gather):
        op.base = state.contiguous(state.read(op.base)).memref
    elif crosses_rows:
        state.retarget(op, {0: state.contiguous(state.write(op, 0))})
    else:
        state.retarget(op)


@rule(vector.Mask)
def _mask(op: vector.Mask, state: State) -> None:
    # The region may hold only the masked op, so any allocation or copy goes before it.
    if masked := op.masked_op:
        _access(masked, state)
    tensors = list(filter(is_tensor, op.results))
    for result in tensors:
        state.bind(result, state.read(op.body.block.terminator.operands[result.index]))
    drop_results(op, [result.index for result in tensors])
