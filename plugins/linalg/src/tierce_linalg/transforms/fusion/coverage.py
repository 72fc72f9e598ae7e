"""Proves that the tiles of a loop nest visit each element of a carried tensor exactly once."""

from __future__ import annotations

from typing import NamedTuple

from tierce import ir
from tierce_linalg.transforms.analysis.divisibility import loop_bounds
from tierce_linalg.transforms.tiling.interface import Span, TileBuilder, spans_of
from tierce_std.dialects import scf
from tierce_std.dialects.indexing import Solver
from tierce_std.dialects.mixed import Size, as_size
from tierce_tensor.dialects import tensor


class Carried(NamedTuple):
    """A value that a nest hands down to its innermost loop."""

    argument: ir.Value
    variables: list[ir.Value]
    slices: list[tensor.ExtractSlice]
    is_updated_once: bool
    """Whether each iteration only reads one slice of it and writes that slice back."""


def _is_yielded(value: ir.Value, loop: ir.Operation, position: int) -> bool:
    return isinstance(loop, scf.For) and value.uses() == [(loop.body.block.terminator, position)]


def follow(loop: scf.For | scf.Forall, position: int, solver: Solver) -> Carried:
    """What becomes of the init of a loop's result."""
    variables: list[ir.Value] = []
    while True:
        arguments = loop.body.block.arguments
        count = len(arguments) - len(loop.results)
        argument, variables = arguments[count + position], variables + arguments[:count]
        users = [user for user in argument.users if not isinstance(user, tensor.Dim)]
        if len(users) != 1 or not isinstance(inner := users[0], scf.For | scf.Forall):
            break
        inner_position = inner.operands.index(argument) - len(inner.operands) + len(inner.results)
        if inner.operands.count(argument) != 1 or not _is_yielded(inner.results[inner_position], loop, position):
            break
        loop, position = inner, inner_position
    slices = [user for user in users if isinstance(user, tensor.ExtractSlice) and user.result.users]
    writes = [user for user in users if not isinstance(user, tensor.ExtractSlice)]
    once = False
    if len(writes) == 1 and isinstance(write := writes[0], tensor.InsertSlice | tensor.ParallelInsertSlice):
        once = write.source is not argument and (not write.results or _is_yielded(write.result, loop, position))
        boxes = {
            tuple(solver.of(size).key for size in (*op.offsets, *op.sizes, *op.strides)) for op in (write, *slices)
        }
        once = once and len(boxes) == 1 and all(as_size(stride) == 1 for stride in write.strides)
    return Carried(argument, variables, slices, once)


def is_whole(span: Span, value: ir.Value, position: int, b: TileBuilder, solver: Solver) -> bool:
    """Whether a span is all of one dimension of a value from outside the loop."""
    return as_size(span.offset) == 0 and solver.equal(span.size, b.size(value, position))


def coverage_fault(carried: Carried, init: ir.Value, b: TileBuilder, solver: Solver) -> str | None:
    """Why the slices of a carried value may not visit each element of its `init` exactly once."""
    if not carried.is_updated_once:
        return "the loop does more with its init than update one slice of it in each iteration"
    spans = dict(enumerate(spans_of(carried.slices[0])))
    for variable in carried.variables:
        counter = solver.of(variable).terms.keys()
        moved = [at for at, span in spans.items() if counter & solver.of(span.offset).terms.keys()]
        if not moved and solver.constant(variable) is None:
            return "it would run again in each iteration of a reduction loop, discarding the partial result"
        if len(moved) > 1 or not all(_partitions(spans.pop(at), variable, b.size(init, at), solver) for at in moved):
            return "the loop's tiles are not known to cover its init exactly once"
    if not all(solver.equal(span.size, b.size(init, at)) for at, span in spans.items()):
        return "the loop's tiles are not known to cover its init"
    return None


def _partitions(span: Span, variable: ir.Value, extent: Size, solver: Solver) -> bool:
    """Whether the spans that a loop takes in turn lie end to end along the whole of a dimension."""
    lower, upper, step = (solver.of(bound) for bound in loop_bounds(variable) or ())
    position, offset, length = solver.of(variable), solver.of(span.offset), solver.of(extent)
    unknown, factor = next(iter(position.terms.items()))
    scale = offset.terms.get(unknown, 0) // factor
    if scale <= 0 or not solver.equal(lower, 0) or not solver.equal(offset, position * scale):
        return False
    width = step * scale
    reaches = solver.at_most(length, upper * scale) or solver.at_most(length, upper.ceildiv(step) * width)
    return (
        reaches
        and solver.at_most(span.size, width)
        and solver.at_most(solver.minimum([width, length - offset]), span.size)
    )
