"""The values that `constants` binds in; their descriptors out, as words, with the data in a heap or only lent."""

import ctypes
from collections.abc import Sequence
from typing import Any

from tierce import Error, ir
from tierce.backend import EntryPoint
from tierce_cpu.calls.signature import is_scalar, layout_of, place
from tierce_cpu.runtime import parts
from tierce_cpu.runtime.layouts import ALIGNMENT, WORD, Heap


def allocate(heap: Heap, size: int, alignment: int) -> int:
    address = parts.function("tierce_allocate_in", 3)(heap.address, size, alignment)
    if not address:
        raise Error(f"cannot allocate {size} bytes for a constant: out of memory")
    return address


def _types(entry: EntryPoint) -> list[ir.Type]:
    return [entry.signature.inputs[position] for position in sorted(entry.constants)]


def word_count(entry: EntryPoint) -> int:
    return place(_types(entry))[-1]


def write(entry: EntryPoint, words: Any, heap: Heap, lend: bool = False) -> dict[int, int]:
    """With `lend`, tensors stay where they are if they can, and the result has their sizes by their addresses."""
    types, lent = _types(entry), dict[int, int]()
    for position, type, start in zip(sorted(entry.constants), types, place(types)):
        value, first = entry.constants[position], ctypes.addressof(words) + start * WORD
        if is_scalar(type):
            ctypes.memmove(first, value.tobytes(), value.itemsize)
            continue
        from tierce_cpu.calls.general import fits, to_items

        items = to_items(value, type)
        if lend and items is value and items.size and isinstance(type, ir.TensorType) and fits(items, type):
            address = items.ctypes.data
            lent[address] = max(items.nbytes, lent.get(address, 0))
            fields = [address, address, 0, *items.shape, *ir.row_major_strides(items.shape)]
        else:
            fields = _copy(entry, position, items, heap)
        fields = fields if hasattr(type, "rank") else [items.ndim, first + 2 * WORD, *fields]
        words[start : start + len(fields)] = fields
    return lent


def _copy(entry: EntryPoint, position: int, items: Any, heap: Heap) -> list[int]:
    """The descriptor of a copy in the heap."""
    from tierce_cpu.calls.general import lay_out

    blocks: list[int] = []

    def new_block(size: int, alignment: int) -> Any:
        blocks.append(allocate(heap, size, alignment))
        return (ctypes.c_char * size).from_address(blocks[0])

    copy, layout = lay_out(entry, position, items, new_block), layout_of(entry.signature.inputs[position])
    offset = (copy.ctypes.data - blocks[0]) // copy.itemsize
    aligned = blocks[0] + (offset - layout.offset) * copy.itemsize if layout and layout.offset >= 0 else blocks[0]
    offset -= (aligned - blocks[0]) // copy.itemsize
    return [blocks[0], aligned, offset, *copy.shape, *(stride // copy.itemsize for stride in copy.strides)]


def copy_those_kept(lent: dict[int, int], words: Any, pointers: Sequence[int], heap: Heap) -> None:
    """Point the words at copies of what was lent. A view has its buffer's address, and an offset beside that."""
    copies: dict[int, int] = {}
    for position in pointers:
        if (address := words[position]) in lent:
            if address not in copies:
                copies[address] = allocate(heap, lent[address], ALIGNMENT)
                ctypes.memmove(copies[address], address, lent[address])
            words[position] = copies[address]
