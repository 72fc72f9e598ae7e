"""A region of blocks that cf's branches join in any way in; selections and loops out."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from tierce import ir
from tierce.ir.cycles import components
from tierce.ir.dominance import reverse_post_order, successors
from tierce_gpu_spirv.transforms.to_spirv.emitter import Emitter, Pieces
from tierce_std.dialects import cf, ub

_NO_BLOCK = -1


def emit_region(e: Emitter, region: ir.Region, types: Sequence[ir.Type]) -> Pieces:
    """Emit a region whose entry arguments are lowered already, and give the pieces of what it returns."""
    if len(region.blocks) > 1:
        return _Structurizer(e, region, types).run()
    e.emit(region.block.ops[:-1])
    return e.flat(region.block.terminator.operands)


class _Structurizer:
    """Gives any graph of blocks a structure, in which invocations that part ways meet again as soon as they can.

    A variable holds the number of the next block. Each block runs if it is named, in an order that follows the
    branches, and each cycle is a loop. Values that cross blocks pass through variables, which drivers remove."""

    def __init__(self, e: Emitter, region: ir.Region, types: Sequence[ir.Type]) -> None:
        self.e, self.blocks = e, reverse_post_order(region)
        self.numbers = {block: number for number, block in enumerate(self.blocks)}
        self.next = e.variable(ir.i32)
        self.outputs = [e.variable(piece) for type in types for piece in e.types(type)]
        self.slots: dict[ir.Value, Pieces] = {}

    def run(self) -> Pieces:
        self.block(self.blocks[0])
        self.sequence(self.blocks[1:])
        return [self.e("Load", slot) for slot in self.outputs]

    def sequence(self, blocks: list[ir.Block]) -> None:
        for component, is_cycle in components(blocks, successors):
            if is_cycle:
                self.loop(component)
            else:
                self.guarded(component[0])

    def loop(self, cycle: list[ir.Block]) -> None:
        def test(_: Pieces) -> Pieces:
            self.guarded(cycle[0])
            self.sequence(cycle[1:])
            return [self.is_next(cycle[0])]

        self.e.repeat([], test)

    def is_next(self, block: ir.Block) -> ir.Value:
        return self.e("IEqual", self.e("Load", self.next), self.numbers[block])

    def guarded(self, block: ir.Block) -> None:
        self.e.choose(self.is_next(block), lambda: self.block(block))

    def slots_of(self, value: ir.Value) -> Pieces:
        if value not in self.slots:
            self.slots[value] = [self.e.variable(type) for type in self.e.types(value.type)]
        return self.slots[value]

    def store(self, slots: Pieces, pieces: Pieces) -> None:
        for slot, piece in zip(slots, pieces, strict=True):
            self.e("Store", slot, piece)

    def arrives_in_slots(self, value: ir.Value, user: ir.Block) -> bool:
        """What the entry block defines dominates all the rest, and so needs none."""
        home = value.block
        return home in self.numbers and home is not self.blocks[0] and (home is not user or value.owner is user)

    def block(self, block: ir.Block) -> None:
        e, is_entry = self.e, block is self.blocks[0]
        for value in dict.fromkeys(value for op in block.ops for inner in op.walk() for value in inner.operands):
            if self.arrives_in_slots(value, block):
                e.lowered[value] = [e("Load", slot) for slot in self.slots_of(value)]
        e.emit(block.ops[:-1])
        for value in () if is_entry else (value for op in block.ops for value in op.results):
            if any(user.ancestor_in(block) is None for user in value.users):
                self.store(self.slots_of(value), e[value])
        self.leave(block.terminator)

    def jump(self, target: ir.Block, values: Sequence[ir.Value]) -> Pieces:
        self.store([slot for argument in target.arguments for slot in self.slots_of(argument)], self.e.flat(values))
        self.e("Store", self.next, self.e.constant(self.numbers[target], ir.i32))
        return []

    def leave(self, op: ir.Operation) -> None:
        e = self.e
        if isinstance(op, cf.Branch):
            self.jump(op.target, op.values)
        elif isinstance(op, cf.CondBranch):
            yes, no = (op.true_dest, op.true_dest_operands), (op.false_dest, op.false_dest_operands)
            e.choose(e.one(op.condition), lambda: self.jump(*yes), lambda: self.jump(*no))
        elif isinstance(op, cf.Switch):
            cases = [(number, partial(self.jump, target, values)) for number, target, values in op.cases]
            e.switch(e.one(op.flag), cases, partial(self.jump, op.default_destination, op.default_operands))
        elif op.successors:
            raise op.error("cannot be lowered to SPIR-V")
        else:
            if op.name != ub.Unreachable.name:
                self.store(self.outputs, e.flat(op.operands))
            e("Store", self.next, e.constant(_NO_BLOCK, ir.i32))
