"""From the indices of an element in a view to its indices in the memref that is viewed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeGuard

from tierce import ir
from tierce.rewrite import Builder
from tierce_std.dialects import indexing
from tierce_std.dialects.indexing import D0, D1, D2
from tierce_std.dialects.memref import views
from tierce_std.dialects.mixed import Size


def _through_expansion(b: Builder, view: views.ExpandShape, indices: Sequence[Size]) -> list[Size]:
    found, sizes = [], view.sizes
    for group in view.reassociation:
        total: Size = 0
        for position in group:
            total = indexing.apply(b, D0 * D1 + D2, [total, sizes[position], indices[position]])
        found.append(total)
    return found


def _through_collapse(b: Builder, view: views.CollapseShape, indices: Sequence[Size]) -> list[Size]:
    found: list[Size] = [0] * view.source.type.rank
    for group, index in zip(view.reassociation, indices, strict=True):
        rest = index
        for position in reversed(group[1:]):
            operands = [rest, indexing.dim(b, view.source, position)]
            found[position], rest = indexing.apply_map(b, ir.AffineMap.of(2, [D0 % D1, D0 // D1]), operands)
        found[group[0]] = rest
    return found


def _through_transpose(b: Builder, view: views.Transpose, indices: Sequence[Size]) -> list[Size]:
    return [index for _, index in sorted(zip(view.positions, indices, strict=True), key=lambda pair: pair[0])]


_THROUGH: dict[type, Callable[[Builder, Any, Sequence[Size]], list[Size]]] = {
    views.SubView: indexing.indices_in_whole,
    views.ExpandShape: _through_expansion,
    views.CollapseShape: _through_collapse,
    views.Transpose: _through_transpose,
}


def is_indexable(view: ir.Operation | ir.Block) -> TypeGuard[ir.Operation]:
    """Whether `source_indices` takes this op."""
    return type(view) in _THROUGH


def source_indices(b: Builder, view: ir.Operation, indices: Sequence[Size]) -> list[Size]:
    """The indices in a view's source of the element that has these in the view."""
    return _THROUGH[type(view)](b, view, indices)
