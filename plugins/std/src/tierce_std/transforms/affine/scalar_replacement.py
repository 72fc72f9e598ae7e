"""`affine-scalrep`: elements stay in SSA values, so that loads and overwritten stores go."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.dialect import IsolatedFromAbove, RecursiveEffects
from tierce.rewrite import Rewriter
from tierce_std.dialects import affine, memref
from tierce_std.dialects.indexing import Solver
from tierce_std.dialects.memref.patterns import erase_if_never_read
from tierce_std.transforms.affine.dependence import Touch, may_conflict, touches

_Element = affine.Load | affine.Store


def _same_element(one: _Element, other: _Element) -> bool:
    if one.memref is not other.memref:
        return False
    solver = Solver()
    return all(map(solver.equal, solver.results(one.map, one.indices), solver.results(other.map, other.indices)))


def _undisturbed(accesses: Sequence[_Element], by: Sequence[Touch], writes: bool) -> list[_Element]:
    """The accesses whose element `by` does not write, or with `writes` does not even read."""
    return [each for each in accesses if not may_conflict([Touch(each, each.memref, writes)], by)]


def _forward(block: ir.Block, outer: Sequence[_Element]) -> None:
    known = list(outer)  # accesses whose value is still what their element holds
    unread: list[_Element] = []  # stores whose value nothing can have seen
    for op in block.ops:
        same = [each for each in known if _same_element(each, op)] if isinstance(op, _Element) else []
        if isinstance(op, affine.Load) and same:
            source = same[-1]
            Rewriter().replace(op, source.value if isinstance(source, affine.Store) else source.result)
            continue
        effects = touches(op)
        known = _undisturbed(known, effects, False)
        if isinstance(op, affine.Store):
            for overwritten in [store for store in unread if _same_element(store, op)]:
                unread.remove(overwritten)
                overwritten.erase()
            unread.append(op)
        else:
            unread = _undisturbed(unread, effects, True)
        if isinstance(op, _Element):
            known.append(op)
        inherits = RecursiveEffects in op.traits and IsolatedFromAbove not in op.traits
        for inner in (inner for region in op.regions for inner in region.blocks):
            _forward(inner, known if inherits else ())


def replace_scalars(op: ir.Operation) -> None:
    """Replace affine loads with what was last stored or loaded, and drop the stores and buffers that nothing reads."""
    for block in (block for region in op.regions for block in region.blocks):
        _forward(block, ())
    for allocation in op.walk(memref.Allocation):
        if allocation.parent:
            erase_if_never_read(allocation, Rewriter())
