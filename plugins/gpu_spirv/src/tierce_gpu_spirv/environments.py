"""Target environments: those that are assumed where a program names none, and how to find the one that it names."""

from tierce import ir
from tierce_gpu.device import Limits
from tierce_gpu_spirv.dialects import spirv

FLOAT_CONTROLS = ("SignedZeroInfNanPreserve", "DenormPreserve")
"""The capabilities, and execution modes of the same names, with which a shader keeps MLIR's meaning of floats."""
_COMMON = (
    "Int8", "Int16", "Int64", "Int64Atomics", "Float16", "Float64", "GroupNonUniformArithmetic",
    "GroupNonUniformClustered", "GroupNonUniformShuffle",
)  # fmt: skip
_LIMITS = spirv.ResourceLimits(49152, 1024, (1024, 1024, 64))

VULKAN = spirv.TargetEnv(
    spirv.VerCapExt(
        3,
        ("Shader", *_COMMON, "StorageBuffer8BitAccess", "StorageBuffer16BitAccess", "SignedZeroInfNanPreserve"),
        ("SPV_KHR_8bit_storage", "SPV_KHR_float_controls"),
    ),
    _LIMITS,
    "Vulkan",
)
"""Vulkan 1.1 with the optional features of a desktop GPU."""

OPENCL = spirv.TargetEnv(spirv.VerCapExt(3, ("Kernel", "Addresses", *_COMMON)), _LIMITS, "OpenCL")

_ON_HOST = ("Linkage", "AtomicFloat32AddEXT", "AtomicFloat64AddEXT")
HOST = spirv.TargetEnv(
    spirv.VerCapExt(3, ("Kernel", "Addresses", *_COMMON, *_ON_HOST), ("SPV_EXT_shader_atomic_float_add",)),
    spirv.ResourceLimits(65536, 1024, (1024, 1024, 1024)),
    "OpenCL",
)
"""That of `spirv-cpu`, whose kernels import the functions that report to the host."""


def resource_limits(limits: Limits) -> spirv.ResourceLimits:
    """A device's limits as SPIR-V states them. Where it has no subgroups, each invocation is its own."""
    sizes = limits.workgroup_memory, limits.workgroup_invocations, limits.workgroup_size
    return spirv.ResourceLimits(*sizes, subgroup_size=limits.subgroup_size or 1)


def target_of(op: ir.Operation) -> spirv.TargetEnv | None:
    """The nearest `spirv.target_env` on an op or round it, or the one among a gpu.module's targets."""
    for holder in (op, *op.ancestors()):
        listed = getattr(holder.attributes.get("targets"), "values", ())
        for found in (holder.attributes.get(spirv.TARGET_ENV), *listed):
            if isinstance(found, spirv.TargetEnv):
                return found
    return None
