"""A call's arguments in; how to read them, and their `Case` once they are checked against the function's types, out."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tierce import ir
from tierce.backend import EntryPoint
from tierce.backend.arguments import check_argument
from tierce.diagnostics import Error
from tierce_cpu.calls.general import fits
from tierce_cpu.calls.signature import is_scalar, lanes_of, spare_bits
from tierce_cuda.chips import BUFFER_ALIGNMENT
from tierce_cuda.runtime.arrays.dlpack import Imported
from tierce_cuda.runtime.arrays.layouts import CUDA, MAIN_MEMORY, DLDevice, Layout, Reading, device_of
from tierce_cuda.runtime.arrays.libraries import Library, library_of
from tierce_cuda.runtime.calls.cases import Case, Hazard
from tierce_cuda.runtime.plans.lending import shadow_bytes, shadow_of

UNREADABLE = BufferError, RuntimeError, TypeError, ValueError
Reader = Callable[[Any], Reading]
_T = TypeVar("_T")


class Caller(NamedTuple):
    """How to read arguments of certain classes."""

    library: Library | None
    """That of the first array which has one. It makes the results."""
    readers: list[Reader]
    through_dlpack: list[int]
    """The arguments that, if they are on a device, are imported in place of being read."""
    cases: dict[Hashable, Case]


def _on_host(value: Any) -> Any:
    """A scalar may come as an array of rank 0, from anywhere."""
    is_foreign = getattr(value, "ndim", None) == 0 and not isinstance(value, np.ndarray | np.generic)
    return value.item() if is_foreign else value


def _read_on_host(value: Any) -> Reading:
    """Only a scalar's value counts, since no larger array of the host may come with arrays of the device."""
    value = _on_host(value)
    if isinstance(value, np.ndarray):
        return 0, (value.dtype, value.shape, value.tobytes() if value.ndim == 0 else None)
    return 0, repr(value)  # which tells -0.0 from 0.0


def _needs_conversion(type: ir.Type) -> bool:
    return not is_scalar(type) and bool(isinstance(type, ir.VectorType) or lanes_of(type) or spare_bits(type))


class Signature:
    """Of a function on one card. Arguments are numbered without the constants."""

    def __init__(self, entry: EntryPoint, card: int) -> None:
        self.entry, self.device = entry, DLDevice(CUDA, card)
        self._positions = [i for i in range(len(entry.signature.inputs)) if i not in entry.constants]
        self.types, self.results = [entry.signature.inputs[i] for i in self._positions], entry.signature.results
        self.arrays = [i for i, type in enumerate(self.types) if not is_scalar(type)]
        self.writable = [i for i, type in enumerate(self.types) if isinstance(type, ir.AnyMemRefType)]
        self.host_only = next(filter(_needs_conversion, (*self.types, *self.results)), None)
        """A type whose elements native code holds otherwise than an array does, so that only the host can pass it."""

    def caller(self, arguments: Sequence[Any]) -> Caller | None:
        """None if arguments of these classes cannot be on a device, or are too few or too many."""
        if len(arguments) != len(self.types):
            return None
        kind = next(filter(None, (library_of(arguments[i]) for i in self.arrays)), None)
        library = kind(self.device.number) if kind else None
        readers: list[Reader] = [_read_on_host] * len(arguments)
        through_dlpack = []
        for i in self.arrays:
            if library and library_of(arguments[i]) is kind:
                readers[i] = library.read
            elif hasattr(arguments[i], "__dlpack__") and not isinstance(arguments[i], np.ndarray):
                through_dlpack.append(i)
        return Caller(library, readers, through_dlpack, {}) if library or through_dlpack else None

    def refuse(self, i: int, reason: str) -> Error:
        return Error(f"argument {self._positions[i]} of @{self.entry.name} {reason}")

    def attempt(self, i: int, read: Callable[[Any], _T], argument: Any) -> _T:
        try:
            return read(argument)
        except UNREADABLE as error:
            raise self.refuse(i, f"cannot be read as an array on the device: {error}") from None

    def is_on_host(self, i: int, argument: Any) -> bool:
        return self.attempt(i, device_of, argument) == MAIN_MEMORY

    def all_on_host(self, arguments: Sequence[Any]) -> bool:
        return all(self.is_on_host(i, arguments[i]) for i in self.arrays)

    def _check_device(self, i: int, argument: Any) -> None:
        device = self.attempt(i, device_of, argument)
        if device == MAIN_MEMORY:
            raise self.refuse(i, "is in main memory, but others are on the device; move it, or bind it as a constant")
        if device != self.device:
            where = f"cuda:{device.number}" if device.kind == CUDA else f"a device of DLPack's type {device.kind}"
            raise self.refuse(i, f"is on {where}, but the function was compiled for cuda:{self.device.number}")

    def imported(self, i: int, argument: Any, stream: int) -> Imported:
        self._check_device(i, argument)
        return self.attempt(i, partial(Imported, stream=stream), argument)

    def _is_passed_by_value(self, i: int, argument: Any) -> bool:
        """A scalar is, and so is a tensor of rank 0 in main memory."""
        if i not in self.arrays:
            return True
        return i not in self.writable and self.is_on_host(i, argument) and not getattr(argument, "ndim", 0)

    def describe(self, library: Library | None, arguments: Sequence[Any], imports: dict[int, Imported]) -> Case:
        layouts, values, addresses = dict[int, Layout](), dict[int, Any](), dict[int, int]()
        for i, argument in enumerate(arguments):
            if i in imports:
                layouts[i], addresses[i] = imports[i].layout, imports[i].address
            elif self._is_passed_by_value(i, argument):
                values[i] = check_argument(self.entry, self._positions[i], self.attempt(i, _on_host, argument)).copy()
            else:
                self._check_device(i, argument)
                if library is None or library_of(argument) is not type(library):
                    raise self.refuse(i, "is on the device, but has no __dlpack__")
                addresses[i] = self.attempt(i, library.address, argument)
                layouts[i] = self.attempt(i, library.layout, argument)
        if self.host_only:
            name = self.entry.name
            raise Error(f"@{name} has a {self.host_only} in its signature, so it takes only arrays of the host")
        misfits = [i for i in layouts if not self.fits(i, layouts[i], addresses[i])]
        return Case(layouts, values, misfits, list(self._hazards(layouts)))

    def _hazards(self, layouts: dict[int, Layout]) -> Iterator[Hazard]:
        for one, other in combinations(layouts, 2):
            (low, high), (start, end) = layouts[one].span, layouts[other].span
            if (one in self.writable or other in self.writable) and low < high and start < end:
                yield Hazard(one, other, low - end, high - start)

    def fits(self, i: int, layout: Layout, address: int) -> bool:
        """Whether kernels can take an array where it lies. A wrong shape or dtype is an error."""
        low, high = layout.span
        shadow = check_argument(self.entry, self._positions[i], shadow_of(layout, shadow_bytes(high - low), -low))
        if i in self.writable and not layout.is_writable:
            raise self.refuse(i, f"is {self.types[i]}, which may be written, but the array is read-only")
        alignment = layout.dtype.itemsize if i in self.writable else BUFFER_ALIGNMENT
        return low == high or (address % alignment == 0 and fits(shadow, self.types[i]))
