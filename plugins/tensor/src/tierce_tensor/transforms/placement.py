"""Cheaper homes for temporary buffers: outside sequential loops, or on the stack."""

from __future__ import annotations

import math
from collections import Counter

from tierce import ir
from tierce.dialect import AllocationScope, Loop
from tierce.ir.elements import storage_bytes
from tierce.pipeline import ignores
from tierce.rewrite import Builder
from tierce_std.dialects import affine, indexing, memref, scf
from tierce_std.dialects.memref import is_memref
from tierce_tensor.transforms.deallocate.flow import only_accesses

_SEQUENTIAL = (scf.For, scf.While, affine.For)
_RUNS_ONCE = (scf.If, scf.IndexSwitch, scf.ExecuteRegion, affine.If)
# A tile's bound is near its size, but a loose bound must not turn a small buffer into a huge one.
_MOST_BOUNDED_BYTES = 1 << 22


def _frees_of_temporary(op: memref.Alloc) -> list[ir.Operation] | None:
    """The ops that free an allocation which never leaves its block, or None if it may."""
    frees, pending = list[ir.Operation](), [op.result]
    while pending:
        for user in (value := pending.pop()).users:
            if isinstance(user, memref.Dealloc) and user.parent is op.parent:
                frees.append(user)
            elif only_accesses(user, value):
                pending += () if isinstance(user, memref.Load) else filter(is_memref, user.results)
            else:
                return None
    return frees


def _most_elements(op: memref.Alloc) -> int | None:
    """An upper bound on the number of elements, if the layout is the identity and the sizes are bounded."""
    if op.result.type.layout is not None:
        return None
    uppers = [indexing.bounds(size)[1] for size in op.sizes]
    return None if None in uppers else math.prod(max(upper or 0, 0) for upper in uppers)


def _most_bytes(op: memref.Alloc) -> int | None:
    count, element = _most_elements(op), op.result.type.element
    lanes = 1
    if isinstance(element, ir.VectorType) and not element.scalable:
        lanes, element = element.size, element.element
    is_number = isinstance(element, ir.IntegerType | ir.IndexType | ir.FloatType | ir.ComplexType)
    return count * lanes * storage_bytes(element) if count is not None and is_number else None


def _make_static(op: memref.Alloc, frees: list[ir.Operation]) -> memref.Alloc:
    """Replace an allocation of bounded sizes with a view of one that is as big as it can be."""
    type = op.result.type
    if type.is_static:
        return op
    b, sizes = Builder.ahead_of(op), op.sizes
    flat = b.insert(memref.Alloc((), (), op.alignment, type.with_shape([_most_elements(op)])))
    view = memref.ReinterpretCast.build(flat.result, 0, sizes, memref.contiguous_strides(b, sizes), type)
    op.result.replace_uses(b.insert(view).result)
    op.erase()
    for free in frees:
        free.set_operand(0, flat.result)
    return flat


def _hoist(allocation: memref.Alloc, frees: list[ir.Operation], holder: ir.Operation) -> None:
    allocation.move_before(holder)
    for free in frees:
        free.set_operand(0, allocation.result)
        free.move_after(holder)


def hoist_from_loops(op: ir.Operation) -> None:
    """Allocate a temporary once for all the iterations of sequential loops. It never leaves a parallel loop."""
    for allocation in op.walk(memref.Alloc):
        if not isinstance(loop := allocation.parent_op, _SEQUENTIAL):
            continue
        if (frees := _frees_of_temporary(allocation)) is None:
            continue
        if any(map(loop.defines, allocation.operands)):
            if (size := _most_bytes(allocation)) is None or size > _MOST_BOUNDED_BYTES:
                continue
            allocation = _make_static(allocation, frees)
        while isinstance(loop, _SEQUENTIAL) and loop is not op and not any(map(loop.defines, allocation.operands)):
            _hoist(allocation, frees, loop)
            loop = loop.parent_op


def hoist_from_branches(op: ir.Operation) -> None:
    """Allocate a temporary ahead of the conditionals round it, if its sizes are constants."""
    for allocation in op.walk(memref.Alloc):
        while not allocation.operands and isinstance(branch := allocation.parent_op, _RUNS_ONCE) and branch is not op:
            if (frees := _frees_of_temporary(allocation)) is None:
                break
            _hoist(allocation, frees, branch)


def _frame(op: ir.Operation) -> ir.Block | None:
    """The block where a stack slot for an op is made once for each thread that runs it."""
    while isinstance(holder := op.parent_op, _SEQUENTIAL + _RUNS_ONCE):
        op = holder
    if holder is None or AllocationScope not in holder.traits:
        return None
    if Loop in holder.traits and not isinstance(holder, scf.Forall):
        return None
    assert op.parent is not None and op.parent.parent is not None
    return op.parent.parent.block


@ignores("max-rank-of-allocated-memref")
def promote_to_stack(
    op: ir.Operation, *, max_alloc_size_in_bytes: int = 1024, max_frame_size_in_bytes: int = 1 << 18
) -> None:
    """Turn small temporaries into stack slots at the top of their function or `scf.forall`, up to a total for each."""
    used = Counter[ir.Block]()
    for allocation in op.walk(memref.Alloc):
        size, frame = _most_bytes(allocation), _frame(allocation)
        if size is None or frame is None or size > min(max_alloc_size_in_bytes, max_frame_size_in_bytes - used[frame]):
            continue
        if allocation.result.type.memory_space or (frees := _frees_of_temporary(allocation)) is None:
            continue
        used[frame] += size
        static = _make_static(allocation, frees)
        slot = memref.Alloca((), (), static.alignment, static.result.type)
        static.result.replace_uses(Builder(frame, frame.first, static.location).insert(slot).result)
        for dead in (*frees, static):
            dead.erase()
