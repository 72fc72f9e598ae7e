"""PyTorch and CuPy, which are asked about their arrays directly, in a tenth of the time that DLPack takes."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tierce import ir
from tierce.diagnostics import Error
from tierce_cuda.chips import BUFFER_ALIGNMENT
from tierce_cuda.runtime.arrays.layouts import Layout, Reading

Maker = Callable[[], Any]
"""Gives a new result each time."""
EXHAUSTED = MemoryError, RuntimeError
"""What a library raises when its allocator fails."""
_LONGEST_REASON = 200


def out_of_memory(error: Exception) -> Error:
    reason = str(error).partition("\n")[0]
    return Error(f"cannot allocate a result on the device: {reason[:_LONGEST_REASON]}")


def allocate(make: Maker) -> Any:
    try:
        return make()
    except EXHAUSTED as error:
        raise out_of_memory(error) from None


class Library(ABC):
    """One whose allocator orders the reuse of memory by stream, so that nothing need be waited for.

    What every call needs are attributes, so that they can be the library's own functions.
    """

    stream: Callable[[], int]
    address: Callable[[Any], int]
    read: Callable[[Any], Reading]

    @abstractmethod
    def __init__(self, position: int) -> None: ...

    @abstractmethod
    def layout(self, value: Any) -> Layout: ...

    @abstractmethod
    def maker(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Maker: ...


def _dtype(name: str) -> np.dtype[Any]:
    import ml_dtypes

    try:
        return np.dtype(getattr(ml_dtypes, name, name))
    except TypeError:
        raise BufferError(f"its dtype is {name}") from None


class Torch(Library):
    def __init__(self, position: int) -> None:
        self.torch = torch = sys.modules["torch"]
        self.device, self.address = torch.device("cuda", position), torch.Tensor.data_ptr
        # The public way makes a Stream object, which takes longer than a launch.
        self.stream = partial(torch._C._cuda_getCurrentRawStream, position)

    @staticmethod
    def read(value: Any) -> Reading:
        address, place = value.data_ptr(), value.get_device()
        if place < 0 and not value.ndim:  # in main memory it is passed by value, which a plan then holds
            place = repr(value.item())
        is_lazy = value.requires_grad or value.is_neg() or value.is_conj()
        return address, (value.shape, value.stride(), value.dtype, place, address % BUFFER_ALIGNMENT, is_lazy)

    def layout(self, value: Any) -> Layout:
        if value.requires_grad:
            raise BufferError("it requires a gradient; pass its .detach()")
        if value.is_neg() or value.is_conj():
            raise BufferError("its negation or conjugation is pending; pass its .resolve_neg().resolve_conj()")
        dtype = _dtype(str(value.dtype).removeprefix("torch."))
        return Layout(dtype, tuple(value.shape), tuple(each * dtype.itemsize for each in value.stride()))

    def maker(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Maker:
        torch, element = self.torch, getattr(self.torch, dtype.name)
        if torch.cuda.device_count() > 1:
            return partial(torch.empty, shape, dtype=element, device=self.device)
        # What PyTorch's compiler calls. It is three times as quick, but takes no device.
        strides = tuple(ir.row_major_strides([max(size, 1) for size in shape]))
        return partial(torch._C._dynamo.guards._empty_strided_cuda, shape, strides, element)


class CuPy(Library):
    def __init__(self, position: int) -> None:
        self.cupy = cupy = sys.modules["cupy"]
        self.position = position
        self.stream = lambda: cupy.cuda.get_current_stream(position).ptr
        self.address = lambda value: value.data.ptr

    @staticmethod
    def read(value: Any) -> Reading:
        data = value.data
        return data.ptr, (value.shape, value.strides, value.dtype, data.device_id, data.ptr % BUFFER_ALIGNMENT)

    def layout(self, value: Any) -> Layout:
        return Layout(value.dtype, value.shape, value.strides)

    def maker(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Maker:
        def make() -> Any:
            with self.cupy.cuda.Device(self.position):
                return self.cupy.empty(shape, dtype)

        return make


def library_of(value: object) -> type[Library] | None:
    """A PyTorch that was built without CUDA has no stream and can make no result, so it does not count."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and isinstance(value, torch.Tensor):
        return Torch if torch.backends.cuda.is_built() else None
    return CuPy if cupy and isinstance(value, cupy.ndarray) else None
