"""The tensor ops whose results are constants, or values that already exist."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.interfaces import Fold, Folded
from tierce.ir.elements import storage_bytes
from tierce_std.dialects import indexing
from tierce_std.dialects.mixed import as_size
from tierce_tensor.dialects import tensor

Constants = Sequence[ir.Attribute | None]


def _is_whole(op: tensor.Slice, whole: ir.Value) -> bool:
    if op.slice_type is not op.whole_type or any(op.static_offsets) or set(op.static_strides) - {1}:
        return False
    pairs = enumerate(op.sizes)
    return all(isinstance(size, int) or indexing.measured_dim(size) == (whole, axis) for axis, size in pairs)


def _is_static(type: ir.Type) -> bool:
    return isinstance(type, ir.TensorType) and type.is_static and type.size > 0


Fold.register(tensor.Dim)(indexing.fold_dim)
Fold.register(tensor.Rank)(indexing.fold_rank)


@Fold.register(tensor.Cast, tensor.Bitcast, tensor.CollapseShape, tensor.ExpandShape)
def _unchanged(op: ir.Operation, constants: Constants) -> Folded:
    source, inner = op.operands[0], op.operands[0].owner
    if (
        source.type is not op.result.type
        and isinstance(op, tensor.Cast | tensor.Bitcast)
        and isinstance(inner, type(op))
    ):
        return inner.source
    return source  # a fold to a value of another type is ignored


@Fold.register(tensor.CollapseShape, tensor.ExpandShape, tensor.Reshape, tensor.ExtractSlice)
def _of_constant(op: ir.Operation, constants: Constants) -> Folded | None:
    source, type = constants[0], op.result.type
    if not (isinstance(source, ir.DenseElementsAttr) and _is_static(type)):
        return None
    # A constant that has other users would be stored twice.
    alone = source.type.size == type.size and set(op.operands[0].users) == {op}
    reshapes = alone and not isinstance(op, tensor.ExtractSlice)
    return ir.DenseElementsAttr(type, source.data) if source.is_splat or reshapes else None


@Fold.register(tensor.Splat, tensor.FromElements)
def _of_constants(op: ir.Operation, constants: Constants) -> Folded | None:
    scalars = [each for each in constants if isinstance(each, ir.IntegerAttr | ir.FloatAttr)]
    known = len(scalars) == len(constants) and _is_static(op.result.type)
    return ir.DenseElementsAttr.of(op.result.type, scalars) if known else None


def _flat_position(op: tensor.Extract) -> int | None:
    """The row-major number of the element, if that is known."""
    if (indices := op.constant_indices()) is None:
        return None
    strides = ir.row_major_strides(op.whole_type.shape)
    return sum(index * stride for index, stride in zip(indices, strides, strict=True))


@Fold.register(tensor.Extract)
def _known_element(op: tensor.Extract, constants: Constants) -> Folded | None:
    source, elements = op.tensor.owner, constants[0]
    if isinstance(source, tensor.Splat):
        return source.input
    if isinstance(source, tensor.Insert) and list(map(as_size, source.indices)) == list(map(as_size, op.indices)):
        return source.scalar
    if isinstance(source, tensor.FromElements) and (position := _flat_position(op)) is not None:
        return source.elements[position]
    if isinstance(elements, ir.DenseElementsAttr) and not elements.is_splat:
        if (position := _flat_position(op)) is None:
            return None
        width = storage_bytes(op.result.type)
        elements = ir.DenseElementsAttr(elements.type, elements.data[position * width : (position + 1) * width])
    return ir.uniform_scalar(elements)


@Fold.register(tensor.ExtractSlice)
def _known_slice(op: tensor.ExtractSlice, constants: Constants) -> Folded | None:
    if isinstance(inserted := op.source.owner, tensor.InsertSlice) and op.has_box_of(inserted):
        return inserted.source
    return op.source if _is_whole(op, op.source) else None


@Fold.register(tensor.InsertSlice)
def _idle_insertion(op: tensor.InsertSlice, constants: Constants) -> Folded | None:
    if _is_whole(op, op.dest):
        return op.source
    return op.dest if op.replaces(op.source) or 0 in op.static_sizes else None


@Fold.register(tensor.Pad)
def _no_padding(op: tensor.Pad, constants: Constants) -> Folded | None:
    return None if op.nofold or any(op.static_low + op.static_high) else op.source


@Fold.register(tensor.Concat)
def _one_input(op: tensor.Concat, constants: Constants) -> Folded | None:
    return op.inputs[0] if len(op.inputs) == 1 else None
