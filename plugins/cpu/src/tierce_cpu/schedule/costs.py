"""Rough costs, in cycles of one core, by which the schedule weighs its choices."""

from __future__ import annotations

from functools import cache

from tierce import ir
from tierce.dialect import ConstantLike
from tierce_cpu.machine import Machine
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.graph.groups import points
from tierce_std.dialects import arith, math

PAGE = 4096
"""Addresses this far apart share a set of the first-level cache."""
HEAVY_BODY = 14
"""Instructions from which a body is not worth writing out once for each vector of a large tile."""

_FUNCTION_INSTRUCTIONS, _DIVISION_INSTRUCTIONS = 16, 4
_CHEAP_MATH = (math.Fma, math.AbsF, math.AbsI, math.CopySign, math.Floor, math.Ceil, math.RoundEven, math.Trunc)
_FMA_LATENCY, _FMA_PIPES, _LOAD_PIPES = 4, 2, 2
_LOAD_CYCLES = 0.1  # what a load costs even where there is a pipe to spare for it
_INSTRUCTIONS_PER_CYCLE, _FEWEST_CYCLES_PER_VECTOR = 4, 0.5
_UNEVEN_PANELS = 0.015  # the share of time lost if the cores cannot have equally many panels
_ADDRESS_REGISTERS = 8
_MOST_ROWS, _MOST_VECTORS = 14, 8


def lanes_within(extent: int, most: int) -> int:
    """The smallest power of two that covers a loop, but at most `most`."""
    return min(most, 1 << max(extent - 1, 0).bit_length())


def instructions(op: linalg.Generic) -> int:
    """About how many instructions the body takes for each vector."""
    count = 0
    for inner in op.body.block.ops[:-1]:
        if isinstance(inner, arith.DivF | math.Sqrt | math.Rsqrt):
            count += _DIVISION_INSTRUCTIONS
        elif inner.definition.dialect is math.dialect and not isinstance(inner, _CHEAP_MATH):
            count += _FUNCTION_INSTRUCTIONS
        elif ConstantLike not in inner.traits:
            count += 1
    return count


def rows_collide(type: ir.ShapedType) -> bool:
    """Whether the elements of a column of a row-major array may all fall in the same set or two of the cache."""
    return type.shape[-1] == ir.DYNAMIC or type.shape[-1] * ir.element_bytes(type) % (PAGE // 2) == 0


def lanes_for(op: linalg.Generic, machine: Machine) -> int:
    """How many elements one register holds of the widest type that the op keeps."""
    kept = op.inits if "reduction" in op.iterator_types else op.operands
    has_floats = any(isinstance(each.type, ir.FloatType) for each in op.body.block.arguments)
    narrowest = ir.element_bytes(ir.f32) if has_floats else 0  # narrower floats are computed as f32
    return max(machine.vector_bytes // max(narrowest, *(ir.element_bytes(each.type) for each in kept)), 1)


def work(op: linalg.Generic, machine: Machine, reuses: bool) -> float:
    """The cycles that an op takes. Without reuse, moving its operands costs more than most arithmetic."""
    per_vector = instructions(op) / _INSTRUCTIONS_PER_CYCLE + (0 if reuses else len(op.operands))
    return points(op) / lanes_for(op, machine) * max(per_vector, _FEWEST_CYCLES_PER_VECTOR)


def _pieces(extent: int, size: int) -> list[tuple[int, int]]:
    """(size, how many) for the whole tiles and the edge."""
    return [piece for piece in ((size, extent // size), (extent % size, 1)) if all(piece)]


@cache
def outer_product_tile(
    machine: Machine, rows: int, vectors: int, scattered_rows: bool, width: int | None = None
) -> tuple[int, int]:
    """The best (rows, vectors) of accumulators for a contraction with this many of each in all.

    Rows are `scattered` if each needs an address register or all fall in one cache set. `width` fixes the vectors.
    """

    def cycles(shape: tuple[int, int]) -> float:
        total = 0.0
        for height, down in _pieces(rows, shape[0]):
            for breadth, along in _pieces(vectors, shape[1]):
                loads = height + breadth
                busy = max(height * breadth / _FMA_PIPES, loads / _LOAD_PIPES, _FMA_LATENCY)
                total += down * along * (busy + _LOAD_CYCLES * loads)
        uneven = vectors > shape[1] and vectors % (shape[1] * machine.cores) != 0
        return total * (1 + _UNEVEN_PANELS * uneven)

    shapes = [
        (height, breadth)
        for height in range(1, min(rows, _ADDRESS_REGISTERS if scattered_rows else _MOST_ROWS) + 1)
        for breadth in ([min(width, vectors)] if width else range(1, min(vectors, _MOST_VECTORS) + 1))
        if height == 1 or (height + 1) * breadth + 1 <= machine.registers
    ]
    return min(shapes, key=cycles)
