"""`tierce translate --to amdgcn|hsaco`: a program at any level in; the code of all its kernels, as one, out."""

from __future__ import annotations

from tierce import ir
from tierce.backend import Options
from tierce.builtin import Module
from tierce_gpu.llvm_targets.translation import Target, lower_and_link
from tierce_gpu.schedule.model import Model
from tierce_gpu.schedule.pipeline import for_device
from tierce_rocdl import codegen
from tierce_rocdl.chips import DEFAULT_CHIP, Chip, find_chip
from tierce_rocdl.dialects import rocdl
from tierce_rocdl.transforms.passes import lower_device_code, lower_kernel


def _lowered(module: Module, name: str | None) -> tuple[ir.Operation, Chip]:
    chip = find_chip(name or rocdl.Target.chip_in(module) or DEFAULT_CHIP)
    target = Target(
        chip.limits,
        schedule=lambda entry: for_device(Model.of(chip.limits), entry, Options()),
        lower_scheduled=lambda kernel: lower_kernel(kernel, chip),
        lower_written=lambda scope: lower_device_code(scope, chip),
    )
    return lower_and_link(module, target), chip


def to_amdgcn(module: Module, chip: str | None) -> str:
    return codegen.assembly(*_lowered(module, chip))


def to_hsaco(module: Module, chip: str | None) -> bytes:
    return codegen.code_object(*_lowered(module, chip))
