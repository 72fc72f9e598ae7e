"""Where an array lies, whichever library it belongs to."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from tierce import ir

HOST, CUDA, _PINNED, _MANAGED = 1, 2, 3, 13
"""By DLDeviceType."""

Reading = tuple[int, Hashable]
"""An array's address, and what is equal for arrays that differ only in that."""


class DLDevice(NamedTuple):
    """A device, as DLPack names it."""

    kind: int
    number: int


MAIN_MEMORY = DLDevice(HOST, 0)


def device_of(value: Any) -> DLDevice:
    kind, number = value.__dlpack_device__() if hasattr(value, "__dlpack_device__") else MAIN_MEMORY
    return MAIN_MEMORY if kind in (HOST, _PINNED) else DLDevice(CUDA if kind == _MANAGED else int(kind), number)


class Layout(NamedTuple):
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    """In bytes."""
    is_writable: bool = True

    @property
    def span(self) -> tuple[int, int]:
        """The bytes that it covers, counted from its first element."""
        if 0 in self.shape:
            return 0, 0
        reaches = [(size - 1) * stride for size, stride in zip(self.shape, self.strides)]
        return sum(min(each, 0) for each in reaches), sum(max(each, 0) for each in reaches) + self.dtype.itemsize

    @property
    def contiguous(self) -> Layout:
        """That of a copy."""
        return self._replace(strides=tuple(each * self.dtype.itemsize for each in ir.row_major_strides(self.shape)))
