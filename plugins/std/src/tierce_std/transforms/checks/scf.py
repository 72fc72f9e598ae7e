"""The run-time checks of the scf loops: that their steps are positive."""

from __future__ import annotations

from tierce_std.dialects import arith, scf
from tierce_std.transforms.checks.checker import Checker, Checks


@Checks.register(scf.For, scf.Forall, scf.Parallel)
def _steps(op: scf.For | scf.Forall | scf.Parallel, b: Checker) -> None:
    if isinstance(op, scf.For) and op.unsigned_cmp:
        b.check(b(arith.CmpI(op.step, arith.constant(b, 0, op.step.type), "ne")), "has the step 0")
        return
    for each in op.ranges:
        b.check(b.at_most(1, each.step), "has the step {}, which is not positive", each.step)
