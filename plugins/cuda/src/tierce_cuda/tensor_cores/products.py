"""What the two kinds of kernel share: addresses in workgroup memory, and how a warp holds its sums."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tierce import ir
from tierce.ir import Value
from tierce_cuda.dialects import nvvm
from tierce_gpu.schedule.code.elements import Point, clamped
from tierce_gpu.schedule.code.indices import Index
from tierce_gpu.schedule.code.writer import Guard
from tierce_gpu.schedule.matrix_units.products import NarrowProduct
from tierce_llvm.dialects import llvm
from tierce_std.dialects import arith, memref

_GROUP = 32
"""A lane's sums in 64 columns."""
Cell = tuple[Point, Value, Guard]


class Product(NarrowProduct):
    def word(self, index: Index | int) -> Value:
        return self.kernel.cast(self.kernel.number(index), ir.i32)

    def address_of(self, memory: Value) -> Value:
        """The address of some workgroup memory, as an i32."""
        return self.kernel.cast(self.kernel.pure(memref.ExtractAlignedPointerAsIndex, memory), ir.i32)

    def pointer(self, start: Value, offset: Index | int) -> Value:
        """So many bytes after an address in workgroup memory."""
        address = self.kernel.pure(arith.AddI, start, self.word(offset))
        return self.kernel.pure(llvm.IntToPtr, address, result=nvvm.SHARED)

    def members(self, struct: Value) -> list[Value]:
        types = nvvm.registers_of(struct.type)
        return [self.kernel.add(llvm.ExtractValue(struct, (i,), result=type))[0] for i, type in enumerate(types)]

    def cells(
        self, sums: Sequence[Value], batch: Index, row: Index, column: Index, lane: Index
    ) -> Iterator[list[Cell]]:
        """A lane's part of a warp's fragments of 16 rows by 8 columns, which lie side by side from a corner.

        They come in groups, whose loads can overlap.
        """
        kernel, row, column = self.kernel, row + lane // 4, column + lane.wrapped(4) * 2
        for group in range(0, len(sums), _GROUP):
            cells = list[Cell]()
            for number in range(group, min(group + _GROUP, len(sums))):
                m, start, i = row + 8 * (number // 2 % 2), column + 8 * (number // 4), number % 2
                point = self.result_point(batch, m.at_most(self.rows - 1), clamped(start, 2, self.columns)[i])
                guard = kernel.below(m, self.rows) + kernel.below(start + i, self.columns)
                cells.append((point, self.total(point, sums[number]), guard))
            yield cells
