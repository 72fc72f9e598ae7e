"""Unranked memrefs: a rank, and the address of a ranked descriptor on the stack or the heap."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from tierce import ir
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering.allocation import allocate, copy_bytes
from tierce_llvm.transforms.lowering.converter import LLVMConverter
from tierce_llvm.transforms.lowering.parts import FIXED_FIELDS
from tierce_llvm.transforms.lowering.types import UNRANKED, pointer_type
from tierce_std.dialects.mixed import Size


def pack(b: LLVMConverter, rank: Size, descriptor: ir.Value) -> ir.Value:
    return b(llvm.InsertValue(b(llvm.InsertValue(b.poison(UNRANKED), b.value(rank), [0])), descriptor, [1]))


def unpack(b: LLVMConverter, packed: ir.Value) -> tuple[ir.Value, ir.Value]:
    """The rank, and the address of the ranked descriptor."""
    return b.auxiliary(llvm.ExtractValue(packed, [0])), b.auxiliary(llvm.ExtractValue(packed, [1]))


def descriptor_of(b: LLVMConverter, memref: ir.Value) -> ir.Value:
    """The address of the ranked descriptor of an unconverted memref."""
    return unpack(b, b.get(memref))[1]


def pointers_of(b: LLVMConverter, memref: ir.Value) -> Sequence[ir.Value]:
    """The allocated and the aligned pointer of an unconverted memref, whether it is ranked or not."""
    if isinstance(memref.type, ir.MemRefType):
        return b.descriptor(memref)[:2]
    descriptor = descriptor_of(b, memref)
    return [read_word(b, descriptor, position, pointer_type(memref.type)) for position in range(2)]


def write_words(b: LLVMConverter, descriptor: ir.Value, words: Iterable[ir.Value]) -> None:
    for position, word in enumerate(words):
        b.insert(llvm.Store(word, b.advance(descriptor, position, ir.i64)))


def read_word(b: LLVMConverter, descriptor: ir.Value, position: Size, type: ir.Type = ir.i64) -> ir.Value:
    return b.auxiliary(llvm.Load(b.advance(descriptor, position, ir.i64), result=type))


def descriptor_words(b: LLVMConverter, rank: Size) -> Size:
    return b.add(b.multiply(rank, 2), FIXED_FIELDS)


def relocate(b: LLVMConverter, packed: ir.Value, *, to_heap: bool) -> ir.Value:
    """An unranked memref with a copy of its descriptor, on the heap or on the stack."""
    rank, old = unpack(b, packed)
    words = descriptor_words(b, rank)
    size = b.multiply(words, llvm.POINTER_BYTES)
    new = allocate(b, size, llvm.POINTER_BYTES)[0] if to_heap else b(llvm.Alloca(b.value(words), ir.i64))
    copy_bytes(b, new, old, size)
    return pack(b, rank, new)
