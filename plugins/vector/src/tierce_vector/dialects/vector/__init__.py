"""The vector dialect: n-D vectors of fixed or scalable size, and the ops that move and compute with them.

The ops are gathered here. `folds`, `patterns` and `destinations` are imported when they are first asked for.
"""

from tierce_vector.dialects.vector.arithmetic import FMA, Contraction, MultiDimReduction, OuterProduct, Reduction, Scan
from tierce_vector.dialects.vector.base import POISON, Maskable, dialect, part_type, shape_of
from tierce_vector.dialects.vector.elements import (
    Extract,
    ExtractStridedSlice,
    FromElements,
    Insert,
    InsertStridedSlice,
    ScalableExtract,
    ScalableInsert,
    Shuffle,
    Step,
    ToElements,
    VectorScale,
)
from tierce_vector.dialects.vector.kinds import combine, identity, kind_of
from tierce_vector.dialects.vector.masks import ConstantMask, CreateMask, Mask, Yield, enclosing_mask
from tierce_vector.dialects.vector.memory import (
    Access,
    CompressStore,
    ExpandLoad,
    Gather,
    Load,
    MaskedLoad,
    MaskedRead,
    MaskedStore,
    MaskedWrite,
    Scatter,
    Store,
    TypeCast,
)
from tierce_vector.dialects.vector.printing import Print
from tierce_vector.dialects.vector.shapes import BitCast, Broadcast, Deinterleave, Interleave, ShapeCast, Transpose
from tierce_vector.dialects.vector.transfers import Transfer, TransferRead, TransferWrite

__all__ = [
    "FMA", "POISON", "Access", "BitCast", "Broadcast", "CompressStore", "ConstantMask", "Contraction", "CreateMask",
    "Deinterleave", "ExpandLoad", "Extract", "ExtractStridedSlice", "FromElements", "Gather", "Insert",
    "InsertStridedSlice", "Interleave", "Load", "Mask", "Maskable", "MaskedLoad", "MaskedRead", "MaskedStore",
    "MaskedWrite", "MultiDimReduction", "OuterProduct", "Print", "Reduction", "ScalableExtract", "ScalableInsert",
    "Scan", "Scatter", "ShapeCast", "Shuffle", "Step", "Store", "ToElements", "Transfer", "TransferRead",
    "TransferWrite", "Transpose", "TypeCast", "VectorScale", "Yield", "combine", "dialect", "enclosing_mask",
    "identity", "kind_of", "part_type", "shape_of",
]  # fmt: skip
