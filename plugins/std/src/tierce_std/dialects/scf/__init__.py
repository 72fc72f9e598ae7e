"""The scf dialect: structured loops and conditionals."""

from tierce_std.dialects.scf.base import Range, Yield, dialect
from tierce_std.dialects.scf.branches import ExecuteRegion, If, IndexSwitch
from tierce_std.dialects.scf.loops import Condition, For, While
from tierce_std.dialects.scf.parallel import Combine, Forall, InParallel, Parallel, Reduce, ReduceReturn, destination_of

__all__ = [
    "Combine", "Condition", "ExecuteRegion", "For", "Forall", "If", "InParallel", "IndexSwitch", "Parallel", "Range",
    "Reduce", "ReduceReturn", "While", "Yield", "destination_of", "dialect",
]  # fmt: skip
