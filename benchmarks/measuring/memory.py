"""A program in; the memory that tierce works in for one call, and what the program's own tensors need, out.

Neither figure includes the arguments, the results, or what follows from the weights alone.
"""

import ctypes
from collections.abc import Callable, Collection
from itertools import accumulate
from typing import Any
from unittest.mock import patch

import tierce
from tierce import ir
from tierce.backend import find_function
from tierce.ir import element_bytes
from tierce_cpu.runtime import parts, table

_VIEWS = ("tensor.collapse_shape", "tensor.expand_shape", "tensor.extract_slice", "tensor.cast")


def peak_working_bytes(compile: Callable[[], Callable[[], Any]]) -> int:
    """The most that a call has allocated at once, of what it also frees. `compile` links the call anew."""
    sizes: dict[int, tuple[int, int]] = {}
    changes: list[int] = []
    native_allocate, native_free = parts.function("tierce_allocate", 2), parts.function("tierce_free", 1)

    def allocate(size: int, alignment: int) -> int:
        address = native_allocate(size, alignment)
        changes.append(0)  # it counts only once it turns out not to be a result
        sizes[address] = len(changes) - 1, size
        return address

    def free(address: int) -> None:
        if address in sizes:
            position, size = sizes.pop(address)
            changes[position] = size
            changes.append(-size)
        native_free(address)

    word = ctypes.c_int64
    counting = ctypes.CFUNCTYPE(word, word, word)(allocate), ctypes.CFUNCTYPE(None, word)(free)
    allocates, frees = (ctypes.cast(callback, ctypes.c_void_p).value for callback in counting)
    with patch.dict(table.FUNCTIONS, tierce_allocate=lambda: allocates, tierce_free=lambda: frees):
        call = compile()
    sizes.clear()
    changes.clear()
    call()
    return max(accumulate(changes, initial=0))


def largest_live_bytes(text: str, constants: Collection[int]) -> int:
    """With the ops of @main run one by one, as written. A view is the tensor that it views."""
    block = find_function(tierce.parse(text), "main").body.block
    buffers = {value: value for value in block.arguments if value.index not in constants}
    spans: dict[ir.Value, list[int]] = {}
    for time, op in enumerate(block.ops):
        used = [buffers[value] for value in (*op.operands, *op.captures()) if value in buffers]
        for buffer in spans.keys() & used:
            spans[buffer][1] = time
        for result in op.results if used else ():
            buffers[result] = buffers.get(op.operands[0], result) if op.name in _VIEWS else result
            if buffers[result] is result:
                spans[result] = [time, time]
    returned = {buffers.get(value) for value in block.terminator.operands}
    changes = [0] * (len(block.ops) + 1)
    for value, (first, last) in spans.items():
        if isinstance(value.type, ir.TensorType) and value.type.is_static and value not in returned:
            changes[first] += (size := value.type.size * element_bytes(value.type))
            changes[last + 1] -= size
    return max(accumulate(changes))
