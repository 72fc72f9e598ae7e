"""The runner's random numbers, which here are numpy's. A generator is a pointer that must be freed."""

from __future__ import annotations

import numpy as np

from tierce_interp.evaluation import Frame
from tierce_interp.library.libc import allocate, free
from tierce_interp.library.registry import provide_c, provides
from tierce_interp.memory import MemRef


def _seed(frame: Frame, seed: int) -> int:
    frame.program.state[_seed, address := allocate(frame, 1, 1)] = np.random.RandomState(seed & 0xFFFFFFFF)
    return address


def _draw(frame: Frame, generator: int, most: int) -> int:
    frame.program.addresses.bytes(generator, 1)
    return int(frame.program.state[_seed, generator].randint(0, most + 1 or 1 << 63, dtype="u8"))


def _shuffle(frame: Frame, memref: MemRef, generator: int) -> None:
    frame.program.addresses.bytes(generator, 1)
    memref.write(frame.program.state[_seed, generator].permutation(memref.sizes[0]))


provide_c("rtsrand", "i64", "ptr", _seed)
provide_c("rtrand", "ptr i64", "i64", _draw)
provide_c("rtdrand", "ptr", "()", free)
provides("shuffle", r"\(memref<(\d+|\?)x(i64|index)(, .*)?>, !llvm.ptr\) -> \(\)")(_shuffle)
