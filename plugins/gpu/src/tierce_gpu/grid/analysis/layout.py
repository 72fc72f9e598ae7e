"""A kernel's nodes and workgroup size in; how its invocations are put in gangs out."""

from __future__ import annotations

import math
from typing import NamedTuple

from tierce.ir import divide_up
from tierce_gpu.device import Triple
from tierce_gpu.grid import primitives
from tierce_gpu.grid.nodes import (
    Level,
    Node,
)
from tierce_llvm.dialects import llvm

_FEWEST_LANES = 8
_SPLITTING = (llvm.UDiv, llvm.SDiv, llvm.URem, llvm.SRem, llvm.LShr, llvm.AShr)


class Layout(NamedTuple):
    """How a workgroup is cut into gangs: row by row, where a row's last gang may be partly idle."""

    size: Triple
    subgroup_size: int
    lanes: int
    row: int
    """The invocations of a row: those along `axis`, or else the whole workgroup."""
    axis: int | None
    """The axis that lanes lie along, unless a gang may span several."""

    @property
    def gangs_in_row(self) -> int:
        return divide_up(self.row, self.lanes)

    @property
    def gangs(self) -> int:
        return math.prod(self.size) // self.row * self.gangs_in_row

    def level(self, axis: int) -> Level:
        if self.size[axis] == 1:
            return Level.WORKGROUP
        return Level.LANE if self.axis in (None, axis) else Level.GANG


def choose_layout(used: set[Node], size: Triple, subgroup_size: int, vector_lanes: int) -> Layout:
    """A kernel that knows of subgroups has them for its gangs. Any other gets what suits the machine's vectors."""
    kinds, total = {node.kind for node in used}, math.prod(size)
    axis = next((axis for axis in range(3) if size[axis] > 1), 0)
    row = size[axis]
    if not kinds.isdisjoint((*primitives.EXCHANGES, primitives.LANE, primitives.SUBGROUP_ID)):
        lanes = subgroup_size
        is_straight = row % lanes == 0 or row == total
        return Layout(size, lanes, lanes, row if is_straight else total, axis if is_straight else None)
    # Twice the vector hides latency, but a kernel that splits its id into a row and a column wants gangs within rows.
    most = max(vector_lanes, _FEWEST_LANES) * (2 if kinds.isdisjoint(_SPLITTING) else 1)
    lanes = math.gcd(row, most)
    if lanes < _FEWEST_LANES:
        lanes = min(1 << (row - 1).bit_length(), max(vector_lanes, _FEWEST_LANES))
    return Layout(size, subgroup_size, lanes, row, axis)
