"""The pass `ownership-based-buffer-deallocation`: from managed allocations to the ops that free them.

At any moment each allocation has just one *owner* whose flag is true: the allocation itself, or an argument or result
that it was passed to. A block frees what its owners hold after the last use of any memref that may be a view of it,
unless its terminator passes such a memref on, and the ownership with it. Nested regions only borrow from outside.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from tierce import ir
from tierce.pipeline import ignores
from tierce.rewrite import Builder
from tierce_std.dialects import func, memref
from tierce_std.dialects.memref import is_memref
from tierce_std.dialects.mixed import Condition, all_of, any_of, condition_value
from tierce_tensor.transforms.deallocate.edges import prepare_edges
from tierce_tensor.transforms.deallocate.flags import compare_buffers, free, unless_shared
from tierce_tensor.transforms.deallocate.flow import BRANCHING, Channel, Flow, channels


@ignores("private-function-dynamic-ownership")
def deallocate_buffers(op: ir.Operation) -> None:
    """Free the allocations that are not freed, stored or passed to unknown code. A returned one is the caller's."""
    flow = Flow(op)
    if flow.allocations:
        for function in op.walk(func.Func):
            _Ownership(flow).visit_region(function.body)


class _Owners:
    """The owners of one block."""

    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.flags: dict[ir.Value, Condition] = {}
        self.last_use: dict[ir.Value, ir.Operation | None] = {}
        self.held: dict[ir.Value, list[ir.Value]] = {}
        """For each base that the block defines, the owners whose allocation it may be a view of."""
        self._by_origin: defaultdict[ir.Value, list[ir.Value]] = defaultdict(list)

    def define(self, values: Iterable[ir.Value], flags: Mapping[ir.Value, Condition], op: ir.Operation | None) -> None:
        """Take note of values that exist after `op`, or from the start of the block. Those with a flag are owners."""
        managed = {value: origins for value in values if (origins := self.flow.managed_origins(value))}
        for value, origins in managed.items():
            if (flag := flags.get(value, False)) is not False:
                self.flags[value], self.last_use[value] = flag, op
                for origin in origins:
                    self._by_origin[origin].append(value)
        for value, origins in managed.items():
            if value in self.flags and origins == [value] and value not in self.flow.rivals:
                self.held[value] = [value]  # it is new, though an earlier owner may come from the same op
            else:
                self.held[value] = list({owner: None for origin in origins for owner in self._by_origin[origin]})


class _Ownership:
    """The walk of one function, which adds the frees and the flags that they depend on."""

    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.flags: dict[ir.Value, Condition] = {}
        self.passed_on: dict[ir.Operation, dict[int, Condition]] = {}
        """For each terminator, the flags of its operands."""

    def visit_region(self, region: ir.Region) -> set[ir.Value]:
        """Gives the bases that the region's blocks use but do not define."""
        blocks = list(region.blocks)
        defined = (value for block in blocks for op in block.ops for value in op.results)
        if len(blocks) < 2 or not any(map(self.flow.managed_origins, [*defined, *blocks[0].arguments])):
            used = set()
            for block in blocks:
                used |= self.visit_block(block, [block.terminator] if block.last else [], {})
            return used
        edges = prepare_edges(region, self.flow)
        slots = [self.open(channel) for channel in edges.channels]
        used = set()
        for block in blocks:
            used |= self.visit_block(block, edges.exits.get(block, [block.terminator]), edges.stand_ins[block])
        for channel, positions in zip(edges.channels, slots, strict=True):
            self.close(channel, positions)
        return used

    def visit_block(
        self, block: ir.Block, exits: Sequence[ir.Operation], stand_ins: Mapping[ir.Value, ir.Value]
    ) -> set[ir.Value]:
        """`exits` and `stand_ins` are as in `Edges`. Gives the bases from outside that the block uses."""
        owners, used = _Owners(self.flow), set[ir.Value]()
        owners.define(block.arguments, self.flags, None)
        for op in block.ops:
            bases = {self.flow.base(value) for value in op.operands if is_memref(value)}
            if op.regions:
                bases |= self.visit_regions(op)
            used |= bases
            if op.next:
                for base in bases:
                    owners.last_use.update(dict.fromkeys(owners.held.get(stand_ins.get(base, base), ()), op))
            if any(map(is_memref, op.results)):
                owners.define(op.results, self.flags, self.note_allocations(op))
        self.release(block, owners, {end: self.passed_bases(end, stand_ins) for end in exits})
        return {base for base in used if base.block is not block}

    def passed_bases(self, end: ir.Operation, stand_ins: Mapping[ir.Value, ir.Value]) -> dict[int, ir.Value]:
        """The base of each memref that a terminator passes, by position."""
        bases = {position: self.flow.base(value) for position, value in enumerate(end.operands) if is_memref(value)}
        return {position: stand_ins.get(base, base) for position, base in bases.items()}

    def release(self, block: ir.Block, owners: _Owners, passed: Mapping[ir.Operation, Mapping[int, ir.Value]]) -> None:
        """Free what each owner holds after its last use, unless an exit of the block may pass it on."""
        all_passed = (base for bases in passed.values() for base in bases.values())
        leaving = dict.fromkeys(owner for base in all_passed for owner in owners.held.get(base, ()))
        for owner, last in owners.last_use.items():
            if owner not in leaving:
                anchor = last.next if last else block.first
                free(Builder(block, anchor, (last or block.terminator).location), owner, owners.flags[owner])
        for end, bases in passed.items():
            self.passed_on[end] = _hand_over(end, bases, leaving, owners)

    def note_allocations(self, op: ir.Operation) -> ir.Operation:
        """Set the flags of the results of an allocation or a call. Gives the last op that this takes."""
        b, origins = Builder(op.parent, op.next, op.location), self.flow.origins
        if isinstance(op, memref.Alloc | func.Call):
            for result in op.results:
                if result in origins.get(result, ()) and result not in self.flow.foreign:
                    self.flags[result] = unless_shared(b, True, result, list(self.flow.rivals.get(result, ())))
        return (b.anchor.previous if b.anchor else None) or op

    def visit_regions(self, op: ir.Operation) -> set[ir.Value]:
        found = channels(op) if any(map(is_memref, op.operands + op.results)) else []
        slots = [[] if isinstance(op, BRANCHING) else self.open(channel) for channel in found]
        used = {base for region in op.regions for base in self.visit_region(region)}
        for channel, positions in zip(found, slots, strict=True):
            self.close(channel, self.open(channel, self.settle(channel)) if isinstance(op, BRANCHING) else positions)
        return used

    def settle(self, channel: Channel) -> set[int]:
        """Find the results of a branching op whose flag is the same constant whichever way it goes."""
        settled = set()
        for position, result in enumerate(channel.received(channel.receivers[0])):
            flags = {self.passed_on[end].get(position, False) for end in channel.senders}
            if flags in ({True}, {False}):
                self.flags[result] = flags.pop()
                settled.add(position)
        return settled

    def open(self, channel: Channel, settled: Iterable[int] = ()) -> list[int]:
        """Give the receivers a flag for each memref that may be managed. Gives the positions of those."""
        received = [channel.received(receiver) for receiver in channel.receivers]
        positions = [i for i, value in enumerate(received[0]) if i not in settled and self.flow.managed_origins(value)]
        for receiver, values in zip(channel.receivers, received, strict=True):
            for position in positions:
                if isinstance(receiver, ir.Block):
                    flag = receiver.add_argument(ir.i1)
                else:
                    flag = ir.TypedValue(ir.i1, receiver, len(receiver.results))
                    receiver.results += (flag,)
                self.flags[values[position]] = flag
        return positions

    def close(self, channel: Channel, positions: Sequence[int]) -> None:
        """Make the senders pass the flags. A loop passes false for its inits, which stay with their owners."""
        for sender in channel.senders if positions else ():
            b, first = Builder.ahead_of(sender), len(sender.operands) - channel.width
            flags = self.passed_on.get(sender, {})
            sender.set_operands(
                [*sender.operands, *(condition_value(b, flags.get(first + i, False)) for i in positions)]
            )


def _hand_over(
    end: ir.Operation, bases: Mapping[int, ir.Value], leaving: Iterable[ir.Value], owners: _Owners
) -> dict[int, Condition]:
    """Move the ownership of what a terminator passes to its operands, and free the rest of `leaving`."""
    b, flags = Builder.ahead_of(end), dict[int, Condition]()
    exact = {base: position for position, base in reversed(list(bases.items()))}
    keeps_flags = not isinstance(end, func.Return)
    for owner in leaving:
        remaining = owners.flags[owner]
        if (position := exact.get(owner)) is not None:
            flags[position] = keeps_flags and any_of(b, flags.get(position, False), remaining)
            continue
        for base, position in exact.items():
            if owner in owners.held.get(base, ()):
                if keeps_flags:
                    moves = all_of(b, remaining, compare_buffers(b, owner, base, "eq"))
                    flags[position] = any_of(b, flags.get(position, False), moves)
                remaining = unless_shared(b, remaining, owner, [base])
        free(b, owner, remaining)
    return flags
