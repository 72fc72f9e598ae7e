"""The machine model: a processor's name in, what the schedule needs to know of it out."""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

from llvmlite import binding

from tierce import Error
from tierce.diagnostics import suggestion

KIB = 1024

# Tiles are sized for at most this many cores: past it, smaller tiles lose more than more tasks gain.
_MOST_CORES = 16


class Machine(NamedTuple):
    triple: str
    cpu: str
    features: str
    """LLVM's feature string. It is empty for a named processor, whose name implies its features."""
    vector_bytes: int
    registers: int
    """How many vector registers there are."""
    has_fma: bool
    has_scale: bool
    """Whether one instruction multiplies each lane by a power of two."""
    has_bf16: bool
    """Whether it has a dot product of bf16 pairs."""
    level1: int
    """Bytes of data cache that one core has at the first level."""
    level2: int
    cores: int
    """What tiles are sized for. It does not follow the thread count, so that results cannot."""


class _Family(NamedTuple):
    architecture: str
    vector_bytes: int
    registers: int
    has_fma: bool
    level2: int
    processors: str


_FAMILIES = {
    "avx512": _Family(
        "x86_64", 64, 32, True, 1024 * KIB,
        "x86-64-v4 skylake-avx512 cascadelake cooperlake icelake-client icelake-server tigerlake rocketlake "
        "sapphirerapids emeraldrapids graniterapids znver4 znver5",
    ),
    "avx2": _Family(
        "x86_64", 32, 16, True, 512 * KIB,
        "x86-64-v3 haswell broadwell skylake alderlake raptorlake meteorlake arrowlake lunarlake sierraforest "
        "znver1 znver2 znver3",
    ),
    "sse": _Family("x86_64", 16, 16, False, 256 * KIB, "x86-64 x86-64-v2 nehalem westmere sandybridge ivybridge"),
    "neon": _Family(
        "aarch64", 16, 32, True, 1024 * KIB,
        "cortex-a53 cortex-a55 cortex-a72 cortex-a76 cortex-a78 cortex-x1 neoverse-n1 neoverse-n2 neoverse-v1 "
        "neoverse-v2 ampere1 apple-m1 apple-m2 apple-m3 apple-m4",
    ),
}  # fmt: skip
_WITH_BF16 = ("cooperlake", "sapphirerapids", "emeraldrapids", "graniterapids", "znver4", "znver5")


def host_cache(level: int, otherwise: int) -> int:
    """The bytes of one of the host's data caches, if Linux says."""
    for folder in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*"):
        try:
            found, kind, size = ((folder / name).read_text().strip() for name in ("level", "type", "size"))
            if found == str(level) and kind != "Instruction":
                return int(size.removesuffix("K")) * KIB or otherwise
        except (OSError, ValueError):
            continue
    return otherwise


@cache
def describe(cpu: str | None = None) -> Machine:
    """The processor that LLVM calls `cpu`, or the host."""
    return _host() if cpu in (None, "", "host", "native") else _named(str(cpu))


def _host() -> Machine:
    triple, flags = binding.get_process_triple(), binding.get_host_cpu_features()
    if not triple.startswith("x86"):
        name = "neon"
    elif flags.get("avx512vl"):
        name = "avx512"
    else:
        name = "avx2" if flags.get("avx2") and flags.get("fma") else "sse"
    typical = _typical(_FAMILIES[name], triple, binding.get_host_cpu_name())
    return typical._replace(
        features=flags.flatten(),
        has_bf16=name == "avx512" and bool(flags.get("avx512bf16")),
        level1=host_cache(1, typical.level1),
        level2=host_cache(2, typical.level2),
    )


def _named(cpu: str) -> Machine:
    known = {name: family for family in _FAMILIES.values() for name in family.processors.split()}
    if cpu not in known:
        raise Error(f"unknown processor '{cpu}'{suggestion(cpu, known) or '; known are ' + ', '.join(known)}")
    family, triple = known[cpu], binding.get_process_triple()
    if not triple.replace("arm64", "aarch64").startswith(family.architecture):
        triple = f"{family.architecture}-unknown-linux-gnu"
    return _typical(family, triple, cpu)


def _typical(family: _Family, triple: str, cpu: str) -> Machine:
    return Machine(
        triple=triple,
        cpu=cpu,
        features="",
        vector_bytes=family.vector_bytes,
        registers=family.registers,
        has_fma=family.has_fma,
        has_scale=family is _FAMILIES["avx512"],
        has_bf16=cpu in _WITH_BF16,
        level1=32 * KIB,
        level2=family.level2,
        cores=min(os.cpu_count() or 1, _MOST_CORES),
    )
