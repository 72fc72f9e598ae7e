"""Unroll-and-jam: unrolls an scf.for, and merges the copies of its inner loops."""

from __future__ import annotations

from tierce import ir
from tierce.dialect import Terminator
from tierce.effects import effects_of, is_pure
from tierce.rewrite import Rewriter
from tierce_std.dialects import scf
from tierce_std.transforms.scf.loops import unroll


def _only_reads(op: ir.Operation) -> bool:
    effects = effects_of(op)
    return effects is not None and all(effect.kind == "read" for effect in effects)


def _to_postpone(first: scf.For, second: scf.For) -> list[ir.Operation] | None:
    """The ops between two loops that need the first's results; None if the loops cannot run in step."""
    if first.operands[:3] != second.operands[:3] or first.unsigned_cmp != second.unsigned_cmp:
        return None
    ops = first.parent.ops if first.parent else []
    stretch = ops[ops.index(first) : ops.index(second) + 1]
    if not all(map(_only_reads, stretch)):
        return None
    dependent: list[ir.Operation] = [first]
    for op in stretch[1:]:
        if any(value.owner in dependent for value in (*op.operands, *op.captures())):
            dependent.append(op)
    return None if second in dependent else dependent[1:]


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
        if not isinstance(op, scf.For):
            continue
        if previous and (postponed := _to_postpone(previous, op)) is not None:
            for later in reversed(postponed):
                later.move_after(op)
            op = _join(previous, op)
        previous = op
