"""Collectives in terms of what a device has: `all_reduce` always, and subgroup ops where its subgroups are too narrow.

An emulated subgroup is a run of consecutive invocations, which exchange values through workgroup memory.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from tierce import ir
from tierce.ir import divide_up
from tierce.rewrite import Builder
from tierce_gpu.dialects import gpu
from tierce_gpu.dialects.gpu.subgroups import USUAL_LANES, lanes_needed
from tierce_gpu.transforms.device_code import kernels
from tierce_gpu.transforms.device_code.kernels import when
from tierce_gpu.transforms.device_code.uniformity import Uniformity
from tierce_std.dialects import arith, memref, scf
from tierce_std.dialects.mixed import as_value
from tierce_vector.dialects import vector

_EXCHANGES = (gpu.Shuffle, gpu.Rotate, gpu.SubgroupBroadcast, gpu.SubgroupReduce)
Combine = Callable[[Builder, ir.Value, ir.Value], ir.Value]


def lower_collectives(op: ir.Operation, *, subgroup_size: int = 0) -> None:
    """`subgroup-size` is the device's; with 0 it has no subgroup ops. Kernels need a `known_block_size`."""
    for kernel in kernels.kernels_in(op):
        ops = [each for each in kernel.walk() if isinstance(each, (*_EXCHANGES, gpu.SubgroupQuery, gpu.AllReduce))]
        needed = lanes_needed(kernel)
        if needed <= subgroup_size:
            ops = [each for each in ops if isinstance(each, gpu.AllReduce)]
        if not ops:
            continue
        if exchanges := [each for each in ops if isinstance(each, _EXCHANGES)]:
            _require_uniform(kernel, exchanges, subgroup_size)
        workgroup = _Workgroup(kernel, max(needed, USUAL_LANES), subgroup_size if needed <= subgroup_size else 0)
        for each in ops:
            for old, new in zip(each.results, workgroup.lower(Builder.ahead_of(each), each), strict=True):
                old.replace_uses(new)
            each.erase()


def _require_uniform(kernel: gpu.Func, exchanges: Sequence[ir.Operation], subgroup_size: int) -> None:
    uniformity = Uniformity(kernel)
    for op in exchanges:
        if not uniformity.is_reached_by_all(op):
            has = f"subgroups of {subgroup_size} lanes, too few for this kernel" if subgroup_size else "no subgroups"
            raise op.error(f"cannot be emulated, as only part of a workgroup may reach it, and the device has {has}")


def _less(b: Builder, value: ir.Value, bound: ir.Value) -> ir.Value:
    return b(arith.CmpI(value, bound, "ult"))


def _combiner(op: gpu.AllReduce | gpu.SubgroupReduce) -> Combine:
    def combine(b: Builder, lhs: ir.Value, rhs: ir.Value) -> ir.Value:
        if op.op:
            return vector.combine(b, op.op, lhs, rhs)
        if len((body := op.regions[0]).blocks) == 1:
            return b.clone_body(body.block, [lhs, rhs])[0]
        copy = body.clone()
        for argument, value in zip(copy.block.arguments, (lhs, rhs)):
            argument.replace_uses(value)
        copy.block.set_arguments([])
        for end in (block.last for block in copy.blocks if isinstance(block.last, gpu.Yield)):
            Builder.ahead_of(end).insert(scf.Yield(end.operands))
            end.erase()
        return b.insert(scf.ExecuteRegion.create((), [lhs.type], {}, [copy])).result

    return combine


class _Workgroup:
    """`lanes` is the size of an emulated subgroup, and `native` that of the device's if those are used."""

    def __init__(self, kernel: gpu.Func, lanes: int, native: int) -> None:
        if (shape := kernel.known_block_size) is None:
            raise kernel.error("needs a known_block_size for its collectives to go through workgroup memory")
        self.kernel, self.lanes, self.native, self.size = kernel, lanes, native, math.prod(shape)
        self.slots: dict[tuple[ir.Type, int], ir.Value] = {}
        b = kernels.at_start(kernel)
        self.thread = as_value(b, 0)
        for axis, size in zip(gpu.AXES[::-1], shape[::-1]):
            if size > 1:
                self.thread = b(arith.AddI(b(arith.MulI(self.thread, as_value(b, size))), b(gpu.ThreadId(axis))))

    def scratch(self, type: ir.Type, count: int) -> ir.Value:
        """Each use ends with a barrier, so the next may have the same memory."""
        if (type, count) not in self.slots:
            memory = ir.MemRefType((count,), type, None, gpu.WORKGROUP)
            self.slots[type, count] = self.kernel.add_workgroup_attribution(memory)
        return self.slots[type, count]

    def publish(self, b: Builder, value: ir.Value) -> ir.Value:
        slots = self.scratch(value.type, self.size)
        b.insert(memref.Store(value, slots, [self.thread]))
        b.insert(gpu.Barrier())
        return slots

    def lane(self, b: Builder) -> ir.Value:
        return b(arith.AndI(self.thread, as_value(b, self.lanes - 1)))

    def lower(self, b: Builder, op: ir.Operation) -> list[ir.Value]:
        if isinstance(op, gpu.AllReduce):
            return [self.all_reduce(b, op)]
        if isinstance(op, gpu.SubgroupReduce):
            return [self.reduce(b, op.value, _combiner(op), op.cluster_size or self.lanes, op.cluster_stride)]
        if isinstance(op, gpu.LaneId):
            return [self.lane(b)]
        if isinstance(op, gpu.SubgroupId):
            return [b(arith.DivUI(self.thread, as_value(b, self.lanes)))]
        if isinstance(op, gpu.SubgroupQuery):
            return [as_value(b, self.lanes if isinstance(op, gpu.SubgroupSize) else divide_up(self.size, self.lanes))]
        return self.exchange(b, op)[: len(op.results)]

    def exchange(self, b: Builder, op: ir.Operation) -> list[ir.Value]:
        """The value of the lane that the op names, or this lane's own if that is not valid; and whether it is."""
        lane = b(arith.IndexCast(self.lane(b), result=ir.i32))
        if isinstance(op, gpu.Shuffle):
            move = {"xor": arith.XOrI, "up": arith.SubI, "down": arith.AddI}.get(op.mode)
            source = b(move(lane, op.offset)) if move else op.offset
            valid = _less(b, source, op.width)
        elif isinstance(op, gpu.Rotate):
            offset, width = (arith.constant(b, number, ir.i32) for number in (op.offset, op.width))
            source, valid = b(arith.RemUI(b(arith.AddI(lane, offset)), width)), _less(b, lane, width)
        else:
            assert isinstance(op, gpu.SubgroupBroadcast)
            source, valid = op.lane or arith.constant(b, 0, ir.i32), arith.constant(b, 1, ir.i1)
        first = b(arith.SubI(self.thread, self.lane(b)))
        other = b(arith.AddI(first, b(arith.IndexCast(b(arith.Select(valid, source, lane)), result=ir.index))))
        slots = self.publish(b, op.operands[0])
        value = b(memref.Load(slots, [b(arith.MinUI(other, as_value(b, self.size - 1)))]))
        b.insert(gpu.Barrier())
        return [value, valid]

    def reduce(self, b: Builder, value: ir.Value, combine: Combine, count: int, stride: int) -> ir.Value:
        """A tree over each cluster of `count` invocations that lie `stride` apart. Both are powers of two."""
        slots = self.publish(b, value)
        place = b(arith.AndI(self.thread, as_value(b, (count - 1) * stride)))
        for distance in (stride << level for level in reversed(range(count.bit_length() - 1))):
            if distance < self.size:
                other = b(arith.AddI(self.thread, as_value(b, distance)))
                is_lower = _less(b, place, as_value(b, distance))
                inner = when(b, b(arith.AndI(is_lower, _less(b, other, as_value(b, self.size)))))
                lhs, rhs = (inner(memref.Load(slots, [position])) for position in (self.thread, other))
                inner.insert(memref.Store(combine(inner, lhs, rhs), slots, [self.thread]))
                b.insert(gpu.Barrier())
        total = b(memref.Load(slots, [b(arith.SubI(self.thread, place))]))
        b.insert(gpu.Barrier())
        return total

    def all_reduce(self, b: Builder, op: gpu.AllReduce) -> ir.Value:
        combine, type = _combiner(op), op.value.type
        # Devices have subgroup arithmetic for 32 bits, and leave open what its minimum and maximum make of NaN.
        is_native = op.op and (type is ir.i32 or (type is ir.f32 and op.op in ("add", "mul")))
        if not (is_native and self.native > 1 and self.size % self.native == 0):
            return self.reduce(b, op.value, combine, 1 << (self.size - 1).bit_length(), 1)
        part = b.insert(gpu.SubgroupReduce(op.value, op.op, True)).result
        # A driver may form narrower subgroups than it states, so there is room for any number of them.
        slots, zero = self.scratch(type, self.size), as_value(b, 0)
        inner = when(b, b(arith.CmpI(b(gpu.LaneId()), zero, "eq")))
        inner.insert(memref.Store(part, slots, [inner(gpu.SubgroupId())]))
        b.insert(gpu.Barrier())
        one = as_value(b, 1)
        loop = b.insert(scf.For.build(one, b(gpu.NumSubgroups()), one, [b(memref.Load(slots, [zero]))]))
        with b.at(loop.body.block):
            b.insert(scf.Yield([combine(b, loop.iter_args[0], b(memref.Load(slots, [loop.induction_variable])))]))
        b.insert(gpu.Barrier())
        return loop.result
