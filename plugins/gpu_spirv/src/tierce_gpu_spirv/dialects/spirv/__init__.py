"""The compute subset of the spirv dialect.

Most ops come from tables. Each is `OPS["GL.FAbs"]`, and also an attribute of this module without the dot: `GLFAbs`.
"""

from typing import Any

from tierce_gpu_spirv.dialects.spirv import arithmetic, atomics, casts, composites, groups, matrices, memory, products  # noqa: F401
from tierce_gpu_spirv.dialects.spirv.attributes import (
    ENTRY_POINT_ABI,
    INTERFACE_VAR_ABI,
    TARGET_ENV,
    EntryPointABI,
    InterfaceVarABI,
    Linkage,
    ResourceLimits,
    TargetEnv,
    VerCapExt,
)
from tierce_gpu_spirv.dialects.spirv.base import dialect
from tierce_gpu_spirv.dialects.spirv.constants import (
    Constant,
    SpecConstant,
    SpecConstantComposite,
    SpecConstantOperation,
)
from tierce_gpu_spirv.dialects.spirv.control import (
    Branch,
    BranchConditional,
    Construct,
    FunctionCall,
    Loop,
    Merge,
    Selection,
    Switch,
    edges,
)
from tierce_gpu_spirv.dialects.spirv.families import OPS
from tierce_gpu_spirv.dialects.spirv.structure import (
    EntryPoint,
    ExecutionMode,
    Func,
    GlobalVariable,
    Module,
)
from tierce_gpu_spirv.dialects.spirv.types import (
    ArrayType,
    CooperativeMatrixType,
    MatrixType,
    Member,
    PointerType,
    RuntimeArrayType,
    StructType,
)

__all__ = [
    "ENTRY_POINT_ABI", "INTERFACE_VAR_ABI", "OPS", "TARGET_ENV", "ArrayType", "Branch", "BranchConditional", "Constant",
    "Construct", "CooperativeMatrixType", "EntryPoint", "EntryPointABI", "ExecutionMode", "Func", "FunctionCall",
    "GlobalVariable", "InterfaceVarABI", "Linkage", "Loop", "MatrixType", "Member", "Merge", "Module", "PointerType",
    "ResourceLimits", "RuntimeArrayType", "Selection", "SpecConstant", "SpecConstantComposite", "SpecConstantOperation",
    "StructType", "Switch", "TargetEnv", "VerCapExt", "dialect", "edges",
]  # fmt: skip

OPS.update({name.removeprefix("spirv."): cls for name, cls in dialect.ops.items()})
_CLASSES = {cls.__name__: cls for cls in OPS.values()} | {
    "AddressOf": OPS["mlir.addressof"],
    "ReferenceOf": OPS["mlir.referenceof"],
}


def __getattr__(name: str) -> Any:
    if name not in _CLASSES:
        raise AttributeError(f"the spirv dialect has no {name}")
    return _CLASSES[name]
