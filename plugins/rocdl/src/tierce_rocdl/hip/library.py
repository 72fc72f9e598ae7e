"""The functions of `libamdhip64` that the device calls, as `hip_runtime_api.h` of ROCm 6 and 7 declares them."""

from __future__ import annotations

import ctypes
import os
from ctypes import POINTER, c_char, c_char_p, c_int, c_size_t, c_uint, c_void_p
from typing import Any

from tierce.diagnostics import Error
from tierce_rocdl.codegen.linker import rocm_root

NO_DEVICE = 100
"""`hipErrorNoDevice`."""
BUFFER_POINTER, BUFFER_SIZE, END = 1, 2, 3
"""The `HIP_LAUNCH_PARAM_` markers."""


class Properties(ctypes.Structure):
    """`hipDeviceProp_tR0600`, of which only these fields are read."""

    _fields_ = (
        ("name", c_char * 256),
        ("_identity", c_char * 32),
        ("total_global_mem", c_size_t),
        ("shared_mem_per_block", c_size_t),
        ("regs_per_block", c_int),
        ("warp_size", c_int),
        ("mem_pitch", c_size_t),
        ("max_threads_per_block", c_int),
        ("max_threads_dim", c_int * 3),
        ("max_grid_size", c_int * 3),
        ("_clock_to_overlap", c_char * 40),
        ("multi_processor_count", c_int),
        ("_as_in_cuda", c_char * 768),
        ("gcn_arch_name", c_char * 256),
        ("_rest", c_char * 56),
    )

    @property
    def chip_name(self) -> str:
        """Without the features, as in `gfx90a:sramecc+:xnack-`. Code that names none runs with either setting."""
        return str(self.gcn_arch_name.decode().partition(":")[0])

    @property
    def description(self) -> str:
        return f"{self.name.decode()} ({self.chip_name})"


_PARAMETERS: dict[str, list[Any]] = {
    "hipInit": [c_uint],
    "hipGetDeviceCount": [POINTER(c_int)],
    "hipGetDevicePropertiesR0600": [POINTER(Properties), c_int],
    "hipSetDevice": [c_int],
    "hipMalloc": [POINTER(c_void_p), c_size_t],
    "hipFree": [c_void_p],
    "hipMemcpyHtoD": [c_void_p, c_void_p, c_size_t],
    "hipMemcpyDtoH": [c_void_p, c_void_p, c_size_t],
    "hipModuleLoadData": [POINTER(c_void_p), c_void_p],
    "hipModuleUnload": [c_void_p],
    "hipModuleGetFunction": [POINTER(c_void_p), c_void_p, c_char_p],
    "hipModuleLaunchKernel": [c_void_p, *[c_uint] * 7, c_void_p, POINTER(c_void_p), POINTER(c_void_p)],
    "hipDeviceSynchronize": [],
    "hipGetErrorString": [c_int],
}
_FILES = ("libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6")


class Library:
    """The runtime in `$ROCM_PATH/lib`, or where the system finds libraries if that variable is not set."""

    def __init__(self) -> None:
        paths = [str(rocm_root() / "lib" / file) for file in _FILES] + [*_FILES] * ("ROCM_PATH" not in os.environ)
        for path in paths:
            try:
                self._library = ctypes.CDLL(path)
                break
            except OSError:
                continue
        else:
            raise Error("libamdhip64 cannot be loaded; install ROCm 6 or later, or name its folder in ROCM_PATH")
        for name, parameters in _PARAMETERS.items():
            if not hasattr(self._library, name):
                raise Error(f"{path} lacks {name}; install ROCm 6 or later")
            getattr(self._library, name).argtypes = parameters
        self._library.hipGetErrorString.restype = c_char_p

    def call(self, name: str, *arguments: Any, allowed: int = 0) -> bool:
        """Whether it succeeded. Any status but success and `allowed` is an error."""
        status = getattr(self._library, name)(*arguments)
        if status not in (0, allowed):
            raise Error(f"{name} failed: {self._library.hipGetErrorString(status).decode()} ({status})")
        return not status

    def devices(self) -> list[Properties]:
        count = c_int()
        if self.call("hipInit", 0, allowed=NO_DEVICE):
            self.call("hipGetDeviceCount", count, allowed=NO_DEVICE)
        found = [Properties() for _ in range(count.value)]
        for position, properties in enumerate(found):
            self.call("hipGetDevicePropertiesR0600", properties, position)
        return found
