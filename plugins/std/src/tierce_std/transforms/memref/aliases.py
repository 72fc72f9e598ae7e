"""From accesses through views to accesses of what is viewed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from tierce import ir
from tierce.interfaces import Interface
from tierce.rewrite import Pattern, Rewriter, apply_patterns, pattern
from tierce_std.dialects import affine, indexing, memref
from tierce_std.dialects.memref.indices import is_indexable, source_indices
from tierce_std.dialects.memref.patterns import compose_subviews
from tierce_std.dialects.mixed import as_value
from tierce_std.transforms.affine.lowering import PlainAccess


class Addressing(NamedTuple):
    """The names of an op's fields for a memref and its indices, and how many innermost dimensions it runs along."""

    memref: str
    indices: str = "indices"
    span: int = 0


Addressed = Interface[Callable[[Any], Addressing | None]]("addressed")
"""For an op that accesses a memref from given indices on, and whose meaning does not depend on its sizes."""

Addressed.register(memref.Access, memref.Prefetch)(lambda _: Addressing("memref"))


def _keeps_innermost(view: ir.Operation | ir.Block, span: int) -> bool:
    """Whether an access can go through a view whose last `span` dimensions it runs along."""
    if not span:
        return is_indexable(view)
    if not isinstance(view, memref.SubView):
        return False
    rank = view.source.type.rank
    return view.kept_dims[-span:] == list(range(rank - span, rank)) and set(view.static_strides[-span:]) == {1}


@pattern(ir.Operation)
def _fold_into_access(op: ir.Operation, rewriter: Rewriter) -> None:
    describe = Addressed.of(op)
    fields = describe(op) if describe else None
    if fields and _keeps_innermost(view := getattr(op, fields.memref).owner, fields.span):
        indices = source_indices(rewriter, view, getattr(op, fields.indices))
        setattr(op, fields.indices, [as_value(rewriter, index) for index in indices])
        setattr(op, fields.memref, view.source)
        rewriter.modified(op)
        rewriter.erase_if_dead(view)


@pattern(affine.Load, affine.Store)
def _fold_into_affine_access(op: affine.Access, rewriter: Rewriter) -> None:
    view = op.memref.owner
    if not is_indexable(view):
        return
    indices = source_indices(rewriter, view, indexing.apply_map(rewriter, op.map, op.indices))
    op.memref, composition = view.operands[0], indexing.Composition()
    if bound := composition.bind([composition.of(index) for index in indices], op.parent, strict=True):
        op.map, op.indices = bound
        rewriter.modified(op)
    elif plain := PlainAccess.of(op):  # the view's offsets are no affine dims or symbols
        rewriter.replace(op, plain(op, [as_value(rewriter, index) for index in indices]))
    for each in (*(index.owner for index in indices if not isinstance(index, int)), view):
        rewriter.erase_if_dead(each)


def fold_memref_alias_ops(op: ir.Operation) -> None:
    """Make loads and stores address the memref under subviews, reshapes and transposes."""
    apply_patterns(op, [_fold_into_access, _fold_into_affine_access, Pattern((memref.SubView,), compose_subviews)])
