"""Rewrites named ops as the `linalg.generic` that they stand for."""

from tierce import ir
from tierce.rewrite import Rewriter
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.building import copy_discardable


def as_generic(op: linalg.Structured) -> linalg.Generic:
    """A detached generic that takes over the body of `op`, which must then go."""
    generic = linalg.Generic.build(op.inputs, op.inits, op.indexing_maps, op.iterator_types, op.body.take())
    generic.location = op.location
    copy_discardable(op, generic)
    return generic


def generalize(op: linalg.Structured, rewriter: Rewriter) -> linalg.Generic:
    """Replace a structured op with a generic one, unless it is that already."""
    if isinstance(op, linalg.Generic):
        return op
    with rewriter.before(op):
        generic = rewriter.insert(as_generic(op))
    rewriter.replace(op, generic.results)
    return generic


def generalize_named_ops(op: ir.Operation) -> None:
    """Rewrite every named op as a `linalg.generic`."""
    rewriter = Rewriter()
    for each in op.walk(linalg.Structured):
        generalize(each, rewriter)
