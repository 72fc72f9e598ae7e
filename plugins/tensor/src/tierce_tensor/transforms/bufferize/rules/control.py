"""How loops and branches work on buffers.

A loop whose tensor keeps its shape updates one buffer, and no longer carries it. Anywhere else that a tensor goes
round a cycle, a whole allocation is handed on with it, so whoever receives it may write it.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable

from tierce import ir
from tierce.ir.dominance import reverse_post_order
from tierce.rewrite import Rewriter
from tierce_std.dialects import cf, editing, memref, scf
from tierce_tensor.dialects import tensor
from tierce_tensor.dialects.destination import is_tensor
from tierce_tensor.dialects.tensor.sizes import keeps_shape
from tierce_tensor.transforms.bufferizable import rule
from tierce_tensor.transforms.bufferize import memory
from tierce_tensor.transforms.bufferize.liveness import Liveness
from tierce_tensor.transforms.bufferize.places import Part
from tierce_tensor.transforms.bufferize.rules.views import is_in_place, view_of_slice
from tierce_tensor.transforms.bufferize.state import State


def drop_results(op: ir.Operation, dropped: Collection[int]) -> None:
    """Remove some results, and what the op's regions yield for them."""
    editing.drop_results(Rewriter(), op, dropped)
    for end in (block.terminator for region in op.regions for block in region.blocks):
        end.set_operands(editing.without(end.operands, dropped))


def _hand_on(op: ir.Operation, state: State, positions: Iterable[int] | None = None) -> None:
    """Make the op hand on a whole allocation for each tensor operand."""
    positions = [i for i, value in enumerate(op.operands) if is_tensor(value)] if positions is None else positions
    for position in positions:
        type = memory.buffer_type(op.operands[position].type)
        op.set_operand(position, state.conform(state.take(op, position), type).memref)


@rule(scf.For)
def _for(op: scf.For, state: State) -> None:
    block, first = op.body.block, len(op.operands) - len(op.results)
    arguments, results, end = op.iter_args, op.results, block.terminator
    tensors = [i for i, result in enumerate(results) if is_tensor(result)]
    unchanged = {i: state.read(op.init_args[i]) for i in tensors if end.operands[i] is arguments[i]}
    updated = {i: state.write(op, first + i) for i in tensors if i not in unchanged and keeps_shape(op, i)}
    dropped = unchanged | updated
    carried = [i for i in tensors if i not in dropped]
    _hand_on(op, state, [first + i for i in carried])
    with state.inside(block):
        targets = {i: state.writable(buffer.memref) for i, buffer in updated.items()}
        for i, buffer in (unchanged | targets).items():
            state.bind(arguments[i], buffer)
        state.receive([arguments[i] for i in carried])
        state.rewrite_block(block)
        _hand_on(end, state, carried)
        state.copy_all([(end.operands[i], target) for i, target in targets.items()])
    state.receive([results[i] for i in carried])
    for i, buffer in dropped.items():
        state.bind(results[i], buffer)
    op.set_operands(editing.without(op.operands, dropped, first))
    editing.drop_arguments(block, dropped, 1)
    drop_results(op, dropped)


def _reads_round_own_slices(op: tensor.ParallelInsertSlice, position: int, liveness: Liveness) -> Part | bool:
    """A thread may use the slices that it is going to insert as it likes, but must leave the rest alone."""
    assert op.parent is not None
    holes = None
    for other in op.parent.ops if position else ():
        if isinstance(other, tensor.ParallelInsertSlice) and other.dest is op.dest:
            holes = Part(hole=liveness.box(other), more_holes=holes)
    return holes or True


@rule(tensor.ParallelInsertSlice, scf.InParallel, reads=_reads_round_own_slices)
def _left_to_forall(op: ir.Operation, state: State) -> None:
    """The loop makes all the insertions together."""


@rule(scf.Forall)
def _forall(op: scf.Forall, state: State) -> None:
    block, insertions = op.body.block, op.terminator.body.block.ops
    shared = [state.write(op, position) for position in op.definition.span(op, "shared_outs")]
    with state.inside(block):
        targets = {insertion.operands[1] for insertion in insertions}
        for argument, buffer in zip(op.shared_args, shared, strict=True):
            state.bind(argument, (state.writable if argument in targets else state.read_only)(buffer.memref))
        state.rewrite_block(block)
        moves = []
        for insertion in insertions:
            if not isinstance(insertion, tensor.ParallelInsertSlice):
                raise insertion.error("cannot be bufferized: only tensor.parallel_insert_slice can end a thread")
            if not is_in_place(insertion, whole := state.read(insertion.dest), state):
                moves.append((insertion.source, view_of_slice(insertion, whole, state)))
            insertion.erase()
        state.copy_all(moves)
    for result, buffer in zip(op.results, shared, strict=True):
        state.bind(result, buffer)
    block.set_arguments(op.induction_variables)
    op.shared_outs, op.results = (), ()


@rule(scf.While)
def _rewrite_cycle(op: ir.Operation, state: State) -> None:
    """For an op whose blocks may run any number of times, in any order."""
    _hand_on(op, state)
    for block in (block for region in op.regions for block in reverse_post_order(region)):
        with state.inside(block):
            state.receive(block.arguments)
            state.rewrite_block(block)
            _hand_on(block.terminator, state)
    state.receive(op.results)


rule(cf.Branch, cf.CondBranch, cf.Switch)(_hand_on)


@rule(scf.If, scf.IndexSwitch, scf.ExecuteRegion, memref.AllocaScope)
def _branches(op: ir.Operation, state: State) -> None:
    """For an op that runs at most one of its regions, once, and gives what that yields."""
    regions = [region for region in op.regions if region.blocks]
    if any(len(region.blocks) > 1 for region in regions):
        _rewrite_cycle(op, state)
        return
    tensors, yielded = list(filter(is_tensor, op.results)), []
    for region in regions:
        with state.inside_branch(op, region):
            state.rewrite_block(region.block)
            yielded.append([state.pass_on(region.block.terminator.operands[result.index]) for result in tensors])
    dropped = []
    for result, choices in zip(tensors, zip(*yielded, strict=True), strict=True):
        if all(choice.memref is choices[0].memref for choice in choices) and not op.defines(choices[0].memref):
            dropped.append(result.index)
            state.bind(result, state.merge(choices[0].memref, choices))
            continue
        type = memory.common_type([choice.memref.type for choice in choices])
        for region, choice in zip(regions, choices, strict=True):
            with state.b.before(end := region.block.terminator):
                end.set_operand(result.index, state.conform(choice, type).memref)
        state.bind(result, state.merge(state.rebind(result, type), choices))
    drop_results(op, dropped)
