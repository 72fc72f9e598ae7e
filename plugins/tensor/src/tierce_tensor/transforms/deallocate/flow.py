"""From a program on memrefs to the allocations that each memref may be a view of.

An allocation is *managed* if it never reaches an op that may free it or keep its address. The rest belong to the user.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tierce import ir
from tierce.dialect import NoMemoryEffect, Terminator
from tierce.interfaces import Effects, SuccessorOperands
from tierce.ir.symbols import cached_symbols, lookup
from tierce_std import runner
from tierce_std.dialects import arith, func, memref, scf
from tierce_std.dialects.memref import is_memref
from tierce_tensor.dialects.bufferization import ACCESS
from tierce_tensor.dialects.destination import is_tensor

BRANCHING = (scf.If, scf.IndexSwitch, scf.ExecuteRegion, memref.AllocaScope)
"""The ops that run at most one of their regions, and give what that yields."""


def _viewed(result: ir.Value) -> ir.Value | None:
    """The memref whose allocation a memref is sure to share."""
    op = result.owner
    if isinstance(op, memref.DistinctObjects):
        return op.operands[result.index]
    if isinstance(op, ir.Operation) and memref.ViewLike in op.traits:
        return op.operands[0]
    return None


def only_accesses(op: ir.Operation, value: ir.Value) -> bool:
    """Whether an op at most reads, writes, measures or makes sure views of a memref operand."""
    if Terminator in op.traits or any(is_memref(result) and _viewed(result) is None for result in op.results):
        return isinstance(op, memref.Load)
    if isinstance(op, memref.ExtractAlignedPointerAsIndex):
        return all(isinstance(user, arith.CmpI) for user in op.result.users)
    if any(is_memref(other) and other.type.element is value.type for other in op.operands):
        return False  # it may be stored
    if NoMemoryEffect in op.traits:
        return op.name.startswith("memref.") or all(map(is_memref, op.results))
    effects = Effects.of(op)
    tensors = any(map(is_tensor, op.results))
    return effects is not None and not tensors and all(effect.kind != "free" for effect in effects(op))


class Channel(NamedTuple):
    """The last `width` operands of each sender may become the last arguments or results of each receiver."""

    senders: Sequence[ir.Operation]
    receivers: Sequence[ir.Block | ir.Operation]
    width: int

    def sent(self, sender: ir.Operation) -> Sequence[ir.Value]:
        return sender.operands[len(sender.operands) - self.width :]

    def received(self, receiver: ir.Block | ir.Operation) -> Sequence[ir.Value]:
        values = receiver.arguments if isinstance(receiver, ir.Block) else receiver.results
        return values[len(values) - self.width :]


def channels(op: ir.Operation) -> list[Channel]:
    """How values pass through an op's regions, for the ops where that is known."""
    count = len(op.results)
    if isinstance(op, scf.For):
        return [Channel([op, op.body.block.terminator], [op.body.block, op], count)]
    if isinstance(op, scf.While):
        again = Channel([op, op.after.block.terminator], [op.before.block], len(op.operands))
        return [again, Channel([op.condition_op], [op.after.block, op], count)]
    if isinstance(op, BRANCHING):
        ends = (block.terminator for region in op.regions for block in region.blocks)
        return [Channel([end for end in ends if not end.successors], [op], count)]
    return []


class Flow:
    """An *origin* is an allocation, the result of a call that allocates, an argument of a function, or None: unknown.

    Only *bases*, the memrefs that are no sure view of another, have origins.
    """

    def __init__(self, root: ir.Operation) -> None:
        self._bases: dict[ir.Value, ir.Value] = {}
        self.origins: defaultdict[ir.Value, dict[ir.Value | None, None]] = defaultdict(dict)
        self.rivals: defaultdict[ir.Value, dict[ir.Value, None]] = defaultdict(dict)
        """For the result of a call, the operands and earlier results whose allocation it may share."""
        self.foreign: set[ir.Value] = set()
        """The results of calls that may be buffers which the callee does not give away, such as globals."""
        self._root = root
        self._targets: defaultdict[ir.Value, list[ir.Value]] = defaultdict(list)
        """The bases that each base may become. Origins spread along these."""
        self._sources: defaultdict[ir.Value, list[ir.Value]] = defaultdict(list)
        """The bases that each base may have been. Escapes spread along these."""
        self._returns: defaultdict[ir.Value, list[tuple[ir.Operation, int]]] = defaultdict(list)
        """For a base, the function that returns it and at which position."""
        self._returned: defaultdict[tuple[ir.Operation, ir.Value | None], set[int]] = defaultdict(set)
        """For a function and an origin, the positions at which it is returned."""
        self._calls: defaultdict[ir.Operation, list[func.Call]] = defaultdict(list)
        self._escaping: list[ir.Value] = []
        self._pending: list[tuple[ir.Value, ir.Value | None]] = []
        """Bases, each with an origin that it is still to be given."""
        self._linked: set[ir.Operation] = set()
        """The ops whose operands a channel has already dealt with."""
        ops = root.walk()
        self.allocations = [op.result for op in ops if isinstance(op, memref.Alloc)]
        if self.allocations:
            with cached_symbols():
                for op in ops:
                    self._visit(op)
            self._solve()

    def base(self, value: ir.Value) -> ir.Value:
        """The memref behind all sure views."""
        chain = []
        while (found := self._bases.get(value)) is None:
            chain.append(value)
            if (source := _viewed(value)) is None:
                found = value
                break
            value = source
        self._bases.update(dict.fromkeys(chain, found))
        return found

    def managed_origins(self, base: ir.Value) -> list[ir.Value]:
        """Those of a base's origins that this function is to free."""
        origins = self.origins.get(base, ())
        return [origin for origin in origins if origin and isinstance(origin.owner, ir.Operation)]

    # Gathering the edges.

    def _link(self, sources: Iterable[ir.Value], targets: Iterable[ir.Value], forwards: bool = True) -> None:
        for source, target in zip(sources, targets, strict=True):
            if is_memref(source):
                self._sources[target].append(self.base(source))
                if forwards:
                    self._targets[self.base(source)].append(target)

    def _unknown(self, values: Iterable[ir.Value]) -> None:
        self._pending += [(value, None) for value in values if is_memref(value) and _viewed(value) is None]

    def _visit(self, op: ir.Operation) -> None:
        if op.regions:
            self._visit_regions(op)
        if op in self._linked or not any(map(is_memref, op.operands + op.results)):
            if op.successors and op not in self._linked and not SuccessorOperands.of(op):
                self._unknown(argument for block in op.successors for argument in block.arguments)
        elif op.successors and (passed := SuccessorOperands.of(op)):
            for number, block in enumerate(op.successors):
                self._link([op.operands[i] for i in passed(op, number)], block.arguments)
        elif isinstance(op, func.Return) and (function := op.parent_op):
            for position, value in enumerate(op.operands):
                if is_memref(value):
                    self._returns[self.base(value)].append((function, position))
        elif isinstance(op, func.Call):
            self._visit_call(op)
        elif isinstance(op, arith.Select):
            self._link(op.operands[1:], [op.result] * 2)
        elif not isinstance(op, memref.Alloc):
            self._escaping += [value for value in op.operands if is_memref(value) and not only_accesses(op, value)]
            self._unknown([*op.results, *(argument for block in op.successors for argument in block.arguments)])

    def _visit_regions(self, op: ir.Operation) -> None:
        if found := channels(op):
            self._linked.add(op)
            for channel in found:
                self._linked.update(channel.senders)
                for sender in channel.senders:
                    for receiver in channel.receivers:
                        self._link(channel.sent(sender), channel.received(receiver))
            return
        arguments = [argument for region in op.regions if region.blocks for argument in region.block.arguments]
        if isinstance(op, func.Func):
            self._pending += [(argument, argument) for argument in filter(is_memref, arguments)]
        else:
            self._unknown(arguments)
        if Terminator in op.traits:  # nothing can be freed after it
            self._escaping += filter(is_memref, op.captures())

    def _visit_call(self, op: func.Call) -> None:
        callee = lookup(op, op.callee)
        assert isinstance(callee, func.Func)
        if callee.is_declaration or not self._root.contains(callee):
            self._unknown(op.results)
            for position, value in enumerate(op.operands):
                if not is_memref(value):
                    continue
                if not (op.callee.startswith(runner.READERS) or ACCESS in callee.argument_attributes(position)):
                    self._escaping.append(value)
                for result in filter(is_memref, op.results):
                    self._link([value], [result])
            return
        # These edges carry escapes backwards. Origins cross a call by `_return`, which keeps callers apart.
        self._calls[callee].append(op)
        self._link(op.operands, callee.arguments, forwards=False)
        for block in callee.body.blocks:
            if isinstance(block.last, func.Return):
                self._link(block.last.operands, op.results, forwards=False)

    # Following them.

    def _solve(self) -> None:
        escaped, pending = set(), [self.base(value) for value in self._escaping]
        while pending:
            if (value := pending.pop()) not in escaped:
                escaped.add(value)
                pending += self._sources.get(value, ())
        self._pending += [(value, None if value in escaped else value) for value in self.allocations]
        while self._pending:
            value, origin = self._pending.pop()
            if origin not in self.origins[value]:
                self.origins[value][origin] = None
                self._pending += [(target, origin) for target in self._targets.get(value, ())]
                for function, position in self._returns.get(value, ()):
                    self._return(function, position, origin)

    def _return(self, function: ir.Operation, position: int, origin: ir.Value | None) -> None:
        """Tell every call that the function may return an origin at a position."""
        positions = self._returned[function, origin]
        positions.add(position)
        for call in self._calls.get(function, ()):
            result = call.results[position]
            if origin is None:
                self.foreign.add(result)
                self._pending.append((result, None))
            elif isinstance(origin.owner, ir.Block):
                self._share(self.base(call.operands[origin.index]), result)
            else:
                self._pending.append((result, result))
                for other in positions - {position}:
                    self._share(*(call.results[each] for each in sorted((position, other))))

    def _share(self, source: ir.Value, result: ir.Value) -> None:
        if source not in self.rivals[result]:
            self.rivals[result][source] = None
            self._targets[source].append(result)
            self._pending += [(result, origin) for origin in self.origins[source]]
