"""The chips that tierce compiles for: a name in; wave size, descriptor flags and instruction sets out."""

from __future__ import annotations

import re
from typing import NamedTuple

from tierce.diagnostics import Error
from tierce_gpu.device import Limits

TRIPLE = "amdgcn-amd-amdhsa"
DEFAULT_CHIP = "gfx90a"
LARGEST_WORKGROUP = 1024
_TYPICAL_COMPUTE_UNITS = 96
"""Of a large card, for when there is none to ask."""

# The last word of a buffer descriptor. Raw accesses ignore the format, but a format of 0 marks the buffer unbound.
_FORMAT = 7 << 12 | 4 << 15
_RESOURCE_LEVEL = 1 << 24
_OUT_OF_BOUNDS_SELECT = 28
_CHECK_OFFSET, _CHECK_NOTHING = 3, 2


class Chip(NamedTuple):
    name: str
    generation: int
    features: frozenset[str]
    """The groups of instructions that it has."""
    workgroup_memory: int
    """How many bytes a workgroup may have."""

    @property
    def is_rdna(self) -> bool:
        return self.generation >= 10

    @property
    def wave_size(self) -> int:
        return 32 if self.is_rdna else 64

    @property
    def limits(self) -> Limits:
        return Limits(
            workgroup_memory=self.workgroup_memory, subgroup_size=self.wave_size, compute_units=_TYPICAL_COMPUTE_UNITS
        )

    def descriptor_flags(self, bounds_check: bool = True) -> int:
        """Only RDNA can turn the check off."""
        if not self.is_rdna:
            return _FORMAT
        return _FORMAT | _RESOURCE_LEVEL | (_CHECK_OFFSET if bounds_check else _CHECK_NOTHING) << _OUT_OF_BOUNDS_SELECT

    def lacks(self, intrinsic: str) -> str | None:
        """Why `llvm.amdgcn.<intrinsic>` cannot be compiled for this chip, if that is known."""
        feature = next((feature for pattern, feature in _NEEDS if re.match(pattern, intrinsic)), None)
        if feature is None or feature in self.features:
            return None
        others = ", ".join(chip.name for chip in CHIPS.values() if feature in chip.features)
        return f"is not available on {self.name}" + (f"; it needs one of {others}" if others else "")


_GCN = "waitcnt lds-load"
_CDNA1 = f"{_GCN} mfma buffer-fadd"
_CDNA3 = f"{_CDNA1} mfma-64 mfma-sparse mfma-fp8 fp8 buffer-fmax cache-swizzle exact-fadd-f32 exact-fadd-f16"
_RDNA = "permlanex16 buffer-fmax"
_FAMILIES = (
    (9, "gfx900 gfx906", _GCN),
    (9, "gfx908", f"{_CDNA1} mfma-legacy"),
    (9, "gfx90a", f"{_CDNA1} mfma-legacy mfma-64 buffer-fmax"),
    (9, "gfx942", f"{_CDNA3} mfma-xf32"),
    (9, "gfx950", f"{_CDNA3} cdna4"),
    (10, "gfx1010 gfx1011 gfx1012 gfx1030 gfx1031 gfx1032 gfx1034 gfx1035 gfx1036", f"{_RDNA} {_GCN}"),
    (11, "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151", f"{_RDNA} waitcnt buffer-fadd exact-fadd-f32 wmma"),
    (12, "gfx1200 gfx1201", f"{_RDNA} buffer-fadd exact-fadd-f32 wmma fp8 rdna4"),
)
CHIPS = {
    name: Chip(name, generation, frozenset(features.split()), (160 if name == "gfx950" else 64) << 10)
    for generation, names, features in _FAMILIES
    for name in names.split()
}

# The first pattern that matches the start of an intrinsic's name gives the feature that it needs.
_NEEDS = (
    (r"mfma\.scale|mfma.*\.(b?f16)$|mfma\.i32\.(16x16x64|32x32x32)|ds\.read\.tr|permlane\d+\.swap|cvt\.scale", "cdna4"),
    (r"smfmac\.(f32\.(16x16x64|32x32x32)\.b?f16|.*(16x16x128|32x32x64))", "cdna4"),
    (r"smfmac", "mfma-sparse"),
    (r"mfma.*xf32", "mfma-xf32"),
    (r"mfma.*\.(i8|fp8|bf8)$", "mfma-fp8"),
    (r"mfma.*(f64|\.1k)", "mfma-64"),
    (r"mfma.*(bf16$|16x16x16i8|32x32x8i8)", "mfma-legacy"),
    (r"mfma", "mfma"),
    (r"wmma.*(fp8|bf8|16x16x32)|s\.wait\.\w+cnt|s\.barrier\.(signal|wait)", "rdna4"),
    (r"wmma", "wmma"),
    (r"cvt.*(fp8|bf8)", "fp8"),
    (r"permlanex16", "permlanex16"),
    (r"s\.waitcnt", "waitcnt"),
    (r".*load\.(to\.)?lds", "lds-load"),
    (r".*buffer\.atomic\.fadd", "buffer-fadd"),
    (r".*buffer\.atomic\.fmax", "buffer-fmax"),
    (r"tanh", "gfx1250"),
)


def find_chip(name: str) -> Chip:
    if name not in CHIPS:
        raise Error(f"unknown AMD chip '{name}'; tierce compiles for {', '.join(CHIPS)}")
    return CHIPS[name]
