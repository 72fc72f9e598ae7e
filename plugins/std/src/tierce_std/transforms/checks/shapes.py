"""The checks that memrefs and tensors have in common: on sizes, slices, casts and reshapes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tierce import ir
from tierce_std.dialects import arith, indexing, scf
from tierce_std.dialects.indexing import D0, D1, D2
from tierce_std.dialects.mixed import Size, SliceLike, as_value
from tierce_std.transforms.checks.checker import Checker

_MAX_ELEMENTS = 2.0**56  # more than any address space holds, yet far from overflowing a count of bytes


def _rank_of(b: Checker, value: ir.Value, rank_op: type[ir.Operation]) -> Size:
    return value.type.rank if isinstance(value.type, ir.ShapedType) else b(rank_op(value))


def _dim_at(b: Checker, value: ir.Value, position: Size) -> ir.Value:
    """The size of a dimension that may be known only at run time, of a value that may be unranked."""
    return b(indexing.DIM_OPS[type(value.type)](value, as_value(b, position)))


def check_sizes(b: Checker, sizes: Sequence[Size]) -> None:
    """For a new array."""
    conditions = [b.at_most(0, size) for size in sizes]
    for position, (size, condition) in enumerate(zip(sizes, conditions, strict=True)):
        b.check(condition, f"has the negative size {{}} in dimension {position}", size)
    if all(condition is True for condition in conditions):
        return
    total = arith.constant(b, 1.0, ir.f64)  # as a float the product cannot wrap round to something small
    for size in sizes:
        total = b(arith.MulF(b(arith.SIToFP(b(arith.IndexCast(as_value(b, size), ir.i64)), ir.f64)), total))
    fits = b(arith.CmpF(total, arith.constant(b, _MAX_ELEMENTS, ir.f64), "olt"))
    b.check(fits, f"has sizes {'x'.join(['{}'] * len(sizes))}, which are too large to allocate", *sizes)


def check_same_sizes(b: Checker, found: Sequence[Size], wanted: Sequence[Size], subject: str, other: str) -> None:
    for position, (one, two) in enumerate(zip(found, wanted, strict=True)):
        b.check(b.equal(one, two), f"{subject} has size {{}} in dimension {position}, but {other} has {{}}", one, two)


def check_same_shape(b: Checker, source: ir.Value, target: ir.Value, rank_op: type[ir.Operation]) -> None:
    if isinstance(source.type, ir.ShapedType) and isinstance(target.type, ir.ShapedType):
        check_same_sizes(b, indexing.sizes_of(b, source), indexing.sizes_of(b, target), "source", "the target")
        return
    ranks = _rank_of(b, source, rank_op), _rank_of(b, target, rank_op)
    b.check(b.equal(*ranks), "source has rank {}, but the target has {}", *ranks)
    if 0 not in ranks:
        with b.each_point(ranks[:1]) as (position,):
            one, two = _dim_at(b, source, position), _dim_at(b, target, position)
            b.check(b.equal(one, two), "source has size {} in dimension {}, but the target has {}", one, position, two)


def check_dim(b: Checker, op: ir.Operation, rank_op: type[ir.Operation]) -> None:
    source, position = op.operands
    if not indexing.measured_dim(op.result):
        rank = _rank_of(b, source, rank_op)
        b.check(b.within(position, rank), "asks for dimension {}, but the rank is {}", position, rank)


def check_cast(b: Checker, source: ir.Value, type: ir.Type, rank_op: type[ir.Operation]) -> None:
    if not isinstance(type, ir.ShapedType):
        return
    rank = _rank_of(b, source, rank_op)
    b.check(b.equal(rank, type.rank), "source has rank {}, but the result type has {}", rank, type.rank)
    for position, stated in enumerate(type.shape):
        if stated != ir.DYNAMIC:
            size = b.dim(source, position) if isinstance(rank, int) else _dim_at(b, source, position)
            message = f"source has size {{}} in dimension {position}, but the result type has {stated}"
            b.check(b.equal(size, stated), message, size)


def check_slice(b: Checker, op: SliceLike, whole: ir.Value) -> None:
    for position, (offset, size, stride) in enumerate(zip(op.offsets, op.sizes, op.strides, strict=True)):
        extent = b.dim(whole, position)
        starts = b.within(offset, extent, inclusive=True)
        if b.solver.constant(stride) == 1:
            room = indexing.apply(b, D0 - D1, [extent, offset])
            inside = b.all(starts, b.within(size, room, inclusive=True))
        else:
            last = indexing.apply(b, D0 + (D1 - 1) * D2, [offset, size, stride])
            # Without this the last index could overflow and land in bounds.
            modest = b.all(b.at_most(size, extent), b.at_most(stride, extent))
            modest = b.all(modest, b.at_most(indexing.apply(b, -D0, [extent]), stride))
            modest = b.any(modest, b.at_most(size, 1), b.equal(stride, 0))
            ends = b.all(b.within(offset, extent), b.within(last, extent), modest)
            inside = b.all(starts, b.at_most(0, size), b.any(ends, b.equal(size, 0)))
        message = f"offset {{}}, size {{}} and stride {{}} are out of bounds for dimension {position} of size {{}}"
        b.check(inside, message, offset, size, stride, extent)


def check_expansion(op: Any, b: Checker) -> None:
    sizes = op.sizes
    check_sizes(b, sizes)
    for position, group in enumerate(op.reassociation):
        size, parts = b.dim(op.source, position), [sizes[each] for each in group]
        message = f"cannot expand dimension {position} of size {{}} into {'x'.join(['{}'] * len(parts))}"
        b.check(b.equal(size, indexing.product(b, parts)), message, size, *parts)


def _product(b: Checker, count: Size, factor: Callable[[Size], Size]) -> Size:
    if isinstance(count, int):
        return indexing.product(b, [factor(position) for position in range(count)])
    one = as_value(b, 1)
    loop = b.insert(scf.For.build(as_value(b, 0), count, one, [one]))
    with b.at(loop.body.block), b.scope():
        b.insert(scf.Yield([b(arith.MulI(loop.iter_args[0], as_value(b, factor(loop.induction_variable))))]))
    return loop.result


def check_reshape(b: Checker, op: ir.Operation, read_op: type[ir.Operation], rank_op: type[ir.Operation]) -> None:
    """`read_op` takes the shape operand and a list of indices."""
    (source, shape), type = op.operands, op.result.type

    def listed_size(position: Size) -> Size:
        size = b(read_op(shape, [as_value(b, position)]))
        size = size if size.type is ir.index else b(arith.IndexCast(size, ir.index))
        b.check(b.at_most(0, size), "has the negative size {} in dimension {}", size, position)
        if isinstance(type, ir.ShapedType) and isinstance(position, int) and type.shape[position] != ir.DYNAMIC:
            message = "shape has size {} in dimension {}, but the result type has {}"
            b.check(b.equal(size, type.shape[position]), message, size, position, type.shape[position])
        return size

    before = _product(b, _rank_of(b, source, rank_op), lambda position: _dim_at(b, source, position))
    after = _product(b, b.dim(shape, 0), listed_size)
    b.check(b.equal(before, after), "source has {} elements, but the new shape has {}", before, after)
