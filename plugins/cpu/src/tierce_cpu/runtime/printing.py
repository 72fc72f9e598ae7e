"""Upstream's runner functions that print. They read memrefs from memory and write to Python's streams."""

from __future__ import annotations

import ctypes
import struct
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from tierce import ir
from tierce_cpu.runtime.table import FUNCTIONS, PythonFunction
from tierce_std import runner

if TYPE_CHECKING:
    from numpy.typing import NDArray

_ELEMENTS: dict[str, ir.Type] = {
    "I8": ir.i8, "I16": ir.i16, "I32": ir.i32, "I64": ir.i64, "Ind": ir.index, "F16": ir.f16, "BF16": ir.bf16,
    "F32": ir.f32, "F64": ir.f64, "C32": ir.ComplexType(ir.f32), "C64": ir.ComplexType(ir.f64),
}  # fmt: skip
_VECTOR_SUFFIX, _VECTOR_LANES = "Vector4x4xf32", (4, 4)


def _words(address: int, count: int) -> list[int]:
    return list((ctypes.c_int64 * count).from_address(address))


def _descriptor(rank: int, address: int) -> runner.Descriptor:
    _, aligned, offset, *rest = _words(address, 3 + 2 * rank)
    return runner.Descriptor(aligned, offset, rest[:rank], rest[rank:])


def _data(memref: runner.Descriptor, suffix: str) -> NDArray[Any]:
    import numpy as np

    from tierce.ir.arrays import dtype_of

    element = np.dtype((np.float32, _VECTOR_LANES)) if suffix == _VECTOR_SUFFIX else dtype_of(_ELEMENTS[suffix])
    size = element.itemsize
    if 0 in memref.sizes:
        return np.empty(memref.sizes, element)
    memory = (ctypes.c_char * size).from_address(memref.address + memref.offset * size)
    first = np.frombuffer(memoryview(memory), f"V{size}")
    items = np.lib.stride_tricks.as_strided(first, memref.sizes, [stride * size for stride in memref.strides])
    return np.frombuffer(items.tobytes(), element).reshape((*memref.sizes, *element.shape))


def _memref_text(suffix: str, ranked: bool, rank: int, address: int) -> str:
    memref = _descriptor(rank, address)
    return runner.format_memref(memref, _data(memref, suffix), suffix, ranked=ranked)


def _verify(suffix: str, rank: int, actual: int, expected: int, expected_rank: int | None = None) -> int:
    one, other = _descriptor(rank, actual), _descriptor(rank if expected_rank is None else expected_rank, expected)
    count, report = runner.verify_memrefs(one, _data(one, suffix), other, _data(other, suffix), suffix)
    runner.write(report, sys.stderr)
    return count


def _verify_unranked(suffix: str, actual: int, expected: int) -> int:
    (rank, one), (expected_rank, other) = _words(actual, 2), _words(expected, 2)
    return _verify(suffix, rank, one, other, expected_rank)


def _printer(name: str, parameters: str, text: Callable[..., str]) -> None:
    FUNCTIONS[name] = PythonFunction(tuple(parameters.split()), None, lambda *given: runner.write(text(*given)))


def _unranked_printer(name: str, text: Callable[[int, int], str]) -> None:
    """Both forms of a function of an unranked memref: with its two fields, and with their address."""
    _printer(name, "i64 ptr", text)
    _printer(f"_mlir_ciface_{name}", "ptr", lambda address: text(*_words(address, 2)))


def _register() -> None:
    for name, punctuation in runner.PUNCTUATION.items():
        _printer(name, "", partial(str, punctuation))
    _printer("printI64", "i64", str)
    _printer("printU64", "i64", runner.format_unsigned)
    _printer("printF16", "i16", lambda bits: runner.format_float(struct.unpack("e", struct.pack("h", bits))[0]))
    _printer("printBF16", "i16", lambda bits: runner.format_float(struct.unpack("<f", struct.pack("<2xh", bits))[0]))
    _printer("printF32", "f32", runner.format_float)
    _printer("printF64", "f64", runner.format_float)
    _printer("printString", "ptr", lambda address: ctypes.string_at(address).decode(errors="surrogateescape"))
    FUNCTIONS["printFlops"] = PythonFunction(("f64",), None, lambda n: runner.write(runner.format_flops(n), sys.stderr))
    _printer(f"_mlir_ciface_printMemref{_VECTOR_SUFFIX}", "ptr", partial(_memref_text, _VECTOR_SUFFIX, True, 2))
    for suffix in _ELEMENTS:
        _unranked_printer(f"printMemref{suffix}", partial(_memref_text, suffix, False))
        _unranked_printer(f"printMemrefShape{suffix}", lambda *fields: runner.format_shape(_descriptor(*fields)))
        for rank in range(5):
            _printer(f"_mlir_ciface_printMemref{rank}d{suffix}", "ptr", partial(_memref_text, suffix, True, rank))
        name = f"verifyMemRef{suffix}"
        FUNCTIONS[name] = PythonFunction(("i64", "ptr", "ptr"), "i64", partial(_verify, suffix))
        FUNCTIONS[f"_mlir_ciface_{name}"] = PythonFunction(("ptr", "ptr"), "i64", partial(_verify_unranked, suffix))


_register()
