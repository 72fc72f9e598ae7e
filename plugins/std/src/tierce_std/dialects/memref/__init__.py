"""The memref dialect: buffers, views of them, and accesses to their elements."""

from tierce_std.dialects.memref.accesses import (
    Access,
    AtomicRMW,
    AtomicYield,
    DmaStart,
    DmaWait,
    GenericAtomicRMW,
    Load,
    Prefetch,
    Store,
    Transfer,
)
from tierce_std.dialects.memref.aliasing import NO_ALIAS, is_injective, is_memref, may_alias, origin, users_of_buffer
from tierce_std.dialects.memref.base import ViewLike, dialect
from tierce_std.dialects.memref.buffers import (
    Alloc,
    Alloca,
    AllocaScope,
    AllocaScopeReturn,
    Allocation,
    Copy,
    Dealloc,
    Dim,
    GetGlobal,
    Global,
    Rank,
    Realloc,
)
from tierce_std.dialects.memref.casting import absorb_casts, cast, without_cast
from tierce_std.dialects.memref.layouts import (
    cast_compatible,
    collapsed_type,
    expanded_type,
    is_as_static,
    layout_of,
    subview_type,
    vaguest_type,
)
from tierce_std.dialects.memref.metadata import Metadata, contiguous_strides, strided_metadata
from tierce_std.dialects.memref.views import (
    AssumeAlignment,
    Cast,
    CollapseShape,
    DistinctObjects,
    ExpandShape,
    ExtractAlignedPointerAsIndex,
    ExtractStridedMetadata,
    MemorySpaceCast,
    ReinterpretCast,
    Reshape,
    SubView,
    Transpose,
    View,
)

__all__ = [
    "NO_ALIAS", "Access", "Alloc", "Alloca", "AllocaScope", "AllocaScopeReturn", "Allocation", "AssumeAlignment",
    "AtomicRMW", "AtomicYield", "Cast", "CollapseShape", "Copy", "Dealloc", "Dim", "DistinctObjects", "DmaStart",
    "DmaWait", "ExpandShape", "ExtractAlignedPointerAsIndex", "ExtractStridedMetadata", "GenericAtomicRMW",
    "GetGlobal", "Global", "Load", "MemorySpaceCast", "Metadata", "Prefetch", "Rank", "Realloc", "ReinterpretCast",
    "Reshape", "Store", "SubView", "Transfer", "Transpose", "View", "ViewLike", "absorb_casts", "cast",
    "cast_compatible", "collapsed_type", "contiguous_strides", "dialect", "expanded_type", "is_as_static",
    "is_injective", "is_memref", "layout_of", "may_alias", "origin", "strided_metadata", "subview_type",
    "users_of_buffer", "vaguest_type", "without_cast",
]  # fmt: skip
