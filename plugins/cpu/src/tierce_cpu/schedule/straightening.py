"""Ahead of tiling, transposes the inputs that lie across the vectors of an op's output."""

from __future__ import annotations

import math
from collections.abc import Container

from tierce import ir
from tierce.rewrite import Builder
from tierce_cpu.machine import Machine
from tierce_cpu.schedule.contractions import recognize
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms import remaking
from tierce_linalg.transforms.analysis import generics
from tierce_linalg.transforms.graph.groups import nominal, points

_WORTH_TRANSPOSING = 16  # reads of each element


def straighten(op: linalg.Generic, machine: Machine, constants: Container[ir.Value]) -> None:
    """Transpose the weights, and other inputs read many times over, that lie across the vectors of the output."""
    maps = list(op.indexing_maps)
    column = generics.plain_loop(maps[-1].results[-1]) if maps[-1].results else None
    if column is None or (generics.is_elementwise(op) and op.result in constants) or recognize(op, machine, constants):
        return
    for position, value in enumerate(op.inputs):
        loops = maps[position].positions()
        if loops and column in loops[:-1] and op.reads(position):
            uses = points(op) / max(math.prod(nominal(value.type.shape)), 1)
            if value in constants or uses >= _WORTH_TRANSPOSING:
                order = sorted(range(len(loops)), key=lambda i: loops[i] == column)
                op.set_operand(position, remaking.transpose(Builder.ahead_of(op), value, order))
                maps[position] = ir.AffineMap.projection(maps[position].dims, (loops[i] for i in order))
    op.indexing_maps = tuple(maps)
