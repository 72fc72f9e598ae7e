"""`mem2reg`: stack slots that are only loaded and stored become SSA values and block arguments."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from tierce import ir
from tierce.dialect import I32Array
from tierce.interfaces import Interface, SuccessorOperands
from tierce.ir.dominance import predecessors, reverse_post_order
from tierce.pipeline import ignores
from tierce.rewrite import Builder
from tierce_std.dialects import memref, ub


class Slot(NamedTuple):
    type: ir.Type
    stored: dict[ir.Operation, ir.Value | None]
    """Each user, with the value that it stores or None if it loads."""
    blank: Callable[[], ir.Operation]
    """Makes the value that a load gives before any store."""


Promotable = Interface[Callable[[Any], Slot | None]]("promotable")
"""For an op that allocates: its slot, if that holds one value and is used in no other way."""


@Promotable.register(memref.Alloca)
def _memref_slot(op: memref.Alloca) -> Slot | None:
    type, users = op.result.type, op.result.users
    if not type.is_static or type.size != 1 or not all(isinstance(user, memref.Load | memref.Store) for user in users):
        return None
    stored = {user: None if user.results else user.operands[0] for user in users}
    return None if op.result in stored.values() else Slot(type.element, stored, lambda: ub.Poison(result=type.element))


def _pass_along(branch: ir.Operation, number: int, value: ir.Value) -> None:
    """Add an operand to an edge. Every branch lists its edges' operands last, in order."""
    span = SuccessorOperands.of(branch)
    assert span is not None
    end = span(branch, number).stop
    branch.set_operands((*branch.operands[:end], value, *branch.operands[end:]))
    for key, position in (("operandSegmentSizes", number + 1), ("case_operand_segments", number - 1)):
        if key in branch.attributes and position >= 0:
            sizes = list(I32Array.unwrap(branch.attributes[key]))
            sizes[min(position, len(sizes) - 1)] += 1
            branch.attributes[key] = I32Array.wrap(sizes)


_Accesses = dict[ir.Block, list[ir.Operation]]
_Incoming = dict[ir.Block, list[ir.Block]]


def _accesses_by_block(slot: Slot) -> _Accesses:
    """Each block's are in order."""
    accesses: _Accesses = {}
    for user in slot.stored:
        assert user.parent is not None
        accesses.setdefault(user.parent, []).append(user)
    for block, users in accesses.items():
        block.renumber()
        users.sort(key=lambda user: user.order)
    return accesses


def _live_in(home: ir.Block, accesses: _Accesses, incoming: _Incoming) -> set[ir.Block]:
    """The blocks that need to know what the slot holds as they start. It is allocated in `home`."""
    pending = [block for block, users in accesses.items() if block is not home and users[0].results]
    live = set(pending)
    while pending:
        for source in incoming[pending.pop()]:
            if source not in live and source is not home and source not in accesses:
                live.add(source)
                pending.append(source)
    return live


def _has_known_edges(block: ir.Block) -> bool:
    return not (block.last and block.last.successors) or SuccessorOperands.of(block.last) is not None


def _promote(op: ir.Operation, slot: Slot) -> None:
    home = op.parent
    assert home is not None and home.parent is not None
    order, incoming, accesses = reverse_post_order(home.parent), predecessors(home.parent), _accesses_by_block(slot)
    is_nested, has_unreachable = not accesses.keys() <= incoming.keys(), len(order) < len(home.parent.blocks)
    if is_nested or has_unreachable or not all(map(_has_known_edges, order)):
        return
    live = _live_in(home, accesses, incoming)
    blank = Builder.ahead_of(op).insert(slot.blank())
    joins = {block: block.add_argument(slot.type) for block in order if block in live and len(incoming[block]) > 1}
    held: dict[ir.Block, ir.Value] = {}  # as each block ends
    loaded: dict[ir.Value, ir.Value] = {}
    for block in order:
        value = joins.get(block) or (held[incoming[block][0]] if block in live else blank.result)
        for user in accesses.get(block, ()):
            if (stored := slot.stored[user]) is not None:
                value = loaded.get(stored, stored)
            else:
                user.result.replace_uses(loaded.setdefault(user.result, value))
            user.erase()
        held[block] = value
    for block in order:
        for number, target in enumerate(block.last.successors if block.last else ()):
            if target in joins:
                _pass_along(block.terminator, number, held[block])
    op.erase()
    if not blank.result.users:
        blank.erase()


@ignores("region-simplify")
def promote_slots(op: ir.Operation) -> None:
    """A slot that is used inside a nested region stays, as upstream's does; `convert-scf-to-cf` frees those."""
    for inner in op.walk()[::-1]:
        if (slot_of := Promotable.of(inner)) and (slot := slot_of(inner)):
            _promote(inner, slot)
