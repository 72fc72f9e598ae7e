"""Times a repeated launch of a tiny kernel: `python -m benchmarks.launches --backend opencl`.

With `opencl`, a bare pyopencl loop over a kernel with the same arguments is timed beside it.
"""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import numpy as np
import typer

import tierce
from benchmarks.measuring.commands import run
from benchmarks.measuring.timing import seconds_of, take_turns

_THREADS, _ROUNDS = 64, 7
_ROW = f"memref<{_THREADS}xf32>"
_PROGRAM = f"""
func.func @main(%a: {_ROW}, %b: {_ROW}, %count: index) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant {_THREADS} : index
  scf.for %turn = %c0 to %count step %c1 {{
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
        threads(%i, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {{
      %x = memref.load %a[%i] : {_ROW}
      %y = memref.load %b[%i] : {_ROW}
      %sum = arith.addf %x, %y : f32
      memref.store %sum, %b[%i] : {_ROW}
      gpu.terminator
    }}
  }}
  return
}}"""


def _bare_pyopencl(device: str | None) -> Callable[[int], Any]:
    import pyopencl as cl

    from tierce.backend import find_backend
    from tierce_opencl.adapters import adapters
    from tierce_opencl.kernels import to_opencl_c

    context = cl.Context([adapters()[find_backend("opencl").find_device(device)].device])
    queue = cl.CommandQueue(context)
    (kernel,) = cl.Program(context, to_opencl_c(tierce.parse(_PROGRAM))).build().all_kernels()
    a, b = (cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.ones(_THREADS, np.float32)) for _ in range(2))

    def loop(count: int) -> None:
        for _ in range(count):
            kernel(queue, (_THREADS,), (_THREADS,), a, b)
        queue.finish()

    return loop


def main(
    backend: str = "opencl",
    device: str | None = None,
    count: Annotated[int, typer.Option(min=1, help="The launches in each round.")] = 5000,
) -> None:
    """Print the least time of a launch over several rounds, the wait for the last one included."""
    function = tierce.compile(_PROGRAM, backend, device=device)
    a, b = np.ones(_THREADS, np.float32), np.zeros(_THREADS, np.float32)
    loops: dict[str, Callable[[int], Any]] = {backend: lambda count: function(a, b, count)}
    if backend == "opencl":
        loops["bare pyopencl"] = _bare_pyopencl(device)
    times = take_turns({name: partial(seconds_of, partial(loop, count)) for name, loop in loops.items()}, _ROUNDS)
    if (b != _ROUNDS * count).any():
        raise SystemExit(f"the launches added up to {b[0]}, not {_ROUNDS * count}")
    for name, found in times.items():
        print(f"{name:14} {min(found) / count * 1e6:6.2f} us")


if __name__ == "__main__":
    run(main)
