"""The nvvm dialect: the instructions of NVIDIA GPUs that compute kernels use."""

from tierce_cuda.dialects.nvvm.barriers import (
    Barrier,
    Barrier0,
    BarrierArrive,
    ClusterArrive,
    ClusterArriveRelaxed,
    ClusterWait,
    Griddepcontrol,
)
from tierce_cuda.dialects.nvvm.base import (
    CLUSTER,
    GENERIC,
    GLOBAL,
    GRID_CONSTANT,
    KERNEL,
    SHARED,
    Instruction,
    MatrixShape,
    Shape,
    Target,
    dialect,
)
from tierce_cuda.dialects.nvvm.copies import (
    CpAsync,
    CpAsyncBulkCommitGroup,
    CpAsyncBulkTensorGlobalToSharedCluster,
    CpAsyncBulkTensorSharedCTAToGlobal,
    CpAsyncBulkWaitGroup,
    CpAsyncCommitGroup,
    CpAsyncWaitGroup,
    Mapa,
)
from tierce_cuda.dialects.nvvm.matrices import (
    HALVES,
    LdMatrix,
    MatrixAccess,
    Mma,
    StMatrix,
    WgmmaFenceAligned,
    WgmmaGroupSyncAligned,
    WgmmaMmaAsync,
    WgmmaWaitGroupSync,
    registers_of,
    type_name,
)
from tierce_cuda.dialects.nvvm.mbarriers import (
    FenceMbarrierInit,
    FenceProxy,
    FenceScCluster,
    MBarrierArrive,
    MBarrierArriveExpectTx,
    MBarrierInit,
    MBarrierInval,
    MBarrierTestWait,
    MBarrierTryWaitParity,
)
from tierce_cuda.dialects.nvvm.registers import REGISTERS, Register, SetMaxRegister
from tierce_cuda.dialects.nvvm.warps import ElectSync, RcpApproxFtzF32, Redux, Shfl, SyncWarp, VoteSync

__all__ = [
    "CLUSTER", "GENERIC", "GLOBAL", "GRID_CONSTANT", "HALVES", "KERNEL", "REGISTERS", "SHARED", "Barrier", "Barrier0",
    "BarrierArrive", "ClusterArrive", "ClusterArriveRelaxed", "ClusterWait", "CpAsync", "CpAsyncBulkCommitGroup",
    "CpAsyncBulkTensorGlobalToSharedCluster", "CpAsyncBulkTensorSharedCTAToGlobal", "CpAsyncBulkWaitGroup",
    "CpAsyncCommitGroup", "CpAsyncWaitGroup", "ElectSync", "FenceMbarrierInit", "FenceProxy", "FenceScCluster",
    "Griddepcontrol", "Instruction", "LdMatrix", "MBarrierArrive", "MBarrierArriveExpectTx", "MBarrierInit",
    "MBarrierInval", "MBarrierTestWait", "MBarrierTryWaitParity", "Mapa", "MatrixAccess", "MatrixShape", "Mma",
    "RcpApproxFtzF32", "Redux", "Register", "SetMaxRegister", "Shape", "Shfl", "StMatrix", "SyncWarp", "Target",
    "VoteSync", "WgmmaFenceAligned", "WgmmaGroupSyncAligned", "WgmmaMmaAsync", "WgmmaWaitGroupSync", "dialect",
    "registers_of", "type_name",
]  # fmt: skip
