"""The gpu dialect's ids, barriers and exchanges between lanes in; nvvm ops and arithmetic out."""

from __future__ import annotations

from collections.abc import Container
from math import prod

from tierce import ir
from tierce.rewrite import Rewriter, constant_int
from tierce_cuda.chips import ALL_LANES, LARGEST_GRID, LARGEST_WORKGROUP, WARP, Chip
from tierce_cuda.dialects import nvvm
from tierce_gpu.dialects import gpu
from tierce_gpu.llvm_targets.subgroups import SourceLane, Subgroup, lower_subgroup_ops
from tierce_gpu.transforms.device_code.sizes import known_size
from tierce_gpu.transforms.device_code.uniformity import Uniformity
from tierce_llvm.dialects import llvm
from tierce_std.dialects import arith
from tierce_vector.dialects import vector

_SHUFFLE_KINDS = {"xor": "bfly", "up": "up", "down": "down", "idx": "idx"}
_REDUX_KINDS = {
    "add": "add", "and": "and", "or": "or", "xor": "xor",
    "minsi": "min", "maxsi": "max", "minui": "umin", "maxui": "umax",
}  # fmt: skip
_CLUSTER_REGISTERS: dict[type[ir.Operation], str] = {
    gpu.ClusterId: "clusterid", gpu.ClusterDim: "nclusterid",
    gpu.ClusterBlockId: "cluster.ctaid", gpu.ClusterDimBlocks: "cluster.nctaid",
}  # fmt: skip


class _Warp(Subgroup):
    def __init__(self, op: ir.Operation, chip: Chip, reached_by_all: Container[ir.Operation]) -> None:
        super().__init__(op, WARP)
        self.chip, self.reached_by_all = chip, reached_by_all
        self.grid_size = known_size(self.function, "grid")

    def register(self, name: str, low: int, limit: int) -> ir.Value:
        if limit == low + 1:
            return self.constant(low)
        bounds = llvm.ConstantRange(ir.i32, low, ir.wrap_integer(limit, ir.i32))
        return self.b(nvvm.REGISTERS[name].create((), [ir.i32], {"range": bounds}))

    def position(self, name: str, axis: int, sizes: tuple[int, ...]) -> ir.Value:
        return self.register(f"{name}.{'xyz'[axis]}", 0, max(sizes[axis], 1))

    def extent(self, name: str, axis: int, known: tuple[int, ...] | None, limits: tuple[int, ...]) -> ir.Value:
        return self.constant(known[axis]) if known else self.register(f"{name}.{'xyz'[axis]}", 1, limits[axis] + 1)

    def thread_id(self, axis: int) -> ir.Value:
        return self.position("tid", axis, self.block_size or LARGEST_WORKGROUP)

    def block_id(self, axis: int) -> ir.Value:
        return self.position("ctaid", axis, self.grid_size or LARGEST_GRID)

    def block_dim(self, axis: int) -> ir.Value:
        return self.extent("ntid", axis, self.block_size, LARGEST_WORKGROUP)

    def grid_dim(self, axis: int) -> ir.Value:
        return self.extent("nctaid", axis, self.grid_size, LARGEST_GRID)

    def lane(self) -> ir.Value:
        return self.register("laneid", 0, WARP)

    def barrier(self) -> ir.Operation:
        return nvvm.Barrier0()

    def read(self, value: ir.Value, lane: ir.Value, mask: ir.Value, kind: str = "idx") -> ir.Value:
        """The value that another lane holds. All the lanes in `mask` must get here."""
        clamp = self.constant(0 if kind == "up" else WARP - 1)
        return self.by_words(value, lambda word: self.b(nvvm.Shfl(mask, word, lane, clamp, kind, result=ir.i32)))

    def active(self, op: ir.Operation) -> ir.Value:
        """A bit for each lane that is at this op."""
        if not (getattr(op, "uniform", False) or op in self.reached_by_all):
            return self.b(llvm.CallIntrinsic.build("llvm.nvvm.activemask", (), ir.i32))
        if self.block_size and prod(self.block_size) % WARP == 0:
            return self.constant(ALL_LANES)
        return self.b(nvvm.VoteSync(self.constant(ALL_LANES), self.constant(1, ir.i1), "ballot", result=ir.i32))

    def exchange(self, value: ir.Value, width: ir.Value, source_of: SourceLane) -> list[ir.Value]:
        """Only the first `width` lanes need take part, so each of the others waits for itself alone."""
        lane = self.lane()
        source, limit = source_of(lane), self.apply(arith.MinUI, width, WARP)
        inside, valid = (self.apply(arith.CmpI, each, limit, predicate="ult") for each in (lane, source))
        first = self.apply(arith.ShRUI, ALL_LANES, self.apply(arith.SubI, WARP, self.apply(arith.MaxUI, limit, 1)))
        mask = self.b(arith.Select(inside, first, self.apply(arith.ShLI, 1, lane)))
        source = self.b(arith.Select(self.apply(arith.AndI, inside, valid), source, lane))
        return [self.read(value, source, mask), valid]

    def shuffle(self, op: gpu.Shuffle) -> list[ir.Value]:
        """Across the whole warp, and by a constant, it is a single instruction."""
        if constant_int(op.width) != WARP or constant_int(op.offset) not in range(WARP):
            return super().shuffle(op)
        valid = self.apply(arith.CmpI, self.shuffled(op, self.lane()), WARP, predicate="ult")
        return [self.read(op.value, op.offset, self.constant(ALL_LANES), _SHUFFLE_KINDS[op.mode]), valid]

    def broadcast(self, op: gpu.SubgroupBroadcast) -> ir.Value:
        active = self.active(op)
        return self.read(op.src, op.lane or self.first_of(active), active)

    def reduce(self, op: gpu.SubgroupReduce) -> ir.Value:
        size, value, active = op.cluster_size or WARP, op.value, self.active(op)
        if size == WARP and value.type is ir.i32 and op.op in _REDUX_KINDS and self.chip.capability >= nvvm.Redux.since:
            return self.b(nvvm.Redux(value, active, _REDUX_KINDS[op.op], result=ir.i32))
        if constant_int(active) != ALL_LANES:
            return self.reduce_active(op, active, lambda value, lane: self.read(value, lane, active))
        for step in range(size.bit_length() - 1):
            other = self.read(value, self.constant(op.cluster_stride << step), active, "bfly")
            value = vector.combine(self.b, op.op, value, other)
        return value


def _exchanges_reached_by_all(scope: ir.Operation) -> set[ir.Operation]:
    found: set[ir.Operation] = set()
    for kernel in scope.walk(gpu.Func):
        exchanges = [op for op in kernel.walk() if isinstance(op, gpu.SubgroupReduce | gpu.SubgroupBroadcast)]
        if exchanges and kernel.is_kernel:
            found.update(filter(Uniformity(kernel).is_reached_by_all, exchanges))
    return found


def _lower_cluster_queries(scope: ir.Operation) -> None:
    for op in scope.walk():
        if isinstance(op, gpu.AxisQuery) and (name := _CLUSTER_REGISTERS.get(type(op))):
            b = Rewriter.ahead_of(op)
            value = b(nvvm.REGISTERS[f"{name}.{op.dimension}"].create((), [ir.i32]))
            b.replace(op, [b(arith.IndexCastUI(value, result=ir.index))])


def lower_gpu_ops(scope: ir.Operation, chip: Chip) -> None:
    reached_by_all = _exchanges_reached_by_all(scope)
    lower_subgroup_ops(scope, lambda op: _Warp(op, chip, reached_by_all))
    _lower_cluster_queries(scope)
