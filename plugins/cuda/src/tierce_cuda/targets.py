"""`tierce translate --to ptx`: a program at any level in; the PTX of all its kernels, as one module, out."""

from __future__ import annotations

from tierce.backend import Options
from tierce.builtin import Module
from tierce_cuda.chips import DEFAULT_CHIP, find_chip
from tierce_cuda.codegen.modules import llvm_ir, ptx
from tierce_cuda.dialects import nvvm
from tierce_cuda.tensor_cores.schedule import schedule_for
from tierce_cuda.transforms.kernels import LoweredKernel
from tierce_cuda.transforms.passes import lower_device_code
from tierce_gpu.llvm_targets.translation import Target, lower_and_link


def to_ptx(module: Module, name: str | None) -> str:
    chip = find_chip(name or nvvm.Target.chip_in(module) or DEFAULT_CHIP)
    target = Target(
        chip.limits,
        schedule=lambda entry: schedule_for(chip, entry, Options()),
        lower_scheduled=lambda kernel: LoweredKernel(kernel, chip, strict_fp=False).describe_buffers(),
        lower_written=lambda scope: lower_device_code(scope, chip),
    )
    return ptx(llvm_ir(lower_and_link(module, target), chip), chip).decode()
