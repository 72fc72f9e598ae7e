"""NVIDIA's driver, through cuda-bindings: calls that raise `tierce.Error`, and a card's primary context."""

from __future__ import annotations

import ctypes
from functools import cache
from importlib import import_module
from typing import Any

from tierce.diagnostics import Error

_VERSION = 12000
"""Of CUDA, whose forms of the functions are asked for."""
_LONGEST_NAME = 256
_OUT_OF_MEMORY = 2
_REMEDY = "`nvidia-smi` shows whether a driver is installed and finds a card"


@cache
def load() -> Any:
    """The module of the driver's functions, initialised."""
    try:
        api = import_module("cuda.bindings.driver")
    except ImportError:
        raise Error("it needs Linux and the package cuda-bindings; run `pip install cuda-bindings`") from None
    try:
        (status,) = api.cuInit(0)
    except (RuntimeError, OSError):
        raise Error(f"NVIDIA's driver, libcuda, cannot be loaded; {_REMEDY}") from None
    if status:
        raise Error(f"NVIDIA's driver does not start ({status.name}); {_REMEDY}")
    return api


def failure(name: str, status: Any) -> Error:
    if status == _OUT_OF_MEMORY:
        return Error("the device is out of memory")
    return Error(f"the CUDA driver's {name} failed with {load().CUresult(status).name}")


def call(name: str, *arguments: Any) -> Any:
    """What the function gives besides its status, if anything."""
    status, *given = getattr(load(), name)(*arguments)
    if status:
        raise failure(name, status)
    return given[0] if given else None


def _direct(name: str) -> Any:
    """A function that takes ctypes' values and gives its status. It skips the slow conversions of cuda-bindings."""
    return ctypes.CFUNCTYPE(ctypes.c_int)(int(call("cuGetProcAddress", name.encode(), _VERSION, 0)))


def card_name(position: int) -> str:
    name = call("cuDeviceGetName", _LONGEST_NAME, call("cuDeviceGet", position))
    return str(name.partition(b"\0")[0].decode().strip())


class Context:
    """The one that PyTorch, CuPy and JAX use too. It is current only inside a `with`, as threads have their own."""

    def __init__(self, position: int) -> None:
        self.api, self.position = load(), position
        self.card = call("cuDeviceGet", position)
        self.handle = call("cuDevicePrimaryCtxRetain", self.card)
        self.address = int(self.handle)
        self.get_current, self.is_capturing = _direct("cuCtxGetCurrent"), _direct("cuStreamIsCapturing")
        self.launch_kernel, self.launch_graph = _direct("cuLaunchKernelEx"), _direct("cuGraphLaunch")

    def attribute(self, name: str) -> int:
        attribute = getattr(self.api.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return int(call("cuDeviceGetAttribute", attribute, self.card))

    def __enter__(self) -> None:
        call("cuCtxPushCurrent", self.handle)

    def __exit__(self, *exception: object) -> None:
        self.api.cuCtxPopCurrent()

    def call(self, name: str, *arguments: Any) -> Any:
        with self:
            return call(name, *arguments)

    def release(self, name: str, handle: Any) -> None:
        """Destroy what a stream may still be using. A finalizer has nobody to report a failure to."""
        if not self.api.cuCtxPushCurrent(self.handle)[0]:
            self.api.cuCtxSynchronize()
            getattr(self.api, name)(handle)
            self.api.cuCtxPopCurrent()
