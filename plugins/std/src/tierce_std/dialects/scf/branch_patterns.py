"""The canonical forms of scf.if, scf.index_switch and scf.execute_region."""

from __future__ import annotations

from tierce import ir
from tierce.dialect import FunctionLike
from tierce.interfaces import Canonicalize
from tierce.rewrite import Rewriter, constant_int
from tierce_std.dialects import arith, cf, scf
from tierce_std.dialects.arith.patterns import negated
from tierce_std.dialects.editing import drop_operands, drop_results, is_outside, release

# A select of buffers or tensors would hide from later passes which one is meant.
_SELECTABLE = (ir.IntegerType, ir.IndexType, ir.FloatType, ir.VectorType)
_MAX_USERS = 32  # keeps a condition that many ifs share from costing quadratic time


def _replace_with_region(op: ir.Operation, region: ir.Region, rewriter: Rewriter) -> None:
    rewriter.replace(op, rewriter.inline_body(region.block, ()) if region.blocks else ())


def _is_empty(region: ir.Region) -> bool:
    return not region.blocks or region.block.first is region.block.last


@Canonicalize.register(scf.If)
def _constant_condition(op: scf.If, rewriter: Rewriter) -> None:
    if (known := constant_int(op.condition)) is not None:
        _replace_with_region(op, op.then_region if known else op.else_region, rewriter)


@Canonicalize.register(scf.IndexSwitch)
def _constant_case(op: scf.IndexSwitch, rewriter: Rewriter) -> None:
    if (known := constant_int(op.arg)) is not None or not op.cases:
        chosen = op.case_regions[op.cases.index(known)] if known in op.cases else op.default_region
        _replace_with_region(op, chosen, rewriter)


@Canonicalize.register(scf.If, scf.IndexSwitch, scf.ExecuteRegion)
def _drop_needless_results(op: ir.Operation, rewriter: Rewriter) -> None:
    """A result goes if it is unused, or if every path yields one value from outside."""
    if not op.results:
        return
    yields = [block.last for region in op.regions for block in region.blocks if isinstance(block.last, scf.Yield)]
    for result in op.results:
        values = {each.operands[result.index] for each in yields}
        if len(values) == 1 and not op.defines(value := values.pop()):
            rewriter.replace_uses(result, value)
    if unused := {result.index for result in op.results if not result.users}:
        for each in yields:
            drop_operands(rewriter, each, unused)
        drop_results(rewriter, op, unused)


@Canonicalize.register(scf.If)
def _select_results(op: scf.If, rewriter: Rewriter) -> None:
    for result in op.results:
        blocks = [region.block for region in op.regions]
        values = [block.terminator.operands[result.index] for block in blocks]
        if result.users and isinstance(result.type, _SELECTABLE) and all(map(is_outside, values, blocks)):
            rewriter.replace_uses(result, rewriter(arith.Select(op.condition, *values)))


@Canonicalize.register(scf.If)
def _tidy_branches(op: scf.If, rewriter: Rewriter) -> None:
    """Drops an empty else, and tests a condition rather than its negation."""
    if not op.else_region.blocks:
        return
    if not op.results and _is_empty(op.else_region):
        op.else_region.block.erase()
        rewriter.modified(op)
    elif inverse := negated(op.condition):
        release(rewriter, op)
        op.condition, op.regions = inverse, op.regions[::-1]


@Canonicalize.register(scf.If)
def _propagate_condition(op: scf.If, rewriter: Rewriter) -> None:
    condition = op.condition
    if not 1 < len(condition.users) <= _MAX_USERS:
        return
    for region, truth in zip(op.regions, (True, False), strict=True):
        if inside := [user for user in condition.users if region.blocks and user.ancestor_in(region.block)]:
            condition.replace_uses(arith.constant(rewriter, truth, ir.i1), inside.__contains__)
            for user in inside:
                rewriter.modified(user)


@Canonicalize.register(scf.If)
def _merge_with_previous(op: scf.If, rewriter: Rewriter) -> None:
    previous = op.previous
    if not isinstance(previous, scf.If) or previous.condition is not op.condition:
        return
    if previous.results or op.results or previous.attributes != op.attributes:
        return
    for target, source in zip(previous.regions, op.regions, strict=True):
        if source.blocks and not target.blocks:
            target.insert(source.take().block)
        elif source.blocks:
            with rewriter.before(target.block.terminator):
                rewriter.inline_body(source.block, ())
    rewriter.erase(op)


@Canonicalize.register(scf.ExecuteRegion)
def _inline_region(op: scf.ExecuteRegion, rewriter: Rewriter) -> None:
    start = op.parent
    if op.no_inline or start is None or start.parent is None:
        return
    if len(op.body.blocks) == 1 and isinstance(op.body.block.last, scf.Yield):
        _replace_with_region(op, op.body, rewriter)
    elif isinstance(op.parent_op, FunctionLike | scf.ExecuteRegion):
        rest, blocks, previous = start.split(op), op.body.take().blocks, start
        for block in blocks:
            previous = start.parent.insert(block, after=previous)
            if isinstance(last := block.last, scf.Yield):
                with rewriter.before(last):
                    rewriter.replace(last, cf.Branch(last.operands, rest))
        with rewriter.at(start):
            rewriter.insert(cf.Branch((), blocks[0]))
        rewriter.replace(op, [rest.add_argument(result.type) for result in op.results])
        rewriter.modified(start.parent.block.terminator)
