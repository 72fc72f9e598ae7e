"""The runner's random numbers, which here are numpy's. A generator is a pointer that must be freed."""

from __future__ import annotations

import numpy as np

from tierce import ir
from tierce.diagnostics import Error
from tierce_interp.elementwise.integers import integers
from tierce_interp.evaluation import Frame
from tierce_interp.library.libc import allocate, free
from tierce_interp.library.registry import provide_c, provides
from tierce_interp.memory import MemRef


def _seed(frame: Frame, seed: int) -> int:
    address = allocate(frame, 1, 1)
    frame.program.state[_seed, address] = np.random.RandomState(seed & 0xFFFFFFFF)
    return address


def _generator(frame: Frame, address: int) -> np.random.RandomState:
    frame.program.addresses.bytes(address, 1)  # a fault once it has been freed
    found: np.random.RandomState | None = frame.program.state.get((_seed, address))
    if found is None:
        raise Error("is given a pointer that @rtsrand did not return")
    return found


def _draw(frame: Frame, generator: int, most: int) -> int:
    words = integers(ir.i64)
    drawn: int = words.wrap(int(_generator(frame, generator).randint(0, words.unsigned(most) + 1, dtype="u8")))
    return drawn


def _shuffle(frame: Frame, memref: MemRef, generator: int) -> None:
    memref.write(_generator(frame, generator).permutation(memref.sizes[0]))


provide_c("rtsrand", "i64", "ptr", _seed)
provide_c("rtrand", "ptr i64", "i64", _draw)
provide_c("rtdrand", "ptr", "()", free)
provides("shuffle", r"\(memref<(\d+|\?)x(i64|index)(, .*)?>, !llvm.ptr\) -> \(\)")(_shuffle)
