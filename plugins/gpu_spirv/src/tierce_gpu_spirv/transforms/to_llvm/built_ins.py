"""The values of built-in variables, from the queries of the grid."""

from __future__ import annotations

from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce_gpu.grid import primitives
from tierce_gpu_spirv.dialects.spirv.types import length
from tierce_gpu_spirv.transforms.to_llvm.converter import Converter
from tierce_llvm.dialects import llvm

_QUERIES = {
    "LocalInvocationId": primitives.LOCAL_ID, "WorkgroupId": primitives.GROUP_ID,
    "WorkgroupSize": primitives.GROUP_SIZE, "NumWorkgroups": primitives.GROUP_COUNT,
    "SubgroupLocalInvocationId": primitives.LANE, "SubgroupId": primitives.SUBGROUP_ID,
    "SubgroupSize": primitives.SUBGROUP_SIZE, "NumSubgroups": primitives.SUBGROUP_COUNT,
}  # fmt: skip


def read_built_in(c: Converter, name: str, type: Any) -> ir.Value:
    def along(name: str, axis: int) -> ir.Value:
        if name != "GlobalInvocationId":
            return c.query(_QUERIES[name], ir.element_type(type), axis)
        start = c(llvm.Mul, along("WorkgroupId", axis), along("WorkgroupSize", axis))
        return c(llvm.Add, start, along("LocalInvocationId", axis))

    if name == "LocalInvocationIndex":
        index = along("LocalInvocationId", 2)
        for axis in 1, 0:
            index = c(llvm.Add, c(llvm.Mul, index, along("WorkgroupSize", axis)), along("LocalInvocationId", axis))
        return index
    has_axes = name == "GlobalInvocationId" or _QUERIES.get(name) in primitives.AXIS_QUERIES
    if not (has_axes or name in _QUERIES) or length(type) != (3 if has_axes else 1):
        raise Error(f"reads the built-in {name} as '{type}', which a grid on the CPU lacks")
    return c.join([along(name, axis) for axis in range(3)]) if has_axes else c.query(_QUERIES[name], type)
