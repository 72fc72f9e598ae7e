"""Reorders the loops of a structured op."""

from collections.abc import Sequence

from tierce import ir
from tierce.rewrite import Rewriter
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms import remaking
from tierce_linalg.transforms.generalize import generalize


def interchange(op: linalg.Structured, permutation: Sequence[int], rewriter: Rewriter) -> linalg.Generic:
    """Make loop `permutation[i]` the i-th. A named op becomes a generic."""
    order, count = list(permutation), len(op.iterator_types)
    if sorted(order) != list(range(count)):
        raise op.error(f"has {count} loops, of which {order} is no permutation")
    generic = generalize(op, rewriter)
    moved = [ir.AffineDim(order.index(loop)) for loop in range(count)]
    generic.indexing_maps = tuple(remaking.substitute(map, moved, count) for map in generic.indexing_maps)
    generic.iterator_types = tuple(generic.iterator_types[loop] for loop in order)
    remaking.reindex(generic.index_ops(), moved, count, rewriter)
    rewriter.modified(generic)
    return generic
