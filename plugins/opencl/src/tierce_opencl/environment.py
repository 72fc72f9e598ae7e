"""From an OpenCL device's limits and optional capabilities to a SPIR-V target environment. It needs no driver."""

from __future__ import annotations

from collections.abc import Iterable

from tierce_gpu.device import Limits
from tierce_gpu_spirv.dialects import spirv
from tierce_gpu_spirv.environments import resource_limits

_OPTIONAL = ("Int64", "Float64", "Int64Atomics")
"""The capabilities that a device may lack. It never lacks f16, which OpenCL C can at least convert."""


def target_environment(limits: Limits, optional: Iterable[str] = _OPTIONAL, spirv_minor: int = 0) -> spirv.TargetEnv:
    triple = spirv.VerCapExt(spirv_minor, ("Kernel", "Addresses", "Int8", "Int16", "Float16", *optional))
    return spirv.TargetEnv(triple, resource_limits(limits), "OpenCL")
