"""A strided memref in; the arithmetic for its positions, its extent and a buffer descriptor of it out."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.diagnostics import Error
from tierce.rewrite import Builder
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering.types import convert_type
from tierce_rocdl.dialects import amdgpu, rocdl
from tierce_rocdl.transforms.buffers import word
from tierce_std.dialects import arith, memref, mixed
from tierce_std.dialects.mixed import Size


class View:
    """Where a strided memref lies. Positions count elements from its first, as values of type index."""

    def __init__(self, b: Builder, value: ir.Value) -> None:
        if value.type.strided() is None:
            raise Error(f"a buffer descriptor cannot stand for {value.type}, as its layout has no strides")
        self.b, self.element = b, convert_type(value.type.element)
        self.bytes = llvm.size_of(self.element)
        self.base, self.offset, self.sizes, self.strides = memref.strided_metadata(b, value)

    def apply(self, kind: type[ir.Operation], *sizes: Size) -> ir.Value:
        return self.b(kind(*(mixed.as_value(self.b, size) for size in sizes)))

    def position(self, indices: Sequence[Size]) -> ir.Value:
        total = mixed.as_value(self.b, 0)
        for index, stride in zip(indices, self.strides):
            total = self.apply(arith.AddI, total, self.apply(arith.MulI, index, stride))
        return total

    def start_of(self, op: amdgpu.BufferAccess) -> ir.Value:
        """The position of an access, with both its offsets, since only some chips would check a scalar one apart."""
        position = self.position([self.b(arith.IndexCast(index, result=ir.index)) for index in op.indices])
        position = self.apply(arith.AddI, position, op.index_offset or 0)
        if op.sgpr_offset:
            position = self.apply(arith.AddI, position, self.b(arith.IndexCast(op.sgpr_offset, result=ir.index)))
        return position

    def extent(self) -> ir.Value:
        """The position after the last element, or 0 if there is none."""
        end = self.apply(arith.AddI, self.position([self.apply(arith.SubI, size, 1) for size in self.sizes]), 1)
        for size in self.sizes:
            end = self.apply(arith.MulI, end, self.apply(arith.MinUI, size, 1))
        return end

    def address(self, position: Size) -> ir.Value:
        b = self.b
        aligned = b(arith.IndexCast(b(memref.ExtractAlignedPointerAsIndex(self.base)), result=ir.i64))
        steps = b(arith.IndexCast(self.apply(arith.AddI, self.offset, position), result=ir.i64))
        return b(llvm.GEP.build(b(llvm.IntToPtr(aligned, rocdl.GLOBAL)), [steps], self.element))

    def descriptor(self, address: ir.Value, count: Size, most_bytes: int, flags: int) -> ir.Value:
        """For `count` elements from an address on: none if that is negative, and no more than fit in `most_bytes`."""
        b = self.b
        count = self.apply(arith.MinSI, self.apply(arith.MaxSI, count, 0), most_bytes // self.bytes)
        extent = b(arith.IndexCast(self.apply(arith.MulI, count, self.bytes), result=ir.i64))
        fields = [address, arith.constant(b, 0, ir.i16), extent, word(b, flags)]
        return b(rocdl.MakeBufferRsrc.create(fields, [rocdl.RESOURCE]))
