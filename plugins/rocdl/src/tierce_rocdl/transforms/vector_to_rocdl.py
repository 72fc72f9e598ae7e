"""Transfers that may be out of bounds in; loads and stores through buffer descriptors out.

Chips differ in what they do with an access that is partly beyond a descriptor's extent, so none is ever made. A vector
that is wholly inside moves at once. Any other moves lane by lane, and the lanes that must stay get an offset beyond
every extent, where loads touch nothing and stores are dropped.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import reduce

from tierce import ir
from tierce.rewrite import Builder, Rewriter, constant_int
from tierce_llvm.dialects import llvm
from tierce_rocdl.chips import Chip
from tierce_rocdl.dialects import amdgpu
from tierce_rocdl.transforms import buffers
from tierce_rocdl.transforms.buffers import Place
from tierce_rocdl.transforms.local_memory import local_memory
from tierce_rocdl.transforms.views import View
from tierce_std.dialects import arith, mixed, scf
from tierce_vector.dialects import vector
from tierce_vector.dialects.vector.queries import proven_in_bounds

_LANES = (1, 2, 4, 8, 16)
_ELEMENTS = (ir.f32, ir.f16, ir.bf16, ir.i32, ir.i8)
_NOWHERE = 1 << 31
"""A byte offset that no descriptor made here reaches."""


def _suits_a_buffer(op: vector.Transfer) -> bool:
    base, type = op.base.type, op.vector_type
    if not isinstance(base, ir.MemRefType) or not amdgpu.is_global(base) or isinstance(op.parent_op, vector.Mask):
        return False
    if type.rank != 1 or type.scalable or type.size not in _LANES or type.element not in _ELEMENTS:
        return False
    layout = base.strided()
    is_row = base.rank > 0 and op.has_minor_identity and layout is not None and layout.strides[-1] == 1
    return is_row and base.element is type.element and not all(proven_in_bounds(op))


class _Row:
    """The part of a memref's row that a transfer touches, and its descriptor."""

    def __init__(self, b: Builder, op: vector.Transfer, chip: Chip) -> None:
        self.b, self.op, self.view = b, op, View(b, op.base)
        view, flags = self.view, chip.descriptor_flags()
        self.start, self.length = op.indices[-1], view.sizes[-1]
        position, self.left = view.position(op.indices), view.apply(arith.SubI, self.length, self.start)
        self.address, self.zero = view.address(position), buffers.word(b, 0)
        if extent := self._small_extent():
            # The lanes of a wave can then share one descriptor, where otherwise they take turns.
            self.descriptor = view.descriptor(view.address(0), extent, _NOWHERE, flags)
            self.offset = b(arith.IndexCast(view.apply(arith.MulI, position, view.bytes), result=ir.i32))
        else:
            self.descriptor, self.offset = view.descriptor(self.address, self.left, _NOWHERE, flags), self.zero

    def _small_extent(self) -> int | None:
        """The memref's extent, if it is known that 32-bit offsets from its first element reach all of it."""
        view = self.view
        if not all(isinstance(each, int) and each > 0 for each in (*view.sizes, *view.strides)):
            return None
        extent = constant_int(view.extent())
        return extent if extent and extent * view.bytes < _NOWHERE else None

    def _below(self, index: ir.Value, limit: mixed.Size) -> ir.Value:
        return self.b(arith.CmpI(index, mixed.as_value(self.b, limit), "ult"))

    def _all(self, conditions: Sequence[ir.Value]) -> ir.Value:
        return reduce(lambda left, right: self.b(arith.AndI(left, right)), conditions)

    def moves_at_once(self) -> ir.Value:
        b, op, view = self.b, self.op, self.view
        last = view.apply(arith.AddI, self.start, op.vector_type.size - 1)
        conditions = [self._below(self.start, self.length), self._below(last, self.length)]
        if op.mask:
            conditions.append(b(vector.Reduction(op.mask, None, "and")))
        alignment = min(buffers.WORD, op.vector_type.size * view.bytes)
        if alignment > view.bytes:  # the hardware may ignore the low bits of a wider access's address
            low = b(arith.AndI(b(llvm.PtrToInt(self.address, ir.i32)), buffers.word(b, alignment - 1)))
            conditions.append(b(arith.CmpI(low, self.zero, "eq")))
        return self._all(conditions)

    @property
    def place(self) -> Place:
        return Place(self.descriptor, self.offset)

    def lanes(self) -> Iterator[tuple[int, ir.Value, Place]]:
        """Each lane, whether it moves, and its place."""
        b, op = self.b, self.op
        for lane in range(op.vector_type.size):
            inside = self._below(self.view.apply(arith.AddI, self.start, lane), self.length)
            moves = self._all([inside, *([b(vector.Extract.build(op.mask, [lane]))] if op.mask else [])])
            offset = b(arith.AddI(self.offset, buffers.word(b, lane * self.view.bytes)))
            yield lane, moves, Place(self.descriptor, b(arith.Select(moves, offset, buffers.word(b, _NOWHERE))))

    def choose(
        self, at_once: Callable[[], Sequence[ir.Value]], by_lanes: Callable[[], Sequence[ir.Value]]
    ) -> Sequence[ir.Value]:
        b = self.b
        if self.op.vector_type.size == 1:
            return by_lanes()
        branch = b.insert(scf.If.build(self.moves_at_once(), [value.type for value in self.op.results], True))
        for region, build in (branch.then_region, at_once), (branch.else_region, by_lanes):
            with b.at(region.block):
                b.insert(scf.Yield(build()))
        return branch.results


def _read(op: vector.TransferRead, row: _Row) -> Sequence[ir.Value]:
    b, type = row.b, op.vector_type

    def by_lanes() -> list[ir.Value]:
        lanes = [b(arith.Select(moves, buffers.load(b, type.element, at), op.padding)) for _, moves, at in row.lanes()]
        return [b(vector.FromElements(lanes, result=type))]

    return row.choose(lambda: [buffers.load(b, type, row.place)], by_lanes)


def _write(op: vector.Transfer, row: _Row) -> Sequence[ir.Value]:
    assert isinstance(op, vector.TransferWrite)
    b, value = row.b, op.value

    def at_once() -> list[ir.Value]:
        buffers.store(b, value, row.place)
        return []

    def by_lanes() -> list[ir.Value]:
        for lane, _, place in row.lanes():
            buffers.store(b, b(vector.Extract.build(value, [lane])), place)
        return []

    return row.choose(at_once, by_lanes)


def transfers_to_buffers(scope: ir.Operation, chip: Chip) -> None:
    """Rewrite the transfers that suit a buffer. All of `scope` must be device code."""
    transfers = [op for op in scope.walk() if isinstance(op, vector.Transfer) and _suits_a_buffer(op)]
    local = local_memory(scope) if transfers else set()
    for op in transfers:
        if op.base not in local:
            b = Rewriter.ahead_of(op)
            row = _Row(b, op, chip)
            b.replace(op, _read(op, row) if isinstance(op, vector.TransferRead) else _write(op, row))
