"""What is known of ids and sizes, so that accesses which they index need no checks."""

from __future__ import annotations

from tierce import ir
from tierce_gpu.dialects import gpu
from tierce_std.dialects.indexing import Solver, Sum
from tierce_std.dialects.indexing.solver import Bounds


@Bounds.register(gpu.ThreadId, gpu.BlockDim, gpu.BlockId, gpu.GlobalId, gpu.GridDim)
def _along_an_axis(op: gpu.AxisQuery, value: ir.Value, solver: Solver) -> Sum:
    function = op.enclosing(gpu.Func)
    if function and (size := function.known_block_size) and isinstance(op, gpu.ThreadId | gpu.BlockDim):
        return solver.unknown([0], [size[op.axis] - 1]) if isinstance(op, gpu.ThreadId) else solver.of(size[op.axis])
    is_size = isinstance(op, gpu.BlockDim | gpu.GridDim)
    return solver.unknown([1 if is_size else 0], [])
