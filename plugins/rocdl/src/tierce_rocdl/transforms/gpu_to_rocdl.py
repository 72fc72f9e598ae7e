"""The gpu dialect's ids, barriers and exchanges between lanes in; rocdl ops and arithmetic out."""

from __future__ import annotations

from tierce import ir
from tierce_gpu.dialects import gpu
from tierce_gpu.llvm_targets.subgroups import SourceLane, Subgroup, lower_subgroup_ops
from tierce_llvm.dialects import llvm
from tierce_rocdl.chips import Chip
from tierce_rocdl.dialects import rocdl
from tierce_rocdl.transforms.buffers import WORD
from tierce_std.dialects import arith

_NARROW_WAVE = 32


class _Wave(Subgroup):
    def query(self, kind: type[ir.Operation], limit: int | None = None) -> ir.Value:
        if kind in (*rocdl.WORKGROUP_DIM, *rocdl.GRID_DIM):  # upstream can translate these only as i64
            return self.b(arith.TruncI(self.b(kind.create((), [ir.i64])), result=ir.i32))
        return self.b(kind.create((), [ir.i32], {"range": llvm.ConstantRange(ir.i32, 0, limit)} if limit else {}))

    def thread_id(self, axis: int) -> ir.Value:
        return self.query(rocdl.WORKITEM_ID[axis], (self.block_size and self.block_size[axis]) or None)

    def block_dim(self, axis: int) -> ir.Value:
        return self.constant(self.block_size[axis]) if self.block_size else self.query(rocdl.WORKGROUP_DIM[axis])

    def block_id(self, axis: int) -> ir.Value:
        return self.query(rocdl.WORKGROUP_ID[axis])

    def grid_dim(self, axis: int) -> ir.Value:
        return self.query(rocdl.GRID_DIM[axis])

    def lane(self) -> ir.Value:
        low = self.apply(rocdl.MbcntLo, -1, 0)
        return self.apply(rocdl.MbcntHi, -1, low) if self.size > _NARROW_WAVE else low

    def read(self, value: ir.Value, lane: ir.Value) -> ir.Value:
        """The value that another lane holds."""
        address = self.apply(arith.MulI, lane, WORD)
        return self.by_words(value, lambda word: self.b(rocdl.DsBpermute(address, word)))

    def exchange(self, value: ir.Value, width: ir.Value, source_of: SourceLane) -> list[ir.Value]:
        """With a width up to 32, each half of a wave of 64 acts as a subgroup, so that all chips agree."""
        lane = self.lane()
        is_narrow = self.apply(arith.CmpI, width, _NARROW_WAVE, predicate="ule")
        last = self.b(arith.Select(is_narrow, self.constant(_NARROW_WAVE - 1), self.constant(self.size - 1)))
        position = self.apply(arith.AndI, lane, last)
        source, limit = source_of(position), self.apply(arith.MinUI, width, self.size)
        valid = self.apply(arith.CmpI, source, limit, predicate="ult")
        other = self.apply(arith.AddI, self.apply(arith.SubI, lane, position), source)
        return [self.read(value, self.b(arith.Select(valid, other, lane))), valid]

    def barrier(self) -> ir.Operation:
        return rocdl.Barrier()

    def broadcast(self, op: gpu.SubgroupBroadcast) -> ir.Value:
        if not isinstance(ir.element_type(op.src.type), ir.IntegerType | ir.FloatType | ir.IndexType):
            raise op.error(f"can broadcast only numbers and vectors of them on AMD GPUs, not {op.src.type}")
        lane = op.lane
        return self.by_words(
            op.src, lambda word: self.b(rocdl.Readlane(word, lane) if lane else rocdl.Readfirstlane(word))
        )

    def reduce(self, op: gpu.SubgroupReduce) -> ir.Value:
        active = self.b(rocdl.Ballot(self.constant(1, ir.i1), result=ir.IntegerType(self.size)))
        return self.reduce_active(op, active, self.read)


def lower_gpu_ops(scope: ir.Operation, chip: Chip) -> None:
    lower_subgroup_ops(scope, lambda op: _Wave(op, chip.wave_size))
