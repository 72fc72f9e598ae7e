"""An OpenCL device as the host runtime sees it."""

from __future__ import annotations

import ctypes
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from operator import mul
from typing import Any

import pyopencl as cl

from tierce import Error
from tierce.backend import Options
from tierce_gpu.device import Device, Dispatch, Kernel, NativeLaunch
from tierce_opencl.adapters import Adapter
from tierce_opencl.environment import target_environment
from tierce_opencl.kernels import translate

_BACKLOG = 1024
"""How many launches may wait, as each holds memory until it has run."""
_REASONS = {
    cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE: "the device has too little memory left",
    cl.status_code.OUT_OF_HOST_MEMORY: "the host has too little memory left",
    cl.status_code.OUT_OF_RESOURCES: "the device lacks the resources, or a kernel accessed memory out of bounds",
    cl.status_code.INVALID_WORK_GROUP_SIZE: "the device cannot run this kernel in workgroups so large",
}
_enqueue = cl.enqueue_nd_range_kernel


@cache
def _native_enqueue() -> int:
    """That of the loader which pyopencl itself is linked with."""
    return ctypes.cast(ctypes.CDLL(cl._cl.__file__).clEnqueueNDRangeKernel, ctypes.c_void_p).value or 0


def _failure(action: str, error: Any) -> Error:
    return Error(f"cannot {action}: {_REASONS.get(error.code) or str(error).strip()}")


@contextmanager
def _doing(action: str) -> Iterator[None]:
    try:
        yield
    except cl.Error as error:
        raise _failure(action, error) from None


class Function:
    """A built kernel. It keeps the arguments that it was last given."""

    __slots__ = ("dispatch", "global_size", "handle", "scalars", "workgroup_size")

    def __init__(self, handle: Any, kernel: Kernel) -> None:
        self.handle, self.workgroup_size = handle, kernel.workgroup_size
        self.scalars = [slice(at, at + struct.calcsize(code)) for at, code in zip(kernel.offsets, kernel.scalars)]
        self.dispatch: Dispatch[Any] | None = None
        self.global_size: tuple[int, ...] = ()

    def bind(self, dispatch: Dispatch[Any]) -> None:
        self.dispatch, handle = None, self.handle
        for position, buffer in enumerate(dispatch.buffers):
            handle.set_arg(position, buffer)
        # `set_arg` would try each other kind of argument first, by exceptions.
        for position, part in enumerate(self.scalars, len(dispatch.buffers)):
            handle._set_arg_buf(position, dispatch.constants[part])
        self.dispatch, self.global_size = dispatch, tuple(map(mul, dispatch.grid, self.workgroup_size))


class OpenCLDevice(Device[Any, Function]):
    def __init__(self, adapter: Adapter) -> None:
        self.adapter, self.name, self.limits = adapter, adapter.name, adapter.limits
        self.target = target_environment(self.limits, adapter.capabilities, adapter.spirv_minor or 0)
        with _doing(f"open {self.name}"):
            self._context = cl.Context([adapter.device])
            self._queue = cl.CommandQueue(self._context)
        self._left: int = adapter.device.global_mem_size
        self._launches = 0
        self._earlier: Any = None

    def allocate(self, size: int) -> Any:
        action = f"allocate {size} bytes on the device"
        if size > self._left:
            raise Error(f"cannot {action}: it has only {self._left} left")
        with _doing(action):
            buffer = cl.Buffer(self._context, cl.mem_flags.READ_WRITE, size)
            # Drivers find the memory at the first use. This one fails while the runtime can still free its pool.
            cl.enqueue_fill_buffer(self._queue, buffer, bytes(4), 0, 4)
        self._left -= size
        return buffer

    def free(self, buffer: Any) -> None:
        self._left += buffer.size
        buffer.release()

    def upload(self, buffer: Any, data: memoryview) -> None:
        with _doing("copy to the device"):
            cl.enqueue_copy(self._queue, buffer, data)

    def download(self, buffer: Any, data: memoryview) -> None:
        with _doing("copy from the device"):
            cl.enqueue_copy(self._queue, data, buffer)

    def compile(self, kernel: Kernel, options: Options) -> Function:
        device = self.adapter.device
        size = kernel.buffers * device.address_bits // 8 + struct.calcsize(kernel.scalars)
        if size > device.max_parameter_size:
            raise Error(f"passes {size} bytes of arguments, but the device allows {device.max_parameter_size}")
        name, code = self._translate(kernel, options)
        flags = ["-w"]
        if device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT:
            flags.append("-cl-fp32-correctly-rounded-divide-sqrt")
        with _doing("compile the kernel"), warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
            program = cl.Program(self._context, code).build(flags, cache_dir=False)
            return Function(cl.Kernel(program, name), kernel)

    def assembly(self, kernel: Kernel, options: Options) -> str:
        from tierce_gpu_spirv.binary.reader import read

        _, code = self._translate(kernel, options)
        return code if isinstance(code, str) else str(read(code))

    def _translate(self, kernel: Kernel, options: Options) -> tuple[str, bytes | str]:
        takes_spirv, has_halves = self.adapter.spirv_minor is not None, self.adapter.has("cl_khr_fp16")
        return translate(kernel, self.target, options.strict_fp, takes_spirv, has_halves)

    def launch(self, code: Function, dispatch: Dispatch[Any]) -> None:
        try:
            if code.dispatch is not dispatch:
                code.bind(dispatch)
            event = _enqueue(self._queue, code.handle, code.global_size, code.workgroup_size)
            self._launches += 1
            if self._launches % _BACKLOG == 0:
                earlier, self._earlier = self._earlier, event
                if earlier is not None:
                    earlier.wait()
        except cl.Error as error:
            raise _failure("launch the kernel", error) from None

    def repeat(self, code: Function) -> NativeLaunch:
        self._launches = -1  # so that the next launch from here waits for the backlog
        whole, group = sizes = [(ctypes.c_size_t * 3)(*each) for each in (code.global_size, code.workgroup_size)]
        arguments = self._queue.int_ptr, code.handle.int_ptr, 3, 0, ctypes.addressof(whole), ctypes.addressof(group)
        return NativeLaunch(_native_enqueue(), arguments, _BACKLOG, sizes)

    def synchronize(self) -> None:
        try:
            self._queue.finish()
        except cl.Error as error:
            raise _failure("finish the kernels", error) from None
