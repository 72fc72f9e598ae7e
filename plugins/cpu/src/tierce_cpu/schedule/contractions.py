"""Recognises contractions by their indexing maps, and plans their panels."""

from __future__ import annotations

import math
from collections.abc import Container, Sequence
from typing import NamedTuple

from tierce import ir
from tierce.ir import divide_up
from tierce_cpu.machine import Machine
from tierce_cpu.schedule import costs, dots
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.graph.groups import can_tile, nominal
from tierce_linalg.transforms.register_tiles.bodies import can_vectorize

_PANEL_SHARE = 0.5  # of the second-level cache, which also holds the next panel and the rows
_WORTH_PACKING = 4  # reads of each element of a panel
_STRETCH_GRANULE = 16  # steps, so that a stretch of a row is whole cache lines


class Contraction(NamedTuple):
    """A reduction in which each row of the output reads the same vectors of one operand."""

    operand: int
    column: int
    """The loop that is the output's last dimension, in which only that operand varies."""
    row_loops: list[int]
    rows: int
    """The height of its register tile."""
    width: int
    """The width of its register tile, in elements."""
    depth_bytes: int
    """What one column of the operand takes, over the whole reduction."""
    shared_bytes: int
    """What all the rows of one batch read of the operand."""
    packed: bool
    constant: bool
    paired: int | None
    """A reduction loop of which the panels hold two steps side by side, for dot-product instructions."""
    stretch: tuple[int, int] | None
    """If a panel would not stay in the cache: the outermost reduction loop, and how many steps to take at once."""

    @property
    def packed_each_call(self) -> bool:
        return self.packed and not self.constant


def _shared_operand(op: linalg.Generic) -> tuple[int, Sequence[int], Sequence[int]] | None:
    """The one input that varies along the output's last dimension, with its loops and those of the output."""
    maps = op.indexing_maps
    output = maps[-1].positions()
    if "reduction" not in op.iterator_types or len(op.inits) != 1 or not output or not can_vectorize(op):
        return None
    varying = [i for i in range(len(op.inputs)) if output[-1] in maps[i].used_dims()]
    loops = maps[varying[0]].positions() if len(varying) == 1 and len(op.inputs) > 1 else None
    return None if loops is None or not op.reads(varying[0]) else (varying[0], loops, output)


def recognize(op: linalg.Generic, machine: Machine, constants: Container[ir.Value]) -> Contraction | None:
    """The plan for an op, if it is a contraction."""
    if (shared := _shared_operand(op)) is None:
        return None
    operand, loops, output = shared
    maps, extents, column = op.indexing_maps, nominal(op.static_loop_ranges()), output[-1]
    value = op.operands[operand]
    row_loops = [loop for loop in output if loop not in loops]
    all_rows, columns = math.prod(extents[loop] for loop in row_loops), extents[column]
    # Rows run together in memory unless a window slides over them.
    slides = any(map.positions() is None for map in maps)
    rows = extents[row_loops[-1]] if slides and row_loops else all_rows
    lanes = costs.lanes_within(columns, costs.lanes_for(op, machine))
    size = ir.element_bytes(value.type)
    depth = size * math.prod(extents[loop] for loop in loops if op.iterator_types[loop] == "reduction")
    scattered = not value.type.is_static or (depth % costs.PAGE == 0 and not slides)
    height, vectors = costs.outer_product_tile(machine, max(rows, 1), divide_up(max(columns, 1), lanes), scattered)
    width, in_line, constant = vectors * lanes, loops[-1] == column, value in constants
    paired = dots.paired_loop(op, machine)
    if paired is None or dots.streams_along(op, paired) is None or lanes < costs.lanes_for(op, machine):
        paired = None
    if paired is not None and (constant or all_rows >= _WORTH_PACKING):
        packed = True
    elif in_line:
        packed = columns > width and (
            constant or (all_rows >= _WORTH_PACKING * height and depth * columns > machine.level1)
        )
    else:
        packed = lanes > 2 and (constant or all_rows >= _WORTH_PACKING)
    stretch = _stretch(op, depth * width, machine) if all_rows > height and value.type.is_static else None
    return Contraction(
        operand, column, row_loops, height, width, depth, depth * columns, packed, constant, paired, stretch
    )


def _stretch(op: linalg.Generic, panel_bytes: int, machine: Machine) -> tuple[int, int] | None:
    loop, share = op.reduction_dims[0], panel_bytes / (machine.level2 * _PANEL_SHARE)
    extent = op.static_loop_ranges()[loop]
    size = divide_up(extent, math.ceil(share or 1))
    if size > _STRETCH_GRANULE:
        size = divide_up(size, _STRETCH_GRANULE) * _STRETCH_GRANULE
    elif len(op.reduction_dims) == 1:
        size += size % 2  # so that no pair of steps is split
    return (loop, size) if share > 1 and size < extent and can_tile(op, loop) else None
