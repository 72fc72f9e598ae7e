"""Times the host's part of a call of the `cuda` back end on PyTorch's tensors, on a real card.

python -m benchmarks.cuda_arrays
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import tierce
from benchmarks.measuring.commands import run
from benchmarks.measuring.tables import print_row
from benchmarks.measuring.timing import seconds_of
from tierce.backend import find_backend

_KERNELS = 12


def chain_of_products(count: int) -> str:
    """Multiplies by the second argument so many times, each in a kernel of its own."""
    x, w = "tensor<?x256xf32>", "tensor<256x256xf32>"
    steps = (f"%x{i + 1} = linalg.matmul ins(%x{i}, %w : {x}, {w}) outs(%x{i} : {x}) -> {x}" for i in range(count))
    return "\n".join([f"func.func @main(%x0: {x}, %w: {w}) -> {x} {{", *steps, f"return %x{count} : {x} }}"])


def elementwise_sum(type: str) -> str:
    return f"""func.func @main(%a: {type}, %b: {type}) -> {type} {{
      %c = linalg.add ins(%a, %b : {type}, {type}) outs(%a : {type}) -> {type}
      return %c : {type} }}"""


def main() -> None:
    """Time the host's part of a call: the device is left to catch up between bursts."""
    find_backend("cuda")
    import torch

    def host_time(call: Callable[[], Any]) -> float:
        times = []
        for _ in range(30):
            torch.cuda.synchronize()
            times.append(seconds_of(call, 20))
        return 1e6 * float(np.median(times))

    x, w = torch.randn(64, 256, device="cuda"), torch.zeros(256, 256, device="cuda")
    calls = {
        "one kernel": partial(tierce.compile(elementwise_sum("tensor<64x256xf32>"), "cuda"), x, x),
        f"{_KERNELS} kernels, as a graph": partial(tierce.compile(chain_of_products(_KERNELS), "cuda"), x, w),
        "torch.add": partial(torch.add, x, x),
    }
    for name, call in calls.items():
        print_row(name, f"{host_time(call):.1f} us")


if __name__ == "__main__":
    run(main)
