"""What a back end asks for: a prepared kernel's gpu.module in, a spirv.module that is ready to be written out."""

from __future__ import annotations

from tierce.passes.cse import eliminate_common_subexpressions
from tierce.rewrite import Builder
from tierce_gpu.dialects import gpu
from tierce_gpu_spirv.dialects import spirv
from tierce_gpu_spirv.transforms.abi import lower_abi_attributes
from tierce_gpu_spirv.transforms.requirements import update_vce
from tierce_gpu_spirv.transforms.to_spirv.modules import convert_module


def lower(source: gpu.Module, target: spirv.TargetEnv, *, strict_fp: bool = False) -> spirv.Module:
    """A detached module. `target` holds, whatever the program names."""
    module = finish(convert_module(source, target, strict_fp=strict_fp, prepared=True))
    if strict_fp and target.is_kernel:  # a shader has NoContraction on each instruction
        for entry in module.walk(spirv.EntryPoint):
            Builder(module.body.block, None, entry.location).insert(
                spirv.ExecutionMode(entry.function, "ContractionOff", [])
            )
    return module


def finish(module: spirv.Module) -> spirv.Module:
    """Give a module its entry points, and its requirements unless it states them."""
    eliminate_common_subexpressions(module)
    lower_abi_attributes(module)
    if module.vce_triple is None:
        update_vce(module)
    return module
