"""The steps that rewrite loops."""

from __future__ import annotations

from tierce.dialect import Terminator
from tierce.ir import Operation
from tierce.ir.symbols import fresh_name, nearest_table
from tierce.rewrite import Rewriter
from tierce_std.dialects import affine, func, scf
from tierce_std.transforms.affine.lowering import lower_affine
from tierce_std.transforms.func.outline import outline_ops
from tierce_std.transforms.scf import coalescing, jamming, sequentialize
from tierce_std.transforms.scf import loops as std_loops
from tierce_transform.schedule.targets import expect
from tierce_transform.transforms import hoisting


def _as_scf_for(loop: affine.For) -> scf.For:
    """Lower an affine loop, and all in it, since the accesses there would lose their affine indices."""
    b = Rewriter.ahead_of(loop)
    holder = b.insert(scf.ExecuteRegion.build([value.type for value in loop.results]))
    block = holder.regions[0].block
    for old, new in zip(loop.results, holder.results, strict=True):
        old.replace_uses(new)
    loop.detach()
    with b.at(block):
        b.insert(scf.Yield(b.insert(loop).results))
    lower_affine(holder)
    lowered = holder.walk(scf.For)[0]
    b.anchor = holder
    b.replace(holder, b.inline_body(block, ()))
    return lowered


def _for(op: Operation) -> scf.For:
    return _as_scf_for(op) if isinstance(op, affine.For) and op.parent else expect(op, scf.For)


def unroll(op: Operation, factor: int) -> None:
    """Make each iteration of a loop do the work of `factor`. If that is all there are, no loop is left."""
    loop = _for(op)
    if loop.trip_count is not None and loop.trip_count <= factor:
        std_loops.unroll_fully(loop)
    else:
        std_loops.unroll(loop, factor)


def unroll_and_jam(op: Operation, factor: int) -> None:
    """Unroll a loop, and merge the copies of its inner loops where they are known to be independent."""
    loop = _for(op)
    jamming.unroll_and_jam(loop, min(factor, loop.trip_count or factor))


def peel(op: Operation, *, front: bool = False) -> scf.For | None:
    """Give a new loop for the partial last step of a loop, if there may be one, or with `front` for its first."""
    return (std_loops.peel_first if front else std_loops.peel_last)(expect(op, scf.For))


def promote_if_one_iteration(op: Operation) -> None:
    """Replace a loop that runs once with its body."""
    if isinstance(op, scf.For) and op.trip_count == 1:
        std_loops.unroll_fully(op)


def coalesce(op: Operation) -> scf.For:
    """Merge a perfect nest into one loop."""
    return coalescing.coalesce(expect(op, scf.For))


def outline(op: Operation, name: str) -> tuple[func.Func, func.Call]:
    """Move an op into a new function, and give that and the call that takes the op's place."""
    table = nearest_table(expect(op, Operation))
    in_terminator = any(Terminator in each.traits for each in (op, *op.ancestors()))
    if table is None or in_terminator or op.enclosing(func.Func) is None:
        raise op.error("cannot be outlined: it is part of a terminator, or is in no function")
    function, call = outline_ops([op], fresh_name(table, name))
    if function.parent is None:
        block = table.regions[0].block
        block.insert(function, call.ancestor_in(block))
    return function, call


def forall_to_for(op: Operation) -> list[scf.For]:
    """Replace an `scf.forall` on memrefs with nested `scf.for`."""
    return sequentialize.forall_to_for(expect(op, scf.Forall))


def forall_to_parallel(op: Operation) -> scf.Parallel | None:
    """Replace an `scf.forall` on memrefs with an `scf.parallel`."""
    return sequentialize.forall_to_parallel(expect(op, scf.Forall))


def parallel_for_to_nested_fors(op: Operation) -> list[scf.For]:
    """Replace an `scf.parallel` with nested `scf.for`."""
    return sequentialize.parallel_to_for(expect(op, scf.Parallel))


def hoist_loop_invariant_subsets(op: Operation) -> None:
    """Have a loop, and those in it, carry the part of a tensor that each iteration reads and writes back."""
    for loop in op.walk(scf.For, post_order=True):
        hoisting.hoist_subsets(loop)


def hoist_redundant_vector_transfers(root: Operation) -> Operation:
    """Have the loops in `root` carry the vector that each iteration reads from a memref and writes back."""
    for loop in root.walk(scf.For, post_order=True):
        hoisting.hoist_transfers(loop)
    return root
