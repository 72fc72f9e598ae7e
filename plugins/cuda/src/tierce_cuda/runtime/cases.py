"""A call's arguments in; what is the same for all calls with such layouts and scalars out, once it is checked."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tierce import ir
from tierce.arguments import check_argument
from tierce.backend import EntryPoint
from tierce.diagnostics import Error
from tierce_cpu.calls.general import fits
from tierce_cpu.calls.signature import InPlace, is_scalar, lanes_of, spare_bits
from tierce_cuda.chips import BUFFER_ALIGNMENT
from tierce_cuda.runtime import arrays
from tierce_cuda.runtime.arrays import CUDA, HOST, Imported, Layout, Library
from tierce_cuda.runtime.lending import shadow_bytes, shadow_of

_MOST_CASES = 256
UNREADABLE = BufferError, RuntimeError, TypeError, ValueError
Maker = Callable[[], Any]
Repeat = Callable[[Sequence[int], int], Any]
"""From the arguments' addresses and a stream, does a whole call."""
_T = TypeVar("_T")


class Case:
    """What follows from the layouts and scalars of a call."""

    def __init__(self, layouts: dict[int, Layout], values: dict[int, Any], misfits: list[int]) -> None:
        self.layouts, self.values = layouts, values
        self.misfits = misfits
        """The arguments that kernels cannot take where they lie."""
        self.pairs: list[tuple[int, int, int, int]] = []
        """Two arguments that must not overlap unseen, and the distances between which they do."""
        self.plans: dict[Hashable, Repeat | None] = {}
        """By how the arguments overlap. None where the host code must run each time."""
        self.quick: Repeat | None = None
        """The one plan, if no call of this case needs a look at its addresses."""


class Caller(NamedTuple):
    """How to read arguments of certain classes."""

    library: Library | None
    readers: list[Callable[[Any], arrays.Reading] | None]
    """None for DLPack."""
    cases: dict[Hashable, Case]
    uses_dlpack: bool


def _read_host(value: Any) -> arrays.Reading:
    if isinstance(value, np.ndarray):
        return 0, (value.dtype, value.shape, value.tobytes() if value.ndim == 0 else None)
    return 0, repr(value)  # which tells -0.0 from 0.0


def read_scalar(value: Any) -> arrays.Reading:
    return _read_host(_on_host(value))


def _on_host(value: Any) -> Any:
    """A scalar may come as an array of rank 0, from anywhere."""
    return (
        value.item() if getattr(value, "ndim", None) == 0 and not isinstance(value, np.ndarray | np.generic) else value
    )


def remember(known: dict[Hashable, _T], key: Hashable, value: _T) -> _T:
    if len(known) >= _MOST_CASES:
        del known[next(iter(known))]
    known[key] = value
    return value


class Signature:
    """Of a function on the card at `position`. Arguments are numbered without the constants."""

    def __init__(self, entry: EntryPoint, position: int) -> None:
        self.entry, self.position = entry, position
        self.positions = [i for i in range(len(entry.signature.inputs)) if i not in entry.constants]
        self.types, self.results = [entry.signature.inputs[i] for i in self.positions], entry.signature.results
        self.writable = [i for i, type in enumerate(self.types) if isinstance(type, InPlace)]
        shaped = [type for type in (*self.types, *self.results) if not is_scalar(type)]
        self.odd = next((t for t in shaped if isinstance(t, ir.VectorType) or lanes_of(t) or spare_bits(t)), None)

    def caller(self, arguments: Sequence[Any]) -> Caller | None:
        """None if arguments of these classes cannot be on a device."""
        kinds = [arrays.library_of(type(v)) if not is_scalar(t) else None for v, t in zip(arguments, self.types)]
        lead = next(filter(None, kinds), None)
        library = lead(self.position) if lead else None
        readers: list[Callable[[Any], arrays.Reading] | None] = []
        for value, expected, kind in zip(arguments, self.types, kinds):
            if is_scalar(expected):
                readers.append(read_scalar)
            elif library and kind is lead:
                readers.append(library.read)
            else:
                readers.append(
                    _read_host if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__") else None
                )
        usable = len(arguments) == len(self.types) and (library or None in readers)
        return Caller(library, readers, {}, None in readers) if usable else None

    def all_on_host(self, arguments: Sequence[Any]) -> bool:
        shaped = ((i, value) for i, (value, type) in enumerate(zip(arguments, self.types)) if not is_scalar(type))
        return all(self.attempt(i, partial(arrays.device_of, value))[0] == HOST for i, value in shaped)

    def refuse(self, i: int, reason: str) -> Error:
        return Error(f"argument {self.positions[i]} of @{self.entry.name} {reason}")

    def attempt(self, i: int, read: Callable[[], Any]) -> Any:
        try:
            return read()
        except UNREADABLE as error:
            raise self.refuse(i, f"cannot be read as an array on the device: {error}") from None

    def check_device(self, i: int, device: tuple[int, int]) -> None:
        if device[0] == HOST:
            raise self.refuse(i, "is in main memory, but others are on the device; move it, or bind it as a constant")
        if device != (CUDA, self.position):
            where = f"cuda:{device[1]}" if device[0] == CUDA else f"a device of DLPack's type {device[0]}"
            raise self.refuse(i, f"is on {where}, but the function was compiled for cuda:{self.position}")

    def describe(self, caller: Caller, arguments: Sequence[Any], imports: dict[int, Imported], key: Hashable) -> Case:
        layouts, values, addresses = dict[int, Layout](), dict[int, Any](), dict[int, int]()
        for i, (value, type) in enumerate(zip(arguments, self.types)):
            device = (HOST, 0) if is_scalar(type) else arrays.device_of(value)
            if device[0] == HOST and i not in self.writable and (is_scalar(type) or not getattr(value, "ndim", 0)):
                values[i] = check_argument(self.entry, self.positions[i], _on_host(value)).copy()
                continue
            self.check_device(i, device)
            if i in imports:
                layouts[i], addresses[i] = imports[i].layout, imports[i].address
            else:
                assert caller.library is not None
                addresses[i] = self.attempt(i, partial(caller.library.address, value))
                layouts[i] = self.attempt(i, partial(caller.library.layout, value))
        if self.odd:
            raise Error(f"@{self.entry.name} has a {self.odd} in its signature, so it takes only arrays of the host")
        case = Case(layouts, values, [i for i in layouts if not self.fits(i, layouts[i], addresses[i])])
        for one, other in combinations(layouts, 2):
            (low, high), (start, end) = layouts[one].span, layouts[other].span
            if (one in self.writable or other in self.writable) and low < high and start < end:
                case.pairs.append((one, other, low - end, high - start))
        return remember(caller.cases, key, case)

    def fits(self, i: int, layout: Layout, address: int) -> bool:
        low, high = layout.span
        shadow = shadow_of(layout, shadow_bytes(high - low), -low)
        shadow = check_argument(self.entry, self.positions[i], shadow)
        if i in self.writable and not layout.is_writable:
            raise self.refuse(i, f"is {self.types[i]}, which may be written, but the array is read-only")
        alignment = layout.dtype.itemsize if i in self.writable else BUFFER_ALIGNMENT
        return low == high or (address % alignment == 0 and fits(shadow, self.types[i]))
