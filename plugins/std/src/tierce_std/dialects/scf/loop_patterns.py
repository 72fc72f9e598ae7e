"""The canonical forms of scf.for and scf.while: they carry only what changes and is needed, and really loop."""

from __future__ import annotations

from tierce import ir
from tierce.effects import effects_of
from tierce.interfaces import Canonicalize
from tierce.rewrite import Rewriter, constant_int
from tierce_std.dialects import arith, scf
from tierce_std.dialects.editing import drop_arguments, drop_operands, drop_results, is_outside


@Canonicalize.register(scf.For)
def _inline_short_loop(op: scf.For, rewriter: Rewriter) -> None:
    trips = op.trip_count
    if trips == 0:
        rewriter.replace(op, op.init_args)
    elif trips == 1:
        rewriter.replace(op, rewriter.inline_body(op.body.block, [op.lower_bound, *op.init_args]))
    elif trips:
        for result, value in zip(op.results, op.yielded, strict=True):
            if is_outside(value, op.body.block):
                rewriter.replace_uses(result, value)


def _drop_carried(op: scf.For, positions: set[int], rewriter: Rewriter) -> None:
    drop_operands(rewriter, op.body.block.terminator, positions)
    drop_operands(rewriter, op, positions, offset=3)  # past the bounds and the step
    drop_arguments(op.body.block, positions, offset=1)
    drop_results(rewriter, op, positions)


@Canonicalize.register(scf.For)
def _drop_redundant_values(op: scf.For, rewriter: Rewriter) -> None:
    """A carried value goes if it never changes, or always equals another."""
    first: dict[tuple[ir.Value, ir.Value], tuple[ir.Value, ir.Value]] = {}
    dropped = set()
    for init, argument, value, result in zip(op.init_args, op.iter_args, op.yielded, op.results, strict=True):
        if value in (argument, init):
            inside = outside = init
        else:
            inside, outside = first.setdefault((init, value), (argument, result))
        if outside is not result:
            rewriter.replace_uses(argument, inside)
            rewriter.replace_uses(result, outside)
            dropped.add(result.index)
    if dropped:
        _drop_carried(op, dropped, rewriter)


def _private_chain(argument: ir.Value, block: ir.Block, position: int) -> set[ir.Operation] | None:
    """The ops that depend on a carried value, if they do nothing but compute its next value."""
    chain, pending, terminator = set[ir.Operation](), [argument], block.terminator
    while pending:
        value = pending.pop()
        for user, number in value.uses():
            holder = user.ancestor_in(block)
            if holder is terminator and number == position:
                continue
            if holder is terminator or holder is None:
                return None
            if holder not in chain:
                if effects_of(holder) != []:
                    return None
                chain.add(holder)
                pending += holder.results
    return chain


@Canonicalize.register(scf.For)
def _drop_unused_value(op: scf.For, rewriter: Rewriter) -> None:
    for result, argument in zip(op.results, op.iter_args, strict=True):
        if not result.users and (chain := _private_chain(argument, op.body.block, result.index)) is not None:
            _drop_carried(op, {result.index}, rewriter)
            for inner in op.body.block.ops if chain else ():
                if inner in chain:
                    rewriter.erase(inner)
            return


@Canonicalize.register(scf.While)
def _inline_false_condition(op: scf.While, rewriter: Rewriter) -> None:
    if constant_int(op.condition_op.condition) == 0:
        rewriter.replace(op, rewriter.inline_body(op.before.block, op.operands)[1:])


@Canonicalize.register(scf.While)
def _drop_needless_inits(op: scf.While, rewriter: Rewriter) -> None:
    """An argument of the first region goes if it is unused or never changes."""
    before, after, dropped = op.before.block, op.after.block, set()
    for init, argument, value in zip(op.operands, before.arguments, op.yielded, strict=True):
        origin = op.condition_op.args[value.index] if value.owner is after else value
        if origin in (init, argument) or not argument.users:
            rewriter.replace_uses(argument, init)
            dropped.add(argument.index)
    if dropped:
        drop_operands(rewriter, after.terminator, dropped)
        drop_operands(rewriter, op, dropped)
        drop_arguments(before, dropped)


@Canonicalize.register(scf.While)
def _drop_needless_forwarding(op: scf.While, rewriter: Rewriter) -> None:
    """A forwarded value goes if it is unused, comes from outside, repeats another or is the condition."""
    test, after, dropped = op.condition_op, op.after.block, set()
    first: dict[ir.Value, tuple[ir.Value, ir.Value]] = {}
    for value, argument, result in zip(test.args, after.arguments, op.results, strict=True):
        if is_outside(value, op.before.block) or not (argument.users or result.users):
            inside = outside = value
        elif value is test.condition:
            inside, outside = arith.constant(rewriter, True, ir.i1), arith.constant(rewriter, False, ir.i1)
        else:
            inside, outside = first.setdefault(value, (argument, result))
        if outside is not result:
            rewriter.replace_uses(argument, inside)
            rewriter.replace_uses(result, outside)
            dropped.add(result.index)
    if dropped:
        drop_operands(rewriter, test, dropped, offset=1)
        drop_arguments(after, dropped)
        drop_results(rewriter, op, dropped)
