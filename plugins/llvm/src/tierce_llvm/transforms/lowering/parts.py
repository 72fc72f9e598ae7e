"""The parts of memrefs and n-D vectors, which are structs and arrays in LLVM.

The converter keeps the parts at hand, and packs them only where something needs the whole.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from tierce import ir
from tierce_llvm.transforms.lowering.types import convert_type, has_rows, layout_of, pointer_type, row_type
from tierce_std.dialects.mixed import Size

FIXED_FIELDS = 3
"""How many fields a descriptor has before its sizes: two pointers and the offset."""


class Descriptor(NamedTuple):
    """The fields of a ranked memref, as ints where they are known. `origin` points at its first element."""

    allocated: ir.Value
    aligned: ir.Value
    offset: Size
    sizes: Sequence[Size]
    strides: Sequence[Size]
    origin: ir.Value

    @property
    def fields(self) -> list[Size]:
        return [self.allocated, self.aligned, self.offset, *self.sizes, *self.strides]


Parts = Descriptor | list[ir.Value]
"""A memref's fields, or an n-D vector's rows in row-major order."""


def part_positions(type: ir.Type) -> list[tuple[int, ...]]:
    """Where each part lies in the packed value."""
    assert isinstance(type, ir.ShapedType)
    if isinstance(type, ir.VectorType):
        return list(product(*map(range, type.shape[:-1])))
    return [(0,), (1,), (2,), *product((3, 4), range(type.rank))]


def stated_fields(type: ir.MemRefType) -> list[int]:
    """What a type says of each field of its descriptor."""
    layout = layout_of(type)
    return [ir.DYNAMIC, ir.DYNAMIC, layout.offset, *type.shape, *layout.strides]


def has_parts(type: ir.Type) -> bool:
    return isinstance(type, ir.MemRefType) or has_rows(type)


def field_count(rank: int) -> int:
    return FIXED_FIELDS + 2 * rank


def part_types(type: ir.Type) -> list[ir.Type]:
    """The converted types of the parts that a type leaves open. Any other value is its own only part."""
    if isinstance(type, ir.MemRefType):
        pointers = [pointer_type(type)] * 2
        return [*pointers, *[ir.i64] * (stated_fields(type).count(ir.DYNAMIC) - len(pointers))]
    if isinstance(type, ir.VectorType):
        return [row_type(type)] * (type.size // row_type(type).size)
    return [convert_type(type)]
