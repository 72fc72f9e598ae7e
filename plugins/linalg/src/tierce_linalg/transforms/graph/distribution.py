"""`linalg-distribute-over-pieces`: the one elementwise op that reads a pad or concatenation reads its pieces."""

from __future__ import annotations

from tierce import ir
from tierce.effects import effects_of
from tierce.ir import AffineMap
from tierce.rewrite import Rewriter
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.analysis import generics
from tierce_linalg.transforms.graph.pieces import Piece, allocate, pieces_of
from tierce_tensor.dialects import tensor


def distribute_over_pieces(op: ir.Operation) -> None:
    """The padded or joined tensor is then never stored."""
    for inner in op.walk():
        pieces = pieces_of(inner)
        if pieces and len(uses := inner.result.uses()) == 1:
            user, position = uses[0]
            if generics.is_elementwise(user) and _can_split(user, position):
                _split(user, position, pieces)


def _can_split(op: linalg.Generic, position: int) -> bool:
    if op.reads(-1) or op.index_ops() or effects_of(op) != []:
        return False
    plain = all(map.positions() is not None for map in op.indexing_maps) and op.indexing_maps[position].is_permutation
    # It is better off as the epilogue of a reduction, or where it can write into another pad.
    fuses = any(isinstance(value.owner, linalg.Generic) and value.owner.reduction_dims for value in op.inputs)
    fuses |= any(isinstance(user, tensor.Pad | tensor.Concat) for user in op.result.users)
    return plain and generics.is_static(op) and position < len(op.inputs) and not fuses


def _box(piece: Piece, joined: AffineMap, map: AffineMap) -> tuple[list[int], list[int], list[int]]:
    """The offsets, sizes and strides of what is reached through `map` while a piece is read through `joined`."""
    dims = [joined.results.index(loop) for loop in map.results]
    offsets, sizes, strides = ([each[dim] for dim in dims] for each in (piece.offsets, piece.sizes, piece.strides))
    return offsets, sizes, strides


def _split(op: linalg.Generic, position: int, pieces: list[Piece]) -> None:
    """Replace an op with one for each piece of its operand at `position`."""
    b, joined, joined_map = Rewriter.ahead_of(op), op.operands[position].owner, op.indexing_maps[position]
    whole = allocate(b, op.result.type)
    for piece in pieces:
        operands, maps = [*op.inputs, whole], list(op.indexing_maps)
        for i, map in enumerate(op.indexing_maps):
            if i == position:
                operands[i] = piece.value
                maps[i] = map if linalg.is_array(piece.value) else AffineMap.of(map.dims, ())
            elif map.results:
                operands[i] = b.insert(tensor.ExtractSlice.build(operands[i], *_box(piece, joined_map, map))).result
        part = b.insert(linalg.Generic.build(operands[:-1], operands[-1:], maps, op.iterator_types, op.body.clone()))
        whole = b.insert(tensor.InsertSlice.build(part.result, whole, *_box(piece, joined_map, maps[-1]))).result
    b.replace(op, whole)
    b.erase_if_dead(joined)
