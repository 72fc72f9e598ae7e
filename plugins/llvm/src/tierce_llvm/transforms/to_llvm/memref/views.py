"""`ToLLVM` for the ops of memref that make or read descriptors. Most leave no op at all."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from tierce import ir
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering import LLVMConverter, ToLLVM, accesses, allocation, library, unranked
from tierce_llvm.transforms.lowering.numbers import resize
from tierce_llvm.transforms.lowering.parts import FIXED_FIELDS, field_count
from tierce_llvm.transforms.lowering.types import convert_type, pointer_type
from tierce_std.dialects import memref
from tierce_std.dialects.mixed import Size

_OFFSET = 2
"""The position of the offset among a descriptor's fields."""


def _view(op: ir.Operation, b: LLVMConverter, offset: Size, sizes: Iterable[Size], strides: Iterable[Size]) -> None:
    b.define(op, b.describe(op.result.type, [*unranked.pointers_of(b, op.operands[0]), offset, *sizes, *strides]))


@ToLLVM.register(memref.SubView)
def _subview(op: memref.SubView, b: LLVMConverter) -> None:
    source, kept, sizes, steps = b.descriptor(op.source), op.kept_dims, op.sizes, op.strides
    offset = source.offset
    for start, stride in zip(op.offsets, source.strides):
        offset = b.add(offset, b.multiply(b.size(start), stride))
    strides = [b.multiply(source.strides[position], b.size(steps[position])) for position in kept]
    _view(op, b, offset, [b.size(sizes[position]) for position in kept], strides)


@ToLLVM.register(memref.ReinterpretCast)
def _reinterpret(op: memref.ReinterpretCast, b: LLVMConverter) -> None:
    _view(op, b, b.size(op.offsets[0]), map(b.size, op.sizes), map(b.size, op.strides))


@ToLLVM.register(memref.Transpose)
def _transpose(op: memref.Transpose, b: LLVMConverter) -> None:
    source, order = b.descriptor(op.source), op.positions
    _view(op, b, source.offset, [source.sizes[i] for i in order], [source.strides[i] for i in order])


@ToLLVM.register(memref.ExpandShape)
def _expand(op: memref.ExpandShape, b: LLVMConverter) -> None:
    source, sizes = b.descriptor(op.source), list(map(b.size, op.sizes))
    groups = zip(op.reassociation, source.strides)
    strides = [each for group, stride in groups for each in b.row_major([sizes[i] for i in group], stride)]
    _view(op, b, source.offset, sizes, strides or [1] * len(sizes))


@ToLLVM.register(memref.CollapseShape)
def _collapse(op: memref.CollapseShape, b: LLVMConverter) -> None:
    source = b.descriptor(op.source)
    sizes = [b.multiply(*[source.sizes[i] for i in group]) for group in op.reassociation]

    def stride_of(group: Sequence[int]) -> Size:
        """That of the innermost dimension with more than one element, as the others' mean nothing."""
        stride = source.strides[group[0]]
        for position in group[1:]:
            size, inner = source.sizes[position], source.strides[position]
            if not isinstance(size, int):
                is_unit = b.auxiliary(llvm.ICmp(size, b.constant(1), "eq"))
                stride = b.auxiliary(llvm.Select(is_unit, b.value(stride), b.value(inner)))
            elif size != 1:
                stride = inner
        return stride

    contiguous = op.source.type.layout is None
    _view(op, b, source.offset, sizes, b.row_major(sizes) if contiguous else list(map(stride_of, op.reassociation)))


@ToLLVM.register(memref.View)
def _bytes_as(op: memref.View, b: LLVMConverter) -> None:
    source, sizes = b.descriptor(op.source), list(map(b.size, op.sizes))
    start = b.advance(source.origin, b.size(op.byte_shift), ir.i8)
    b.define(op, b.describe(op.result.type, [source.allocated, start, 0, *sizes, *b.row_major(sizes)]))


@ToLLVM.register(memref.Cast)
def _cast(op: memref.Cast, b: LLVMConverter) -> None:
    source, type = op.source, op.result.type
    if isinstance(type, ir.UnrankedMemRefType):
        packed = b.get(source)
        b.insert(llvm.Store(packed, descriptor := allocation.on_stack(b, op.result, packed.type)))
        b.define(op, unranked.pack(b, source.type.rank, descriptor))
    elif isinstance(source.type, ir.MemRefType):
        b.define(op, b.describe(type, b.descriptor(source).fields))
    else:
        descriptor = unranked.descriptor_of(b, source)
        numbers = [unranked.read_word(b, descriptor, position) for position in range(_OFFSET, field_count(type.rank))]
        b.define(op, b.describe(type, [*unranked.pointers_of(b, source), *numbers]))


@ToLLVM.register(memref.MemorySpaceCast)
def _space_cast(op: memref.MemorySpaceCast, b: LLVMConverter) -> None:
    type = op.result.type
    pointers = [allocation.in_space(b, pointer, pointer_type(type)) for pointer in unranked.pointers_of(b, op.source)]
    if isinstance(type, ir.MemRefType):
        b.define(op, b.describe(type, [*pointers, *b.descriptor(op.source).fields[_OFFSET:]]))
    else:
        copy = unranked.relocate(b, b.get(op.source), to_heap=False)
        unranked.write_words(b, unranked.unpack(b, copy)[1], pointers)
        b.define(op, copy)


@ToLLVM.register(memref.Reshape)
def _reshape(op: memref.Reshape, b: LLVMConverter) -> None:
    type, shape, element = op.result.type, b.descriptor(op.shape), convert_type(op.shape.type.element)

    def size_at(sizes: ir.Value, position: Size, stride: Size) -> ir.Value:
        pointer = b.advance(sizes, b.multiply(position, stride), element)
        return resize(b, b(llvm.Load(pointer, result=element)), ir.i64, signed=True)

    if isinstance(op.source.type, ir.MemRefType):
        offset = b.descriptor(op.source).offset
    else:
        offset = unranked.read_word(b, unranked.descriptor_of(b, op.source), _OFFSET)
    allocated, aligned = unranked.pointers_of(b, op.source)
    fields = [allocated, b.advance(aligned, offset, convert_type(type.element)), b.constant(0)]
    if isinstance(type, ir.MemRefType):
        sizes = [size_at(shape.origin, i, shape.strides[0]) if n == ir.DYNAMIC else n for i, n in enumerate(type.shape)]
        b.define(op, b.describe(type, [*fields, *sizes, *b.row_major(sizes)]))
        return

    def fill(function: llvm.Func) -> None:
        """Write the sizes and row-major strides of a descriptor, innermost first."""
        descriptor, rank, sizes, step = function.arguments
        head, inside, done = (function.body.insert(ir.Block(types)) for types in ([ir.i64] * 2, [], []))
        b.insert(llvm.Br.build(head, [rank, b.constant(1)]))
        b.block, (left, stride) = head, head.arguments
        b.insert(llvm.CondBr.build(b(llvm.ICmp(left, b.constant(0), "sgt")), inside, done))
        b.block = inside
        position = b.add(left, -1)
        size, place = size_at(sizes, position, step), b.advance(descriptor, b.add(position, FIXED_FIELDS), ir.i64)
        b.insert(llvm.Store(size, place))
        b.insert(llvm.Store(stride, b.advance(place, rank, ir.i64)))
        b.insert(llvm.Br.build(head, [b.value(position), b.value(b.multiply(stride, size))]))
        b.block = done
        b.insert(llvm.Return())

    rank = shape.sizes[0]
    descriptor = allocation.on_stack(b, op.result, ir.i64, unranked.descriptor_words(b, rank))
    unranked.write_words(b, descriptor, fields)
    arguments = [descriptor, b.value(rank), shape.origin, b.value(shape.strides[0])]
    library.call_helper(b, "tierce_reshape", arguments, llvm.void, fill, element)
    b.define(op, unranked.pack(b, rank, descriptor))


def _assume(b: LLVMConverter, tag: str, *operands: ir.Value) -> None:
    b.insert(llvm.Assume(b.constant(1, ir.i1), operands, [len(operands)], [tag]))


@ToLLVM.register(memref.AssumeAlignment)
def _assume_alignment(op: memref.AssumeAlignment, b: LLVMConverter) -> None:
    if isinstance(op.memref.type, ir.MemRefType):
        _assume(b, "align", accesses.address(b, op.memref, (), inbounds=False), b.constant(op.alignment))
    b.define(op, b.parts(op.memref))


@ToLLVM.register(memref.DistinctObjects)
def _distinct(op: memref.DistinctObjects, b: LLVMConverter) -> None:
    pointers = [unranked.pointers_of(b, value)[1] for value in op.operands]
    for position, pointer in enumerate(pointers):
        for other in pointers[:position]:
            _assume(b, "separate_storage", other, pointer)
    b.define(op, *map(b.parts, op.operands))


@ToLLVM.register(memref.Dim)
def _dim(op: memref.Dim, b: LLVMConverter) -> None:
    position = b.size(op.index)
    if isinstance(op.source.type, ir.UnrankedMemRefType):
        b.define(op, unranked.read_word(b, unranked.descriptor_of(b, op.source), b.add(position, FIXED_FIELDS)))
        return
    sizes = b.descriptor(op.source).sizes
    if isinstance(position, int):
        b.define(op, b.value(sizes[position]) if 0 <= position < len(sizes) else b.poison(ir.i64))
        return
    found = b.constant(0)
    for number, size in enumerate(sizes):
        found = b(llvm.Select(b(llvm.ICmp(position, b.constant(number), "eq")), b.value(size), found))
    b.define(op, found)


@ToLLVM.register(memref.Rank)
def _rank(op: memref.Rank, b: LLVMConverter) -> None:
    type = op.memref.type
    b.define(op, b.constant(type.rank) if isinstance(type, ir.MemRefType) else unranked.unpack(b, b.get(op.memref))[0])


@ToLLVM.register(memref.ExtractStridedMetadata)
def _metadata(op: memref.ExtractStridedMetadata, b: LLVMConverter) -> None:
    fields = b.descriptor(op.source).fields
    b.define(op, b.describe(op.base_buffer.type, [*fields[:_OFFSET], 0]), *map(b.value, fields[_OFFSET:]))


@ToLLVM.register(memref.ExtractAlignedPointerAsIndex)
def _aligned_pointer(op: memref.ExtractAlignedPointerAsIndex, b: LLVMConverter) -> None:
    b.replace(op, llvm.PtrToInt(unranked.pointers_of(b, op.source)[1], ir.i64))
