"""Measures the most that this machine can do: f32 multiply-adds, and bytes moved at each level of memory.

Each loop runs on all the cores at once.
"""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from tierce_cpu.bench.inputs import aligned
from tierce_cpu.bench.loops import STREAMS, PeakLoops
from tierce_cpu.machine import describe, host_cache

_TRIES = 7


@dataclass(frozen=True)
class Level:
    name: str
    capacity: int
    """In bytes, over all usable cores. For DRAM, what the loop used."""
    read: float
    update: float
    """Bytes per second, counting each element once as read and once as written."""


@dataclass(frozen=True)
class Ceilings:
    processor: str
    flops: float
    levels: Sequence[Level]

    def least_seconds(self, flops: int, size: int) -> float:
        """The roofline, for operands that sit in the nearest level that can hold them."""
        level = next((level for level in self.levels if size <= level.capacity), self.levels[-1])
        return max(flops / self.flops, size / max(level.read, level.update))

    def __str__(self) -> str:
        levels = ", ".join(f"{at.name} {at.read / 1e9:.0f} and {at.update / 1e9:.0f}" for at in self.levels)
        compute = f"{self.flops / 1e9:.0f} GFLOP/s in f32"
        return f"Ceilings of this {self.processor}: {compute}. GB/s reading and updating: {levels}."


def _rate(loop: Callable[[int, int, int], None], cores: int, size: int, iterations: int, repeats: int) -> float:
    """The best of several tries, in iterations per second, with a buffer of `size` bytes for each core."""
    barrier = threading.Barrier(cores)

    def run(_: int) -> list[tuple[float, float]]:
        buffer = aligned(np.ones(size // 4, np.float32))
        spans = []
        for _ in range(_TRIES):
            barrier.wait(timeout=60)
            start = time.perf_counter()
            loop(buffer.ctypes.data, iterations, repeats)
            spans.append((start, time.perf_counter()))
        return spans

    with ThreadPoolExecutor(cores) as pool:
        spans = np.array(list(pool.map(run, range(cores))))
    return cores * iterations * repeats / float((spans[..., 1].max(0) - spans[..., 0].min(0)).min())


def measure(cores: int) -> Ceilings:
    loops = PeakLoops()
    flops = _rate(loops.function("multiply_add"), cores, 4096, 1 << 23, 1) * 2 * loops.lanes * loops.chains
    stride = STREAMS * loops.lanes * 4
    second = describe().level2 * cores
    third = max(host_cache(3, 8 << 20), 4 * second)
    memory = max(8 * third, 256 << 20)

    def level(name: str, capacity: int, used: int) -> Level:
        size = used // cores
        work = cores, size, size // stride, max(1, (1 << 30) // size)
        read, update = (_rate(loops.function(loop), *work) * stride for loop in ("read", "update"))
        return Level(name, capacity, read, 2 * update)

    levels = [level("L2", second, second // 2), level("L3", third, third // 2), level("DRAM", memory, memory)]
    return Ceilings(describe().cpu, flops, levels)
