"""Upstream's runner functions, which print, compare and sort, and read the clock."""

from __future__ import annotations

import re
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tierce import ir
from tierce.text.files import parse_type
from tierce_interp import values
from tierce_interp.evaluation import Frame
from tierce_interp.library.descriptors import provide_lowered
from tierce_interp.library.output import printable
from tierce_interp.library.registry import Function, provide_c, provides
from tierce_interp.memory import MemRef
from tierce_std import runner
from tierce_std.runner import write

_RANKS = range(5)
"""Those that have a printer of their own, such as `printMemref2dF32`."""


def _print_scalar(format: Callable[[Any], str], frame: Frame, value: Any) -> None:
    write(format(printable(frame, value)))


def _print_text(text: str, frame: Frame) -> None:
    write(text)


def _describe(memref: MemRef) -> runner.Descriptor:
    return runner.Descriptor(memref.base_address, memref.offset, memref.sizes, memref.strides)


def _print_shape(frame: Frame, memref: MemRef) -> None:
    write(runner.format_shape(_describe(memref)))


def _print_memref(suffix: str, ranked: bool, frame: Frame, memref: MemRef) -> None:
    write(runner.format_memref(_describe(memref), printable(frame, memref.read()), suffix, ranked=ranked))


def _verify(suffix: str, frame: Frame, actual: MemRef, expected: MemRef) -> int:
    one, other = (frame.observe(memref.read(), "compares a memref that") for memref in (actual, expected))
    count, report = runner.verify_memrefs(_describe(actual), one, _describe(expected), other, suffix)
    write(report, sys.stderr)
    return count


def _sort(frame: Frame, count: int, memref: MemRef) -> None:
    values.check_indices([count], [memref.sizes[0] + 1])
    part = memref.view(memref.offset, [count], memref.strides)
    part.write(np.sort(frame.observe(part.read(), "sorts a memref that")))


def _provide_for_elements(suffix: str, spelled: str) -> None:
    """The functions whose names end with the suffix of an element type."""
    element = parse_type(spelled)
    buffer = rf"(memref|tensor)<([\d?*]+x)*{'(i64|index)' if element in (ir.i64, ir.index) else spelled}(, .*)?>"

    def on_memrefs(name: str, function: Function, rank: int | None = None, count: int = 1, result: str = "()") -> None:
        provides(name, rf"\({', '.join([buffer] * count)}\) -> {re.escape(result)}")(function)
        if not isinstance(element, ir.ComplexType):
            provide_lowered(name, function, element, rank=rank, count=count, result=result)

    on_memrefs(f"printMemref{suffix}", partial(_print_memref, suffix, False))
    on_memrefs(f"printMemrefShape{suffix}", _print_shape)
    on_memrefs(f"verifyMemRef{suffix}", partial(_verify, suffix), count=2, result="i64")
    for rank in _RANKS:
        on_memrefs(f"printMemref{rank}d{suffix}", partial(_print_memref, suffix, True), rank)
    if isinstance(element, ir.FloatType):
        provides(f"print{suffix}", rf"\({element}\) -> \(\)")(partial(_print_scalar, runner.format_float))
    if element in (ir.i64, ir.f32, ir.f64):
        provides(f"stdSort{suffix}", rf"\((i64|index), {buffer}\) -> \(\)")(_sort)


for _suffix, _spelled in runner.ELEMENT_SUFFIXES.items():
    _provide_for_elements(_suffix, _spelled)
for _name, _text in runner.PUNCTUATION.items():
    provide_c(_name, "", "()", partial(_print_text, _text))
provide_c("printI64", "i64", "()", partial(_print_scalar, str))
provide_c("printU64", "i64", "()", partial(_print_scalar, runner.format_unsigned))
provide_c("printFlops", "f64", "()", lambda frame, flops: write(runner.format_flops(float(flops)), sys.stderr))
provide_c("rtclock", "", "f64", lambda frame: np.float64(time.time()))
provide_c("nanoTime _mlir_ciface_nanoTime", "", "i64", lambda frame: time.monotonic_ns())

_print_vectors = partial(_print_memref, "Vector4x4xf32", True)
provides("printMemrefVector4x4xf32", r"\(memref<\w*\??x\w*\??xvector<4x4xf32>>\) -> \(\)")(_print_vectors)
provide_lowered("printMemrefVector4x4xf32", _print_vectors, ir.VectorType((4, 4), ir.f32), rank=2)
