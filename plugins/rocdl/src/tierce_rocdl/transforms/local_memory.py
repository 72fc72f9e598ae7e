"""Device code in; the memrefs that may be in private or workgroup memory, whatever their types say, out."""

from __future__ import annotations

from collections.abc import Iterator

from tierce import ir
from tierce.dialect import FunctionLike, Terminator
from tierce.interfaces import Callee
from tierce.ir.symbols import lookup
from tierce_gpu.dialects import gpu
from tierce_rocdl.dialects import amdgpu
from tierce_std.dialects import func, memref


def _receivers(user: ir.Operation) -> Iterator[ir.Value]:
    """Every value that may come to stand for one of an op's operands."""
    blocks = [*user.successors, *(block for region in user.regions for block in region.blocks)]
    holder = user.parent_op
    if isinstance(holder, FunctionLike) and Terminator in user.traits and not user.successors and holder.parent_op:
        yield from (value for call in holder.parent_op.walk() if Callee.of(call) for value in call.results)
    elif holder and Terminator in user.traits and not user.successors:
        yield from _receivers(holder)
    elif isinstance(user, func.Call) and (callee := lookup(user, user.callee)):
        blocks += callee.regions[0].blocks[:1]
    yield from user.results
    yield from (argument for block in blocks for argument in block.arguments)


def local_memory(scope: ir.Operation) -> set[ir.Value]:
    pending: list[ir.Value] = []
    for op in scope.walk():
        if isinstance(op, memref.Alloca | memref.Load | func.CallIndirect):
            pending += op.results
        elif isinstance(op, memref.MemorySpaceCast) and not amdgpu.is_global(op.source.type):
            pending.append(op.result)
        elif isinstance(op, gpu.Func):
            pending += [*op.workgroup_attributions, *op.private_attributions]
    found: set[ir.Value] = set()
    while pending:
        value = pending.pop()
        if isinstance(value.type, ir.AnyMemRefType) and value not in found:
            found.add(value)
            pending += (receiver for user in value.users for receiver in _receivers(user))
    return found
