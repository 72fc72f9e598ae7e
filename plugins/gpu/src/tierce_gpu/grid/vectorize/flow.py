"""Writes branches and loops of the llvm dialect as blocks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tierce import ir
from tierce.rewrite import Builder
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.expressions import Code, Number, Values, known

_LIKELY = (2000, 1)


class Flow(Code):
    """Writes a function from its start to its end. The entry block is kept for constants and allocations."""

    def __init__(self, function: llvm.Func) -> None:
        self.region, entry = function.body, function.body.block
        super().__init__(Builder(self.region.insert(ir.Block()), None, function.location))
        assert self.b.block is not None
        jump = Builder(entry, None, function.location).insert(llvm.Br.build(self.b.block))
        self.entry = Code(Builder.ahead_of(jump))
        self._constants: dict[object, ir.Value] = {}

    def constant(self, number: float, type: Any = ir.i64) -> ir.Value:
        if (key := (repr(number), type)) not in self._constants:
            self._constants[key] = self.entry.constant(number, type)
        return self._constants[key]

    def _enter(self, block: ir.Block) -> Values:
        self.b.block, self.b.anchor = self.region.insert(block), None
        return block.arguments

    def choose(
        self,
        condition: ir.Value,
        yes: Callable[[], Values | None],
        no: Callable[[], Values | None] = tuple,
        *,
        likely: bool = False,
    ) -> Values:
        """Branch between what two functions write, and give what they give."""
        if (fixed := known(condition)) is not None:
            return (yes() if fixed else no()) or ()
        arms, merge = (ir.Block(), ir.Block()), ir.Block()
        self.b.insert(llvm.CondBr.build(condition, *arms)).branch_weights = _LIKELY if likely else None
        for block, write in zip(arms, (yes, no)):
            self._enter(block)
            values = write() or ()
            self.b.insert(llvm.Br.build(merge, values))
        for value in values:
            merge.add_argument(value.type)
        return self._enter(merge)

    def repeat(self, inits: Values, test: Callable[[Values], ir.Value], step: Callable[[Values], Values]) -> Values:
        """A while loop. Its state, and all that `test` writes, can be used after it."""
        header, body, end = ir.Block(value.type for value in inits), ir.Block(), ir.Block()
        self.b.insert(llvm.Br.build(header, inits))
        state = self._enter(header)
        self.b.insert(llvm.CondBr.build(test(state), body, end))
        self._enter(body)
        self.b.insert(llvm.Br.build(header, step(state)))
        self._enter(end)
        return state

    def count(self, start: Number, stop: Number, body: Callable[[ir.Value], None]) -> None:
        def step(state: Values) -> Values:
            body(state[0])
            return [self(llvm.Add, state[0], 1)]

        self.repeat(self.alike(start), lambda state: self.compare(state[0], "ult", stop), step)
