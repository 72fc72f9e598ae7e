"""The records that native code and Python share. Every field is a 64-bit word."""

import ctypes
from collections.abc import Sequence
from enum import IntEnum
from inspect import get_annotations
from typing import Annotated, TypeVar

WORD = 8
ALIGNMENT = 64
"""Of every buffer that tierce allocates: a cache line, and the widest vector."""
MAX_RANK = 64
"""numpy's limit."""
MAX_REPORTED = 16
NO_SITE = -1
C_CONTIGUOUS, WRITEABLE = 0x1, 0x400
"""Flags of a numpy array."""


class Record(ctypes.Structure):
    """A structure whose annotations are its fields. `Annotated[..., n]` is an array of n words."""

    @property
    def address(self) -> int:
        return ctypes.addressof(self)


R = TypeVar("R", bound=Record)


def record(cls: type[R]) -> type[R]:
    """Lay out a subclass of `Record`."""
    lengths = {name: getattr(hint, "__metadata__", (0,))[0] for name, hint in get_annotations(cls).items()}
    cls._fields_ = [(name, ctypes.c_int64 * n if n else ctypes.c_int64) for name, n in lengths.items()]
    return cls


@record
class Heap(Record):
    """The live blocks that are freed together."""

    first: int


@record
class Call(Record):
    """One run of a compiled function, shared by the threads that work on it."""

    heap: int
    threads: int
    failed: int
    site: int
    """The number of the assertion that failed, or NO_SITE."""
    message: int
    """A C string with a `{}` for each value."""
    count: int
    values: Annotated[Sequence[int], MAX_REPORTED]


class Kind(IntEnum):
    """How a value crosses between Python and the words that a thunk reads and writes."""

    SCALAR = 0
    """Only as a numpy scalar."""
    INTEGER = 1
    FLOAT = 2
    DOUBLE = 3
    CONTIGUOUS = 4
    STRIDED = 5
    UNRANKED = 6


@record
class Parameter(Record):
    """An argument or a result."""

    kind: int
    word: int
    """Where it starts among the words."""
    dtype: int
    scalar_type: int
    item_size: int
    lowest: int
    highest: int
    flags: int
    """The numpy flags that an array must have."""
    alignment: int
    rank: int
    offset: int
    shape: int
    strides: int


@record
class Plan(Record):
    """All that the native entry point knows of a function."""

    thunk: int
    words: int
    argument_count: int
    arguments: int
    result_count: int
    results: int
    threads: int
    heap: int
    """The function's own heap if its allocations may outlive a call, else 0."""
    releases_lock: int
    on_mismatch: int
    """The Python function that takes over a call whose arguments are not just as planned."""
    on_fault: int
    """The Python function that raises the error for the address of a failed `Call`."""
    array_type: int
    new_array: int
    set_base: int
    copy_array: int
    new_scalar: int
    same_dtype: int
