"""The affine dialect: index arithmetic, loops, conditions and accesses that are affine in loops and symbols."""

from tierce_std.dialects.affine.accesses import (
    Access,
    Dma,
    DmaStart,
    DmaWait,
    Load,
    Prefetch,
    Store,
    VectorAccess,
    VectorLoad,
    VectorStore,
)
from tierce_std.dialects.affine.arithmetic import Apply, DelinearizeIndex, LinearizeIndex, MapOp, Max, Min, MixedRadix
from tierce_std.dialects.affine.base import dialect
from tierce_std.dialects.affine.bounds import Bound, Range, joined
from tierce_std.dialects.affine.control import For, If, Yield
from tierce_std.dialects.affine.parallel import Parallel, can_reduce
from tierce_std.dialects.affine.validity import Validity

__all__ = [
    "Access", "Apply", "Bound", "DelinearizeIndex", "Dma", "DmaStart", "DmaWait", "For", "If", "LinearizeIndex", "Load",
    "MapOp", "Max", "Min", "MixedRadix", "Parallel", "Prefetch", "Range", "Store", "Validity", "VectorAccess",
    "VectorLoad", "VectorStore", "Yield", "can_reduce", "dialect", "joined",
]  # fmt: skip
