"""The two ways to run a case, through tierce and through bare pyopencl. Each lives in a process of its own."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import tierce
from benchmarks.kernels.cases import Case
from benchmarks.measuring.failures import Failure
from benchmarks.measuring.timing import median_seconds
from tierce.ir import divide_up

Array = NDArray[np.float32]


class Prepared(NamedTuple):
    run: Callable[[], object]
    """Runs once, until the results are complete."""
    results: Callable[[], Array]
    """It also keeps alive the buffers that `run` works on."""


@cache
def _pocl() -> Any:
    import pyopencl

    for platform in pyopencl.get_platforms():
        if "Portable Computing Language" in platform.name:
            return pyopencl.CommandQueue(pyopencl.Context(platform.get_devices()[:1]))
    raise Failure("pyopencl finds no PoCL; OCL_ICD_VENDORS names the folder of its .icd file")


def _on_tierce(case: Case, arrays: list[Array]) -> Prepared:
    device = _pocl().device.name if case.backend == "opencl" else None
    return Prepared(partial(tierce.compile(case.program, case.backend, device=device), *arrays), lambda: arrays[-1])


def _on_pyopencl(case: Case, arrays: list[Array]) -> Prepared:
    """The data stay on the device and the arguments are set once, so only launches and the wait are timed."""
    import pyopencl as cl

    queue, flags = _pocl(), cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffers = [cl.Buffer(queue.context, flags, hostbuf=array) for array in arrays]
    kernel = cl.Kernel(cl.Program(queue.context, case.source).build(), "run")
    kernel.set_args(*buffers, np.int64(case.shape[0]))
    whole = tuple(divide_up(size, step) * step for size, step in zip(case.shape, case.block))

    def run() -> None:
        for _ in range(case.launches):
            cl.enqueue_nd_range_kernel(queue, kernel, whole, case.block)
        queue.finish()

    def results() -> Array:
        cl.enqueue_copy(queue, arrays[-1], buffers[-1])
        return arrays[-1]

    return Prepared(run, results)


SIDES = {"tierce": _on_tierce, "pyopencl": _on_pyopencl}


class Side:
    """It times the case that it last checked."""

    def __init__(self, name: str) -> None:
        self._prepare = SIDES[name]

    def check(self, case: Case) -> None:
        random = np.random.default_rng(0)
        inputs = [random.random(case.shape, np.float32) for _ in range(case.inputs)]
        expected = case.reference(*inputs)
        self._prepared = self._prepare(case, [*inputs, np.zeros_like(expected)])
        self._prepared.run()
        if not np.allclose(self._prepared.results(), expected, rtol=1e-4):
            raise Failure("wrong results")

    def time(self) -> float:
        return median_seconds(self._prepared.run)
