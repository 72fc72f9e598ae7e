"""Arrays on the card in and out through DLPack. numpy does the work, on capsules that are relabelled as the host's."""

from __future__ import annotations

import ctypes
from functools import partial
from typing import Any

import numpy as np

from tierce.backend import dlpack
from tierce_cuda.runtime.arrays.layouts import CUDA, MAIN_MEMORY, DLDevice, Layout

_DEVICE_OFFSET = ctypes.sizeof(ctypes.c_void_p)
_DEFAULT_STREAM = 1
"""What DLPack calls the stream that the driver calls 0."""


def _relabel(capsule: Any, device: DLDevice) -> Any:
    (ctypes.c_int32 * 2).from_address(dlpack.tensor_in(capsule) + _DEVICE_OFFSET)[:] = list(device)
    return capsule


class Imported:
    """Holds a DLPack object's memory, which is ready for work on `stream`."""

    def __init__(self, value: Any, stream: int) -> None:
        self._export = partial(value.__dlpack__, stream=stream or _DEFAULT_STREAM)
        self._view = view = dlpack.view_of(self)  # never read, since it claims to be in main memory
        self.address: int = view.ctypes.data
        # Without a version, DLPack cannot say; JAX's arrays are immutable.
        is_writable = not type(value).__module__.startswith("jax")
        self.layout = Layout(view.dtype, view.shape, view.strides, is_writable)

    def __dlpack__(self, **options: Any) -> Any:
        return _relabel(self._export(), MAIN_MEMORY)


class _Bytes:
    """The base of the numpy array that manages an export. It keeps the result alive."""

    def __init__(self, array: DeviceArray) -> None:
        self.array, dtype = array, array.dtype
        code = f"u{dtype.itemsize}" if dtype.name in dlpack.NARROW_FLOATS.values() else dtype.str
        self.__array_interface__ = {"version": 3, "shape": array.shape, "typestr": code, "data": (array.address, False)}


class DeviceArray:
    """A contiguous result that is complete, and so ready on any stream. Take it with a library's `from_dlpack`."""

    def __init__(self, address: int, shape: tuple[int, ...], dtype: np.dtype[Any], position: int) -> None:
        self.address, self.shape, self.dtype, self._device = address, shape, dtype, DLDevice(CUDA, position)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._device.kind, self._device.number

    def __dlpack__(
        self, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: Any = None
    ) -> Any:
        if copy or (dl_device is not None and tuple(dl_device) != self._device):
            raise BufferError("a DeviceArray is exported only as it is, on its own device")
        capsule = _relabel(np.asarray(_Bytes(self)).__dlpack__(max_version=max_version), self._device)
        for code, name in dlpack.NARROW_FLOATS.items():
            if name == self.dtype.name:
                dlpack.type_code(capsule).value = code
        return capsule

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {**_Bytes(self).__array_interface__, "typestr": self.dtype.str}

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}, device=cuda:{self._device.number})"
