"""Pads a structured op's operands so that chosen loops get static ranges, or ranges that are multiples."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tierce import ir
from tierce.ir import AffineDim
from tierce.rewrite import Rewriter
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.building import in_place_of
from tierce_linalg.transforms.schedule.neutral import padding_fault, padding_values
from tierce_linalg.transforms.tiling.windows import reach, window_fault
from tierce_std.dialects import arith, indexing
from tierce_std.dialects.indexing import D0, D1
from tierce_std.dialects.mixed import Size
from tierce_tensor.dialects import tensor


class Padded(NamedTuple):
    op: linalg.Structured
    pads: list[tensor.Pad]
    results: list[ir.Value]
    """What has replaced the old op's results."""


def _upper_bound(op: linalg.Structured, loop: int) -> int | None:
    solver, sources = indexing.Solver(), linalg.loop_sources(op.indexing_maps)[loop]
    bounds = (solver.highest(solver.dim(op.operands[operand], dimension)) for operand, dimension in sources)
    return min((bound for bound in bounds if bound is not None), default=None)


def _fault(op: linalg.Structured, multiples: Mapping[int, int], to_bounds: bool) -> str | None:
    count, cuts = len(op.iterator_types), dict.fromkeys(multiples, 1)
    if not op.has_tensor_semantics:
        return "it works on buffers"
    for loop, multiple in multiples.items():
        if not 0 <= loop < count or multiple < 1:
            return f"it has {count} loops, and cannot round loop {loop} up to a multiple of {multiple}"
        if to_bounds and multiple == 1 and _upper_bound(op, loop) is None:
            return f"no static bound is known for loop {loop}; give a multiple to round it up to"
    for number, map in enumerate(op.indexing_maps):
        for expr in (each for each in map.results if each.used_dims() & cuts.keys()):
            everything = dict.fromkeys(expr.used_dims(), 1)
            if window_fault(expr, count, everything) or (number >= len(op.inputs) and not isinstance(expr, AffineDim)):
                return f"the index '{expr}' of its operand #{number} does not simply grow with the loops"
    return None


def _growth(
    b: Rewriter, source: ir.Value, map: ir.AffineMap, ranges: Sequence[Size], grown: set[int]
) -> tuple[list[Size], list[int]]:
    """How much an operand needs after each dimension once the `grown` loops have these ranges, and its shape then."""
    high: list[Size] = [0] * source.type.rank
    shape = list(source.type.shape)
    for at, expr in enumerate(map.results):
        if expr.used_dims() & grown:
            size, wanted = indexing.dim(b, source, at), reach(b, expr, ranges)
            if not isinstance(expr, AffineDim):  # an input may be larger than its windows need
                wanted = indexing.maximum(b, [D0, D1], [wanted, size])
            high[at] = indexing.apply(b, D0 - D1, [wanted, size])
            shape[at] = wanted if isinstance(wanted, int) else ir.DYNAMIC
    return high, shape


def pad(
    op: linalg.Structured,
    loops: Sequence[int],
    rewriter: Rewriter,
    *,
    multiples: Sequence[int] = (),
    values: Sequence[ir.Attribute | float] = (),
    nofold: Sequence[bool] = (),
    to_bounds: bool = True,
) -> Padded:
    """Extend each of `loops` to its static upper bound, rounded up to its entry in `multiples`.

    `values` and `nofold` are for the operands in order. Those that they do not reach are padded with zero.
    Without `to_bounds`, it is each loop's own range that is rounded up.
    """
    if multiples and len(multiples) != len(loops):
        raise op.error(f"cannot be padded: {len(multiples)} multiples are given for {len(loops)} loops")
    rounding = dict(zip(loops, multiples or [1] * len(loops), strict=True))
    if fault := _fault(op, rounding, to_bounds):
        raise op.error(f"cannot be padded: {fault}")
    fillers, static = padding_values(op, dict(enumerate(values))), op.static_loop_ranges()
    grown = {loop for loop, multiple in rounding.items() if static[loop] == ir.DYNAMIC or static[loop] % multiple}
    if fault := padding_fault(op, grown, fillers):
        raise op.error(f"cannot be padded: {fault}")
    b = in_place_of(op, rewriter)
    ranges = op.loop_ranges(b)
    for loop, multiple in rounding.items():
        bound = _upper_bound(op, loop) if to_bounds else None
        extent = ranges[loop] if bound is None else bound
        ranges[loop] = indexing.apply(b, D0.ceildiv(multiple) * multiple, [extent])
    operands, pads = list(op.operands), []
    for position, filler in fillers.items():
        source = operands[position]
        high, shape = _growth(b, source, op.indexing_maps[position], ranges, grown)
        is_kept = position < len(nofold) and bool(nofold[position])
        if is_kept or any(size != 0 for size in high):
            value, type = arith.constant(b, filler, source.type.element), source.type.with_shape(shape)
            pads.append(b.insert(tensor.Pad.build(source, [0] * len(high), high, value, type, is_kept)))
            source = pads[-1].result
        operands[position] = tensor.cast(b, source, source.type.with_shape(shape))
    padded, results = b.insert(op.with_operands(operands)), []
    for value, init in zip(padded.results, op.inits, strict=True):
        part = b(tensor.ExtractSlice.build(value, [0] * init.type.rank, indexing.sizes_of(b, init)))
        results.append(tensor.cast(b, part, init.type))
    rewriter.replace(op, results)
    return Padded(padded, pads, results)
