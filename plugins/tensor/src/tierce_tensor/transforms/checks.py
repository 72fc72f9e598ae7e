"""The run-time checks of the tensor ops, and of integer divisions of tensors."""

from __future__ import annotations

from tierce import ir
from tierce_std.dialects import arith, indexing
from tierce_std.dialects.mixed import Size, as_value
from tierce_std.transforms.checks import DIVISIONS, Checker, Checks, check_division, may_fault, shapes
from tierce_tensor.dialects import bufferization, tensor

Checks.register(tensor.Extract)(lambda op, b: b.check_indices(op.tensor, op.indices))
Checks.register(tensor.Insert)(lambda op, b: b.check_indices(op.dest, op.indices))
Checks.register(tensor.Empty, tensor.Splat, tensor.Generate)(lambda op, b: shapes.check_sizes(b, op.sizes))
Checks.register(tensor.Cast, tensor.Bitcast)(lambda op, b: shapes.check_cast(b, op.source, op.result.type, tensor.Rank))
Checks.register(tensor.Dim)(lambda op, b: shapes.check_dim(b, op, tensor.Rank))
Checks.register(tensor.ExtractSlice)(lambda op, b: shapes.check_slice(b, op, op.source))
Checks.register(tensor.ExpandShape)(shapes.check_expansion)
Checks.register(tensor.Reshape)(lambda op, b: shapes.check_reshape(b, op, tensor.Extract, tensor.Rank))
Checks.register(bufferization.AllocTensor)(lambda op, b: shapes.check_sizes(b, op.dynamic_sizes))
Checks.register(bufferization.MaterializeInDestination)(
    lambda op, b: shapes.check_same_shape(b, op.source, op.dest, tensor.Rank)
)


@Checks.register(tensor.SliceInsertion)
def _insertion(op: tensor.SliceInsertion, b: Checker) -> None:
    with b.before(op.anchor):
        shapes.check_slice(b, op, op.dest)
        shapes.check_same_sizes(b, indexing.sizes_of(b, op.source), op.kept_sizes, "source", "the slice")


def _check_stated(op: ir.Operation, b: Checker, position: int, size: Size) -> None:
    stated = op.result.type.shape[position]
    if stated != ir.DYNAMIC:
        b.check(b.equal(size, stated), f"gives size {{}} in dimension {position}, but its type has {stated}", size)


@Checks.register(tensor.Pad)
def _pad(op: tensor.Pad, b: Checker) -> None:
    for position, (low, high) in enumerate(zip(op.low, op.high, strict=True)):
        message = f"has negative padding in dimension {position}: low {{}}, high {{}}"
        b.check(b.all(b.at_most(0, low), b.at_most(0, high)), message, low, high)
        _check_stated(op, b, position, indexing.total(b, low, b.dim(op.source, position), high))


@Checks.register(tensor.Concat)
def _concat(op: tensor.Concat, b: Checker) -> None:
    joined, *others = (indexing.sizes_of(b, value) for value in op.inputs)
    for number, sizes in enumerate(others, 1):
        joined[op.dim] = sizes[op.dim] = indexing.total(b, joined[op.dim], sizes[op.dim])
        shapes.check_same_sizes(b, sizes, joined, f"operand #{number}", "the first")
    for position, size in enumerate(joined):
        _check_stated(op, b, position, size)


@Checks.register(tensor.Gather, tensor.Scatter)
def _coordinates(op: tensor.Gather | tensor.Scatter, b: Checker) -> None:
    whole, dims = (op.source, op.gather_dims) if isinstance(op, tensor.Gather) else (op.dest, op.scatter_dims)
    with b.each_point(indexing.sizes_of(b, op.indices)[:-1]) as point:
        for number, position in enumerate(dims):
            found = b(tensor.Extract(op.indices, [*point, as_value(b, number)]))
            b.check_range(whole, position, found if found.type is ir.index else b(arith.IndexCast(found, ir.index)))


@Checks.register(*DIVISIONS)
def _division(op: ir.Operation, b: Checker) -> None:
    if isinstance(op.result.type, ir.TensorType) and may_fault(op):
        with b.each_point(indexing.sizes_of(b, op.operands[0])) as point:
            lhs, rhs = (b(tensor.Extract(value, point)) for value in op.operands)
            check_division(b, op, lhs, rhs)
