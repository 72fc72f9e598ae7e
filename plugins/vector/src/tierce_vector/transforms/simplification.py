"""Patterns that tidy what vectorisation leaves: they raise contractions and simplify transfers and shapes."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.dialect import Elementwise
from tierce.ir import AffineMap
from tierce.rewrite import Rewriter, pattern
from tierce_std.dialects import arith
from tierce_vector.dialects import vector


def _is_masked(op: ir.Operation) -> bool:
    return isinstance(op.parent_op, vector.Mask)


@pattern(vector.MultiDimReduction)
def _raise_contraction(op: vector.MultiDimReduction, b: Rewriter) -> None:
    product, rank = op.source.owner, op.source.type.rank
    if op.kind != "add" or not op.reduction_dims or _is_masked(op) or not isinstance(product, arith.MulF | arith.MulI):
        return
    kept = [dim for dim in range(rank) if dim not in op.reduction_dims]
    maps = [AffineMap.identity(rank), AffineMap.identity(rank), AffineMap.projection(rank, kept)]
    kinds = ["parallel" if dim in kept else "reduction" for dim in range(rank)]
    b.replace(op, vector.Contraction(*product.operands, op.acc, maps, kinds, "add", op.result.type))


def _loops_before_rearrangement(op: vector.Contraction, side: int) -> Sequence[int] | None:
    """The loops that would index the source of the transpose or broadcast that makes one factor."""
    positions = op.positions()
    producer, loops = op.operands[side].owner, positions[side]
    if isinstance(producer, vector.Transpose):
        return [loops[dim] for dim in ir.inverse_permutation(producer.permutation)]
    if not isinstance(producer, vector.Broadcast) or not (shape := vector.shape_of(producer.source.type)):
        return None
    added, is_stretched = set(loops[: -len(shape)]), shape != producer.result.type.shape[-len(shape) :]
    # A loop that this factor loses must be a parallel one of the other.
    return None if is_stretched or not added <= set(positions[1 - side]) & set(positions[2]) else loops[-len(shape) :]


@pattern(vector.Contraction)
def _absorb_rearrangement(op: vector.Contraction, b: Rewriter) -> None:
    """The maps can say what a transpose or a broadcast of an operand does."""
    if _is_masked(op):
        return
    for side in (0, 1):
        if (loops := _loops_before_rearrangement(op, side)) is None:
            continue
        producer = op.operands[side].owner
        assert isinstance(producer, ir.Operation)
        maps = list(op.indexing_maps)
        maps[side] = AffineMap.projection(len(op.iterator_types), loops)
        op.set_operand(side, producer.operands[0])
        op.indexing_maps = tuple(maps)
        b.modified(op)
        b.erase_if_dead(producer)
        return


TO_CONTRACTION = [_raise_contraction, _absorb_rearrangement]


@pattern(vector.Contraction)
def fold_extensions(op: vector.Contraction, b: Rewriter) -> None:
    """A contraction widens its operands itself."""
    lhs, rhs = op.lhs.owner, op.rhs.owner
    if not isinstance(lhs, arith.ExtF | arith.ExtSI) or not isinstance(rhs, type(lhs)):
        return
    if lhs.operands[0].type.element is rhs.operands[0].type.element:
        op.set_operands([lhs.operands[0], rhs.operands[0], op.acc])
        b.modified(op)
        b.erase_if_dead(lhs)
        b.erase_if_dead(rhs)


def _memory_order(op: vector.Transfer) -> list[int] | None:
    """The vector's dimensions in the order of the base's, if that is another and none is broadcast."""
    dims = [dim for dim in op.base_dims if dim is not None]
    if _is_masked(op) or len(dims) != op.vector_type.rank or dims == sorted(dims) or any(op.vector_type.scalable):
        return None
    return sorted(range(len(dims)), key=dims.__getitem__)


def _reorder(op: vector.Transfer, order: Sequence[int]) -> tuple[AffineMap, list[bool]]:
    map = op.permutation_map
    return AffineMap(op.base.type.rank, 0, tuple(map.results[i] for i in order)), [op.in_bounds[i] for i in order]


@pattern(vector.TransferRead)
def read_in_order(op: vector.TransferRead, b: Rewriter) -> None:
    if order := _memory_order(op):
        type = op.vector_type.with_shape(op.vector_type.shape[dim] for dim in order)
        read = b(vector.TransferRead.build(op.base, op.indices, op.padding, type, *_reorder(op, order), op.mask))
        b.replace(op, vector.Transpose(read, ir.inverse_permutation(order)))


@pattern(vector.TransferWrite)
def write_in_order(op: vector.TransferWrite, b: Rewriter) -> None:
    if order := _memory_order(op):
        value = b(vector.Transpose(op.value, order))
        b.replace(op, b.insert(vector.TransferWrite.build(value, op.base, op.indices, *_reorder(op, order), op.mask)))


@pattern(vector.Mask)
def mask_transfer(op: vector.Mask, b: Rewriter) -> None:
    """A transfer takes its mask as an operand."""
    block = op.regions[0].block
    inner = block.first
    if isinstance(inner, vector.Transfer) and not inner.mask and len(op.operands) == 1:
        inner.mask = op.operands[0]
        b.replace(op, b.inline_body(block, ()))


@pattern(ir.Operation)
def drop_leading_unit_dims(op: ir.Operation, b: Rewriter) -> None:
    type = op.results[0].type if Elementwise in op.traits and len(op.results) == 1 else None
    if not isinstance(type, ir.VectorType) or type.rank < 2 or type.shape[0] != 1 or any(type.scalable):
        return
    operands = [
        b(vector.ShapeCast(value, value.type.with_shape(type.shape[1:])))
        if isinstance(value.type, ir.VectorType)
        else value
        for value in op.operands
    ]
    smaller = b(op.create(operands, [type.with_shape(type.shape[1:])], dict(op.attributes)))
    b.replace(op, vector.ShapeCast(smaller, type))
