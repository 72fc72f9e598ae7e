"""A kernel as it is written: its arguments, its grid, and accesses that merge with their neighbours into vectors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from tierce import ir
from tierce.dialect import ConstantLike
from tierce.ir import Value
from tierce.ir.elements import storage_bytes
from tierce.rewrite import Builder, constant_of
from tierce_gpu.device import FUSED
from tierce_gpu.dialects import gpu
from tierce_gpu.schedule.code.indices import Index, as_index, unknown
from tierce_gpu.schedule.code.writer import Guard, Writer
from tierce_gpu.schedule.model import ACCESS_BYTES, LARGEST_GRID, Model
from tierce_std.dialects import arith, memref, scf
from tierce_vector.dialects import vector

Write = tuple[Index, Value, Guard]
"""An address, the value for it, and when to store that."""


class _Site(NamedTuple):
    """Loads may merge if they have all this in common."""

    block: ir.Block | None
    epoch: int
    buffer: Value
    start: Index
    guard: Guard


class _Loads(NamedTuple):
    position: Value
    condition: Value | None
    placeholders: dict[int, ir.Operation]
    """By their distance from the start."""


class Kernel(Writer):
    """Buffers are memrefs of rank 1. A load stays a placeholder until `finish` has seen all its neighbours."""

    def __init__(self, host: Builder, model: Model, word: ir.Type, strict_fp: bool) -> None:
        self.function = gpu.Func.build("kernel", [])
        self.function.location, self.function.attributes[FUSED] = host.location, ir.unit
        super().__init__(Builder(self.function.body.block, None, host.location), word)
        self.host, self.model, self.strict_fp = Writer(host), model, strict_fp
        self.arguments: dict[Value, Value] = {}
        """From the values of the host that the launch passes."""
        self.grid: list[Value] = []
        self.threads = 0
        self._loads: dict[_Site, _Loads] = {}
        self._guards: dict[Value, Guard] = {}
        self._epoch = 0
        """Counts the stores and barriers, across which no load may move."""

    def local(self, value: Value) -> Value:
        if value in self.arguments:
            return self.arguments[value]
        if value.block is self.function.body.block or value.block in self._depths:
            return value
        if isinstance(op := value.owner, ir.Operation) and ConstantLike in op.traits:
            return self.share((type(op), value.type, *op.attributes.values()), op.clone, ())
        block, count = self.function.body.block, len(self.arguments)
        self.arguments[value] = added = block.add_argument(value.type, count)
        self.function.function_type = ir.FunctionType(tuple(each.type for each in self.arguments), ())
        return added

    def workgroup_memory(self, count: int, element: ir.Type) -> Value:
        count += -count % (ACCESS_BYTES // storage_bytes(element))
        return self.function.add_workgroup_attribution(ir.MemRefType((count,), element, None, gpu.WORKGROUP))

    @contextmanager
    def spread(self, workgroups: Index, threads: int) -> Iterator[tuple[Index, Index]]:
        """Set the size of the launch, and give the number of the workgroup and of the thread in it."""
        self.threads, self.function.known_block_size = threads, (threads, 1, 1)
        thread = unknown(self.here(gpu.ThreadId("x")), 0, threads - 1)
        most, guard = self.model.grid, Guard()
        if most == LARGEST_GRID or workgroups.high <= most:
            sizes = [workgroups, as_index(1)]
            workgroup = unknown(self.here(gpu.BlockId("x")), 0, max(workgroups.high - 1, 0))
        else:
            sizes = [workgroups.at_most(most), workgroups.ceildiv(most)]
            flat = unknown(self.here(gpu.BlockId("y"))) * most + unknown(self.here(gpu.BlockId("x")))
            guard, workgroup = self.below(flat, workgroups), unknown(self.number(flat), 0, workgroups.high - 1)
        self.grid = [self.host.number(size) for size in (*sizes, as_index(1))]
        with self.when(guard):
            yield workgroup, thread

    def barrier(self) -> None:
        self.add(gpu.Barrier())
        self._epoch += 1

    def load(self, buffer: Value, address: Index, guard: Guard = ()) -> Value:
        """Zero where the guard fails."""
        element, start = buffer.type.element, address.varying
        if guard and self.never in guard:
            return self.literal(0, element)
        site = _Site(self.here.block, self._epoch, buffer, start, guard)
        if site not in self._loads:
            self._loads[site] = _Loads(self.position(start), self.condition(guard) if guard else None, {})
        position, _, wanted = self._loads[site]
        if address.constant not in wanted:
            wanted[address.constant] = self.here.insert(memref.Load(buffer, [position]))
            self._guards[wanted[address.constant].result] = guard
        return wanted[address.constant].result

    def masked(self, guard: Guard, value: Value, otherwise: Value) -> Value:
        """Like `select`, which a load under the same guard may have no need of."""
        constant = constant_of(otherwise)
        is_zero = constant is not None and constant is constant_of(self.literal(0, value.type))
        if is_zero and set(guard) <= set(self._guards.get(value, ())):
            return value
        return self.select(guard, value, otherwise)

    def store(self, buffer: Value, writes: Iterable[Write]) -> None:
        grouped: dict[Guard, dict[Index, dict[int, Value]]] = {}
        for address, value, guard in writes:
            grouped.setdefault(guard, {}).setdefault(address.varying, {})[address.constant] = value
        for guard, starts in grouped.items():
            if guard and self.never in guard:
                continue
            with self.when(guard):
                for start, values in starts.items():
                    for run in self._runs(buffer, start, values):
                        b, items = self.here, [values[offset] for offset in run]
                        indices = [_offset(b, self.position(start), run[0])]
                        if len(run) == 1:
                            b.insert(memref.Store(items[0], buffer, indices))
                            continue
                        packed = b.insert(vector.FromElements(items, result=_vector(buffer, run))).result
                        b.insert(vector.Store(packed, buffer, indices, alignment=_alignment(buffer, run)))
        self._epoch += 1

    def _runs(self, buffer: Value, start: Index, offsets: Iterable[int]) -> Iterator[range]:
        """The offsets as the fewest aligned accesses that touch nothing else."""
        left, aligned = set(offsets), start.multiple
        for offset in sorted(left):
            if offset in left:
                lanes = self.model.lanes_of(buffer.type.element)
                while aligned % lanes or offset % lanes or not left.issuperset(range(offset, offset + lanes)):
                    lanes //= 2
                left.difference_update(run := range(offset, offset + lanes))
                yield run

    def finish(self) -> None:
        for site, (position, condition, wanted) in self._loads.items():
            order = {offset: number for number, offset in enumerate(wanted)}
            for run in self._runs(site.buffer, site.start, wanted):
                b = Builder.ahead_of(wanted[min(run, key=order.__getitem__)])
                loaded = self._read(b, site.buffer, position, run, condition)
                lanes = [loaded] if len(run) == 1 else [b(vector.Extract.build(loaded, [i])) for i in range(len(run))]
                for offset, value in zip(run, lanes):
                    wanted[offset].result.replace_uses(value)
                    wanted[offset].erase()
        self.add(gpu.Return([]))

    def _read(self, b: Builder, buffer: Value, position: Value, run: range, condition: Value | None) -> Value:
        indices, alignment = [_offset(b, position, run[0])], _alignment(buffer, run)
        read: ir.Operation = (
            memref.Load(buffer, indices)
            if len(run) == 1
            else vector.Load(buffer, indices, alignment=alignment, result=_vector(buffer, run))
        )
        if condition is None:
            return b.insert(read).result
        branch = b.insert(scf.If.build(condition, [read.result.type], with_else=True))
        with b.at(branch.then_region.block):
            b.insert(scf.Yield([b.insert(read).result]))
        with b.at(branch.else_region.block):
            b.insert(scf.Yield([arith.constant(b, 0, read.result.type)]))
        return branch.result


def _offset(b: Builder, position: Value, offset: int) -> Value:
    """The constant is added last and at full width, so that it can become part of the instruction."""
    return b(arith.AddI(position, arith.constant(b, offset, ir.index))) if offset else position


def _vector(buffer: Value, run: range) -> ir.VectorType:
    return ir.VectorType((len(run),), buffer.type.element)


def _alignment(buffer: Value, run: range) -> int:
    return len(run) * storage_bytes(buffer.type.element)
