"""`cse`: replaces an op with an equal one that dominates it."""

from tierce.declare.traits import (
    IsolatedFromAbove,
    NoMemoryEffect,
    OfParent,
    Predicated,
    Terminator,
    Unregistered,
)
from tierce.effects import effects_of, is_dead
from tierce.ir import Block, Operation
from tierce.ir.dominance import descend, dominator_tree
from tierce.ir.equivalence import structure

Known = dict[object, Operation]
_NO_KINDS: frozenset[str] = frozenset()


def eliminate_common_subexpressions(op: Operation) -> None:
    """Ops that only read memory merge within a block, if nothing between them may write."""
    _visit_regions(op, {})


def _visit_regions(op: Operation, known: Known) -> None:
    if op.traits & {IsolatedFromAbove, Predicated, Unregistered}:
        known = {}
    for region in op.regions:
        scopes = []
        tree = dominator_tree(region) if len(region.blocks) > 1 else {}
        for block, enters in descend(region.block, tree) if region.blocks else ():
            if enters:
                scopes.append(_visit_block(block, known))
            else:
                for key in scopes.pop():
                    del known[key]


def _visit_block(block: Block, known: Known) -> list[object]:
    """Gives the keys that it added to `known`."""
    added: list[object] = []
    reads: Known = {}
    for op in block.ops:
        if is_dead(op):
            op.erase()
            continue
        if op.regions:
            _visit_regions(op, known)
        effects = () if NoMemoryEffect in op.traits else effects_of(op)
        kinds = frozenset([effect.kind for effect in effects]) if effects else _NO_KINDS
        if effects is None or "write" in kinds or "free" in kinds:
            reads.clear()
        elif op.results and Terminator not in op.traits and "allocate" not in kinds:
            key = (structure(op), op.parent_op) if OfParent in op.traits else structure(op)
            twin = (reads if effects else known).setdefault(key, op)
            if twin is not op:
                for old, new in zip(op.results, twin.results, strict=True):
                    old.replace_uses(new)
                op.erase()
            elif not effects:
                added.append(key)
    return added
