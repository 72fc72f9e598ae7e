"""Puts new ops in place."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Self, TypeVar

from tierce.diagnostics import Location
from tierce.ir import Block, Operation, Value
from tierce.ir.nodes import ValueMap
from tierce.rewrite.folding import fold

_Op = TypeVar("_Op", bound=Operation)


class Builder:
    """Inserts ops into `block` before `anchor`, or at its end if that is None. They get its `location`.

    `builder(op)` gives the value of an op's one result, folded if it can be; `builder.insert(op)` gives the op.
    """

    def __init__(
        self, block: Block | None = None, anchor: Operation | None = None, location: Location | None = None
    ) -> None:
        self.block = block
        self.anchor = anchor
        self.location = location

    @classmethod
    def ahead_of(cls, op: Operation) -> Self:
        """A builder that inserts before an op, with its location."""
        return cls(op.parent, op, op.location)

    def insert(self, op: _Op) -> _Op:
        assert self.block is not None
        if op.location is None:
            op.location = self.location
        self.block.insert(op, self.anchor)
        return op

    def __call__(self, op: Operation) -> Value:
        if len(op.results) != 1:
            raise TypeError(f"{op.name} has {len(op.results)} results, not one, so add it with `insert`")
        return self.values(op)[0]

    def values(self, op: Operation) -> Sequence[Value]:
        """The results of a new op, or what they fold to, in which case the op is dropped."""
        folded = fold(op)
        if folded is None:
            return self.insert(op).results
        op.erase()
        return self.place(folded)

    def place(self, folded: Sequence[Value | Operation]) -> list[Value]:
        """Insert the constants among what `fold` gave."""
        return [self.insert(each).result if isinstance(each, Operation) else each for each in folded]

    def clone(self, op: _Op, mapping: ValueMap | None = None) -> _Op:
        return self.insert(op.clone(mapping))

    def clone_body(self, block: Block, arguments: Sequence[Value]) -> list[Value]:
        """Copy a block's ops, bar its terminator, for these arguments. Gives the terminator's operands."""
        mapping: ValueMap = dict(zip(block.arguments, arguments, strict=True))
        for op in block.ops[:-1]:
            self.clone(op, mapping)
        return [mapping.get(value, value) for value in block.terminator.operands]

    @contextmanager
    def at(self, block: Block | None, anchor: Operation | None = None) -> Iterator[Self]:
        """Insert elsewhere for the length of a `with`: by default at the end of `block`."""
        saved = self.block, self.anchor
        self.block, self.anchor = block, anchor
        try:
            yield self
        finally:
            self.block, self.anchor = saved

    def before(self, op: Operation) -> AbstractContextManager[Self]:
        return self.at(op.parent, op)

    def after(self, op: Operation) -> AbstractContextManager[Self]:
        return self.at(op.parent, op.next)

    def after_value(self, value: Value) -> AbstractContextManager[Self]:
        owner = value.owner
        return self.at(owner, owner.first) if isinstance(owner, Block) else self.after(owner)
