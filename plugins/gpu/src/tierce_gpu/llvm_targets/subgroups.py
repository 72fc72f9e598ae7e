"""The gpu dialect's ids, barriers and exchanges between lanes in; the ops that a vendor's `Subgroup` builds out."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

from tierce import ir
from tierce.dialect import FunctionLike
from tierce.ir import divide_up
from tierce.rewrite import Rewriter, constant_int
from tierce_gpu.dialects import gpu
from tierce_gpu.transforms.device_code.sizes import known_size
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering.numbers import reinterpret
from tierce_std.dialects import arith, cf, math, scf
from tierce_vector.dialects import vector

_SHUFFLE_MODES = {"xor": arith.XOrI, "up": arith.SubI, "down": arith.AddI}

SourceLane = Callable[[ir.Value], ir.Value]
"""From a lane's number, builds that of the lane which it reads."""


class Subgroup(ABC):
    """Builds what replaces one op, for subgroups of `size` lanes. Ids are i32 unless a method says otherwise."""

    def __init__(self, op: ir.Operation, size: int) -> None:
        self.b, self.size = Rewriter.ahead_of(op), size
        self.function = next((each for each in op.ancestors() if isinstance(each, FunctionLike)), None)
        self.block_size = known_size(self.function, "block")

    @abstractmethod
    def thread_id(self, axis: int) -> ir.Value: ...

    @abstractmethod
    def block_id(self, axis: int) -> ir.Value: ...

    @abstractmethod
    def block_dim(self, axis: int) -> ir.Value: ...

    @abstractmethod
    def grid_dim(self, axis: int) -> ir.Value: ...

    @abstractmethod
    def lane(self) -> ir.Value: ...

    @abstractmethod
    def barrier(self) -> ir.Operation: ...

    @abstractmethod
    def broadcast(self, op: gpu.SubgroupBroadcast) -> ir.Value: ...

    @abstractmethod
    def reduce(self, op: gpu.SubgroupReduce) -> ir.Value: ...

    @abstractmethod
    def exchange(self, value: ir.Value, width: ir.Value, source_of: SourceLane) -> list[ir.Value]:
        """The value of another of the first `width` lanes, and whether there is such a lane."""

    def apply(self, kind: Callable[..., ir.Operation], *operands: ir.Value | int, **fields: Any) -> ir.Value:
        type = next((each.type for each in operands if not isinstance(each, int)), ir.i32)
        values = [self.constant(each, type) if isinstance(each, int) else each for each in operands]
        return self.b(kind(*values, **fields))

    def constant(self, value: int, type: ir.Type = ir.i32) -> ir.Value:
        return arith.constant(self.b, ir.wrap_integer(value, type), type)

    def global_id(self, axis: int) -> ir.Value:
        """An i64, as a grid may have more than 2^32 invocations."""
        parts = self.block_id(axis), self.block_dim(axis), self.thread_id(axis)
        block, size, thread = (self.b(arith.ExtUI(part, result=ir.i64)) for part in parts)
        return self.apply(arith.AddI, self.apply(arith.MulI, block, size), thread)

    def subgroup_size(self) -> ir.Value:
        return self.constant(self.size)

    def subgroup_id(self) -> ir.Value:
        position = self.thread_id(2)
        for axis in 1, 0:
            position = self.apply(
                arith.AddI, self.apply(arith.MulI, position, self.block_dim(axis)), self.thread_id(axis)
            )
        return self.apply(arith.DivUI, position, self.size)

    def subgroup_count(self) -> ir.Value:
        count = self.apply(arith.MulI, self.apply(arith.MulI, self.block_dim(0), self.block_dim(1)), self.block_dim(2))
        return self.apply(arith.DivUI, self.apply(arith.AddI, count, self.size - 1), self.size)

    def by_words(self, value: ir.Value, move: Callable[[ir.Value], ir.Value]) -> ir.Value:
        """Send a value of any size through an instruction that moves 32 bits."""
        b, type = self.b, value.type
        if ir.element_type(type) is ir.index:
            wide = b(arith.IndexCast(value, result=ir.with_element(type, ir.i64)))
            return b(arith.IndexCast(self.by_words(wide, move), result=type))
        width = ir.bit_width(type) * (type.size if isinstance(type, ir.VectorType) else 1)
        count = divide_up(width, 32)
        bits, padded = ir.IntegerType(width), ir.IntegerType(32 * count)
        value = reinterpret(b, value, bits)
        value = value if bits is padded else b(arith.ExtUI(value, result=padded))
        if count == 1:
            value = move(value)
        else:
            words = reinterpret(b, value, ir.VectorType((count,), ir.i32))
            moved = [move(b(vector.Extract.build(words, [i]))) for i in range(count)]
            value = reinterpret(b, b(vector.FromElements(moved, result=words.type)), padded)
        return reinterpret(b, value if bits is padded else b(arith.TruncI(value, result=bits)), type)

    def check_width(self, op: ir.Operation, width: int | None) -> None:
        if width is not None and width > self.size:
            raise op.error(f"spans {width} lanes, but this chip's waves have {self.size}")

    def rotated(self, op: gpu.Rotate, lane: ir.Value) -> ir.Value:
        """The lane that this one reads."""
        moved = self.apply(arith.RemUI, self.apply(arith.AddI, lane, op.offset), op.width)
        return self.b(arith.Select(self.apply(arith.CmpI, lane, op.width, predicate="ult"), moved, lane))

    def shuffled(self, op: gpu.Shuffle, lane: ir.Value) -> ir.Value:
        """The lane that this one reads."""
        return op.offset if op.mode == "idx" else self.apply(_SHUFFLE_MODES[op.mode], lane, op.offset)

    def shuffle(self, op: gpu.Shuffle) -> list[ir.Value]:
        self.check_width(op, constant_int(op.width))
        return self.exchange(op.value, op.width, partial(self.shuffled, op))

    def first_of(self, mask: ir.Value) -> ir.Value:
        first = self.b(math.CountTrailingZeros(mask))
        return first if mask.type is ir.i32 else self.b(arith.TruncI(first, result=ir.i32))

    def reduce_active(
        self, op: gpu.SubgroupReduce, active: ir.Value, read: Callable[[ir.Value, ir.Value], ir.Value]
    ) -> ir.Value:
        """Merges ever larger groups of lanes. Each reads the other group's first active lane, so any may be idle."""
        b, stride, value, lane = self.b, op.cluster_stride, op.value, self.lane()
        for count in (1 << step for step in range((op.cluster_size or self.size).bit_length() - 1)):
            start = self.apply(arith.AndI, self.apply(arith.XOrI, lane, count * stride), ~((count - 1) * stride))
            start = start if active.type is ir.i32 else b(arith.ExtUI(start, result=active.type))
            group = self.apply(arith.ShLI, sum(1 << i * stride for i in range(count)), start)
            others = self.apply(arith.AndI, active, group)
            merged = vector.combine(b, op.op, value, read(value, self.first_of(others)))
            value = b(arith.Select(self.apply(arith.CmpI, others, 0, predicate="ne"), merged, value))
        return value

    def trap_unless(self, condition: ir.Value) -> list[ir.Value]:
        """For an assertion: without the runtime's log there is nowhere for its message to go."""
        b = self.b
        branch = b.insert(scf.If.build(self.apply(arith.XOrI, condition, 1)))
        with b.at(branch.then_region.block):
            b.insert(llvm.CallIntrinsic.build("llvm.trap"))
            b.insert(scf.Yield(()))
        return []


_QUERIES: dict[type[ir.Operation], Callable[[Any, Subgroup], ir.Value]] = {
    gpu.ThreadId: lambda op, subgroup: subgroup.thread_id(op.axis),
    gpu.BlockId: lambda op, subgroup: subgroup.block_id(op.axis),
    gpu.BlockDim: lambda op, subgroup: subgroup.block_dim(op.axis),
    gpu.GridDim: lambda op, subgroup: subgroup.grid_dim(op.axis),
    gpu.GlobalId: lambda op, subgroup: subgroup.global_id(op.axis),
    gpu.LaneId: lambda op, subgroup: subgroup.lane(),
    gpu.SubgroupSize: lambda op, subgroup: subgroup.subgroup_size(),
    gpu.SubgroupId: lambda op, subgroup: subgroup.subgroup_id(),
    gpu.NumSubgroups: lambda op, subgroup: subgroup.subgroup_count(),
}


def _query(op: ir.Operation, subgroup: Subgroup) -> list[ir.Value]:
    return [subgroup.b(arith.IndexCastUI(_QUERIES[type(op)](op, subgroup), result=ir.index))]


def _rotate(op: gpu.Rotate, subgroup: Subgroup) -> list[ir.Value]:
    subgroup.check_width(op, op.width)
    return subgroup.exchange(op.value, subgroup.constant(op.width), partial(subgroup.rotated, op))


def _reduce(op: gpu.SubgroupReduce, subgroup: Subgroup) -> list[ir.Value]:
    subgroup.check_width(op, (op.cluster_size or subgroup.size) * op.cluster_stride)
    return [subgroup.reduce(op)]


def _barrier(op: gpu.Barrier, subgroup: Subgroup) -> list[ir.Value]:
    subgroup.b.insert(subgroup.barrier())
    return []


_RULES: dict[type[ir.Operation], Callable[[Any, Subgroup], list[ir.Value]]] = {
    gpu.Shuffle: lambda op, subgroup: subgroup.shuffle(op),
    gpu.Rotate: _rotate,
    gpu.SubgroupBroadcast: lambda op, subgroup: [subgroup.broadcast(op)],
    gpu.SubgroupReduce: _reduce,
    gpu.Barrier: _barrier,
    cf.Assert: lambda op, subgroup: subgroup.trap_unless(op.condition),
    **dict.fromkeys(_QUERIES, _query),
}


def lower_subgroup_ops(scope: ir.Operation, subgroup_at: Callable[[ir.Operation], Subgroup]) -> None:
    for op in scope.walk():
        if rule := _RULES.get(type(op)):
            subgroup = subgroup_at(op)
            subgroup.b.replace(op, rule(op, subgroup))
