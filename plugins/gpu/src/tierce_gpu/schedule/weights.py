"""`gpu-arrange-weights`: transposes constant operands of reductions into the order in which kernels read them.

`linalg-hoist-constants` then moves the transposes out of the calls.
"""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.rewrite import Builder
from tierce_gpu.schedule import structure
from tierce_gpu.schedule.model import Model
from tierce_linalg.transforms import remaking
from tierce_linalg.transforms.analysis import generics
from tierce_linalg.transforms.graph.constants import constant_values, entry_function


def arrange_weights(op: ir.Operation, *, entry: str = "main", device: Sequence[str] = ()) -> None:
    """Reduction loops go outside the loops of the output, so that neighbouring threads read neighbouring weights."""
    function, model = entry_function(op, entry), Model.parse(device)
    constants = constant_values(function)
    for inner in filter(generics.on_tensors, function.body.block.ops if function else ()):
        written = inner.init_maps[0].positions()
        if not generics.reuses_inputs(inner) or written is None or inner.results[0] in constants:
            continue
        if structure.classify(inner, model, False) == "rows":
            continue
        maps, wanted = list(inner.indexing_maps), [*inner.reduction_dims, *written]
        for position, value in enumerate(inner.inputs):
            loops = maps[position].positions()
            if constants.get(value) and loops and inner.reads(position) and set(loops) <= set(wanted):
                order = [loops.index(loop) for loop in wanted if loop in loops]
                if order != sorted(order):
                    inner.set_operand(position, remaking.transpose(Builder.ahead_of(inner), value, order))
                    maps[position] = ir.AffineMap.projection(maps[position].dims, (loops[i] for i in order))
        inner.indexing_maps = tuple(maps)
