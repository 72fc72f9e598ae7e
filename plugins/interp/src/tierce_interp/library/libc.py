"""The C library's functions on memory and strings, and the runner's names for them."""

from __future__ import annotations

from typing import Any, NoReturn

from tierce.diagnostics import Error
from tierce_interp.evaluation import Frame
from tierce_interp.library.output import printable
from tierce_interp.library.printf import character, format_c
from tierce_interp.library.registry import provide_c
from tierce_std.runner import write


def allocate(frame: Frame, alignment: int, size: int) -> int:
    return frame.program.addresses.allocate(frame.allocation("heap", None), int(size), int(alignment))


def _allocate_zeros(frame: Frame, count: int, size: int) -> int:
    frame.program.addresses.fill(address := allocate(frame, 1, count * size), 0, count * size)
    return address


def free(frame: Frame, address: int) -> None:
    if address:
        allocation, _, offset = frame.program.addresses.find(address)
        if offset:
            raise allocation.fault(f"frees a pointer that lies {offset} bytes into its allocation")
        frame.free(allocation, None)


def _reallocate(frame: Frame, old: int, size: int) -> int:
    space, new = frame.program.addresses, allocate(frame, 1, size)
    space.copy(new, old, min(size, len(space.find(old)[1].data)) if old else 0)
    free(frame, old)
    return new


def _copy(frame: Frame, target: int, source: int, count: int) -> int:
    frame.program.addresses.copy(target, source, count)
    return target


def _fill(frame: Frame, target: int, byte: int, count: int) -> int:
    frame.program.addresses.fill(target, byte, count)
    return target


def _write(text: str) -> int:
    write(text)
    return _length(text)


def _printf(frame: Frame, format: int, *arguments: Any) -> int:
    string_at = frame.program.addresses.string
    return _write(format_c(string_at(format), (printable(frame, value) for value in arguments), string_at))


def _put_character(frame: Frame, code: int) -> int:
    write(character(code))
    return code & 0xFF


def _length(text: str) -> int:
    return len(text.encode(errors="surrogateescape"))


def _abort(frame: Frame) -> NoReturn:
    raise Error("aborted the program")


provide_c("malloc mlirAlloc", "i64", "ptr", lambda frame, size: allocate(frame, 1, size))
provide_c("aligned_alloc mlirAlignedAlloc", "i64 i64", "ptr", allocate)
provide_c("calloc", "i64 i64", "ptr", _allocate_zeros)
provide_c("realloc", "ptr i64", "ptr", _reallocate)
provide_c("free mlirFree mlirAlignedFree", "ptr", "()", free)
provide_c("memcpy memmove", "ptr ptr i64", "ptr", _copy)
provide_c("memset", "ptr i32 i64", "ptr", _fill)
provide_c("strlen", "ptr", "i64", lambda frame, text: _length(frame.program.addresses.string(text)))
provide_c("printString printCString", "ptr", "()", lambda frame, text: _write(frame.program.addresses.string(text)))
provide_c("putchar", "i32", "i32", _put_character)
provide_c("printf", "ptr", "i32", _printf)
provide_c("fflush", "ptr", "i32", lambda frame, stream: 0)
provide_c("abort", "", "()", _abort)
for _result in ("i32", "()"):
    provide_c("puts", "ptr", _result, lambda frame, text: _write(frame.program.addresses.string(text) + "\n"))
