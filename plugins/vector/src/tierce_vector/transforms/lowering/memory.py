"""Patterns that turn loads, stores, gathers and scatters into ones of a single contiguous row, or of scalars.

A memref gives each element whole bytes, and as many as its alignment asks for, while a vector packs its elements.
Where the two differ, as for i1, i4 or i24, a row moves one element at a time, and so does one that is strided.
"""

from typing import Any

from tierce import ir
from tierce.rewrite import Builder, Pattern, Rewriter
from tierce_std.dialects import arith, memref, mixed
from tierce_std.dialects.mixed import Size
from tierce_vector.dialects import vector
from tierce_vector.dialects.vector import patterns as canonical
from tierce_vector.dialects.vector.queries import Position, extract, positions
from tierce_vector.transforms.lowering.lanes import (
    Address,
    Values,
    along,
    for_lanes,
    load_lanes,
    offset_indices,
    store_lanes,
)
from tierce_vector.transforms.lowering.rows import (
    Replacement,
    assemble,
    intersect,
    lowering,
    mask_of,
    operand_rows,
    poison,
    shifted,
)


def padded_width(width: int) -> int:
    """The bits that a number takes in memory: a power of two, and at least a byte."""
    return max(8, 1 << (width - 1).bit_length())


def is_contiguous(base: ir.MemRefType) -> bool:
    """Whether a run of elements along the last dimension lies in memory as it would in a vector."""
    layout, element = base.strided(), base.element
    if layout is None or layout.strides[-1:] not in ((), (1,)):
        return False
    return not isinstance(element, ir.IntegerType | ir.FloatType) or element.width == padded_width(element.width)


@lowering(vector.Load, vector.Store)
def _whole_element(op: vector.Load | vector.Store, b: Rewriter) -> Replacement:
    """An access to one element of the memref, be that a vector or the scalar of a 0-D vector."""
    type = op.vector_type
    whole = op.base.type.element is type
    if not whole and type.rank:
        return None
    if isinstance(op, vector.Load):
        return b(vector.Broadcast(b(memref.Load(op.base, op.indices)), type))
    return b.insert(memref.Store(op.value if whole else extract(b, op.value, ()), op.base, op.indices)).results


@lowering(vector.Load, vector.Store, vector.MaskedRead, vector.MaskedWrite, vector.Gather, vector.Scatter)
def _row_by_row(op: Any, b: Rewriter) -> Replacement:
    type, rank, is_indexed = op.vector_type, op.base.type.rank, isinstance(op, vector.Gather | vector.Scatter)
    if type.rank <= 1 or mask_of(op) or not isinstance(op.base.type, ir.MemRefType):
        return None
    if not is_indexed and rank < type.rank:
        raise op.error(f"cannot find the rows of {type} in a memref of rank {rank}")
    # The alignment is that of the first row only.
    attributes = {key: value for key, value in op.attributes.items() if key != "alignment" or is_indexed}

    def access(position: Position) -> ir.Operation:
        operands = operand_rows(b, op, position)
        part = op.create(operands, [vector.part_type(type, type.rank - 1)] * len(op.results), dict(attributes))
        if not is_indexed:
            part.indices = offset_indices(b, op.indices, range(rank - type.rank, rank), position)
        inserted: ir.Operation = b.insert(part)
        return inserted

    if op.results:
        return assemble(b, type, lambda position: access(position).result)
    for position in positions(type.shape[:-1]):
        access(position)
    return ()


@lowering(vector.Gather)
def _masked_gather(op: vector.Gather, b: Rewriter) -> Replacement:
    if not op.is_masked:
        return None
    gather = op.clone()
    gather.mask = intersect(b, op.mask, mask_of(op)) or op.mask
    return b(gather)


def _gathered(b: Builder, op: vector.Gather | vector.Scatter) -> Address:
    def address(lane: Size) -> Values:
        offset = b(vector.Extract.build(op.indices, [lane]))
        offset = offset if offset.type is ir.index else b(arith.IndexCast(offset, result=ir.index))
        return along(b, op.offsets, -1)(offset)

    return address


def _needs_lanes(op: vector.Access) -> bool:
    base = op.base.type
    return isinstance(base, ir.MemRefType) and not is_contiguous(base) and base.element is op.vector_type.element


@lowering(vector.Load, vector.Store, vector.MaskedLoad, vector.MaskedStore, vector.Gather, vector.Scatter)
def _lane_by_lane(op: Any, b: Rewriter) -> Replacement:
    if op.vector_type.rank != 1 or not _needs_lanes(op):
        return None
    address = _gathered(b, op) if isinstance(op, vector.Gather | vector.Scatter) else along(b, op.indices, -1)
    mask = getattr(op, "mask", None)
    if op.results:
        return load_lanes(b, op.base, address, mask, op.pass_thru if mask else poison(b, op.result.type))
    store_lanes(b, op.base, address, mask, op.value)
    return ()


@lowering(vector.ExpandLoad, vector.CompressStore)
def _packed_lanes(op: vector.ExpandLoad | vector.CompressStore, b: Rewriter) -> Replacement:
    if op.mask.type.rank != 1 or not _needs_lanes(op):
        return None

    def step(lane: Size, state: Values) -> Values:
        indices = [*op.indices[:-1], state[0]] if op.indices else []
        following = shifted(b, state[0], 1)
        if isinstance(op, vector.ExpandLoad):
            return [following, b(vector.Insert.build(b(memref.Load(op.base, indices)), state[1], [lane]))]
        b.insert(memref.Store(b(vector.Extract.build(op.value, [lane])), op.base, indices))
        return [following]

    first = op.indices[-1] if op.indices else mixed.as_value(b, 0)
    filled = [op.pass_thru] if isinstance(op, vector.ExpandLoad) else []
    return for_lanes(b, op.mask.type.size, op.mask, [first, *filled], step)[1:]


@lowering(memref.Load, memref.Store)
def _through_type_cast(op: Any, b: Rewriter) -> Replacement:
    """In memory a vector's rows are padded to their alignment, which those of the memref under the view are not."""
    cast, type = op.memref.owner, op.memref.type.element
    if not isinstance(cast, vector.TypeCast) or not vector.shape_of(type) or vector.shape_of(cast.memref.type.element):
        return None
    indices = [*op.indices, *[mixed.as_value(b, 0)] * type.rank]
    if op.results:
        return b.insert(vector.Load(cast.memref, indices, result=type)).results
    return b.insert(vector.Store(op.value, cast.memref, indices)).results


MEMORY = [
    Pattern((vector.MaskedRead,), canonical.unmask_load),
    Pattern((vector.MaskedWrite,), canonical.unmask_store),
    Pattern((vector.MaskedWrite, vector.Scatter), canonical.drop_empty_write),
    _whole_element,
    _masked_gather,
    _row_by_row,
    _lane_by_lane,
    _packed_lanes,
    _through_type_cast,
]
