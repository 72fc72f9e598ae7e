"""Patterns that turn ops which only move elements into extracts, inserts and 1-D shuffles."""

from collections.abc import Sequence
from functools import cache

from tierce import ir
from tierce.dialect import Elementwise
from tierce.rewrite import Builder, Pattern, Rewriter
from tierce_vector.dialects import vector
from tierce_vector.dialects.vector import patterns as canonical
from tierce_vector.dialects.vector.queries import Position, extract, flat_index, positions
from tierce_vector.transforms.lowering.rows import (
    Lane,
    Replacement,
    Rows,
    assemble,
    from_lanes,
    from_scalars,
    lowering,
    operand_rows,
    pick,
    poison,
    row_type,
    transposed,
)

# Below this many rows or columns, picking each result row on its own takes no more shuffles than the network.
_SMALLEST_NETWORK = 4


@lowering(vector.Broadcast)
def _broadcast(op: vector.Broadcast, b: Rewriter) -> Replacement:
    type, shape = op.result.type, vector.shape_of(op.source.type)
    if shape and type.rank > 1 and all(isinstance(user, vector.Transpose) for user in op.result.users):
        return None  # they take it apart, and lowering it first would hide it from them
    if type.rank <= 1 and not isinstance(op.source.type, ir.VectorType):
        return None

    @cache
    def source_row(position: Position) -> ir.Value:
        if shape and shape[-1:] == type.shape[-1:]:
            return extract(b, op.source, position)
        element = extract(b, op.source, (*position, 0) if shape else position)
        return b(vector.Broadcast(element, row_type(type)))

    def row(position: Position) -> ir.Value:
        kept = position[type.rank - len(shape) :]
        return source_row(tuple(0 if size == 1 else index for index, size in zip(kept, shape)))

    return assemble(b, type, row)


@lowering(vector.ShapeCast)
def _shape_cast(op: vector.ShapeCast, b: Rewriter) -> Replacement:
    return from_lanes(b, op.result.type, Rows(b, op.source).lanes())


def _transpose_rows(b: Builder, rows: Sequence[ir.Value]) -> list[list[Lane]]:
    """The columns of a 2-D tile.

    Riffling the two halves of the tile doubles each element's row-major number, modulo the last. With 2^k rows,
    k riffles therefore leave it in column-major order, each by one shuffle for each row.
    """
    count, width = len(rows), rows[0].type.size
    if min(count, width) < _SMALLEST_NETWORK:
        return [[(row, column) for row in rows] for column in range(width)]
    stages = (count - 1).bit_length()
    height = 1 << stages
    lanes = [(rows[min(number, count - 1)], column) for number in range(height) for column in range(width)]
    for stage in range(stages):
        if stage:
            built = [pick(b, lanes[start : start + width]) for start in range(0, len(lanes), width)]
            lanes = [(row, column) for row in built for column in range(width)]
        lanes = [lane for pair in zip(lanes[: len(lanes) // 2], lanes[len(lanes) // 2 :]) for lane in pair]
    return [lanes[start : start + count] for start in range(0, len(lanes), height)]


@lowering(vector.Transpose)
def _transpose_broadcast(op: vector.Transpose, b: Rewriter) -> Replacement:
    """Transpose before repeating, when there is less to move, and often nothing."""
    broadcast = op.vector.owner
    if not isinstance(broadcast, vector.Broadcast) or not (shape := vector.shape_of(broadcast.source.type)):
        return None
    type, shape = broadcast.source.type, (1,) * (op.result.type.rank - len(shape)) + shape
    moved = [dim for dim in op.permutation if shape[dim] != 1]
    squeezed = b(vector.ShapeCast(broadcast.source, type.with_shape(size for size in shape if size != 1)))
    value = transposed(b, squeezed, [sorted(moved).index(dim) for dim in moved])
    value = b(vector.ShapeCast(value, type.with_shape(shape[dim] for dim in op.permutation)))
    return b(vector.Broadcast(value, op.result.type))


@lowering(vector.Transpose)
def _transpose(op: vector.Transpose, b: Rewriter) -> Replacement:
    type, rows, back = op.result.type, Rows(b, op.vector), ir.inverse_permutation(op.permutation)
    across = op.permutation[-1]  # the operand's dimension that the result's rows run along

    @cache
    def columns(before: Position, after: Position) -> list[list[Lane]]:
        return _transpose_rows(b, [rows[(*before, index, *after)] for index in range(type.shape[-1])])

    def row(position: Position) -> ir.Value:
        origin = tuple((*position, 0)[i] for i in back)
        if across == type.rank - 1:
            return rows[origin[:-1]]
        return pick(b, columns(origin[:across], origin[across + 1 : -1])[origin[-1]])

    return assemble(b, type, row)


def _moved(position: Position, offsets: Sequence[int]) -> Position:
    return tuple(index + offset for index, offset in zip(position, (*offsets, *[0] * len(position))))


@lowering(vector.ExtractStridedSlice)
def _extract_slice(op: vector.ExtractStridedSlice, b: Rewriter) -> Replacement:
    rows, offsets, type = Rows(b, op.source), op.offsets, op.result.type
    return from_lanes(b, type, [rows.lane(_moved(position, offsets)) for position in positions(type.shape)])


@lowering(vector.InsertStridedSlice)
def _insert_slice(op: vector.InsertStridedSlice, b: Rewriter) -> Replacement:
    whole, part, (*offsets, start) = op.dest, op.value.type, op.offsets
    width, leading = whole.type.shape[-1], (0,) * (whole.type.rank - part.rank)
    for position in positions(part.shape[:-1]):
        target, row = _moved(leading + position, offsets), extract(b, op.value, position)
        if row.type.size != width:
            old = extract(b, op.dest, target)
            row = pick(b, [(row, i - start) if 0 <= i - start < row.type.size else (old, i) for i in range(width)])
        whole = b(vector.Insert.build(row, whole, target))
    return whole


@lowering(vector.Interleave)
def _interleave(op: vector.Interleave, b: Rewriter) -> Replacement:
    pairs = zip(Rows(b, op.lhs).lanes(), Rows(b, op.rhs).lanes())
    return from_lanes(b, op.result.type, [lane for pair in pairs for lane in pair])


@lowering(vector.Deinterleave)
def _deinterleave(op: vector.Deinterleave, b: Rewriter) -> Replacement:
    lanes = Rows(b, op.source).lanes()
    return [from_lanes(b, op.res1.type, lanes[first::2]) for first in (0, 1)]


@lowering(vector.Shuffle)
def _shuffle(op: vector.Shuffle, b: Rewriter) -> Replacement:
    if op.v1.type.rank == 1 and op.v1.type is op.v2.type:
        return None
    lanes, type = Rows(b, op.v1).lanes() + Rows(b, op.v2).lanes(), op.result.type
    run = type.size // len(op.mask)
    return from_lanes(b, type, [lanes[max(index, 0) * run + i] for index in op.mask for i in range(run)])


@lowering(vector.FromElements)
def _from_elements(op: vector.FromElements, b: Rewriter) -> Replacement:
    type, elements = op.result.type, op.elements
    if type.rank <= 1:
        return None

    def row(position: Position) -> ir.Value:
        start = flat_index(position, type.shape)
        return from_scalars(b, row_type(type), elements[start : start + type.shape[-1]])

    return assemble(b, type, row)


@lowering(vector.ToElements)
def _to_elements(op: vector.ToElements, b: Rewriter) -> Replacement:
    if op.source.type.rank <= 1:
        return None
    rows = (extract(b, op.source, position) for position in positions(op.source.type.shape[:-1]))
    return [element for row in rows for element in b.values(vector.ToElements(row))]


def _row_by_row(op: ir.Operation, b: Rewriter) -> Replacement:
    """An op that treats each row on its own, as one op for each row. Scalar operands go to every one."""
    shape = vector.shape_of(op.results[0].type)
    if len(shape) <= 1:
        return None
    results, types = [poison(b, value.type) for value in op.results], [row_type(value.type) for value in op.results]
    for position in positions(shape[:-1]):
        operands = operand_rows(b, op, position)
        rows = b.values(op.create(operands, types, dict(op.attributes)))
        results = [b(vector.Insert.build(row, whole, position)) for row, whole in zip(rows, results)]
    return results


@lowering(ir.Operation)
def _elementwise(op: ir.Operation, b: Rewriter) -> Replacement:
    return _row_by_row(op, b) if Elementwise in op.traits and op.results else None


POSITIONS = [
    Pattern((vector.Extract, vector.Insert), canonical.make_position_static),
    Pattern((vector.Extract,), canonical.extract_from_origin),
]
"""Every other table needs these, to cancel the extracts of one op against the inserts of the one before."""
BROADCASTS = [_broadcast]
RESHAPES = [_shape_cast]
TRANSPOSES = [
    Pattern((vector.Transpose,), canonical.merge_transposes),
    Pattern((vector.Transpose,), canonical.rearrange_splat),
    _transpose_broadcast,
    _transpose,
]
SLICES = [_extract_slice, _insert_slice]
SHUFFLES = [_interleave, _deinterleave, _shuffle]
ELEMENTS = [_from_elements, _to_elements]
ROWWISE = [lowering(vector.BitCast, vector.FMA)(_row_by_row)]
ELEMENTWISE = [_elementwise]
"""Unrolls the n-D elementwise ops of any dialect, for targets that have no n-D values."""
