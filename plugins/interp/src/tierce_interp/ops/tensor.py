"""The tensor dialect."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Sequence
from typing import Any

import numpy as np

from tierce import ir
from tierce.diagnostics import Error
from tierce_interp import values
from tierce_interp.elementwise import elementwise, floats
from tierce_interp.elementwise.integers import Kernel
from tierce_interp.evaluation import Frame, evaluates, is_batched
from tierce_interp.indexing import slices
from tierce_interp.memory import Cells
from tierce_interp.ops.scf import Contribution
from tierce_tensor.dialects import tensor


def _filled(type: ir.Type, sizes: Sequence[int], element: Any) -> Any:
    return values.broadcast(element, (*sizes, *values.lanes_of(type)))


@evaluates("tensor.empty")
def _empty(op: tensor.Empty, frame: Frame) -> Any:
    return values.undefined(op.result.type, slices.result_sizes(op, frame, op.dynamic_sizes))


@evaluates("tensor.splat")
def _splat(op: tensor.Splat, frame: Frame) -> Any:
    return _filled(op.result.type, slices.result_sizes(op, frame, op.dynamic_sizes), frame.array(op.input))


@evaluates("tensor.from_elements")
def _from_elements(op: tensor.FromElements, frame: Frame) -> Any:
    return values.assemble([frame.array(value) for value in op.elements], op.result.type)


def _compute(op: ir.Operation, frame: Frame, cells: Cells, points: Sequence[Any]) -> Generator[Any, Any, None]:
    """Put what the op's region gives at each point. `points` has a flat array of indices for each axis."""
    (body,) = op.regions
    if points and not len(points[0]):
        return
    every: Iterable[Sequence[Any]] = [points] if is_batched(body) or not points else zip(*[p.tolist() for p in points])
    for point in every:
        (element,) = yield from frame.run(body, point)
        cells.put(tuple(point), element)


def _cells(type: ir.Type, sizes: Sequence[int]) -> Cells:
    return Cells.empty((*values.check_sizes(sizes), *values.lanes_of(type)), values.storage_dtype(type))


@evaluates("tensor.generate")
def _generate(op: tensor.Generate, frame: Frame) -> Generator[Any, Any, Any]:
    sizes = slices.result_sizes(op, frame, op.dynamic_extents)
    cells = _cells(op.result.type, sizes)
    yield from _compute(op, frame, cells, [grid.ravel() for grid in np.indices(sizes)])
    return cells.get()


@evaluates("tensor.pad")
def _pad(op: tensor.Pad, frame: Frame) -> Generator[Any, Any, Any]:
    low, high, shape = frame.sizes(op.low), frame.sizes(op.high), frame.shape(op.source)
    if any(amount < 0 for amount in low + high):
        raise Error(f"is given a negative amount of padding: low {low}, high {high}")
    sizes = [sum(parts) for parts in zip(low, shape, high)]
    values.check_fits(sizes, op.result.type)
    cells, inside = _cells(op.result.type, sizes), slices.numpy_index(low, shape, [1] * len(shape))
    if sizes:
        border = np.ones(sizes, bool)
        border[inside] = False
        yield from _compute(op, frame, cells, np.nonzero(border))
    cells.put(inside, frame[op.source])
    return cells.get()


@evaluates("tensor.concat")
def _concat(op: tensor.Concat, frame: Frame) -> Any:
    shapes = [frame.shape(value) for value in op.inputs]
    if len({shape[: op.dim] + shape[op.dim + 1 :] for shape in shapes}) > 1:
        raise Error(f"cannot join the shapes {', '.join(map(values.spell_shape, shapes))} along dimension {op.dim}")
    joined = values.move(lambda *parts: np.concatenate(parts, op.dim), *frame.all(op.inputs))
    values.check_fits(values.shape_of(joined, op.result.type), op.result.type)
    return joined


@evaluates("tensor.extract", batched=True)
def _extract(op: tensor.Extract, frame: Frame) -> Any:
    indices = tuple(frame.all(op.indices))
    values.check_indices(indices, frame.shape(op.tensor))
    return values.as_type(values.take(frame[op.tensor], indices), op.result.type)


@evaluates("tensor.insert")
def _insert(op: tensor.Insert, frame: Frame) -> Any:
    indices = tuple(frame.sizes(op.indices))
    values.check_indices(indices, frame.shape(op.dest))
    return values.replace(frame[op.dest], indices, frame.array(op.scalar))


def _coordinates(frame: Frame, indices: ir.Value, whole: ir.Value, dims: Sequence[int]) -> tuple[Any, ...]:
    table, shape = np.asarray(frame[indices]), frame.shape(whole)
    columns = tuple(table[..., i].astype(np.int64) for i in range(len(dims)))
    values.check_indices(columns, [shape[dim] for dim in dims])
    return columns


@evaluates("tensor.gather")
def _gather(op: tensor.Gather, frame: Frame) -> Any:
    dims, shape = op.gather_dims, frame.shape(op.source)
    columns = _coordinates(frame, op.indices, op.source, dims)
    picked = values.move(lambda array: np.moveaxis(array, dims, range(len(dims)))[columns], frame[op.source])
    if op.result.type.rank != columns[0].ndim + len(shape):
        return picked
    return values.move(lambda array: np.expand_dims(array, [columns[0].ndim + dim for dim in dims]), picked)


@evaluates("tensor.scatter")
def _scatter(op: tensor.Scatter, frame: Frame) -> Any:
    dims = op.scatter_dims
    columns = _coordinates(frame, op.indices, op.dest, dims)
    expected = [*columns[0].shape, *[size for i, size in enumerate(frame[op.dest].shape) if i not in dims]]
    slices.check_same_count(frame[op.source].shape, expected)

    def scatter(whole: Any, parts: Any) -> Any:
        whole = whole.copy()
        np.moveaxis(whole, dims, range(len(dims)))[columns] = parts.reshape(expected)
        return whole

    return values.move(scatter, frame[op.dest], frame[op.source])


@evaluates("tensor.cast")
def _cast(op: tensor.Cast, frame: Frame) -> Any:
    values.check_fits(frame.shape(op.source), op.result.type)
    return frame[op.source]


@elementwise("tensor.bitcast")
def _bitcast(op: ir.Operation, source: ir.Type, result: ir.Type) -> Kernel:
    return floats.bitcast(source, result)


@evaluates("tensor.dim")
def _dim(op: tensor.Dim, frame: Frame) -> int:
    return slices.dimension(frame.shape(op.source), frame[op.index])


@evaluates("tensor.rank")
def _rank(op: tensor.Rank, frame: Frame) -> int:
    return len(frame.shape(op.tensor))


def _reshaped(op: ir.Operation, frame: Frame, sizes: Sequence[int]) -> Any:
    slices.check_same_count(frame.shape(op.operands[0]), sizes)
    values.check_fits(sizes, op.result.type)
    return values.reshape(frame[op.operands[0]], (*sizes, *values.lanes_of(op.result.type)))


@evaluates("tensor.reshape")
def _reshape(op: tensor.Reshape, frame: Frame) -> Any:
    return _reshaped(op, frame, np.asarray(frame[op.shape]).tolist())


@evaluates("tensor.collapse_shape")
def _collapse(op: tensor.CollapseShape, frame: Frame) -> Any:
    return _reshaped(op, frame, slices.collapsed(frame.shape(op.source), op.reassociation))


@evaluates("tensor.expand_shape")
def _expand(op: tensor.ExpandShape, frame: Frame) -> Any:
    return _reshaped(op, frame, slices.expanded(op, frame))


@evaluates("tensor.extract_slice")
def _extract_slice(op: tensor.ExtractSlice, frame: Frame) -> Any:
    offsets, sizes, strides = slices.slice_of(op, frame, frame.shape(op.source))
    part = values.take(frame[op.source], slices.numpy_index(offsets, sizes, strides))
    return values.reshape(part, (*[sizes[i] for i in op.kept_dims], *values.lanes_of(op.result.type)))


@Contribution.register(tensor.ParallelInsertSlice)
def _insertion(op: tensor.InsertSlice, frame: Frame) -> tuple[ir.Value, Any, Any]:
    offsets, sizes, strides = slices.slice_of(op, frame, frame.shape(op.dest))
    values.check_same_shape(frame.shape(op.source), [sizes[i] for i in op.kept_dims])
    part = values.reshape(frame[op.source], (*sizes, *values.lanes_of(op.dest.type)))
    return op.dest, slices.numpy_index(offsets, sizes, strides), part


@evaluates("tensor.insert_slice")
def _insert_slice(op: tensor.InsertSlice, frame: Frame) -> Any:
    _, index, part = _insertion(op, frame)
    return values.replace(frame[op.dest], index, part)
