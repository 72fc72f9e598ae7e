"""The passes. Each works on the gpu modules inside its op, or on the op itself if it has none."""

from __future__ import annotations

from typing import Literal

from tierce import ir
from tierce_gpu.device import Kernel
from tierce_gpu.llvm_targets.conversion import GLOBAL, PRIVATE, Convention
from tierce_gpu.llvm_targets.lowering import (
    convert_the_rest,
    device_scopes,
    expand_math,
    lower_common_ops,
    lower_with_runtime_abi,
)
from tierce_llvm.dialects import llvm
from tierce_rocdl.chips import DEFAULT_CHIP, TRIPLE, Chip, find_chip
from tierce_rocdl.dialects import rocdl
from tierce_rocdl.transforms.amdgpu_to_rocdl import lower_amdgpu
from tierce_rocdl.transforms.gpu_to_rocdl import lower_gpu_ops
from tierce_rocdl.transforms.vector_to_rocdl import transfers_to_buffers


def _to_llvm(scope: ir.Operation, chip: Chip, bare_pointers: bool = False) -> None:
    lower_common_ops(scope, chip.wave_size)
    lower_amdgpu(scope, chip)
    lower_gpu_ops(scope, chip)
    expand_math(scope)
    convention = Convention(rocdl.KERNEL, stack_space=PRIVATE, global_space=GLOBAL, bare_pointers=bare_pointers)
    convert_the_rest(scope, convention, rocdl.dialect, rocdl.WORKGROUP_SIZE)


def lower_device_code(scope: ir.Operation, chip: Chip) -> None:
    """Take a gpu module, or a builtin one that holds only device code, to the rocdl and llvm dialects."""
    transfers_to_buffers(scope, chip)
    _to_llvm(scope, chip)


def lower_kernel(kernel: Kernel, chip: Chip) -> llvm.Func:
    """Lower what the runtime gives a device. The function takes a pointer for each buffer, and then the scalars."""
    return lower_with_runtime_abi(kernel, lambda scope: lower_device_code(scope, chip))


def convert_vector(op: ir.Operation, *, chipset: str = DEFAULT_CHIP) -> None:
    """All else in the device code is converted too, as by `convert-gpu-to-rocdl`."""
    chip = find_chip(chipset)
    for scope in device_scopes(op):
        lower_device_code(scope, chip)


def convert_amdgpu(op: ir.Operation, *, chipset: str = DEFAULT_CHIP) -> None:
    """Leaves the arithmetic on addresses in the arith and memref dialects."""
    lower_amdgpu(op, find_chip(chipset))


def convert_gpu(
    op: ir.Operation,
    *,
    chipset: str = DEFAULT_CHIP,
    index_bitwidth: int = 0,
    use_bare_ptr_memref_call_conv: bool = False,
    runtime: Literal["unknown", "HIP", "OpenCL"] = "unknown",
) -> None:
    """Whatever `index_bitwidth` and `runtime` say, indices have 64 bits and nothing calls a runtime."""
    chip = find_chip(chipset)
    for scope in device_scopes(op):
        _to_llvm(scope, chip, use_bare_ptr_memref_call_conv)


def attach_target(
    op: ir.Operation,
    *,
    module: str = "",
    triple: str = TRIPLE,
    chip: str = "gfx900",
    features: str = "",
    abi: str = "600",
) -> None:
    """`module` is a regular expression for the names of the gpu modules."""
    rocdl.Target.attach(op, module, triple=triple, chip=find_chip(chip).name, features=features, abi=abi)
