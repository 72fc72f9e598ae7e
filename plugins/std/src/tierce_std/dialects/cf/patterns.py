"""The canonical forms of branches: none whose outcome is known, and no block or block argument that is not needed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tierce import ir
from tierce.interfaces import Canonicalize
from tierce.ir.dominance import predecessors, reverse_post_order
from tierce.rewrite import Rewriter, constant_int
from tierce_std.dialects import arith, cf
from tierce_std.dialects.arith.patterns import negated
from tierce_std.dialects.editing import drop_arguments, release, without

_BRANCHES = (cf.Branch, cf.CondBranch, cf.Switch)
_SELECTABLE = (ir.IntegerType, ir.IndexType, ir.FloatType)


class _Edge(NamedTuple):
    target: ir.Block
    values: tuple[ir.Value, ...]


def _edges(op: ir.Operation) -> list[_Edge]:
    passed: Sequence[Sequence[ir.Value]] = [op.operands]
    if isinstance(op, cf.CondBranch):
        passed = [op.true_dest_operands, op.false_dest_operands]
    elif isinstance(op, cf.Switch):
        passed = [op.default_operands, *(case.values for case in op.cases)]
    return [_Edge(target, tuple(values)) for target, values in zip(op.successors, passed, strict=True)]


def _set_edges(op: ir.Operation, edges: Sequence[_Edge], rewriter: Rewriter) -> None:
    release(rewriter, op)
    op.successors = tuple(edge.target for edge in edges)
    first, *others = (edge.values for edge in edges)
    if isinstance(op, cf.CondBranch):
        op.true_dest_operands, op.false_dest_operands = first, others[0]
    elif isinstance(op, cf.Switch):
        op.default_operands, op.case_operands = first, [value for values in others for value in values]
        op.case_operand_segments = tuple(map(len, others))
    else:
        op.set_operands(first)


@Canonicalize.register(cf.Assert)
def _drop_true_assertion(op: cf.Assert, rewriter: Rewriter) -> None:
    if constant_int(op.condition):
        rewriter.erase(op)


def _jump(edge: _Edge) -> cf.Branch:
    return cf.Branch(edge.values, edge.target)


def _simpler_conditional(op: cf.CondBranch, rewriter: Rewriter) -> ir.Operation | None:
    if_true, if_false = _edges(op)
    if (known := constant_int(op.condition)) is not None:
        return _jump(if_true if known else if_false)
    if if_true.target is if_false.target:
        pairs = list(zip(if_true.values, if_false.values, strict=True))
        if all(one is other or isinstance(one.type, _SELECTABLE) for one, other in pairs):
            return cf.Branch([rewriter(arith.Select(op.condition, *pair)) for pair in pairs], if_true.target)
    has_hints = bool(op.attributes.keys() - op.definition.segment_keys)  # such as weights, which follow the order
    if (inverse := negated(op.condition)) and not has_hints:
        return cf.CondBranch.build(inverse, if_false.target, if_true.target, if_false.values, if_true.values)
    return None


def _simpler_switch(op: cf.Switch) -> ir.Operation | None:
    default, *others = _edges(op)
    known, cases = constant_int(op.flag), op.cases
    distinct = [case for case, edge in zip(cases, others, strict=True) if edge != default]
    if known is not None or not distinct:
        return _jump(next((edge for case, edge in zip(cases, others, strict=True) if case.number == known), default))
    # Without a case that repeats the default, a later one of the same number would be taken.
    if len(distinct) < len(cases) == len({case.number for case in cases}):
        return cf.Switch.build(op.flag, default.target, default.values, distinct)
    return None


def _decide(op: ir.Operation, rewriter: Rewriter) -> bool:
    """Replace a branch with a simpler one, and say whether there was one."""
    if not isinstance(op, cf.CondBranch | cf.Switch):
        return False
    with rewriter.before(op):
        if simpler := _simpler_switch(op) if isinstance(op, cf.Switch) else _simpler_conditional(op, rewriter):
            simpler.location = op.location
            rewriter.replace(op, simpler)
    return simpler is not None


@Canonicalize.register(*_BRANCHES)
def _simplify_branch(op: ir.Operation, rewriter: Rewriter) -> None:
    """The entry block's branch tidies the whole region, since what it does needs every block's predecessors."""
    assert op.parent is not None and op.parent.parent is not None
    region = op.parent.parent
    if op.parent is not region.block:
        if _decide(op, rewriter):
            rewriter.modified(region.block.terminator)
        return
    for block in region.blocks:
        if isinstance(last := block.last, _BRANCHES):
            if (edges := [_skip_empty(edge) for edge in _edges(last)]) != _edges(last):
                _set_edges(last, edges, rewriter)
            _decide(last, rewriter)
    order, incoming = reverse_post_order(region), predecessors(region)
    if len(order) == len(region.blocks):  # otherwise the driver first drops what cannot be reached
        for block in order[1:]:
            _drop_needless_arguments(block, incoming[block], rewriter)
        _merge_blocks(order, incoming, rewriter)
    if rewriter.changed:
        rewriter.modified(region.block.terminator)


def _skip_empty(start: _Edge) -> _Edge:
    """Where an edge leads once it has passed through the blocks that only branch."""
    edge, seen = start, set()
    while isinstance(jump := edge.target.first, cf.Branch) and not jump.attributes:
        block, values = edge
        if block in seen:
            return start
        if any(user is not jump for argument in block.arguments for user in argument.users):
            break
        seen.add(block)
        passed = (values[value.index] if value.owner is block else value for value in jump.operands)
        edge = _Edge(jump.target, tuple(passed))
    return edge


def _drop_needless_arguments(block: ir.Block, sources: Sequence[ir.Block], rewriter: Rewriter) -> None:
    branches = [source.terminator for source in dict.fromkeys(sources)]
    if not block.arguments or not all(isinstance(branch, _BRANCHES) for branch in branches):
        return
    passed = [values for branch in branches for target, values in _edges(branch) if target is block]
    for argument, values in zip(block.arguments, zip(*passed, strict=True), strict=True):
        if len(distinct := set(values) - {argument}) == 1:
            rewriter.replace_uses(argument, distinct.pop())
    if unused := {argument.index for argument in block.arguments if not argument.users}:
        drop_arguments(block, unused)
        for branch in branches:
            edges = [
                edge if edge.target is not block else _Edge(block, tuple(without(edge.values, unused)))
                for edge in _edges(branch)
            ]
            _set_edges(branch, edges, rewriter)


def _merge_blocks(order: Sequence[ir.Block], incoming: dict[ir.Block, list[ir.Block]], rewriter: Rewriter) -> None:
    region = order[0].parent
    assert region is not None
    for block in order:
        while isinstance(jump := block.last, cf.Branch) and len(incoming[target := jump.target]) == 1:
            for argument, value in zip(target.arguments, jump.operands, strict=True):
                rewriter.replace_uses(argument, value)
            rewriter.erase(jump)
            for op in target.ops:
                op.detach()
                block.insert(op)
            target.parent = None
    region.blocks = [block for block in region.blocks if block.parent]
