"""Checks the `cuda` back end with the arrays of PyTorch, CuPy and JAX on a real card, and times its calls.

python -m benchmarks.cuda_arrays [torch] [cupy] [jax] [time]
"""

from __future__ import annotations

from collections.abc import Callable
from enum import StrEnum
from functools import partial
from importlib import import_module
from typing import Annotated, Any

import numpy as np
import typer

import tierce
from benchmarks.measuring.commands import run
from benchmarks.measuring.tables import print_row
from benchmarks.measuring.timing import seconds_of
from tierce.backend import find_backend

_KERNELS = 12


def _chain(count: int) -> str:
    """Multiplies by the second argument so many times, each in a kernel of its own."""
    x, w = "tensor<?x256xf32>", "tensor<256x256xf32>"
    steps = (f"%x{i + 1} = linalg.matmul ins(%x{i}, %w : {x}, {w}) outs(%x{i} : {x}) -> {x}" for i in range(count))
    return "\n".join([f"func.func @main(%x0: {x}, %w: {w}) -> {x} {{", *steps, f"return %x{count} : {x} }}"])


def _sum(type: str) -> str:
    return f"""func.func @main(%a: {type}, %b: {type}) -> {type} {{
      %c = linalg.add ins(%a, %b : {type}, {type}) outs(%a : {type}) -> {type}
      return %c : {type} }}"""


def _check_chain(send: Callable[[Any], Any], fetch: Callable[[Any], Any]) -> Callable[..., Any]:
    random, function = np.random.default_rng(0), tierce.compile(_chain(_KERNELS), "cuda")
    w = random.standard_normal((256, 256), np.float32) / 64
    inputs = [random.standard_normal((rows, 256), np.float32) for rows in (100, 100, 100, 37, 100, 0)]
    results = [function(send(x), send(w)) for x in inputs]
    for x, result in zip(inputs, results):
        assert type(result) is type(send(x))
        np.testing.assert_allclose(fetch(result), x @ np.linalg.matrix_power(w + np.eye(256), _KERNELS), atol=1e-3)
    return function


def _refusal(function: Callable[..., Any], *arguments: Any) -> str:
    try:
        function(*arguments)
    except tierce.Error as error:
        return error.message
    raise AssertionError("the call was not refused")


def check_torch() -> None:
    import torch

    with torch.cuda.stream(torch.cuda.Stream()):
        function = _check_chain(lambda x: torch.from_numpy(x).cuda(), lambda y: y.cpu().numpy())
        x, w = torch.randn(100, 256, device="cuda"), torch.zeros(256, 256, device="cuda")
        torch.cuda._sleep(100_000_000)
        assert torch.equal(function(x.add_(1), w), x), "the call did not wait for its stream"
        assert torch.equal(function(x[1::2], w.T), x[1::2])
    torch.cuda.synchronize()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        y = function(x, w)
    x.mul_(2)
    graph.replay()
    assert torch.equal(y, x)
    assert "main memory" in _refusal(function, x, w.cpu())
    rows = torch.cuda.mem_get_info()[0] // 1024 * 6 // 10
    assert "memory" in _refusal(function, torch.empty(rows, 256, device="cuda"), w)
    torch.cuda.empty_cache()
    assert torch.equal(function(x, w), x) and torch.equal(torch.as_tensor(function(x.cpu(), w.cpu())), x.cpu())


def check_cupy() -> None:
    cupy = import_module("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        _check_chain(cupy.asarray, cupy.asnumpy)


def check_jax() -> None:
    import jax.numpy as jnp

    _check_chain(jnp.asarray, np.asarray)
    x = jnp.arange(64, dtype=jnp.bfloat16)
    assert (tierce.compile(_sum("tensor<64xbf16>"), "cuda")(x, x) == 2 * x).all()


def time_calls() -> None:
    """Only the host's part: the device is left to catch up between bursts."""
    import torch

    def host_time(call: Callable[[], Any]) -> float:
        times = []
        for _ in range(30):
            torch.cuda.synchronize()
            times.append(seconds_of(call, 20))
        return 1e6 * float(np.median(times))

    x, w = torch.randn(64, 256, device="cuda"), torch.zeros(256, 256, device="cuda")
    calls = {
        "one kernel": partial(tierce.compile(_sum("tensor<64x256xf32>"), "cuda"), x, x),
        f"{_KERNELS} kernels, as a graph": partial(tierce.compile(_chain(_KERNELS), "cuda"), x, w),
        "torch.add": partial(torch.add, x, x),
    }
    for name, call in calls.items():
        print_row(name, f"{host_time(call):.1f} us")


class Part(StrEnum):
    TORCH = "torch"
    CUPY = "cupy"
    JAX = "jax"
    TIME = "time"


def main(parts: Annotated[list[Part] | None, typer.Argument(help="By default, all.")] = None) -> None:
    """Check calls on the arrays of each library, and time the host's part of a call."""
    find_backend("cuda")
    checks = {Part.TORCH: check_torch, Part.CUPY: check_cupy, Part.JAX: check_jax}
    for part in parts or Part:
        if part is Part.TIME:
            time_calls()
        else:
            checks[part]()
            print(part, "is right")


if __name__ == "__main__":
    run(main)
