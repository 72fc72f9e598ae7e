"""Chooses the tiles of a contraction, and into how many parts to split its depth, by estimating the time of each."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from tierce import ir
from tierce.ir.elements import storage_bytes
from tierce_gpu.schedule.model import Model
from tierce_gpu.schedule.structure import SHORT, Contraction, Sizes

_GAP = 4
"""The most that is left free for each line in workgroup memory."""
_VECTOR = 4
"""A depth that can be read in vectors of so many elements is split only into parts that can be too."""
_MOST_RESIDENT = 8
_OTHER_REGISTERS, _OTHER_REGISTERS_OF_LARGE = 64, 96
"""What a thread needs beside its results: the second if it has a large tile in a small workgroup."""
_LARGE_TILE, _SMALL_WORKGROUP = 64, 128
_MOST_WIDE_RESULTS = 32
"""For each thread, where an element takes two registers."""
_CHAIN_SLACK = 1.25
"""How much longer than its parts a chain may be estimated to take, as it also spares their results' way to memory."""
_TENSOR_CORE_TILE, _TENSOR_CORE_STEP, _LEAST_TENSOR_CORE_DEPTH = 64, 8, 512
"""A split for tensor cores counts square tiles, and gives each part a depth that is a multiple of the step."""


class Tiling(NamedTuple):
    """A workgroup computes `rows` by `columns` results, `depth` steps at a time, and a thread `height` by `width`."""

    rows: int
    columns: int
    depth: int
    height: int
    width: int

    @property
    def threads(self) -> int:
        return self.rows * self.columns // (self.height * self.width)

    @property
    def resident(self) -> int:
        """How many workgroups have room in a compute unit's registers."""
        results = self.height * self.width
        is_large = results >= _LARGE_TILE and self.threads <= _SMALL_WORKGROUP
        registers = results + (_OTHER_REGISTERS_OF_LARGE if is_large else _OTHER_REGISTERS)
        return max(min(_REGISTERS // (self.threads * registers), _MOST_RESIDENT), 1)

    def elements(self, chained: bool = False) -> tuple[int, int]:
        """What it keeps in workgroup memory of each operand: two stages or, on the left of a chain, a whole result."""
        return max(2 * self.depth, chained * self.columns) * (self.rows + _GAP), 2 * self.depth * (self.columns + _GAP)


TILINGS = [
    Tiling(128, 128, 16, 16, 8),
    Tiling(128, 128, 16, 8, 8),
    Tiling(128, 128, 8, 8, 8),
    Tiling(128, 96, 16, 8, 12),
    Tiling(128, 96, 8, 8, 12),
    Tiling(96, 128, 16, 12, 8),
    Tiling(128, 80, 8, 4, 20),
    Tiling(64, 128, 16, 8, 8),
    Tiling(128, 64, 16, 8, 8),
    Tiling(128, 64, 8, 8, 8),
    Tiling(64, 128, 8, 8, 8),
    Tiling(64, 64, 16, 8, 4),
    Tiling(128, 32, 16, 8, 4),
    Tiling(64, 32, 16, 4, 4),
    Tiling(32, 64, 16, 4, 4),
    Tiling(128, 16, 16, 4, 4),
    Tiling(32, 32, 32, 2, 4),
    Tiling(16, 64, 32, 2, 4),
    Tiling(64, 16, 32, 2, 4),
    Tiling(16, 32, 32, 1, 4),
    Tiling(16, 16, 16, 2, 4),
]
_SMALLEST = Tiling(16, 16, 8, 2, 4)
"""For when none of those fits. It has room for any element on the least device."""

# In cycles of a compute unit that has 128 multipliers, as fitted to times on an H200.
_MULTIPLIERS = 128
_STEP_LATENCY = 200
_LAUNCH = 3500
_MEMORY_BYTES = 24
_REGISTERS = 65536
_OPERAND_ISSUES, _STAGING_ISSUES = 1.7, 2
"""The cost, in multiplications, of an element that a thread reads from workgroup memory, and of one that is staged."""
_WORD = 4
"""The bytes of a register, and of an element in the estimates."""
_EXTRA_STEPS = 2
"""The latency of a tile's first loads and its last stores."""


def cycles(tiling: Tiling, sizes: Sizes, model: Model) -> float:
    """The longer of two times: that which the busiest unit takes to issue its tiles, and their latency."""
    batch, rows, columns, depth = sizes
    tiles = batch * math.ceil(rows / tiling.rows) * math.ceil(columns / tiling.columns)
    each_unit, steps = math.ceil(tiles / model.units), math.ceil(depth / tiling.depth)
    products, operands = tiling.height * tiling.width, tiling.height + tiling.width
    staged = (tiling.rows + tiling.columns) * tiling.depth
    issued = tiling.threads * (tiling.depth + 1) * (products + _OPERAND_ISSUES * operands) + _STAGING_ISSUES * staged
    step = max(issued / _MULTIPLIERS, _WORD * staged / _MEMORY_BYTES)
    waves = math.ceil(each_unit / tiling.resident)
    alone = issued / min(tiling.threads, _MULTIPLIERS)
    # Where only two workgroups fit a unit, a last wave of one is measured to take as long as a full one.
    idle = each_unit % 2 if tiling.resident == 2 and waves > 1 else 0
    ending = tiling.rows * tiling.columns * _WORD / _MEMORY_BYTES
    return max((each_unit + idle) * (steps * step + ending), waves * (steps + _EXTRA_STEPS) * (_STEP_LATENCY + alone))


def _fitting(model: Model, element: ir.Type, chained: bool = False) -> list[Tiling]:
    size = storage_bytes(element)
    most_results = model.registers // 2 if size <= _WORD else min(model.registers // 2, _MOST_WIDE_RESULTS)
    return [
        each
        for each in TILINGS
        if each.threads <= model.threads
        and sum(each.elements(chained)) * size <= model.memory
        and each.height * each.width <= most_results
    ]


def best_tiling(sizes: Sizes, element: ir.Type, model: Model) -> Tiling:
    return min(_fitting(model, element), key=lambda tiling: cycles(tiling, sizes, model), default=_SMALLEST)


def uses_tensor_cores(contraction: Contraction, model: Model) -> bool:
    """Whether the target will have a kernel of its own for it, to which the estimates here do not apply."""
    arguments = contraction.op.body.block.arguments
    types = {arguments[side.operand].type for side in (contraction.left, contraction.right)}
    return bool(model.tensor_cores) and types <= {ir.f16, ir.bf16}


def chain_tiling(chain: Sequence[Contraction], model: Model) -> Tiling | None:
    """Tiles that hold whole rows of every result, if such are about as quick as the best."""
    element = chain[0].left.value.type
    for each in chain:
        if uses_tensor_cores(each, model):
            return None
        extents = each.op.static_loop_ranges()
        if each.left.value.type is not element or any(extents[loop] == ir.DYNAMIC for loop in each.right.loops):
            return None
    sizes = [each.sizes() for each in chain]
    if ir.DYNAMIC in chain[0].op.static_loop_ranges():  # with few rows, it matters little either way
        sizes = [each._replace(rows=each.rows * model.units) for each in sizes]
    widest = max(each.columns for each in sizes)
    fitting = [each for each in _fitting(model, element, True) if each.columns >= max(widest, each.depth)]
    times = {tiling: sum(cycles(tiling, each, model) for each in sizes) for tiling in fitting}
    apart = sum(cycles(best_tiling(each, element, model), each, model) for each in sizes) + _LAUNCH * (len(chain) - 1)
    best = min(times, key=times.__getitem__, default=None)
    return best if best and times[best] <= _CHAIN_SLACK * apart else None


def best_split(contraction: Contraction, extent: int, model: Model) -> int:
    """Into how many equal parts to cut a reduction loop of this extent."""
    batch, rows, columns, depth = contraction.sizes()
    if uses_tensor_cores(contraction, model):
        tiles = max(batch * math.ceil(rows / _TENSOR_CORE_TILE) * math.ceil(columns / _TENSOR_CORE_TILE), 1)
        most = min(model.units // tiles, depth // _LEAST_TENSOR_CORE_DEPTH, SHORT)
        return next((count for count in range(most, 1, -1) if extent % (_TENSOR_CORE_STEP * count) == 0), 1)

    def time(parts: int) -> float:
        sizes = Sizes(batch * parts, rows, columns, depth // parts)
        summing = _LAUNCH + _WORD * parts * batch * rows * columns / (_MEMORY_BYTES * model.units)
        return cycles(best_tiling(sizes, contraction.left.value.type, model), sizes, model) + summing * (parts > 1)

    counts = [n for n in range(2, SHORT + 1) if extent % n == 0 and (extent % _VECTOR or extent // n % _VECTOR == 0)]
    return min([1, *(count for count in counts if depth // count >= SHORT + 1)], key=time)
