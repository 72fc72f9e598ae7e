"""The pass `convert-bufferization-to-memref`, and the pipeline that ends with it."""

from __future__ import annotations

from tierce import ir
from tierce.pipeline import ignores
from tierce.rewrite import Builder
from tierce_std.dialects import arith, indexing, memref
from tierce_std.dialects.mixed import Condition, all_of, any_of, condition_value
from tierce_tensor.dialects import bufferization
from tierce_tensor.transforms.bufferize import memory
from tierce_tensor.transforms.deallocate.flags import compare_buffers, free, unless_shared


@ignores("private-function-dynamic-ownership")
def buffer_deallocation_pipeline() -> str:
    """Clones become allocations first, so that they are freed like any other."""
    return "convert-bufferization-to-memref,ownership-based-buffer-deallocation"


def convert_bufferization_to_memref(op: ir.Operation) -> None:
    """Replace `bufferization.clone` and `bufferization.dealloc` with memref, scf and arith ops."""
    for inner in op.walk():
        if isinstance(inner, bufferization.Clone):
            _lower_clone(inner)
        elif isinstance(inner, bufferization.Dealloc):
            _lower_dealloc(inner)


def _lower_clone(op: bufferization.Clone) -> None:
    b, type = Builder.ahead_of(op), op.result.type
    ranked = isinstance(type, ir.MemRefType) and isinstance(op.input.type, ir.MemRefType)
    if not (ranked and memref.cast_compatible(type.with_layout(None), type)):
        raise op.error(f"cannot be converted: a new allocation cannot have the type '{type}'")
    copy = memory.allocate(b, type, indexing.sizes_of(b, op.input), type.memory_space)
    b.insert(memref.Copy(op.input, copy))
    op.result.replace_uses(memref.cast(b, copy, type))
    op.erase()


def _lower_dealloc(op: bufferization.Dealloc) -> None:
    b, pairs = Builder.ahead_of(op), list(zip(op.memrefs, op.conditions, strict=True))

    def is_listed(value: ir.Value, count: int) -> Condition:
        """Whether one of the first `count` memrefs shares this one's allocation, and its condition holds."""
        found: Condition = False
        for other, condition in pairs[:count]:
            found = any_of(b, found, all_of(b, condition, compare_buffers(b, value, other, "eq")))
        return found

    for result, retained in zip(op.results, op.retained, strict=True):
        result.replace_uses(condition_value(b, is_listed(retained, len(pairs))))
    flags = []
    for number, (value, condition) in enumerate(pairs):
        first = b(arith.XOrI(condition_value(b, is_listed(value, number)), condition_value(b, True)))
        flags.append(unless_shared(b, all_of(b, condition, first), value, op.retained))
    for value, flag in zip(op.memrefs, flags, strict=True):
        free(b, value, flag)
    op.erase()
