"""What can be told of a vector from the ops that made it. Folds, canonical patterns and lowerings all ask here."""

from collections.abc import Sequence
from itertools import product

from tierce import ir
from tierce.rewrite import Builder, constant_of
from tierce_std.dialects import indexing
from tierce_std.dialects.mixed import Size
from tierce_vector.dialects import vector

Position = tuple[int, ...]


def positions(shape: Sequence[int]) -> list[Position]:
    """Every position in a shape, in row-major order."""
    return list(product(*map(range, shape)))


def flat_index(position: Sequence[int], shape: Sequence[int]) -> int:
    """The row-major number of the first element at a position, which may index only the leading dimensions."""
    return sum(index * stride for index, stride in zip(position, ir.row_major_strides(shape)))


def is_static(position: Sequence[int]) -> bool:
    """Whether a stored position has neither dynamic nor poison indices."""
    return min(position, default=0) >= 0


def trace(value: ir.Value, position: Position) -> tuple[ir.Value, Position]:
    """The earliest value and position that hold the same scalar or vector as `value[position]`."""
    while True:
        op = value.owner
        if isinstance(op, vector.Insert) and is_static(written := op.static_position):
            if position[: len(written)] == written:
                value, position = op.value, position[len(written) :]
            elif position != written[: len(position)]:
                value = op.dest
            else:
                break
        elif not position:
            break
        elif isinstance(op, vector.Extract) and is_static(op.static_position) and not op.wraps_scalar:
            value, position = op.source, op.static_position + position
        elif isinstance(op, vector.Broadcast):
            shape = vector.shape_of(op.source.type)
            added = value.type.rank - len(shape)
            kept = position[added:]
            if len(position) < added or shape[len(kept) :] != value.type.shape[len(position) :]:
                break
            value, position = op.source, tuple(0 if size == 1 else index for index, size in zip(kept, shape))
        elif isinstance(op, vector.Shuffle) and op.v1.type.rank and (index := op.mask[position[0]]) >= 0:
            count = op.v1.type.shape[0]
            value, index = (op.v1, index) if index < count else (op.v2, index - count)
            position = (index, *position[1:])
        elif isinstance(op, vector.FromElements) and len(position) == value.type.rank:
            return op.elements[flat_index(position, value.type.shape)], ()
        else:
            break
    return value, position


def extract(b: Builder, value: ir.Value, position: Position) -> ir.Value:
    """`value[position]`, taken from where it was first made. A scalar is its own only element."""
    value, position = trace(value, position)
    if not position and (not isinstance(value.type, ir.VectorType) or value.type.rank):
        return value
    return b(vector.Extract.build(value, position))


def splatted(value: ir.Value) -> ir.Value | None:
    """The scalar that a vector is a broadcast of."""
    op = value.owner
    return op.source if isinstance(op, vector.Broadcast) and not isinstance(op.source.type, ir.VectorType) else None


def mask_sizes(mask: ir.Value) -> Sequence[Size] | None:
    """The sizes that a mask was created from."""
    if isinstance(op := mask.owner, vector.ConstantMask):
        return op.mask_dim_sizes
    return op.sizes if isinstance(op, vector.CreateMask) else None


def uniform_mask(mask: ir.Value) -> bool | None:
    """True if every lane is known to be set, False if none is, and otherwise None."""
    sizes = mask_sizes(mask)
    if sizes is None:
        known = ir.uniform_scalar(constant_of(mask))
        return None if known is None else bool(known.value)
    ranges = [indexing.bounds(size) for size in sizes]
    if any(high is not None and high <= 0 for _, high in ranges):
        return False
    if mask.type.scalable and isinstance(mask.owner, vector.CreateMask):
        return None
    covers = all(low is not None and low >= limit for (low, _), limit in zip(ranges, mask.type.shape or (1,)))
    return True if covers else None


def proven_in_bounds(op: vector.Transfer) -> list[bool]:
    """A transfer's `in_bounds`, with every flag set that the ranges of its indices justify."""
    flags, type, solver = list(op.in_bounds), op.vector_type, indexing.Solver()
    for number, dim in enumerate(op.base_dims):
        if dim is None:
            flags[number] = True
        elif not (flags[number] or number in type.scalable) and type.element is ir.element_type(op.base.type.element):
            start = solver.of(op.indices[dim])
            end = start + type.shape[number]
            flags[number] = solver.at_most(0, start) and solver.at_most(end, solver.dim(op.base, dim))
    return flags
