"""Patterns that carry a `linalg.fill` through the ops which only move its elements."""

from __future__ import annotations

from tierce import ir
from tierce.interfaces import Canonicalize
from tierce.rewrite import Rewriter, constant_of
from tierce_linalg.dialects import linalg
from tierce_linalg.dialects.linalg.patterns.redundancy import overwrites
from tierce_tensor.dialects import tensor


def _same(value: ir.Value, other: ir.Value | None) -> bool:
    if other is None or value is other:
        return value is other
    constant = constant_of(value)
    return constant is not None and constant is constant_of(other)


@Canonicalize.register(tensor.Extract)
def _element_of_fill(op: tensor.Extract, rewriter: Rewriter) -> None:
    if isinstance(fill := op.operands[0].owner, linalg.Fill):
        rewriter.replace(op, fill.value)


@Canonicalize.register(tensor.CollapseShape, tensor.ExpandShape, tensor.ExtractSlice)
def _view_of_fill(op: ir.Operation, rewriter: Rewriter) -> None:
    if not isinstance(fill := op.operands[0].owner, linalg.Fill):
        return
    # Moving a fill into a loop is fusion's decision, and one with other users would be done twice.
    if not isinstance(op, tensor.ExtractSlice) or (len(fill.result.users) == 1 and fill.parent is op.parent):
        view = op.clone({fill.result: fill.inits[0]})
        rewriter.replace(op, linalg.Fill.build(fill.value, rewriter(view)))


@Canonicalize.register(tensor.Pad)
def _pad_of_fill(op: tensor.Pad, rewriter: Rewriter) -> None:
    if isinstance(fill := op.source.owner, linalg.Fill) and not op.nofold and _same(fill.value, op.padding_value):
        rewriter.replace(op, linalg.Fill.build(fill.value, tensor.empty_like(rewriter, op.result)))


@Canonicalize.register(linalg.Copy, linalg.Transpose, linalg.Broadcast, linalg.Relayout)
def _rearranged_fill(op: ir.Operation, rewriter: Rewriter) -> None:
    source, dest = op.operands[:2]
    if not isinstance(fill := source.owner, linalg.Fill) or fill.value.type is not dest.type.element:
        return
    if not isinstance(op, linalg.Pack) or op.padding_value is None or _same(fill.value, op.padding_value):
        rewriter.replace(op, linalg.Fill.build(fill.value, dest))


@Canonicalize.register(linalg.Structured)
def _overwritten_fill(op: linalg.Structured, rewriter: Rewriter) -> None:
    for number, init in enumerate(op.inits):
        if isinstance(fill := init.owner, linalg.Fill) and len(init.uses()) == 1 and overwrites(op, number):
            op.set_operand(len(op.inputs) + number, fill.inits[0])
            rewriter.modified(op)
            rewriter.erase(fill)
