"""Heap and stack memory for lowerings: how many bytes, where from, and how they are copied and freed."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.dialect import Terminator
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering import library
from tierce_llvm.transforms.lowering.converter import LLVMConverter
from tierce_std.dialects import memref
from tierce_std.dialects.mixed import Size

_MALLOC_ALIGNMENT = 16
_TOO_LARGE = -(2**63)  # no allocator has this much, and adding an alignment to it does not wrap round
_FRESH = (ir.DictionaryAttr.of({"llvm.noalias": ir.unit}),)


def byte_count(b: LLVMConverter, sizes: Sequence[Size], element: ir.Type) -> Size:
    """The size of an array in bytes: a negative number if it overflows or has a negative size."""
    known = llvm.size_of(element)
    for size in sizes:
        if isinstance(size, int):
            known = known * size if min(known, size) >= 0 else -1
    if not 0 <= known < 2**63:
        return _TOO_LARGE
    total: Size = known
    for size in sizes:
        if not isinstance(size, int):
            pair = b(llvm.INTRINSICS["smul.with.overflow"](b.value(total), size))
            product, overflows = (b(llvm.ExtractValue(pair, [i])) for i in range(2))
            is_negative = b(llvm.ICmp(b(llvm.Or(b.value(total), size)), b.constant(0), "slt"))
            total = b(llvm.Select(b(llvm.Or(overflows, is_negative)), b.constant(_TOO_LARGE), product))
    return total


def in_space(b: LLVMConverter, pointer: ir.Value, type: ir.Type) -> ir.Value:
    return pointer if pointer.type is type else b(llvm.AddrSpaceCast(pointer, type))


def allocate(b: LLVMConverter, size: Size, alignment: int) -> tuple[ir.Value, ir.Value]:
    """The pointer to free, and the aligned one."""
    options = b.options

    def call(name: str, *arguments: Size) -> ir.Value:
        return library.call(b, name, [b.value(each) for each in arguments], llvm.ptr, res_attrs=_FRESH)[0]

    if options.allocate:
        pointer = call(options.allocate, size, alignment)
    elif options.aligned_alloc:
        alignment = max(alignment, _MALLOC_ALIGNMENT)
        padded = b(llvm.And(b.value(b.add(size, alignment - 1)), b.constant(-alignment)))
        pointer = call(options.aligned_alloc, alignment, padded)
    elif alignment <= _MALLOC_ALIGNMENT:
        pointer = call(options.malloc, size)
    else:
        pointer = call(options.malloc, b.add(size, alignment))
        gap = b(llvm.And(b(llvm.Sub(b.constant(0), b(llvm.PtrToInt(pointer, ir.i64)))), b.constant(alignment - 1)))
        return pointer, b.advance(pointer, gap, ir.i8)
    return pointer, pointer


def free(b: LLVMConverter, pointer: ir.Value) -> None:
    library.call(b, b.options.free, [in_space(b, pointer, llvm.ptr)])


def copy_bytes(b: LLVMConverter, target: ir.Value, source: ir.Value, size: Size, name: str = "memcpy") -> None:
    b.insert(llvm.INTRINSICS[name](target, source, b.value(size), False))


def _outlives_iteration(value: ir.Value) -> bool:
    """Whether a memref, or a view of it, may still be in use when the op that gave it runs again."""
    pending, seen = [value], {value}
    while pending:
        value = pending.pop()
        for user in value.users:
            stored = isinstance(user, memref.Store) and user.value is value
            if stored or Terminator in user.traits or isinstance(user, memref.ExtractAlignedPointerAsIndex):
                return True
            views = {r for r in user.results if isinstance(r.type, ir.AnyMemRefType)} - seen
            seen |= views
            pending += views
    return False


def on_stack(
    b: LLVMConverter, holder: ir.Value, type: ir.Type, count: Size = 1, alignment: int | None = None, space: int = 0
) -> ir.Value:
    """Stack memory for an unconverted memref. It joins the frame if it can, so that loops do not grow the stack."""
    assert b.block is not None
    in_function_body = b.block.parent is b.entry().parent
    if isinstance(count, int) and in_function_body and (b.block is b.entry() or not _outlives_iteration(holder)):
        return b.stack_slot(type, count, alignment, space)
    return b(llvm.Alloca(b.value(count), type, alignment, result=llvm.PointerType(space)))
