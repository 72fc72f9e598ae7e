"""The rocdl dialect: the intrinsics of AMD GPUs that compute kernels use. `INTRINSICS` has every op by name."""

from tierce_rocdl.dialects.rocdl import arithmetic
from tierce_rocdl.dialects.rocdl.base import (
    FAT_BUFFER,
    GLOBAL,
    INTRINSICS,
    KERNEL,
    RESOURCE,
    WORKGROUP_SIZE,
    Intrinsic,
    Target,
    dialect,
    intrinsic_called_by,
)
from tierce_rocdl.dialects.rocdl.memory import MakeBufferRsrc
from tierce_rocdl.dialects.rocdl.waves import (
    GRID_DIM,
    WORKGROUP_DIM,
    WORKGROUP_ID,
    WORKITEM_ID,
    Ballot,
    Barrier,
    DsBpermute,
    MbcntHi,
    MbcntLo,
    Readfirstlane,
    Readlane,
    SchedBarrier,
    WavefrontSize,
)

__all__ = [
    "FAT_BUFFER", "GLOBAL", "GRID_DIM", "INTRINSICS", "KERNEL", "RESOURCE", "WORKGROUP_DIM", "WORKGROUP_ID",
    "WORKGROUP_SIZE", "WORKITEM_ID", "Ballot", "Barrier", "DsBpermute", "Intrinsic", "MakeBufferRsrc", "MbcntHi",
    "MbcntLo", "Readfirstlane", "Readlane", "SchedBarrier", "Target", "WavefrontSize", "arithmetic", "dialect",
    "intrinsic_called_by",
]  # fmt: skip
