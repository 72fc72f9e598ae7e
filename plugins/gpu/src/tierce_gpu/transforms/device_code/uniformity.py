"""Which ops of a kernel all invocations of a workgroup are sure to reach together."""

from __future__ import annotations

from collections.abc import Iterable

from tierce import ir
from tierce.dialect import Terminator
from tierce.effects import effects_of
from tierce_gpu.dialects import gpu
from tierce_std.dialects import memref, scf

_VARYING = (gpu.ThreadId, gpu.GlobalId, gpu.LaneId, gpu.SubgroupId, gpu.Shuffle, gpu.Rotate, gpu.SubgroupBroadcast)


def _varies(op: ir.Operation) -> bool:
    if isinstance(op, (*_VARYING, memref.Allocation)):
        return True
    if op.regions or isinstance(op, gpu.AllReduce):
        return isinstance(op, memref.GenericAtomicRMW)
    effects = effects_of(op)
    return effects is None or any(kind != "read" for kind, _ in effects)


def _passed_on(op: ir.Operation) -> Iterable[ir.Value]:
    """The results and block arguments that an op gives values to."""
    yield from op.results
    for block in (block for region in op.regions for block in region.blocks):
        yield from block.arguments[isinstance(op, scf.For) :]


class Uniformity:
    """Marks whatever may differ between invocations, starting from their ids and private memory."""

    def __init__(self, kernel: gpu.Func) -> None:
        self.kernel = kernel
        self.divergent: set[ir.Operation | ir.Region | None] = set()
        """The ops whose regions, and the regions whose later blocks, only some invocations may enter."""
        varying: set[ir.Value] = set()
        pending = [*kernel.private_attributions, *(r for op in kernel.walk() if _varies(op) for r in op.results)]
        while pending:
            if (value := pending.pop()) not in varying:
                varying.add(value)
                for user in value.users:
                    pending += self._spread(user, value)

    def _spread(self, user: ir.Operation, value: ir.Value) -> Iterable[ir.Value]:
        holder = user.parent_op
        assert holder is not None and user.parent is not None and user.parent.parent is not None
        if user.successors:
            blocks = list(user.successors)
            if len(blocks) > 1 and value is user.operands[0]:
                self.divergent.add(region := user.parent.parent)
                blocks = region.blocks[1:]
                yield from holder.results
            yield from (argument for block in blocks for argument in block.arguments)
        elif Terminator in user.traits:
            if isinstance(user, scf.Condition) and value is user.condition:
                self.divergent.add(holder)
            yield from () if holder is self.kernel else _passed_on(holder)
        elif not isinstance(user, gpu.AllReduce):
            carried = isinstance(user, scf.While) or (isinstance(user, scf.For) and value not in user.operands[:3])
            if user.regions and not carried:
                self.divergent.add(user)
            yield from _passed_on(user)

    def is_reached_by_all(self, op: ir.Operation) -> bool:
        while op is not self.kernel:
            block, holder = op.parent, op.parent_op
            assert block is not None and block.parent is not None and holder is not None
            if holder in self.divergent or (block.parent in self.divergent and block is not block.parent.block):
                return False
            op = holder
        return True
