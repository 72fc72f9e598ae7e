"""The `Vectorization` interface, and the step that replaces an op through it."""

from collections.abc import Sequence
from typing import Any

from tierce import ir
from tierce.interfaces import Interface
from tierce.rewrite import Builder, Rewriter
from tierce_linalg.transforms.building import in_place_of
from tierce_std.dialects.mixed import Size

VectorSizes = Sequence[int] | None
"""None stands for the op's own static sizes."""


class Vectorizer:
    """Subclass this and register an instance: `Vectorization.register(MyOp)(MyVectorizer())`."""

    def refusal(self, op: Any, sizes: VectorSizes) -> str | None:
        """Why vectors of these sizes cannot do the op's work; None if they can."""
        raise NotImplementedError

    def extents(self, op: Any, b: Builder) -> Sequence[Size]:
        """What each vector size must cover."""
        raise NotImplementedError

    def build(self, op: Any, b: Builder, sizes: VectorSizes) -> Sequence[ir.Value]:
        """The values that replace the op's results."""
        raise NotImplementedError

    def replace(self, op: ir.Operation, rewriter: Rewriter, sizes: VectorSizes = None) -> Sequence[ir.Value]:
        if reason := self.refusal(op, sizes):
            raise op.error(f"cannot be vectorized: {reason}")
        values = self.build(op, in_place_of(op, rewriter), sizes)
        rewriter.replace(op, values)
        return values


Vectorization = Interface[Vectorizer]("vectorization")
_NO_VECTORIZER = "it is not a structured op, a pad, a pack or an insertion"


def why_not_vectorizable(op: ir.Operation, sizes: VectorSizes = None) -> str | None:
    """Why `vectorize` would refuse, or None if it would not."""
    vectorizer = Vectorization.of(op)
    return vectorizer.refusal(op, sizes or None) if vectorizer else _NO_VECTORIZER


def vectorize(op: ir.Operation, rewriter: Rewriter, vector_sizes: VectorSizes = None) -> Sequence[ir.Value]:
    """Replace an op, and give the values that stand for its results.

    There is a vector size for each loop of a structured op, or else for each dimension of a pad's result, of the
    packed side of a pack or unpack, or of an insertion's source. They default to the static sizes. Where they are
    larger, or the op's sizes are dynamic, the spare lanes are masked off; the caller vouches that dynamic sizes do
    not exceed them.
    """
    vectorizer = Vectorization.of(op)
    if vectorizer is None:
        raise op.error(f"cannot be vectorized: {_NO_VECTORIZER}")
    return vectorizer.replace(op, rewriter, vector_sizes or None)
