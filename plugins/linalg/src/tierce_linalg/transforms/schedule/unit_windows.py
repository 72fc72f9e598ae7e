"""Lowers the rank of a convolution or pooling, by dropping its loops of size 1."""

from __future__ import annotations

from contextlib import suppress

from tierce.diagnostics import Error
from tierce.ir import AffineDim
from tierce.rewrite import Rewriter
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.building import in_place_of
from tierce_linalg.transforms.generalize import generalize
from tierce_linalg.transforms.graph.unit_dims import drop_unit_loops
from tierce_linalg.transforms.specialize import specialize


def drop_unit_window(op: linalg.Structured, rewriter: Rewriter) -> linalg.Structured:
    """Replace an op on tensors with a smaller one, which is a named op if there is one that fits."""
    has_window = any(not isinstance(expr, AffineDim) for map in op.indexing_maps for expr in map.results)
    if not (has_window and op.results and 1 in op.static_loop_ranges()):
        raise op.error("cannot be decomposed: it is no convolution or pooling on tensors with a loop of size 1")
    generic = generalize(op, rewriter)
    smaller = drop_unit_loops(generic, in_place_of(generic, rewriter)) or generic
    with suppress(Error):
        return specialize(smaller, rewriter)
    return smaller
