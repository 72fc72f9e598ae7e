"""How the tensor ops that measure, cast, slice or reshape work on buffers: as views, where they can."""

from __future__ import annotations

from itertools import pairwise

from tierce import ir
from tierce.ir import DYNAMIC
from tierce_std.dialects import indexing, memref
from tierce_std.dialects.mixed import Groups, as_value
from tierce_tensor.dialects import tensor
from tierce_tensor.transforms.bufferizable import reads_for_result, reads_nothing, rule
from tierce_tensor.transforms.bufferize import memory
from tierce_tensor.transforms.bufferize.liveness import Liveness
from tierce_tensor.transforms.bufferize.places import Buffer, Part
from tierce_tensor.transforms.bufferize.state import State, Uniform


@rule(tensor.Dim, reads=reads_nothing)
def _dim(op: tensor.Dim, state: State) -> None:
    if (measured := indexing.measured_dim(op.result)) and op.source in state.uniform:
        state.replace_result(op, as_value(state.b, state.uniform[op.source].sizes[measured[1]]))
    elif measured:
        state.replace_result(op, as_value(state.b, indexing.dim(state.b, state.read(op.source).memref, measured[1])))
    else:
        state.replace_result(op, state.b(memref.Dim(state.read(op.source).memref, op.index)))


@rule(tensor.Rank, reads=reads_nothing)
def _rank(op: tensor.Rank, state: State) -> None:
    state.replace_result(op, state.b(memref.Rank(state.read(op.tensor).memref)))


@rule(tensor.Cast, reads=reads_for_result)
def _cast(op: tensor.Cast, state: State) -> None:
    type = op.result.type
    if (uniform := state.uniform.get(op.source)) and isinstance(type, ir.TensorType):
        state.uniform[op.result] = uniform
        return
    source, places = state.pass_on(op.source)
    state.replace(op, Buffer(memory.cast_to_shape(state.b, source, type), places))


def view_of_slice(op: tensor.Slice, whole: Buffer, state: State) -> Buffer:
    view = memref.SubView.build(whole.memref, op.offsets, op.sizes, op.strides, dropped=op.dropped_dims)
    return whole.sliced(state.b.insert(view).result, state.liveness.box(op))


def _reads_slice(op: tensor.ExtractSlice, position: int, liveness: Liveness) -> Part | bool:
    part = Part(within=liveness.box(op))  # asked for in any case, as the box is kept for the forward walk
    return liveness.is_read(op.result) and part


@rule(tensor.ExtractSlice, reads=_reads_slice)
def _extract_slice(op: tensor.ExtractSlice, state: State) -> None:
    if uniform := state.uniform.get(op.source):
        state.uniform[op.result] = Uniform(op.kept_sizes, uniform.element)
    else:
        state.replace(op, view_of_slice(op, state.read(op.source), state))


def _reads_round_slice(op: tensor.InsertSlice, position: int, liveness: Liveness) -> Part | bool:
    if position == 0:
        return True
    # What the next insertion of a chain replaces is not needed either.
    later = liveness.reads.get(op.result, ())
    return Part(hole=liveness.box(op), more_holes=later[0].part if len(later) == 1 else None)


def is_in_place(op: tensor.SliceInsertion, whole: Buffer, state: State) -> bool:
    """Whether what the op inserts was computed in the very slice that it goes to."""
    source = state.buffers.get(op.source)
    return source is not None and source.is_same(whole.sliced(whole.memref, state.liveness.box(op)))


@rule(tensor.InsertSlice, reads=_reads_round_slice)
def _insert_slice(op: tensor.InsertSlice, state: State) -> None:
    whole = state.buffers.get(op.dest)
    if whole is None or not is_in_place(op, whole, state):
        whole = state.write(op, 1, within=state.liveness.box(op), unaffected=[0])
        state.copy_all([(op.source, view_of_slice(op, whole, state))])
    state.replace(op, whole)


def _is_collapsible(type: ir.MemRefType, groups: Groups) -> bool:
    """Whether every group is sure to be contiguous."""
    if type.layout is None:
        return True
    shape, strides = type.shape, memref.layout_of(type).strides
    pairs = (pair for group in groups for pair in pairwise(position for position in group if shape[position] != 1))
    return all(
        DYNAMIC not in (strides[inner], shape[inner]) and strides[outer] == strides[inner] * shape[inner]
        for outer, inner in pairs
    )


@rule(tensor.CollapseShape, reads=reads_for_result)
def _collapse(op: tensor.CollapseShape, state: State) -> None:
    if uniform := state.uniform.get(op.source):
        sizes = [indexing.product(state.b, [uniform.sizes[each] for each in group]) for group in op.reassociation]
        state.uniform[op.result] = Uniform(sizes, uniform.element)
        return
    source = state.read(op.source)
    if not _is_collapsible(source.memref.type, op.reassociation):
        source = state.duplicate(source, state.liveness.is_read(op.result))
    view = state.b.insert(memref.CollapseShape.build(source.memref, op.reassociation))
    state.replace(op, source.reshaped(view.result))


@rule(tensor.ExpandShape, reads=reads_for_result)
def _expand(op: tensor.ExpandShape, state: State) -> None:
    if uniform := state.uniform.get(op.source):
        state.uniform[op.result] = Uniform(op.sizes, uniform.element)
        return
    source, pairs = state.read(op.source), zip(op.result.type.shape, op.sizes, strict=True)
    sizes = [as_value(state.b, size) if static == DYNAMIC else static for static, size in pairs]
    view = state.b.insert(memref.ExpandShape.build(source.memref, op.reassociation, sizes))
    state.replace(op, source.reshaped(view.result))


@rule(tensor.Reshape)
def _reshape(op: tensor.Reshape, state: State) -> None:
    source = state.contiguous(state.pass_on(op.source))
    shape = state.contiguous(state.read(op.shape))
    view = state.b.insert(memref.Reshape(source.memref, shape.memref, memory.buffer_type(op.result.type)))
    state.replace(op, source.reshaped(view.result))
