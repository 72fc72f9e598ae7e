"""What each handle of a running script stands for, and the loop that applies a block of transform ops."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import compress
from typing import Any

from tierce import ir
from tierce.diagnostics import Error, Location
from tierce.dialect import ConstantLike, FlatSymbolRef
from tierce.interfaces import Interface
from tierce.ir.symbols import lookup
from tierce.rewrite.rewriter import replacements
from tierce_transform.dialects import transform
from tierce_transform.transforms.pattern_sets import PatternSet

Payloads = Sequence[Sequence[Any]]
"""For each of several handles its ops, values or attributes."""

Transform = Interface[Callable[[Any, "State"], Payloads | None]]("transform")
"""`apply(op, state)` gives the payload of each result. It fails by raising `tierce.Error`."""


Patterns = Interface[Callable[[Any], PatternSet]]("transform-patterns")
"""What an op in the body of `transform.apply_patterns` stands for."""


class Fatal(Error):
    """A fault in the script itself, which neither `failures(suppress)` nor an alternative gets past."""


class _Failure(Error):
    """An error that has been located at its transform op."""


def applies(*names: str) -> Callable[[Callable[[Any, State], Payloads | None]], Callable[[Any, State], Any]]:
    """Register a function for the ops `transform.NAME`."""
    return Transform.register(*map(transform.op_class, names))


def consumed_operands(op: ir.Operation) -> Sequence[ir.Value]:
    """The handles that may not be used after an op."""
    if transform.ConsumesTarget in op.traits:
        return op.operands[:1]
    if isinstance(op, transform.op_class("include")):
        callee = lookup(op, FlatSymbolRef.unwrap(op.attributes["target"]))
        if isinstance(callee, transform.NamedSequence):
            marked = ("transform.consumed" in callee.argument_attributes(i) for i in range(len(op.operands)))
            return list(compress(op.operands, marked))
    return ()


def holder_of(item: Any) -> ir.Operation | None:
    """The op that an element of a handle is, or that defines it."""
    if isinstance(item, ir.Value):
        return item.owner if isinstance(item.owner, ir.Operation) else item.owner.parent_op
    return item if isinstance(item, ir.Operation) else None


class State:
    """One run of a script on the payload `root`. If `checked`, steps add run-time checks of what they assume."""

    def __init__(self, root: ir.Operation, *, compiling: bool = False, checked: bool = False) -> None:
        self.compiling = compiling
        """Whether a back end comes next, whose callers expect their tensors to be left alone."""
        self.root = root
        self.checked = checked
        self.hidden: set[ir.Operation] = set()
        """The ops of run-time checks. The user did not write them, so scripts do not find them."""
        self._payloads: dict[ir.Value, list[Any]] = {}
        self._consumed: dict[ir.Value, tuple[ir.Operation, Location | None]] = {}
        self._replaced: dict[ir.Operation, ir.Operation | Sequence[ir.Value]] = {}
        self._running: set[ir.Block] = set()

    def __getitem__(self, handle: ir.Value) -> list[Any]:
        """A handle's ops, values or attributes. What has been replaced is followed, and what was erased is left out."""
        self._payloads[handle] = [found for item in self._payloads[handle] if (found := self._follow(item)) is not None]
        return list(self._payloads[handle])

    def one(self, handle: ir.Value) -> Any:
        """The only element of a handle."""
        if len(found := self[handle]) != 1:
            raise Error(f"it needs exactly one payload op or value, but the handle has {len(found)}")
        return found[0]

    def inside(self, root: ir.Operation) -> list[ir.Operation]:
        """An op and all that a script may find in it, inner ops first."""
        return [op for op in root.walk(post_order=True) if op not in self.hidden]

    @contextmanager
    def hiding(self, scope: ir.Operation) -> Iterator[None]:
        """Hide the ops that are added to `scope` in the block. Constants stay in sight, as they are shared."""
        before = set(scope.walk())
        yield
        self.hidden.update(op for op in scope.walk() if op not in before and ConstantLike not in op.traits)

    def _is_live(self, op: ir.Operation | None) -> bool:
        return op is not None and (op.parent is not None or op is self.root)

    def _follow(self, item: ir.Operation | ir.Value | ir.Attribute) -> ir.Operation | ir.Value | ir.Attribute | None:
        if isinstance(item, ir.Attribute):
            return item
        return self._follow_op(item) if isinstance(item, ir.Operation) else self._follow_value(item)

    def _follow_value(self, value: ir.Value) -> ir.Value | None:
        while not self._is_live(holder_of(value)):
            new = self._replaced.get(value.owner) if isinstance(value.owner, ir.Operation) else None
            if new is None:
                return None
            value = (new.results if isinstance(new, ir.Operation) else new)[value.index]
        return value

    def _follow_op(self, op: ir.Operation) -> ir.Operation | None:
        """The op of the same name that has taken an op's place, perhaps behind casts."""
        name = op.name
        while not self._is_live(op):
            new = self._replaced.get(op)
            if not isinstance(new, ir.Operation):
                owners = {_through_casts(value, name).owner for value in new or ()}
                if len(owners) != 1 or not isinstance(only := owners.pop(), ir.Operation):
                    return None
                new = only
            op = new
        return op if op.name == name else None

    def bind(self, handle: ir.Value, payload: Iterable[Any]) -> None:
        type, items = handle.type, [item for item in payload if item is not None]
        for item in items:
            if isinstance(type, transform.OperationType) and item.name != type.name:
                raise item.error(f"does not fit a handle of type {type}")
            if isinstance(type, transform.ParamType) and not (
                isinstance(item, ir.IntegerAttr) and item.type is type.type
            ):
                raise Error(f"{item} does not fit a parameter of type {type}")
        self._payloads[handle] = items
        self._consumed.pop(handle, None)

    def run(self, block: ir.Block, arguments: Payloads, *, suppress: bool = False) -> Payloads:
        """Apply a block's ops to these arguments, and give what it yields."""
        if block in self._running:
            raise Fatal("a named sequence may not include itself")
        if len(arguments) != len(block.arguments):
            raise Fatal(f"the sequence takes {len(block.arguments)} handles, but is given {len(arguments)}")
        token = replacements.set(self._replaced)
        self._running.add(block)
        try:
            for argument, payload in zip(block.arguments, arguments, strict=True):
                self.bind(argument, payload)
            for op in block.ops[:-1]:
                try:
                    self._apply(op)
                except _Failure:
                    if not suppress:
                        raise
                    self._payloads.update({value: [] for value in op.results})
            self._require_valid(block.terminator)
            return [self[value] for value in block.terminator.operands]
        finally:
            replacements.reset(token)
            self._running.remove(block)
            for value in (*block.arguments, *(value for op in block.ops for value in op.results)):
                self._payloads.pop(value, None)

    def _require_valid(self, op: ir.Operation) -> None:
        for handle in op.operands:
            if handle in self._consumed:
                consumer, place = self._consumed[handle]
                notes = [(f"it was consumed by this '{consumer.name}'", consumer.location)]
                notes += [("it pointed to this payload", place)] if place else []
                raise Fatal(f"'{op.name}' op uses a handle that an earlier transform op consumed", op.location, notes)

    def _consume(self, op: ir.Operation, handle: ir.Value) -> None:
        """Mark a handle as consumed, and with it every handle to its payload or to anything inside that."""
        doomed = set(self[handle])
        for other in self._payloads:
            if other in self._consumed or transform.Param[other.type]:
                continue
            for item in self[other]:
                holder = holder_of(item)
                if holder and not doomed.isdisjoint((item, holder, *holder.ancestors())):
                    self._consumed[other] = (op, holder.location)
                    break
        self._consumed.setdefault(handle, (op, None))

    def _apply(self, op: ir.Operation) -> None:
        self._require_valid(op)
        try:
            apply = Transform.of(op)
            if apply is None:
                raise Fatal("tierce does not support applying it")
            for handle in consumed_operands(op):
                self._consume(op, handle)
            payloads = apply(op, self) or ()
            if len(payloads) != len(op.results):
                raise Error(f"it gives {len(payloads)} handles, but has {len(op.results)} results")
            for value, payload in zip(op.results, payloads, strict=True):
                self.bind(value, payload)
        except Error as error:
            if isinstance(error, _Failure) or (isinstance(error, Fatal) and error.location):
                raise
            notes = [("when applied to this op", error.location)] if error.location else []
            kind = Fatal if isinstance(error, Fatal) else _Failure
            raise kind(f"'{op.name}' op failed: {error.message}", op.location, notes + error.notes) from None


def _through_casts(value: ir.Value, name: str) -> ir.Value:
    while isinstance(op := value.owner, ir.Operation) and op.name != name and op.name.endswith("cast") and op.operands:
        value = op.operands[0]
    return value
