"""Lets host code repeat a launch by calling the driver itself, while nothing else has been asked of the runtime."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence

from tierce import ir
from tierce.rewrite import Builder
from tierce_gpu.device import NativeLaunch
from tierce_gpu.transforms.device_code.kernels import when
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.expressions import Code

STREAK = 8
"""How often in a row a launch goes through Python first."""
_ARGUMENTS = 9
_TIMES, _FUNCTION, _SUCCEEDED, _FIRST_ARGUMENT = range(4)
_FIRST_WORD = _FIRST_ARGUMENT + _ARGUMENTS


class Repeat:
    """For one launch op: the words that it last had, the driver's call for them, and how often that may be made."""

    def __init__(self, words: int) -> None:
        self.record = (ctypes.c_int64 * (_FIRST_WORD + words))()
        self.launch: NativeLaunch | None = None

    def arm(self, launch: NativeLaunch, words: Sequence[int]) -> None:
        self.launch, padding = launch, [0] * (_ARGUMENTS - len(launch.arguments))
        self.record[:] = [launch.times, launch.function, 0, *launch.arguments, *padding, *words]

    def disarm(self) -> None:
        self.record[_TIMES], self.launch = 0, None

    def attempt(self, b: Builder, words: Sequence[ir.Value]) -> Builder:
        """Write the attempt. Gives a builder for what to do if it is not made, or fails."""
        code = Code(b)
        start = code.make(llvm.IntToPtr, [code.constant(ctypes.addressof(self.record))], llvm.ptr)

        def field(position: int, type: ir.Type = ir.i64) -> ir.Value:
            return code.load(code.advance(start, position, ir.i64), type)

        outcome, times = code.advance(start, _SUCCEEDED, ir.i64), field(_TIMES)
        code.store(code.constant(0, ir.i1), outcome)
        same = (code.compare(field(position), "eq", word) for position, word in enumerate(words, _FIRST_WORD))
        code.b = when(b, code.all(code.compare(times, "sgt", 0), *same))
        code.store(code(llvm.Sub, times, 1), start)
        arguments = list(map(field, range(_FIRST_ARGUMENT, _FIRST_WORD)))
        status = code.put(llvm.Call.build(field(_FUNCTION, llvm.ptr), arguments, ir.i32))
        code.store(code.compare(status, "eq", 0), outcome)
        code.b = b
        return when(b, code.negate(field(_SUCCEEDED, ir.i1)))
