"""Patterns that make n-D masks from 1-D ones, and that drop masks which change nothing."""

from functools import cache

from tierce import ir
from tierce.rewrite import Pattern, Rewriter, constant_int
from tierce_std.dialects import arith, mixed
from tierce_vector.dialects import vector
from tierce_vector.dialects.vector import patterns as canonical
from tierce_vector.dialects.vector.queries import Position, mask_sizes, positions, uniform_mask
from tierce_vector.transforms.lowering.rows import Replacement, assemble, intersect, lowering, row_type


@lowering(vector.CreateMask, vector.ConstantMask)
def _mask(op: vector.CreateMask | vector.ConstantMask, b: Rewriter) -> Replacement:
    type, sizes = op.result.type, mask_sizes(op.result) or ()
    if (uniform := uniform_mask(op.result)) is not None:
        return arith.constant(b, uniform, type)
    known = [size for size in map(constant_int, sizes) if size is not None]
    if len(known) == len(sizes):
        bits = [all(index < size for index, size in zip(position, known)) for position in positions(type.shape)]
        return arith.constant(b, ir.DenseElementsAttr.of(type, bits), type)
    if type.rank <= 1:
        return None
    values, row = [mixed.as_value(b, size) for size in sizes], row_type(type)
    active, idle = b(vector.CreateMask(values[-1:], row)), arith.constant(b, 0, row)

    @cache
    def reaches(dim: int, index: int) -> ir.Value:
        return b(arith.CmpI(mixed.as_value(b, index), values[dim], "slt"))

    def row_at(position: Position) -> ir.Value:
        inside = intersect(b, *(reaches(dim, index) for dim, index in enumerate(position)))
        return b(arith.Select(inside, active, idle)) if inside else active

    return assemble(b, type, row_at)


MASKS = [_mask, Pattern((vector.Mask,), canonical.drop_idle_mask)]
