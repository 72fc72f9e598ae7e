"""`convert-scf-to-cf`: structured loops and conditionals in, blocks and branches out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tierce import ir
from tierce.dialect import GraphRegions, SingleBlock
from tierce.pipeline import ignores
from tierce.rewrite import Builder
from tierce_std.dialects import arith, cf, scf
from tierce_std.transforms.scf.counting import goes_on, next_counter
from tierce_std.transforms.scf.sequentialize import forall_to_for, parallel_to_for


@ignores("allow-pattern-rollback")
def convert_scf_to_cf(op: ir.Operation) -> None:
    """Parallel loops become sequential. What sits directly in a region that must be one block stays."""
    for holder in op.walk():
        if holder is op or (holder.regions and type(holder) not in _LOWERINGS):
            if not holder.traits & {SingleBlock, GraphRegions}:
                for region in holder.regions:
                    flatten(region)
            elif holder is op and type(op) in _LOWERINGS:
                raise op.error("cannot be lowered without the function that holds it")


def flatten(region: ir.Region) -> None:
    """Lower the scf ops of a region, and those in them, to blocks of that region."""
    blocks, region.blocks = region.blocks, []
    flattener = _Flattener(region)
    for block in blocks:
        flattener.adopt(block)


class _Flattener(Builder):
    """Appends blocks to a region in their final order, so that each op moves once however deep it was."""

    def __init__(self, region: ir.Region) -> None:
        super().__init__()
        self.region = region

    def start(self, block: ir.Block) -> None:
        self.block = self.region.insert(block)

    def adopt(self, block: ir.Block) -> None:
        """Append a block, split at its scf ops. Its terminator ends the block that is then current."""
        self.start(block)
        op = block.first
        while op and type(op) not in _LOWERINGS:
            op = op.next
        if op:
            self.append(_detach_from(op))

    def append(self, ops: Sequence[ir.Operation]) -> None:
        for op in ops:
            if lower := _LOWERINGS.get(type(op)):
                self.location = op.location
                lower(self, op)
                op.erase()
            else:
                self.insert(op)

    def reopen(self) -> ir.Operation:
        """Remove and give the current block's terminator."""
        assert self.block is not None
        last = self.block.terminator
        last.erase()
        self.location = last.location or self.location
        return last

    def lower_for(self, op: scf.For) -> None:
        body, header, rest = op.body.take().block, ir.Block(), ir.Block()
        header.set_arguments(body.arguments)
        body.set_arguments(())
        variable, *carried = header.arguments
        self.insert(cf.Branch([op.lower_bound, *op.init_args], header))
        self.start(header)
        self.insert(cf.CondBranch.build(goes_on(self, op, variable), body, rest))
        self.adopt(body)
        yielded = self.reopen().operands
        latch = self.insert(cf.Branch([next_counter(self, op, variable), *yielded], header))
        # LLVM reads the annotations of a loop from the branch that closes it.
        latch.attributes |= {key: value for key, value in op.attributes.items() if str(value).startswith("#llvm.")}
        self.finish(op, rest, carried)

    def lower_while(self, op: scf.While) -> None:
        before, after, rest = op.before.take().block, op.after.take().block, ir.Block()
        self.insert(cf.Branch(op.operands, before))
        self.adopt(before)
        condition, *forwarded = self.reopen().operands
        self.insert(cf.CondBranch.build(condition, after, rest, forwarded))
        self.adopt(after)
        self.insert(cf.Branch(self.reopen().operands, before))
        self.finish(op, rest, forwarded)

    def lower_if(self, op: scf.If) -> None:
        rest = ir.Block(ir.types_of(op.results))
        otherwise = op.else_region.block if op.else_region.blocks else rest
        self.insert(cf.CondBranch.build(op.condition, op.then_region.block, otherwise))
        self.join(op, rest)

    def lower_switch(self, op: scf.IndexSwitch) -> None:
        cases = [(case, region.block, ()) for case, region in zip(op.cases, op.case_regions, strict=True)]
        flag = self(arith.IndexCast(op.arg, result=ir.i64))
        self.insert(cf.Switch.build(flag, op.default_region.block, (), cases))
        self.join(op, ir.Block(ir.types_of(op.results)))

    def lower_execute_region(self, op: scf.ExecuteRegion) -> None:
        self.insert(cf.Branch((), op.body.block))
        self.join(op, ir.Block(ir.types_of(op.results)))

    def lower_parallel(self, op: scf.Forall | scf.Parallel) -> None:
        scratch = ir.Block()
        scratch.insert(op)
        if isinstance(op, scf.Forall):
            forall_to_for(op)
        else:
            parallel_to_for(op)
        op.regions = ()
        self.append(_detach_from(scratch.first))

    def join(self, op: ir.Operation, rest: ir.Block) -> None:
        """Append an op's blocks, with branches to `rest` for their yields."""
        for block in [block for region in op.regions for block in region.take().blocks]:
            yields = isinstance(block.last, scf.Yield)
            self.adopt(block)
            if yields:
                self.insert(cf.Branch(self.reopen().operands, rest))
        self.finish(op, rest, rest.arguments)

    def finish(self, op: ir.Operation, rest: ir.Block, values: Sequence[ir.Value]) -> None:
        self.start(rest)
        for result, value in zip(op.results, values, strict=True):
            result.replace_uses(value)


def _detach_from(op: ir.Operation | None) -> list[ir.Operation]:
    ops = []
    while op:
        ops.append(op)
        op = op.next
    for each in ops:
        each.detach()
    return ops


_LOWERINGS: dict[type[ir.Operation], Callable[[_Flattener, Any], None]] = {
    scf.For: _Flattener.lower_for,
    scf.While: _Flattener.lower_while,
    scf.If: _Flattener.lower_if,
    scf.IndexSwitch: _Flattener.lower_switch,
    scf.ExecuteRegion: _Flattener.lower_execute_region,
    scf.Forall: _Flattener.lower_parallel,
    scf.Parallel: _Flattener.lower_parallel,
}
