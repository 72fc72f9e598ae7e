"""The back end `gpu-interp`: a device with memory of its own, whose kernels the interpreter runs.

It tests the runtime and the shared lowerings without a driver.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tierce import Error
from tierce.backend import Options
from tierce.verifier import verify
from tierce_gpu.device import Device, Dispatch, Kernel, Limits
from tierce_gpu.runtime.backend import DeviceBackend

Bytes = NDArray[np.uint8]
_DEVICES = {
    "32 lanes": Limits(subgroup_size=32),
    "8 lanes, 32-bit indices": Limits(subgroup_size=8, index_width=32),
    "no subgroups": Limits(),
}


class InterpretedDevice(Device[Bytes, tuple[Kernel, Any]]):
    def __init__(self, name: str, limits: Limits) -> None:
        self.name, self.limits = name, limits

    def allocate(self, size: int) -> Bytes:
        try:
            return np.full(size, 0xA5, np.uint8)  # not zeros, which would hide a missing upload
        except MemoryError:
            raise Error(f"cannot allocate {size} bytes on the device") from None

    def free(self, buffer: Bytes) -> None:
        """The garbage collector does."""

    def upload(self, buffer: Bytes, data: memoryview) -> None:
        buffer.data[: len(data)] = data

    def download(self, buffer: Bytes, data: memoryview) -> None:
        data[:] = buffer.data[: len(data)]

    def compile(self, kernel: Kernel, options: Options) -> tuple[Kernel, Any]:
        from tierce_interp.evaluation import Program

        verify(kernel.module)
        return kernel, Program(options)

    def launch(self, code: tuple[Kernel, Any], dispatch: Dispatch[Bytes]) -> None:
        from tierce_gpu.evaluation.grid import Grid, run_kernel
        from tierce_interp import values
        from tierce_interp.evaluation import Frame
        from tierce_interp.memory import Allocation, Cells, MemRef

        kernel, program = code
        types, arguments = kernel.function.signature.inputs, list[Any]()
        for buffer, type in zip(dispatch.buffers, types):
            dtype, lanes = values.storage_dtype(getattr(type, "element", type)), values.lanes_of(type)
            count = len(buffer) // (dtype.itemsize * int(np.prod(lanes)))
            cells = Cells.over(np.ndarray((count, *lanes), dtype, buffer))
            arguments.append(MemRef(Allocation("argument", None), cells, 0, (count,), (1,)))
        for scalar, type in zip(dispatch.scalars, types[kernel.buffers :]):
            arguments.append(values.as_scalar(values.as_array(scalar, type)))
        grid = Grid(dispatch.grid, kernel.workgroup_size, (1, 1, 1), 0, self.limits.subgroup_size or 1)
        with np.errstate(all="ignore"):
            run_kernel(kernel.function, Frame(program, {}, {}), grid, arguments)

    def synchronize(self) -> None:
        """A launch has ended when it returns."""


class InterpretedBackend(DeviceBackend):
    survives_fork = True

    def devices(self) -> list[str]:
        return list(_DEVICES)

    def open(self, position: int) -> InterpretedDevice:
        return InterpretedDevice(*list(_DEVICES.items())[position])
