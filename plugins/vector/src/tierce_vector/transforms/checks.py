"""The run-time checks of the vector ops, and of integer divisions of vectors. Lanes that are masked off pass."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from tierce import ir
from tierce_std.dialects import arith, indexing, memref
from tierce_std.dialects.indexing import D0, D1, D2
from tierce_std.dialects.mixed import Condition, Size, as_value
from tierce_std.transforms.checks import DIVISIONS, Checker, Checks, check_division, may_fault
from tierce_vector.dialects import vector


def _reduce(b: Checker, lanes: ir.Value, kind: str) -> ir.Value:
    if lanes.type.rank != 1:
        flat = ir.VectorType((lanes.type.size,), lanes.type.element, (0,) if lanes.type.scalable else ())
        lanes = b(vector.ShapeCast(lanes, flat))
    return b(vector.Reduction(lanes, None, kind, result=lanes.type.element))


def _splat(b: Checker, size: Size, like: ir.Value) -> ir.Value:
    return b(vector.Broadcast(as_value(b, size), like.type.with_element(ir.index)))


def _lengths(b: Checker, type: ir.VectorType) -> list[Size]:
    scale = b(vector.VectorScale()) if type.scalable else 1
    return [indexing.product(b, [size, scale]) if i in type.scalable else size for i, size in enumerate(type.shape)]


def _is_off(b: Checker, mask: ir.Value) -> ir.Value:
    return b(arith.XOrI(_reduce(b, mask, "or"), arith.constant(b, 1, ir.i1)))


def _check_lanes(b: Checker, positions: ir.Value, mask: ir.Value, size: Size, of: str) -> None:
    """Check that each lane that is on has a position below `size`."""
    outside = b(arith.AndI(mask, b(arith.CmpI(positions, _splat(b, size, mask), "uge"))))
    culprit = _reduce(b, b(arith.Select(outside, positions, _splat(b, 0, mask))), "maxui")
    b.check(_is_off(b, outside), f"index {{}} is out of bounds for {of} of size {{}}", culprit, size)


def _leading_counts(b: Checker, mask: ir.Value) -> Sequence[Size] | None:
    """How many lanes are on along each dimension, if they are a box that starts at the first."""
    op, lengths = mask.owner, _lengths(b, mask.type)
    if isinstance(op, vector.ConstantMask) and not mask.type.scalable:
        return op.mask_dim_sizes
    if isinstance(op, vector.CreateMask) and lengths:
        return [indexing.minimum(b, [D0, D1], pair) for pair in zip(op.sizes, lengths, strict=True)]
    return None


def _coordinates(b: Checker, type: ir.VectorType, axis: int) -> ir.Value:
    """Each lane's position along one dimension."""
    type = type.with_element(ir.index)
    if type.rank == 1:
        return b(vector.Step(type))
    inner = math.prod(type.shape[axis + 1 :])
    values = (lane // inner % type.shape[axis] for lane in range(type.size))
    return arith.constant(b, ir.DenseElementsAttr.of(type, values), type)


def _check_box(
    b: Checker,
    base: ir.Value,
    indices: Sequence[ir.Value],
    lengths: Mapping[int, Size],
    mask: ir.Value | None,
    clipped: Sequence[int] = (),
) -> None:
    """`lengths` has the lanes along some dimensions of `base`, which in their order are the mask's.

    Along the `clipped` dimensions the op itself stops at the end.
    """
    counts = _leading_counts(b, mask) if mask else None
    idle: Condition = False
    if mask:
        idle = _is_off(b, mask) if counts is None else b.any(*(b.at_most(count, 0) for count in counts))
    axes = sorted(lengths)
    for position, first in enumerate(indices):
        count = counts[axes.index(position)] if counts and position in lengths else lengths.get(position, 1)
        if position in clipped:
            message = f"index {{}} is out of bounds for dimension {position}"
            b.check(b.any(idle, b.at_most(0, first)), message, first)
        elif mask is None or counts is not None or position not in lengths:
            b.check_range(base, position, first, count, idle)
        elif (mask.type.rank == 1 or not mask.type.scalable) and not b.proves_range(base, position, first, count):
            positions = b(arith.AddI(_splat(b, first, mask), _coordinates(b, mask.type, axes.index(position))))
            _check_lanes(b, positions, mask, b.dim(base, position), f"dimension {position}")


@Checks.register(vector.Load, vector.Store, vector.MaskedLoad, vector.MaskedStore)
def _contiguous(op: vector.Load | vector.Store | vector.MaskedLoad | vector.MaskedStore, b: Checker) -> None:
    base, mask = op.base.type, getattr(op, "mask", None)
    lengths = [] if isinstance(base.element, ir.VectorType) else _lengths(b, op.vector_type)
    if len(lengths) <= base.rank:
        _check_box(b, op.base, op.indices, dict(enumerate(lengths, base.rank - len(lengths))), mask)
    elif mask and len(lengths) == 1:  # any more rows than the memref has dimensions, the lowering refuses
        _check_lanes(b, _coordinates(b, mask.type, 0), mask, 1, "a base")


@Checks.register(vector.TransferRead, vector.TransferWrite)
def _transfer(op: vector.TransferRead | vector.TransferWrite, b: Checker) -> None:
    wrapper = vector.enclosing_mask(op)
    with b.before(wrapper or op):
        along = zip(op.base_dims, _lengths(b, op.vector_type), strict=False)
        lengths = {dim: length for dim, length in along if dim is not None}
        flags = zip(op.base_dims, op.in_bounds, strict=True)
        clipped = [dim for dim, inside in flags if dim is not None and not inside]
        _check_box(b, op.base, op.indices, lengths, wrapper.mask if wrapper else op.mask, clipped)


@Checks.register(vector.ExpandLoad, vector.CompressStore)
def _compacted(op: vector.ExpandLoad | vector.CompressStore, b: Checker) -> None:
    count = _reduce(b, b(arith.Select(op.mask, _splat(b, 1, op.mask), _splat(b, 0, op.mask))), "add")
    if not op.indices:
        b.check(b.at_most(count, 1), "moves {} elements of a memref that has one", count)
    for position, first in enumerate(op.indices):
        b.check_range(op.base, position, first, count if position == len(op.indices) - 1 else 1, b.equal(count, 0))


@Checks.register(vector.Gather, vector.Scatter)
def _scattered(op: vector.Gather | vector.Scatter, b: Checker) -> None:
    wrapper = vector.enclosing_mask(op)
    with b.before(wrapper or op):
        mask = b(arith.AndI(op.mask, wrapper.mask)) if wrapper else op.mask
        type, sizes, steps = op.base.type, indexing.sizes_of(b, op.base), op.indices
        # In a contiguous base the lanes may run on from one row into the next.
        is_flat = not isinstance(type, ir.MemRefType) or type.strided() is memref.layout_of(type.with_layout(None))
        rows = 0 if is_flat else type.rank - 1
        start: Size = 0
        for position, (offset, size) in enumerate(zip(op.offsets, sizes, strict=True)):
            if position < rows:
                b.check_range(op.base, position, offset, 1, _is_off(b, mask))
            else:
                start = indexing.apply(b, D0 * D1 + D2, [start, size, offset])
        if steps.type.element is not ir.index:
            steps = b(arith.IndexCast(steps, steps.type.with_element(ir.index)))
        positions = b(arith.AddI(_splat(b, start, mask), steps))
        _check_lanes(b, positions, mask, indexing.product(b, sizes[rows:]), "a base" if is_flat else "a row")


@Checks.register(vector.Extract, vector.Insert)
def _position(op: vector.Extract | vector.Insert, b: Checker) -> None:
    if op.dynamic_position:
        for dim, (index, length) in enumerate(zip(op.position, _lengths(b, op.whole_type), strict=False)):
            if not isinstance(index, int):
                message = f"position {{}} is out of bounds for dimension {dim} of size {{}}"
                b.check(b.within(index, length), message, index, length)


@Checks.register(*DIVISIONS)
def _division(op: ir.Operation, b: Checker) -> None:
    if isinstance(op.result.type, ir.VectorType) and may_fault(op):
        check_division(b, op, op.operands[0], op.operands[1], lambda lanes: _reduce(b, lanes, "and"))
