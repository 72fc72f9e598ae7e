"""linalg's structured ops, through their indexing maps and bodies.

`_by_points` is the definition: the body runs at each point in order. `_by_sections` gives the same bits faster, by
running it on arrays. `_contract` reorders a sum of products, as is allowed unless floats are strict.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from tierce import ir
from tierce_interp import values
from tierce_interp.evaluation import Evaluate, Frame, Running, Step, evaluates, is_batched
from tierce_interp.indexing import iteration
from tierce_interp.memory import Cells, MemRef
from tierce_interp.values import Partial, Shape
from tierce_linalg.dialects import linalg

FEWEST_IN_SECTION = 4
"""Below this, arrays are slower than scalars."""
_FEWEST_TO_CONTRACT = 1 << 15
"""Smaller sums keep their order, since that costs little."""


@evaluates("linalg.index", batched=True)
def _index(op: linalg.Index, frame: Frame) -> Any:
    return frame[op.parent_op][op.dim]


@Evaluate.register(linalg.Structured)
def _prepare(op: linalg.Structured) -> Step:
    batched, factors = is_batched(op.body), _factors(op)
    return lambda frame: _run(op, frame, batched, factors)


def _run(op: linalg.Structured, frame: Frame, batched: bool, factors: Sequence[int]) -> Running:
    maps, operands = op.indexing_maps, [*op.inputs, *op.inits]
    shapes = [frame.shape(value) if map.results else () for value, map in zip(operands, maps)]
    ranges = iteration.loop_ranges(maps, shapes)
    if 0 in ranges:
        return [frame[init] for init in op.inits if isinstance(init.type, ir.TensorType)]
    inputs = [held.cells() if isinstance(held := frame[value], MemRef) else frame.array(value) for value in op.inputs]
    outputs = [held.cells(True) if isinstance(held, MemRef) else Cells.holding(held) for held in frame.all(op.inits)]
    output_maps = maps[len(inputs) :]
    # Points that differ in a loop which directly indexes every output write different elements.
    free = [i for i in range(len(ranges)) if all(ir.AffineDim(i) in map.results for map in output_maps)]
    pays = bool(factors) or math.prod(ranges[loop] for loop in free) >= FEWEST_IN_SECTION
    if not (batched and pays and all(map(iteration.is_linear, output_maps)) and _independent(op, frame)):
        yield from _by_points(op, frame, ranges, inputs, outputs)
    else:
        sources = [_spread(source, map, ranges) for source, map in zip(inputs, maps)]
        targets = [_spread_cells(target, map, ranges) for target, map in zip(outputs, output_maps)]
        ordered = [loop for loop in range(len(ranges)) if loop not in free]
        may_reorder = factors and not frame.program.options.strict_fp
        if not (may_reorder and _contract(sources, factors, targets[0], ranges, ordered)):
            yield from _by_sections(op, frame, ranges, ordered, sources, targets)
    return [cells.get() for cells, init in zip(outputs, op.inits) if isinstance(init.type, ir.TensorType)]


def _by_points(op: linalg.Structured, frame: Frame, ranges: Shape, inputs: list[Any], outputs: list[Cells]) -> Running:
    maps, body = op.indexing_maps, op.body
    types = [argument.type for argument in body.block.arguments]
    for point in product(*map(range, ranges)):
        frame[op] = point
        indices = [tuple(each.evaluate(point)) for each in maps]
        elements = [
            values.move(np.copy, held.get(index)) if isinstance(held, Cells) else values.take(held, index)
            for held, index in zip(inputs + outputs, indices)
        ]
        results = yield from frame.run(body, list(map(values.as_type, elements, types)))
        for cells, index, result in zip(outputs, indices[len(inputs) :], results):
            cells.put(index, result)
    return []


def _independent(op: linalg.Structured, frame: Frame) -> bool:
    """Whether what is written is read only as the output's own argument, or at the same point just before."""
    pairs = zip((*op.inputs, *op.inits), op.indexing_maps)
    buffers = [(frame[value], map) for value, map in pairs if isinstance(value.type, ir.MemRefType)]
    for position, (target, target_map) in enumerate(buffers):
        if position < len(buffers) - len(op.inits):
            continue
        if _overlaps_itself(target):
            return False
        for other, map in buffers[:position]:
            if other.allocation is target.allocation or "argument" == other.allocation.kind == target.allocation.kind:
                one, two = other.cells().data, target.cells().data
                same = one.__array_interface__ == two.__array_interface__ and map is target_map and map.is_permutation
                if not same and np.shares_memory(one, two):
                    return False
    return True


def _overlaps_itself(memref: MemRef) -> bool:
    reach = 0
    for stride, size in sorted((abs(stride), size) for stride, size in zip(memref.strides, memref.sizes) if size > 1):
        if stride <= reach:
            return True
        reach += stride * (size - 1)
    return False


def _spread(source: Any, map: ir.AffineMap, ranges: Shape) -> Any:
    whole = source.get() if isinstance(source, Cells) else source
    return values.move(lambda array: iteration.spread(array, map, ranges), whole)


def _spread_cells(cells: Cells, map: ir.AffineMap, ranges: Shape) -> Cells:
    return Cells(iteration.spread(cells.data, map, ranges), iteration.spread(cells.known, map, ranges))


def _by_sections(
    op: linalg.Structured, frame: Frame, ranges: Shape, ordered: list[int], sources: list[Any], targets: list[Cells]
) -> Running:
    body, point = op.body, list(iteration.grids(ranges))
    read = [bool(argument.users) for argument in body.block.arguments[len(sources) :]]
    for positions in product(*[range(ranges[loop]) for loop in ordered]):
        frame[op] = [positions[ordered.index(i)] if i in ordered else grid for i, grid in enumerate(point)]
        arguments = [values.take(source, iteration.section(source.shape, ordered, positions)) for source in sources]
        indices = [iteration.section(cells.data.shape, ordered, positions) for cells in targets]
        arguments += [cells.get(index) if wanted else None for cells, index, wanted in zip(targets, indices, read)]
        results = yield from frame.run(body, arguments)
        if len(targets) > 1:  # one result may be a view of another's target
            results = [values.move(np.copy, x) if isinstance(x, Partial | np.ndarray) else x for x in results]
        for cells, index, result in zip(targets, indices, results):
            cells.put(index, result)
    for inner in body.block.ops:  # they are as large as the operands
        for value in inner.results:
            del frame[value]
    return []


def _factors(op: linalg.Structured) -> list[int]:
    """The inputs that are multiplied, if the body only adds that product to its output."""
    block = op.body.block
    if [inner.name for inner in block.ops] != ["arith.mulf", "arith.addf", "linalg.yield"] or len(op.inits) != 1:
        return []
    multiply, add, end = block.ops
    inputs, output = block.arguments[: len(op.inputs)], block.arguments[len(op.inputs) :]
    chained = end.operands == add.results and set(add.operands) == {multiply.result, *output}
    if not (chained and add.result.type in (ir.f32, ir.f64) and all(value in inputs for value in multiply.operands)):
        return []
    return [value.index for value in multiply.operands]


def _running_loops(sizes: Shape) -> list[int]:
    return [loop for loop, size in enumerate(sizes) if size > 1]


def _contract(sources: list[Any], factors: Sequence[int], target: Cells, ranges: Shape, summed: list[int]) -> bool:
    """Add the sum of products to the target with `numpy.einsum`, if that can do it. Says whether it did."""
    if math.prod(ranges) < _FEWEST_TO_CONTRACT:
        return False
    lhs, rhs, start = sources[factors[0]], sources[factors[1]], target.get()
    if Partial in (type(lhs), type(rhs), type(start)):
        return False
    lhs_loops, rhs_loops, kept_loops = (_running_loops(array.shape) for array in (lhs, rhs, start))
    if set(lhs_loops + rhs_loops) != set(_running_loops(ranges)) or set(kept_loops).intersection(summed):
        return False
    total = np.einsum(lhs.squeeze(), lhs_loops, rhs.squeeze(), rhs_loops, kept_loops, optimize=True)
    target.put(..., start + total.reshape(start.shape))
    return True
