"""Folds of vector ops: each finds that a result is a constant, or a value that already exists."""

import math
from collections.abc import Sequence
from typing import TypeGuard

from tierce import ir
from tierce.interfaces import Fold, Folded
from tierce.ir.elements import storage_bytes
from tierce_std.dialects import ub
from tierce_vector.dialects import vector
from tierce_vector.dialects.vector.queries import flat_index, is_static, trace, uniform_mask

Constants = Sequence[ir.Attribute | None]

# A chain of insertions copies its constant at each step.
_LARGEST_UPDATED_CONSTANT = 256


def _is_dense(constant: ir.Attribute | None) -> TypeGuard[ir.DenseElementsAttr]:
    return isinstance(constant, ir.DenseElementsAttr)


def _run_of(constant: ir.DenseElementsAttr, start: int, type: ir.Type) -> ir.Attribute:
    """The elements from `start` on, as a scalar or vector of `type`."""
    width, shape = storage_bytes(constant.type.element), vector.shape_of(type)
    data = constant.data if constant.is_splat else constant.data[start * width : (start + math.prod(shape)) * width]
    if isinstance(type, ir.VectorType):
        return ir.DenseElementsAttr.from_bytes(type, data)
    return ir.DenseElementsAttr(ir.VectorType((), type), data).stored()[0]


@Fold.register(vector.Broadcast, vector.ShapeCast, vector.Transpose, vector.ExtractStridedSlice, vector.Extract)
def _uniform_source(op: ir.Operation, constants: Constants) -> Folded | None:
    """However a splat or poison is rearranged, it stays one."""
    if constants[0] is ub.poison:
        return ub.poison
    if (scalar := ir.uniform_scalar(constants[0])) is None:
        return None
    type = op.result.type
    return ir.DenseElementsAttr.splat(type, scalar) if isinstance(type, ir.VectorType) else scalar


@Fold.register(
    vector.Broadcast, vector.ShapeCast, vector.BitCast, vector.ExtractStridedSlice, vector.InsertStridedSlice
)
def _same_type(op: ir.Operation, constants: Constants) -> Folded | None:
    return op.operands[0] if op.operands[0].type is op.result.type else None


@Fold.register(vector.ShapeCast, vector.BitCast)
def _cast_back(op: vector.ShapeCast | vector.BitCast, constants: Constants) -> Folded | None:
    inner = op.source.owner
    return inner.source if isinstance(inner, type(op)) and inner.source.type is op.result.type else None


@Fold.register(vector.ShapeCast)
def _reshaped_constant(op: vector.ShapeCast, constants: Constants) -> Folded | None:
    return _run_of(source, 0, op.result.type) if _is_dense(source := constants[0]) else None


@Fold.register(vector.Transpose)
def _identity_transpose(op: vector.Transpose, constants: Constants) -> Folded | None:
    return op.vector if list(op.permutation) == sorted(op.permutation) else None


@Fold.register(vector.Extract)
def _extract(op: vector.Extract, constants: Constants) -> Folded | None:
    position = op.static_position
    if vector.POISON in position:
        return ub.poison
    if not is_static(position):
        return None
    if _is_dense(source := constants[0]):
        return _run_of(source, flat_index(position, source.type.shape), op.result.type)
    if isinstance(op.source.owner, vector.Step) and position and op.result.type is ir.index:
        return ir.IntegerAttr(position[0], ir.index)
    value, rest = trace(op.source, position)
    return None if rest or value.type is not op.result.type else value


@Fold.register(vector.Insert)
def _insert(op: vector.Insert, constants: Constants) -> Folded | None:
    position, type = op.static_position, op.dest.type
    if vector.POISON in position:
        return ub.poison
    if op.value.type is type:
        return op.value
    taken = op.value.owner
    if isinstance(taken, vector.Extract) and taken.source is op.dest and taken.position == op.position:
        return op.dest
    value, dest = constants[:2]
    if not (_is_dense(dest) and is_static(position)) or type.scalable or type.size > _LARGEST_UPDATED_CONSTANT:
        return None
    if not isinstance(value, ir.DenseElementsAttr | ir.IntegerAttr | ir.FloatAttr):
        return None
    scalars, new = dest.scalars(), value.scalars() if isinstance(value, ir.DenseElementsAttr) else [value]
    start = flat_index(position, type.shape)
    scalars[start : start + len(new)] = new
    return ir.DenseElementsAttr.of(type, scalars)


@Fold.register(vector.FromElements)
def _from_elements(op: vector.FromElements, constants: Constants) -> Folded | None:
    scalars = [each for each in constants if isinstance(each, ir.IntegerAttr | ir.FloatAttr)]
    if len(scalars) == len(constants):
        return ir.DenseElementsAttr.of(op.result.type, scalars)
    taken = op.elements[0].owner
    return taken.source if isinstance(taken, vector.ToElements) and taken.results == op.operands else None


@Fold.register(vector.ToElements)
def _to_elements(op: vector.ToElements, constants: Constants) -> Sequence[Folded] | None:
    if _is_dense(source := constants[0]):
        return source.scalars()
    return made.elements if isinstance(made := op.source.owner, vector.FromElements) else None


@Fold.register(vector.Shuffle)
def _shuffle(op: vector.Shuffle, constants: Constants) -> Folded | None:
    if not op.v1.type.rank:
        return None
    mask, count = list(op.mask), op.v1.type.shape[0]
    if mask == list(range(count)):
        return op.v1
    if mask == list(range(count, count + op.v2.type.shape[0])):
        return op.v2
    first, second = constants
    if op.v1.type.rank == 1 and _is_dense(first) and _is_dense(second):
        scalars = first.scalars() + second.scalars()
        return ir.DenseElementsAttr.of(op.result.type, [scalars[index] for index in mask])
    return None


@Fold.register(vector.MaskedRead, vector.Gather)
def _nothing_read(op: vector.MaskedRead | vector.Gather, constants: Constants) -> Folded | None:
    return op.pass_thru if uniform_mask(op.mask) is False else None


def same_lanes(one: vector.Transfer, other: vector.Transfer) -> bool:
    """Whether two transfers, on tensors of one shape, touch the same elements from the same lanes."""
    return (
        one.indices == other.indices
        and one.permutation_map is other.permutation_map
        and one.vector_type is other.vector_type
        and one.mask is other.mask
        and not (one.is_masked or other.is_masked)
    )


@Fold.register(vector.TransferRead)
def _read_what_was_written(op: vector.TransferRead, constants: Constants) -> Folded | None:
    write = op.base.owner
    if isinstance(write, vector.TransferWrite) and same_lanes(op, write) and not op.mask:
        in_bounds = all(one or other for one, other in zip(op.in_bounds, write.in_bounds))
        return write.value if in_bounds else None
    return None


@Fold.register(vector.TransferWrite)
def _write_what_was_read(op: vector.TransferWrite, constants: Constants) -> Folded | None:
    read = op.value.owner
    unchanged = op.output and isinstance(read, vector.TransferRead) and read.base is op.base and same_lanes(op, read)
    return op.base if unchanged else None
