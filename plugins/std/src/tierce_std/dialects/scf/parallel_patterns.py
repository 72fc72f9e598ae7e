"""The canonical forms of scf.forall and scf.parallel: constant bounds, and no dimension of fewer than two steps."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.interfaces import Canonicalize
from tierce.rewrite import Rewriter
from tierce_std.dialects import scf
from tierce_std.dialects.editing import drop_arguments, drop_results, release, without
from tierce_std.dialects.mixed import Size, as_size, as_value, split
from tierce_std.dialects.scf.parallel import inline_iteration


def _set_ranges(op: scf.Forall, ranges: Sequence[Sequence[Size]], rewriter: Rewriter) -> None:
    release(rewriter, op)
    op.dynamic_lower_bound, op.static_lower_bound = split(ranges[0])
    op.dynamic_upper_bound, op.static_upper_bound = split(ranges[1])
    op.dynamic_step, op.static_step = split(ranges[2])


def _drop_variables(op: ir.Operation, lowers: Sequence[Size], dims: set[int], rewriter: Rewriter) -> None:
    block = op.regions[0].block
    for dim in sorted(dims):
        rewriter.replace_uses(block.arguments[dim], as_value(rewriter, lowers[dim]))
    drop_arguments(block, dims)


@Canonicalize.register(scf.Forall)
def _simplify_forall_ranges(op: scf.Forall, rewriter: Rewriter) -> None:
    ranges = [op.lowers, op.uppers, op.steps]
    known = [[as_size(size) for size in sizes] for sizes in ranges]
    counts = [each.trip_count for each in op.ranges]
    single = {dim for dim, count in enumerate(counts) if count == 1}
    combiners = op.terminator.body.block.ops
    if known != ranges:
        _set_ranges(op, known, rewriter)
    elif 0 in counts:
        rewriter.replace(op, op.shared_outs)
    elif op.mapping:  # each dimension stands for processors, however few
        return
    elif len(single) == op.rank and all(map(scf.Combine.of, combiners)):
        _inline_forall(op, combiners, rewriter)
    elif 0 < len(single) < op.rank:
        _drop_variables(op, op.lowers, single, rewriter)
        _set_ranges(op, [without(sizes, single) for sizes in ranges], rewriter)


def _inline_forall(op: scf.Forall, combiners: Sequence[ir.Operation], rewriter: Rewriter) -> None:
    values, targets = list(op.shared_outs), [scf.destination_of(each).index - op.rank for each in combiners]
    rewriter.inline_body(op.body.block, [as_value(rewriter, lower) for lower in op.lowers] + values)
    for combiner, target in zip(combiners, targets, strict=True):
        combine = scf.Combine.of(combiner)
        assert combine is not None
        values[target] = combine(combiner, values[target], rewriter)
    rewriter.replace(op, values)


@Canonicalize.register(scf.Forall)
def _drop_needless_outputs(op: scf.Forall, rewriter: Rewriter) -> None:
    """A shared output goes if its result is unused or nothing writes it."""
    dropped = set()
    for init, argument, result in zip(op.shared_outs, op.shared_args, op.results, strict=True):
        writers = [each for each in op.terminator.body.block.ops if scf.destination_of(each) is argument]
        if not (writers and result.users):
            for writer in writers:
                rewriter.erase(writer)
            rewriter.replace_uses(argument, init)
            rewriter.replace_uses(result, init)
            dropped.add(result.index)
    if dropped:
        release(rewriter, op)
        op.shared_outs = without(op.shared_outs, dropped)
        drop_arguments(op.body.block, dropped, op.rank)
        drop_results(rewriter, op, dropped)


@Canonicalize.register(scf.Parallel)
def _simplify_parallel_ranges(op: scf.Parallel, rewriter: Rewriter) -> None:
    ranges = [op.lower_bound, op.upper_bound, op.step]
    counts = [each.trip_count for each in op.ranges]
    single = {dim for dim, count in enumerate(counts) if count == 1}
    if 0 in counts:
        rewriter.replace(op, op.init_vals)
    elif "mapping" in op.attributes:
        return
    elif len(single) == len(counts):
        rewriter.replace(op, inline_iteration(rewriter, op, op.lower_bound, op.init_vals))
    elif single:
        _drop_variables(op, op.lower_bound, single, rewriter)
        release(rewriter, op)
        op.lower_bound, op.upper_bound, op.step = (without(values, single) for values in ranges)


@Canonicalize.register(scf.Parallel)
def _merge_nested(op: scf.Parallel, rewriter: Rewriter) -> None:
    block = op.body.block
    inner = block.first
    if not isinstance(inner, scf.Parallel) or inner.next is not block.last or op.results or inner.results:
        return
    if "mapping" in op.attributes | inner.attributes or any(value.owner is block for value in inner.operands):
        return
    op.lower_bound = [*op.lower_bound, *inner.lower_bound]
    op.upper_bound = [*op.upper_bound, *inner.upper_bound]
    op.step = [*op.step, *inner.step]
    with rewriter.before(inner):
        rewriter.inline_body(inner.body.block, [block.add_argument(ir.index) for _ in inner.step])
    rewriter.erase(inner)
