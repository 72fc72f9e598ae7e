"""How the tensor ops that make new elements work on buffers: they allocate one and fill it, or put that off."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

from tierce import ir
from tierce.builtin import UnrealizedConversionCast
from tierce_std.dialects import arith, indexing, memref
from tierce_std.dialects.mixed import Size, as_value
from tierce_std.transforms.scf.nests import each_point
from tierce_tensor.dialects import tensor
from tierce_tensor.transforms.bufferizable import rule
from tierce_tensor.transforms.bufferize import memory
from tierce_tensor.transforms.bufferize.places import Buffer
from tierce_tensor.transforms.bufferize.state import State, Uniform


@rule(tensor.Empty)
def _empty(op: tensor.Empty, state: State) -> None:
    state.uniform[op.result] = Uniform(op.sizes)


@rule(tensor.Splat)
def _splat(op: tensor.Splat, state: State) -> None:
    state.uniform[op.result] = Uniform(op.sizes, op.input)


@rule(tensor.FromElements)
def _from_elements(op: tensor.FromElements, state: State) -> None:
    type = op.result.type
    buffer = state.allocate(type, type.shape)
    indices = [as_value(state.b, index) for index in range(max(type.shape, default=0) if op.elements else 0)]
    for element, at in zip(op.elements, product(*(indices[:size] for size in type.shape)), strict=True):
        state.b.insert(memref.Store(element, buffer.memref, at))
    state.replace(op, buffer)


def _evaluate(op: ir.Operation, state: State, target: Buffer, uppers: Sequence[Size], lowers: Sequence[Size]) -> None:
    """Store what the op's body gives at each position of a box."""
    with each_point(state.b, uppers, lowers) as at:
        (element,) = state.b.clone_body(op.regions[0].block, at)
        state.b.insert(memref.Store(element, target.memref, at))


@rule(tensor.Generate)
def _generate(op: tensor.Generate, state: State) -> None:
    state.rewrite_regions(op)
    state.finish(op)
    buffer = state.allocate(op.result.type, op.sizes)
    _evaluate(op, state, buffer, op.sizes, ())
    state.replace(op, buffer)


def _copy_into(state: State, value: ir.Value, whole: Buffer, offsets: Sequence[Size], sizes: Sequence[Size]) -> None:
    if 0 not in sizes:
        view = state.b.insert(memref.SubView.build(whole.memref, offsets, sizes))
        state.copy_all([(value, Buffer(view.result, whole.places))])


@rule(tensor.Pad)
def _pad(op: tensor.Pad, state: State) -> None:
    if op.source.type.element is not op.result.type.element:  # as upstream's does, the verifier lets this pass
        raise op.error("cannot be bufferized: its source and its result have different element types")
    state.rewrite_regions(op)
    state.finish(op)
    b, low, high, inner = state.b, op.low, op.high, state.sizes(op.source)
    ends = [indexing.total(b, *pair) for pair in zip(low, inner, strict=True)]
    sizes = [indexing.total(b, *pair) for pair in zip(ends, high, strict=True)]
    buffer = state.allocate(op.result.type, sizes)
    # The padding is two slabs for each dimension, less what those of earlier dimensions have covered.
    for axis in range(len(sizes)):
        for amount, start, stop in ((low[axis], 0, low[axis]), (high[axis], ends[axis], sizes[axis])):
            if amount != 0:
                lowers = [*low[:axis], start, *[0] * (len(sizes) - axis - 1)]
                _evaluate(op, state, buffer, [*ends[:axis], stop, *sizes[axis + 1 :]], lowers)
    _copy_into(state, op.source, buffer, low, inner)
    state.replace(op, buffer)


@rule(tensor.Concat)
def _concat(op: tensor.Concat, state: State) -> None:
    axis, pieces = op.dim, [state.sizes(value) for value in op.inputs]
    starts: list[Size] = [0]
    for sizes in pieces:
        starts.append(indexing.total(state.b, starts[-1], sizes[axis]))
    buffer = state.allocate(op.result.type, [*pieces[0][:axis], starts[-1], *pieces[0][axis + 1 :]])
    for value, sizes, start in zip(op.inputs, pieces, starts, strict=False):
        _copy_into(state, value, buffer, [start if each == axis else 0 for each in range(len(sizes))], sizes)
    state.replace(op, buffer)


@rule(tensor.Bitcast)
def _bitcast(op: tensor.Bitcast, state: State) -> None:
    b, source, type = state.b, state.read(op.source).memref, op.result.type
    if isinstance(type, ir.TensorType):
        buffer = _with_same_bits(state, memory.cast_to_shape(b, source, type), type.element)
    elif isinstance(source.type, ir.MemRefType):
        ranked, places = _with_same_bits(state, source, type.element)
        buffer = Buffer(memory.cast_to_shape(b, ranked, type), places)
    else:  # with no rank to make loops for, the elements are laid in a row
        packed = memory.allocate_unranked(b, source)
        b.insert(memref.Copy(source, packed.result))
        flat, places = _with_same_bits(state, packed.source, type.element)
        buffer = Buffer(b.insert(memref.Reshape(flat, packed.shape, memory.buffer_type(type))).result, places)
    state.replace(op, buffer)


def _with_same_bits(state: State, source: ir.Value, element: ir.Type) -> Buffer:
    """A new buffer with the bits of a ranked memref as elements of another type."""
    b, sizes = state.b, indexing.sizes_of(state.b, source)
    buffer = state.allocate(ir.TensorType(source.type.shape, element), sizes)
    with each_point(b, sizes) as at:
        b.insert(memref.Store(_same_bits(state, b(memref.Load(source, at)), element), buffer.memref, at))
    return buffer


def _same_bits(state: State, value: ir.Value, type: ir.Type) -> ir.Value:
    """arith takes only signless integers, so a sign is added or dropped by a conversion cast."""
    signless = ir.IntegerType(ir.bit_width(type))
    for wanted in (signless, type):
        if value.type is not wanted:
            signed = any(ir.has_sign(each) for each in (value.type, wanted))
            value = state.b(
                UnrealizedConversionCast([value], [wanted]) if signed else arith.Bitcast(value, result=wanted)
            )
    return value
