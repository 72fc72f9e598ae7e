"""`cpu-place-temporaries`: allocates the temporaries of tiles once for each task, on the stack if they fit."""

from __future__ import annotations

import math

from tierce import ir
from tierce.ir.dominance import available
from tierce.rewrite import Builder
from tierce_cpu.machine import KIB
from tierce_cpu.marks import SCHEDULED
from tierce_cpu.runtime.layouts import ALIGNMENT
from tierce_linalg.dialects import linalg
from tierce_std.dialects import func, indexing, memref, scf
from tierce_std.dialects.mixed import Size, static_shape
from tierce_std.transforms.memref.flattening import multiply_add

_STACK_BYTES = 1024 * KIB


def place_temporaries(op: ir.Operation) -> None:
    """A tile whose size varies gets room for the largest."""
    for function in op.walk(func.Func):
        if SCHEDULED in function.attributes:
            room = _STACK_BYTES
            for allocation in function.walk(memref.Alloc):
                if _is_temporary(allocation.result):
                    room -= _place(allocation, room)


def _is_temporary(buffer: ir.Value) -> bool:
    plain = buffer.type.layout is None and buffer.type.memory_space is None
    return plain and all(isinstance(user, linalg.Generic | memref.Copy) for user in memref.users_of_buffer(buffer))


def _place(allocation: memref.Alloc, room: int) -> int:
    """Hoist an allocation out of the loops that allow it, and give the stack that it takes."""
    b, type = Builder.ahead_of(allocation), allocation.result.type
    sizes = indexing.sizes_of(b, allocation.result)
    largest = [size if (bound := indexing.bounds(size)[1]) is None else max(bound, 0) for size in sizes]
    outermost: ir.Operation = allocation
    while isinstance(loop := outermost.parent_op, scf.For) and all(
        isinstance(size, int) or available(size, loop) for size in largest
    ):
        outermost = loop
    shape = static_shape(largest)
    taken = math.inf if ir.DYNAMIC in shape else math.prod(shape) * ir.element_bytes(type)
    kind = memref.Alloca if taken <= room and not isinstance(outermost.parent_op, scf.For) else memref.Alloc
    with b.before(outermost):
        buffer = b.insert(kind.build(largest, type.element, alignment=ALIGNMENT)).result
    if largest != sizes:
        strides: list[Size] = [1]
        for size in reversed(sizes[1:]):
            strides.insert(0, multiply_add(b, strides[0], size))
        buffer = b.insert(memref.ReinterpretCast.build(buffer, 0, sizes, strides)).result
    allocation.result.replace_uses(buffer if buffer.type is type else b(memref.Cast(buffer, type)))
    allocation.erase()
    return int(taken) if kind is memref.Alloca else 0
