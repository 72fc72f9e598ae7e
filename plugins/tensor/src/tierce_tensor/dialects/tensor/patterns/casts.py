"""The canonical patterns of casts, and of the ops that can look through one or ask a tensor's producer its size."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.interfaces import Canonicalize
from tierce.ir import DYNAMIC
from tierce.rewrite import Rewriter
from tierce_std.dialects import indexing
from tierce_tensor.dialects import tensor
from tierce_tensor.dialects.tensor.casting import is_as_static, replace_through_cast, without_cast
from tierce_tensor.dialects.tensor.sizes import loop_init


def set_operand(op: ir.Operation, position: int, value: ir.Value, rewriter: Rewriter) -> None:
    """Change an operand, if it is another, and drop what only the old one needed."""
    if (old := op.operands[position]) is not value:
        op.set_operand(position, value)
        rewriter.modified(op)
        rewriter.erase_if_dead(old.owner)


def _is_implied(middle: ir.Type, by: Sequence[ir.Type]) -> bool:
    """Whether a cast between two types says all that a detour through `middle` does, as that is checked at run time."""
    ends = [type.shape for type in by if isinstance(type, ir.TensorType)]
    if len(ends) == 2 and not ir.compatible_shapes(*ends):
        return False
    if not isinstance(middle, ir.TensorType):
        return True
    return bool(ends) and all(size in (DYNAMIC, *known) for size, *known in zip(middle.shape, *ends, strict=True))


@Canonicalize.register(tensor.Cast)
def _simplify_cast(op: tensor.Cast, rewriter: Rewriter) -> None:
    inner, type = op.source.owner, op.result.type
    if isinstance(inner, tensor.Empty) and is_as_static(type, op.source.type):
        sizes = [size if known == DYNAMIC else known for size, known in zip(inner.sizes, type.shape, strict=True)]
        rewriter.replace(op, tensor.Empty.build(sizes, type.element, type.encoding))
    elif isinstance(inner, tensor.Cast) and _is_implied(op.source.type, by=(inner.source.type, type)):
        rewriter.replace(op, tensor.Cast(inner.source, type))


@Canonicalize.register(tensor.Bitcast)
def _bitcast_of_bitcast(op: tensor.Bitcast, rewriter: Rewriter) -> None:
    inner = op.source.owner
    if (
        isinstance(inner, tensor.Bitcast)
        and ir.with_element(inner.source.type, op.source.type.element) is op.source.type
    ):
        set_operand(op, 0, inner.source, rewriter)


Canonicalize.register(tensor.Dim)(indexing.size_from_producer)


@Canonicalize.register(tensor.Dim)
def _size_of_carried(op: tensor.Dim, rewriter: Rewriter) -> None:
    if isinstance(op.source.owner, ir.Block) and indexing.measured_dim(op.result) and (init := loop_init(op.source)):
        set_operand(op, 0, init, rewriter)


@Canonicalize.register(tensor.Dim, tensor.Rank, tensor.Extract)
def _look_through_cast(op: ir.Operation, rewriter: Rewriter) -> None:
    source = op.operands[0]
    if isinstance(cast := source.owner, tensor.Cast) and isinstance(source.type, ir.UnrankedTensorType):
        if getattr(cast.source.type, "rank", 1) or isinstance(op, tensor.Rank):
            set_operand(op, 0, cast.source, rewriter)
    else:
        set_operand(op, 0, without_cast(source), rewriter)


@Canonicalize.register(tensor.Insert)
def _insert_before_cast(op: tensor.Insert, rewriter: Rewriter) -> None:
    if (dest := without_cast(op.dest)) is not op.dest:
        replace_through_cast(op, tensor.Insert(op.scalar, dest, op.indices), rewriter)
