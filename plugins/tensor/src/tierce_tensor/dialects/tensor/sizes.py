"""The sizes of tensors in terms of the operands of the ops that make them."""

from __future__ import annotations

from tierce import ir
from tierce.rewrite import Builder
from tierce_std.dialects import indexing, scf
from tierce_std.dialects.indexing import Sizes
from tierce_std.dialects.mixed import Size
from tierce_tensor.dialects import tensor
from tierce_tensor.dialects.destination import is_tensor, tied_init


def loop_init(value: ir.Value) -> ir.Value | None:
    """The init behind a result or carried argument of an `scf.for` or `scf.forall`, if it always has its shape."""
    owner = value.owner
    loop = owner.parent_op if isinstance(owner, ir.Block) else owner
    is_argument = loop is not owner  # these come after the induction variables
    if isinstance(loop, scf.Forall):
        return loop.shared_outs[value.index - loop.rank if is_argument else value.index]
    if isinstance(loop, scf.For):
        position = value.index - 1 if is_argument else value.index
        return loop.init_args[position] if keeps_shape(loop, position) else None
    return None


def keeps_shape(loop: scf.For, position: int) -> bool:
    """Whether a tensor that a loop carries is known to have the same shape in every iteration."""
    argument = loop.iter_args[position]
    return getattr(argument.type, "is_static", False) or _has_shape_of(loop.yielded[position], argument, loop)


def _has_shape_of(value: ir.Value, argument: ir.Value, loop: scf.For) -> bool:
    while value is not argument:
        if isinstance(op := value.owner, ir.Block) or not loop.contains(op):
            return False
        if isinstance(op, scf.If):
            ends = (region.block.terminator for region in op.regions)
            return all(_has_shape_of(end.operands[value.index], argument, loop) for end in ends)
        earlier = op.source if isinstance(op, tensor.Cast) else tied_init(value) or loop_init(value)
        if earlier is None:
            return False
        value = earlier
    return True


@Sizes.register(tensor.Insert, tensor.InsertSlice, scf.For, scf.Forall)
def size_of_init(op: ir.Operation, result: int, position: int, b: Builder) -> Size | None:
    """For an op whose result is an updated version of an operand."""
    if not is_tensor(value := op.results[result]):
        return None
    # A chain of updates may be longer than Python's stack is deep.
    while isinstance(value.owner, ir.Operation) and (earlier := tied_init(value) or loop_init(value)):
        value = earlier
    return None if value.owner is op else indexing.dim(b, value, position)


@Sizes.register(tensor.Empty, tensor.Splat, tensor.Generate, tensor.ExpandShape)
def _listed(
    op: tensor.Empty | tensor.Splat | tensor.Generate | tensor.ExpandShape, result: int, position: int, b: Builder
) -> Size:
    return op.sizes[position]


@Sizes.register(tensor.Cast, tensor.Bitcast)
def size_of_source(op: ir.Operation, result: int, position: int, b: Builder) -> Size | None:
    """For an op whose result has the shape of its first operand."""
    source = op.operands[0]
    return indexing.dim(b, source, position) if isinstance(source.type, ir.ShapedType) else None


@Sizes.register(tensor.ExtractSlice)
def _of_slice(op: tensor.ExtractSlice, result: int, position: int, b: Builder) -> Size:
    return op.kept_sizes[position]


@Sizes.register(tensor.CollapseShape)
def _of_collapse(op: tensor.CollapseShape, result: int, position: int, b: Builder) -> Size:
    return indexing.product(b, [indexing.dim(b, op.source, each) for each in op.reassociation[position]])


@Sizes.register(tensor.Pad)
def _of_pad(op: tensor.Pad, result: int, position: int, b: Builder) -> Size:
    return indexing.total(b, op.low[position], indexing.dim(b, op.source, position), op.high[position])


@Sizes.register(tensor.Concat)
def _of_concat(op: tensor.Concat, result: int, position: int, b: Builder) -> Size:
    if position == op.dim:
        return indexing.total(b, *(indexing.dim(b, value, position) for value in op.inputs))
    return indexing.dim(b, max(op.inputs, key=lambda value: value.type.shape[position]), position)
