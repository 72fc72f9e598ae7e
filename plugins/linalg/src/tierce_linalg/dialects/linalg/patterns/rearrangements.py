"""Patterns that compose or cancel transposes, broadcasts, packs and unpacks."""

from __future__ import annotations

from tierce import ir
from tierce.interfaces import Canonicalize
from tierce.rewrite import Rewriter
from tierce_linalg.dialects import linalg
from tierce_std.dialects import mixed


@Canonicalize.register(linalg.Transpose)
def _compose_transposes(op: linalg.Transpose, rewriter: Rewriter) -> None:
    if isinstance(inner := op.input.owner, linalg.Transpose):
        order = [inner.permutation[position] for position in op.permutation]
        rewriter.replace(op, linalg.Transpose.build(inner.input, op.init, order))


@Canonicalize.register(linalg.Broadcast)
def _compose_broadcasts(op: linalg.Broadcast, rewriter: Rewriter) -> None:
    if isinstance(inner := op.input.owner, linalg.Broadcast):
        kept = [position for position in range(op.init.type.rank) if position not in op.dimensions]
        added = sorted([*op.dimensions, *(kept[position] for position in inner.dimensions)])
        rewriter.replace(op, linalg.Broadcast.build(inner.input, op.init, added))


def _layout(op: linalg.Relayout) -> tuple[object, ...]:
    return op.inner_dims_pos, op.outer_order, [mixed.as_size(tile) for tile in op.tiles]


@Canonicalize.register(linalg.Relayout)
def _cancel_relayouts(op: linalg.Relayout, rewriter: Rewriter) -> None:
    inner = op.source.owner
    if not isinstance(inner, linalg.Relayout) or type(inner) is type(op) or _layout(inner) != _layout(op):
        return
    # Padding that is dropped and then added again may differ, and a dynamic unpack may drop more than was added.
    if isinstance(op, linalg.Pack):
        cancels = op.padding_value is None
    else:
        cancels = all(op.dest.type.shape[position] != ir.DYNAMIC for position in op.inner_dims_pos)
    if cancels and inner.source.type is op.result.type:
        rewriter.replace(op, inner.source)


@Canonicalize.register(linalg.Pack)
def _drop_unneeded_padding(op: linalg.Pack, rewriter: Rewriter) -> None:
    pairs = zip((op.source.type.shape[at] for at in op.inner_dims_pos), op.static_inner_tiles, strict=True)
    if op.padding_value and all(ir.DYNAMIC not in (size, tile) and size % tile == 0 for size, tile in pairs):
        op.padding_value = None
        rewriter.modified(op)
