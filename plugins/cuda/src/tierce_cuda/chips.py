"""The chips that tierce compiles for: a name or a compute capability in; limits and instruction sets out."""

from __future__ import annotations

from typing import NamedTuple

from tierce.diagnostics import Error
from tierce_gpu.device import Limits

TRIPLE = "nvptx64-nvidia-cuda"
DEFAULT_CHIP = "sm_80"
WARP = 32
ALL_LANES = -1
"""The mask of a whole warp."""
LARGEST_WORKGROUP, LARGEST_GRID = (1024, 1024, 64), (2**31 - 1, 65535, 65535)
BUFFER_ALIGNMENT = 16
"""Kernels count on every buffer starting at a multiple of this, which is their widest access."""
STATIC_SHARED_BYTES = 48 << 10
"""A kernel may declare this much workgroup memory. More must be asked for at its launch."""


class Chip(NamedTuple):
    name: str
    ptx: int
    """The version of PTX to write, without its point."""
    shared_bytes: int
    """The most workgroup memory that one workgroup may have."""
    multiprocessors: int
    """Of a typical card, for when there is none to ask."""

    @property
    def capability(self) -> int:
        return int(self.name.removeprefix("sm_").removesuffix("a"))

    @property
    def has_tensor_cores(self) -> bool:
        """Ones that take both f16 and bf16."""
        return self.capability >= 80

    @property
    def has_warpgroups(self) -> bool:
        """Hopper's own instructions, which no later chip runs."""
        return self.name == "sm_90a"

    @property
    def limits(self) -> Limits:
        return Limits(
            workgroup_size=LARGEST_WORKGROUP,
            grid_size=LARGEST_GRID,
            workgroup_memory=self.shared_bytes,
            buffers=256,
            subgroup_size=WARP,
            compute_units=self.multiprocessors,
            lanes=8,
            has_tensor_cores=self.has_tensor_cores,
        )


CHIPS = {
    name: Chip(name, ptx, kibibytes << 10, multiprocessors)
    for names, ptx, kibibytes, multiprocessors in (
        ("sm_60 sm_61", 70, 48, 56),
        ("sm_70", 70, 96, 80),
        ("sm_75", 70, 64, 40),
        ("sm_80 sm_87", 78, 163, 108),
        ("sm_86 sm_89", 78, 99, 84),
        ("sm_90 sm_90a", 80, 227, 132),
        ("sm_100", 87, 227, 148),
        ("sm_120", 87, 99, 170),
    )
    for name in names.split()
}


def find_chip(name: str) -> Chip:
    if name not in CHIPS:
        raise Error(f"unknown NVIDIA chip '{name}'; tierce knows {', '.join(CHIPS)}")
    return CHIPS[name]


def chip_for(capability: int) -> Chip | None:
    """The newest whose PTX a card of this compute capability runs."""
    able = [chip for chip in CHIPS.values() if chip.capability <= capability]
    return next((chip for chip in reversed(able) if chip.capability == capability or not chip.has_warpgroups), None)
