"""How the tensor ops that address elements by their coordinates work on buffers: as loads and stores."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tierce import ir
from tierce.rewrite import Builder
from tierce_std.dialects import arith, indexing, memref
from tierce_std.dialects.mixed import as_value
from tierce_std.transforms.scf.nests import each_point
from tierce_tensor.dialects import tensor
from tierce_tensor.transforms.bufferizable import rule
from tierce_tensor.transforms.bufferize.state import State


@rule(tensor.Extract)
def _extract(op: tensor.Extract, state: State) -> None:
    uniform = state.uniform.get(op.tensor)
    known = state.element_of(uniform, op.result.type) if uniform else None
    state.replace_result(op, known or state.b.insert(memref.Load(state.read(op.tensor).memref, op.indices)).result)


@rule(tensor.Insert)
def _insert(op: tensor.Insert, state: State) -> None:
    buffer = state.write(op, 1)
    state.b.insert(memref.Store(op.scalar, buffer.memref, op.indices))
    state.replace(op, buffer)


@contextmanager
def _each_gathered(
    b: Builder, dims: Sequence[int], coordinates: ir.Value, whole: ir.Value, parts: ir.Value
) -> Iterator[tuple[list[ir.Value], list[ir.Value]]]:
    """Loop over `parts`, the slices of `whole` at `coordinates` along `dims`. Gives an element's indices in both."""
    batch = coordinates.type.rank - 1
    keeps_units = parts.type.rank == batch + whole.type.rank
    with each_point(b, indexing.sizes_of(b, parts)) as in_parts:
        in_whole = in_parts[batch:]
        for number, axis in enumerate(dims):
            coordinate = b(memref.Load(coordinates, [*in_parts[:batch], as_value(b, number)]))
            if coordinate.type is not ir.index:
                coordinate = b(arith.IndexCast(coordinate, result=ir.index))
            if keeps_units:
                in_whole[axis] = coordinate
            else:
                in_whole.insert(axis, coordinate)
        yield in_whole, in_parts


@rule(tensor.Gather)
def _gather(op: tensor.Gather, state: State) -> None:
    source, coordinates, dims = state.read(op.source).memref, state.read(op.indices).memref, op.gather_dims
    sizes = indexing.sizes_of(state.b, coordinates)[:-1]
    keeps_units = op.result.type.rank == len(sizes) + source.type.rank
    inner = enumerate(indexing.sizes_of(state.b, source))
    sizes += [1 if axis in dims else size for axis, size in inner if keeps_units or axis not in dims]
    buffer = state.allocate(op.result.type, sizes)
    with _each_gathered(state.b, dims, coordinates, source, buffer.memref) as (in_whole, in_parts):
        state.b.insert(memref.Store(state.b(memref.Load(source, in_whole)), buffer.memref, in_parts))
    state.replace(op, buffer)


@rule(tensor.Scatter)
def _scatter(op: tensor.Scatter, state: State) -> None:
    if op.result.type is not op.dest.type:  # as upstream's does, the verifier lets this pass
        raise op.error("cannot be bufferized: its result does not have the type of its destination")
    buffer = state.write(op, 1)
    coordinates, source = state.read(op.indices).memref, state.read(op.source).memref
    with _each_gathered(state.b, op.scatter_dims, coordinates, buffer.memref, source) as (in_whole, in_parts):
        state.b.insert(memref.Store(state.b(memref.Load(source, in_parts)), buffer.memref, in_whole))
    state.replace(op, buffer)
