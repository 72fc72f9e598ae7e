"""The pass `cpu-prepare`, which turns ops that the CPU pipeline does not know into ones that it does.

It expands DMA transfers. For ops of its own, a plugin lists `Extension("cpu-prepare", dialect, module)`, whose
module adds to `STEPS`.
"""

from collections.abc import Callable

from tierce import plugins
from tierce.ir import Operation

STEPS: list[Callable[[Operation], None]] = []

_DMA = {"memref.dma_start", "memref.dma_wait", "affine.dma_start", "affine.dma_wait"}


def prepare(op: Operation) -> None:
    plugins.extend_all("cpu-prepare")
    for step in STEPS:
        step(op)
    if any(inner.name in _DMA for inner in op.walk()):
        from tierce_std.transforms.memref.dma import expand_dma

        expand_dma(op)
