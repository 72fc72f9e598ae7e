"""Hides ops from passes for a while, as ops of no dialect, so that a lowering takes only the others of its dialect."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tierce.builtin import unregistered
from tierce.ir import Operation, types_of
from tierce.rewrite import Rewriter


def _recast(op: Operation, cls: type[Operation]) -> None:
    regions = [region.take() for region in op.regions]
    rewriter = Rewriter.ahead_of(op)
    twin = cls.create(op.operands, types_of(op.results), op.attributes, regions, op.successors)
    rewriter.replace(op, rewriter.insert(twin))


@contextmanager
def hidden(module: Operation, ops: Sequence[Operation]) -> Iterator[None]:
    """Afterwards each, and any copy that a pass made of it, is a new op of its old class."""
    originals = {unregistered(f"hidden.{op.name}"): type(op) for op in ops}
    for op in ops:
        _recast(op, unregistered(f"hidden.{op.name}"))
    yield
    for op in module.walk() if originals else ():
        if type(op) in originals:
            _recast(op, originals[type(op)])
