"""Each chip as a device: a kernel is lowered for it as for hardware, and then its intrinsics are emulated."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tierce.backend import Options
from tierce_gpu.device import Kernel, Limits
from tierce_gpu.grid.backend import LIMITS, GridBackend
from tierce_rocdl.chips import CHIPS, DEFAULT_CHIP, Chip

if TYPE_CHECKING:
    from tierce_llvm.dialects import llvm

_CHIPS = [CHIPS[name] for name in (DEFAULT_CHIP, "gfx942", "gfx1030", "gfx1100")]


class RocdlCPU(GridBackend):
    def devices(self) -> list[str]:
        return [f"{chip.name} on the CPU, waves of {chip.wave_size}" for chip in _CHIPS]

    def chip(self, options: Options) -> Chip:
        return _CHIPS[self.find_device(options.device)]

    def limits(self, options: Options) -> Limits:
        chip = self.chip(options)
        return LIMITS._replace(subgroup_size=chip.wave_size, workgroup_memory=chip.workgroup_memory)

    def lower(self, kernel: Kernel, options: Options) -> llvm.Func:
        from tierce_rocdl.emulation.intrinsics import emulate
        from tierce_rocdl.transforms.passes import lower_kernel

        chip = self.chip(options)
        function = lower_kernel(kernel, chip)
        emulate(kernel.module, chip)
        return function
