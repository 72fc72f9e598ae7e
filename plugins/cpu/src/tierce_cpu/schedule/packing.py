"""`cpu-pack`: copies the operands of contractions into the panels that tiling asked for."""

from __future__ import annotations

from tierce import ir
from tierce_cpu.schedule.contractions import Contraction
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.graph.constants import constant_values, entry_function
from tierce_linalg.transforms.graph.groups import adjoin_units
from tierce_linalg.transforms.graph.panels import Packer

_PANELS = "tierce.panels"
"""On a contraction to be packed: the operand, and then each loop that is cut into blocks with their size."""


def request_panels(op: linalg.Generic, plan: Contraction) -> None:
    pairs = () if plan.paired is None else (plan.paired, 2)
    op.attributes[_PANELS] = ir.DenseArrayAttr(ir.i64, (plan.operand, plan.column, plan.width, *pairs))


def pack(op: ir.Operation, *, entry: str = "main") -> None:
    """Pack the operands that `cpu-tile-and-fuse` asked for: weights as a whole, others a tile at a time."""
    packer = Packer(constant_values(entry_function(op, entry)))
    for inner in op.walk(linalg.Generic):
        request = inner.attributes.pop(_PANELS, None)
        if isinstance(request, ir.DenseArrayAttr):
            operand, *blocks = request.values
            packer.pack(inner, operand, list(zip(blocks[::2], blocks[1::2])))
    adjoin_units(op)
