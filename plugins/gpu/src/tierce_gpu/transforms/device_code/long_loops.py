"""For a driver that silently ends every loop once an invocation has iterated too often: makes that an error."""

from __future__ import annotations

from tierce.rewrite import Builder
from tierce_gpu.dialects import gpu
from tierce_std.dialects import arith, cf, memref, scf
from tierce_std.dialects.mixed import as_value

_LOOPS = (scf.For, scf.While, scf.Forall, scf.Parallel, memref.Copy)
_MESSAGE = "the driver stopped the loops of this kernel early, as they iterate too often; use a newer one or a GPU"


def check_loops_ended(kernel: gpu.Func) -> None:
    """End the kernel with a loop of two iterations, and assert that it has had both."""
    if not any(isinstance(op, _LOOPS) or op.successors for op in kernel.walk()):
        return
    for end in kernel.walk(gpu.Return):
        b = Builder(end.parent, end, kernel.location)
        zero, one = as_value(b, 0), as_value(b, 1)
        # A constant count would have the loop unrolled.
        count = b(arith.AddI(b(arith.MinUI(b(gpu.GridDim("z")), one)), one))
        loop = b.insert(scf.For.build(zero, count, one, [zero]))
        with b.at(loop.body.block):
            b.insert(scf.Yield([b(arith.AddI(loop.iter_args[0], one))]))
        b.insert(cf.Assert(b(arith.CmpI(loop.result, count, "eq")), _MESSAGE))
