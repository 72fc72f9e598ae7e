"""Unroll-and-jam: unrolls an scf.for, and merges the copies of its inner loops."""

from __future__ import annotations

from tierce import ir
from tierce.dialect import Terminator
from tierce.effects import effects_of, is_pure
from tierce.rewrite import Rewriter
from tierce_std.dialects import scf
from tierce_std.transforms.loops import unroll


def _can_join(first: scf.For, second: scf.For) -> bool:
    """Whether the second loop may run in step with the first, whatever lies between them moving ahead of both."""
    if first.operands[:3] != second.operands[:3] or first.unsigned_cmp != second.unsigned_cmp:
        return False
    ops, op = list[ir.Operation]([second]), first.next
    while op is not None and op is not second:
        ops.append(op)
        op = op.next
    if any(value.owner is first for each in ops for inner in each.walk() for value in inner.operands):
        return False
    effects = [effects_of(each) for each in (first, *ops)]
    return all(found is not None and all(kind == "read" for kind, _ in found) for found in effects)


def _join(first: scf.For, second: scf.For) -> scf.For:
    b = Rewriter.ahead_of(second)
    joined = b.insert(
        scf.For.build(first.lower_bound, first.upper_bound, first.step, [*first.init_args, *second.init_args])
    )
    joined.unsigned_cmp = first.unsigned_cmp
    count, yielded = len(first.results), list[ir.Value]()
    for loop, part in ((first, slice(count)), (second, slice(count, None))):
        with b.at(joined.body.block):
            yielded += b.inline_body(loop.body.block, [joined.induction_variable, *joined.iter_args[part]])
        b.replace(loop, joined.results[part])
    with b.at(joined.body.block):
        b.insert(scf.Yield(yielded))
    return joined


def unroll_and_jam(loop: scf.For, factor: int) -> None:
    """Unroll a loop, and merge those copies of its inner loops that are known not to depend on each other."""
    for op in loop.body.block.ops:  # so that the copies of an inner loop have the very same bounds
        if Terminator not in op.traits and not op.regions and is_pure(op) and not any(map(loop.defines, op.operands)):
            op.move_before(loop)
    unroll(loop, factor)
    previous = None
    for op in loop.body.block.ops:
        if isinstance(op, scf.For):
            previous = _join(previous, op) if previous and _can_join(previous, op) else op
