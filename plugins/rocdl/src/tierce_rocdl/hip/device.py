"""Kernels in; code objects, loaded and launched on HIP's null stream, out."""

from __future__ import annotations

import struct
import weakref
from ctypes import addressof, c_size_t, c_void_p, create_string_buffer

from tierce.backend import Options
from tierce.diagnostics import Error
from tierce_gpu.device import Device, Dispatch, Kernel, Limits, Triple, address_of
from tierce_rocdl import codegen
from tierce_rocdl.chips import find_chip
from tierce_rocdl.hip.library import BUFFER_POINTER, BUFFER_SIZE, END, Library
from tierce_rocdl.transforms.passes import lower_kernel


class Function:
    """A loaded kernel. HIP may read the image for as long as the module lives."""

    def __init__(self, image: bytes, workgroup_size: Triple) -> None:
        self.image, self.workgroup_size = image, workgroup_size
        self.module, self.handle = c_void_p(), c_void_p()


class HIPDevice(Device[int, Function]):
    def __init__(self, library: Library, position: int) -> None:
        self._library, self._position = library, position
        properties = library.devices()[position]
        self.name, self.chip = properties.description, find_chip(properties.chip_name)
        self.limits = Limits(
            workgroup_size=tuple(properties.max_threads_dim),
            workgroup_invocations=properties.max_threads_per_block,
            grid_size=tuple(properties.max_grid_size),
            workgroup_memory=properties.shared_mem_per_block,
            buffer_size=properties.total_global_mem,
            subgroup_size=self.chip.wave_size,
            compute_units=properties.multi_processor_count,
        )

    def _call(self, name: str, *arguments: object) -> None:
        # Each thread has its own current device, and other libraries change it.
        self._library.call("hipSetDevice", self._position)
        self._library.call(name, *arguments)

    def allocate(self, size: int) -> int:
        pointer = c_void_p()
        self._call("hipMalloc", pointer, size)
        return pointer.value or 0

    def free(self, buffer: int) -> None:
        self._call("hipFree", buffer)

    def upload(self, buffer: int, data: memoryview) -> None:
        self._call("hipMemcpyHtoD", buffer, address_of(data), data.nbytes)

    def download(self, buffer: int, data: memoryview) -> None:
        self._call("hipMemcpyDtoH", address_of(data), buffer, data.nbytes)

    def compile(self, kernel: Kernel, options: Options) -> Function:
        name = lower_kernel(kernel, self.chip).sym_name
        code = Function(codegen.code_object(kernel.module, self.chip), kernel.workgroup_size)
        self._call("hipModuleLoadData", code.module, code.image)
        weakref.finalize(code, self._unload, code.module, code.image).atexit = False
        self._call("hipModuleGetFunction", code.handle, code.module, name.encode())
        return code

    def assembly(self, kernel: Kernel, options: Options) -> str:
        lower_kernel(kernel, self.chip)
        return codegen.assembly(kernel.module, self.chip)

    def _unload(self, module: c_void_p, image: bytes) -> None:
        self.synchronize()
        self._call("hipModuleUnload", module)

    def launch(self, code: Function, dispatch: Dispatch[int]) -> None:
        if any(count * size >= 1 << 32 for count, size in zip(dispatch.grid, code.workgroup_size)):
            raise Error("HIP cannot launch 2^32 or more invocations along one axis")
        packed = struct.pack(f"{len(dispatch.buffers)}Q", *dispatch.buffers) + dispatch.constants
        arguments, size = create_string_buffer(packed), c_size_t(len(packed))
        extra = (c_void_p * 5)(BUFFER_POINTER, addressof(arguments), BUFFER_SIZE, addressof(size), END)
        self._call("hipModuleLaunchKernel", code.handle, *dispatch.grid, *code.workgroup_size, 0, None, None, extra)

    def synchronize(self) -> None:
        self._call("hipDeviceSynchronize")
