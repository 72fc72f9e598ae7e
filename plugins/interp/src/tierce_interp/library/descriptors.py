"""Lets lowered programs call functions on memrefs, which they pass as descriptors in memory."""

from __future__ import annotations

from functools import partial
from typing import Any

from tierce import ir
from tierce_interp.evaluation import Frame
from tierce_interp.library.registry import Function, provide_c
from tierce_interp.memory import MemRef

_FIXED_FIELDS = 3  # two pointers and the offset, before the sizes and the strides


def _ranked(frame: Frame, element: ir.Type, rank: int, descriptor: int) -> MemRef:
    """The memref that a descriptor in memory describes."""
    addresses = frame.program.addresses
    _, aligned, offset, *rest = addresses.words(descriptor, _FIXED_FIELDS + 2 * rank)
    allocation, cells, start = addresses.find(aligned)
    return MemRef(allocation, cells.part(slice(start, None)).as_elements(element), offset, rest[:rank], rest[rank:])


def _unranked(frame: Frame, element: ir.Type, address: int) -> MemRef:
    rank, descriptor = frame.program.addresses.words(address, 2)
    return _ranked(frame, element, rank, descriptor)


def _copy_memref(frame: Frame, size: int, source: int, target: int) -> None:
    element = ir.VectorType((size,), ir.i8)
    _unranked(frame, element, target).write(_unranked(frame, element, source).read())


provide_c("memrefCopy", "i64 ptr ptr", "()", _copy_memref)


def _on_descriptors(function: Function, element: ir.Type, rank: int | None, frame: Frame, *addresses: int) -> Any:
    read = partial(_unranked, frame, element) if rank is None else partial(_ranked, frame, element, rank)
    return function(frame, *map(read, addresses))


def _on_unpacked(function: Function, element: ir.Type, frame: Frame, *words: int) -> Any:
    return function(frame, *map(partial(_ranked, frame, element), words[::2], words[1::2]))


def provide_lowered(
    name: str, function: Function, element: ir.Type, *, rank: int | None = None, count: int = 1, result: str = "()"
) -> None:
    """A function of `count` memrefs, in both of the forms that lowering gives its calls. No rank means unranked."""
    provide_c(f"_mlir_ciface_{name}", "ptr " * count, result, partial(_on_descriptors, function, element, rank))
    if rank is None:
        provide_c(name, "i64 ptr " * count, result, partial(_on_unpacked, function, element))
