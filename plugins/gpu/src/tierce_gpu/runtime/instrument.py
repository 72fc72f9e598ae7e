"""Makes host code on buffers call the runtime: for each launch, and before the host touches what a device may hold.

Only code between launches is changed. A loop or a call with no launch inside is one access, announced once before it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import islice

from tierce import ir
from tierce.backend import CONSTANT_ARGUMENT
from tierce.builtin import Module
from tierce.dialect import Loop, Terminator
from tierce.effects import effects_of
from tierce.ir.symbols import cached_symbols, symbols_of
from tierce.rewrite import Builder
from tierce_gpu.device import Device
from tierce_gpu.dialects import gpu
from tierce_gpu.runtime.launches import Launch, LoadedKernel, byte_range
from tierce_gpu.runtime.reach import Reach
from tierce_gpu.runtime.repeats import STREAK, Repeat
from tierce_gpu.runtime.session import Action, Session
from tierce_gpu.transforms.device_code.accesses import access_of
from tierce_gpu.transforms.device_code.arguments import element_bytes, is_buffer_view, widen
from tierce_gpu.transforms.host_code.launching import Externals, descriptor_of, scalars_of, workgroup_of
from tierce_std.dialects import arith, func, memref
from tierce_std.dialects.memref import is_memref


def instrument(module: Module, entry: str, session: Session, kernels: Mapping[ir.Attribute, LoadedKernel]) -> None:
    with cached_symbols():
        host = _Host(module, entry, session, kernels)
        for name, function in symbols_of(module).items():
            if function in host.reach.launching or name == entry:
                host.function(function, name == entry)


def _word(b: Builder, value: ir.Value) -> ir.Value:
    if isinstance(value.type, ir.FloatType):
        return b(arith.Bitcast(widen(b, value, ir.f64), result=ir.i64))
    return widen(b, value, ir.i64)


def _bounded(value: ir.Value) -> ir.Value | None:
    """A strided memref of numbers that spans what this one stands for, if there is one."""
    op = value.owner
    if isinstance(op, memref.Cast) and isinstance(value.type, ir.UnrankedMemRefType):
        return _bounded(op.source)
    if isinstance(op, memref.ExtractStridedMetadata):
        source = op.source.owner
        return op.source if isinstance(source, memref.Allocation) else None
    return value if is_buffer_view(value.type) else None


class _Host:
    def __init__(
        self, module: Module, entry: str, session: Session, kernels: Mapping[ir.Attribute, LoadedKernel]
    ) -> None:
        self.session, self.memory, self.kernels = session, session.memory, kernels
        self.reach, self.externals = Reach(module), Externals(module)
        self.calls_entry = self.reach.is_called(entry)
        is_parallel = any(op.name.endswith((".forall", ".parallel")) for op in self.reach.launching)
        self.may_repeat = type(self.memory.device).repeat is not Device.repeat and not is_parallel

    def call(self, b: Builder, op: ir.Operation, action: Action, values: Sequence[ir.Value] = ()) -> None:
        name, numbers = self.session.add_site(op, action, len(values))
        words = [*(arith.constant(b, number, ir.i64) for number in numbers), *(_word(b, value) for value in values)]
        self.externals.call(b, name, words)

    def announce(self, b: Builder, op: ir.Operation, value: ir.Value | None, event: Callable[[int, int], None]) -> None:
        """Tell the runtime of an event in a memref's bytes or, if those are not known, that any may be written."""
        if value is None or (bounded := _bounded(value)) is None:
            self.call(b, op, lambda _: self.memory.write())
            return
        size = element_bytes(bounded.type)

        def action(descriptor: Sequence[int]) -> None:
            if found := byte_range(descriptor, size):
                event(*found)

        self.call(b, op, action, descriptor_of(b, bounded))

    def bind_constants(self, function: func.Func) -> None:
        b = Builder(function.body.block, function.body.block.first, function.location)
        for value in function.arguments:
            if CONSTANT_ARGUMENT in function.argument_attributes(value.index) and _bounded(value):
                self.announce(b, function, value, partial(self.memory.bind, self.session.kept))

    def function(self, function: ir.Operation, is_entry: bool) -> None:
        blocks = function.regions[0].blocks
        # The caller reads what an entry leaves. Allocas of blocks that branch are only known to end with the function.
        flushes = any(
            isinstance(op, memref.Alloca) and op.parent and op.parent.terminator.successors for op in function.walk()
        )
        for block in blocks:
            self.block(block)
            if is_entry and block is blocks[0] and isinstance(function, func.Func):
                self.bind_constants(function)
            if not (end := block.terminator).successors:
                returns = [_bounded(value) is value for value in end.operands if is_memref(value)]
                if flushes or (is_entry and (self.calls_entry or not all(returns))):
                    self.announce(Builder.ahead_of(end), function, None, self.memory.write)
                if is_entry and not self.calls_entry:
                    self.finish(Builder.ahead_of(end), function, end.operands)

    def finish(self, b: Builder, function: ir.Operation, results: Sequence[ir.Value]) -> None:
        descriptors = [descriptor_of(b, value) if _bounded(value) is value else [] for value in results]
        counts = [(len(each), element_bytes(value.type) if each else 0) for each, value in zip(descriptors, results)]

        def action(words: Sequence[int]) -> None:
            rest = iter(words)
            self.memory.finish([(tuple(islice(rest, count)), size) if count else None for count, size in counts])

        self.call(b, function, action, [field for each in descriptors for field in each])

    def block(self, block: ir.Block) -> None:
        memory, touched = self.memory, dict[ir.Value | None, bool]()
        for op in block.ops:
            b = Builder.ahead_of(op)
            if op in self.reach.launching:
                self.launching_op(b, op)
                touched.clear()
            elif isinstance(op, memref.Alloca):
                if not block.terminator.successors:
                    self.announce(Builder.ahead_of(block.terminator), op, op.result, memory.write)
            elif isinstance(op, memref.Alloc):
                if _bounded(op.result) and op.result.type.layout is None:
                    self.announce(Builder(block, op.next, op.location), op, op.result, memory.allocated)
                    touched.pop(None, None)
            elif isinstance(op, memref.Dealloc):
                self.announce(b, op, op.memref, memory.release)
            elif Terminator not in op.traits and effects_of(op) != []:
                self.quiet_op(b, op, touched)

    def launching_op(self, b: Builder, op: ir.Operation) -> None:
        if isinstance(op, gpu.LaunchFunc):
            values = [*op.grid_size, *workgroup_of(b, op), *scalars_of(b, op)]
            values += [field for value in op.kernel_operands if is_memref(value) for field in descriptor_of(b, value)]
            self.launch(b, op, [_word(b, value) for value in values])
            op.erase()
        elif isinstance(op, gpu.Wait):
            self.call(b, op, lambda _: self.memory.device.synchronize())
            op.erase()
        elif isinstance(op, func.CallIndirect):  # which may also call a function that announces nothing
            self.announce(b, op, None, self.memory.write)
        for block in (block for region in op.regions for block in region.blocks):
            self.block(block)

    def launch(self, b: Builder, op: gpu.LaunchFunc, words: list[ir.Value]) -> None:
        launch, queue = Launch(self.kernels[op.kernel]), self.session.queue
        if not (self.may_repeat and any(Loop in each.traits for each in op.ancestors())):
            self.call(b, op, launch, words)
            return
        repeat = Repeat(len(words))

        def action(given: Sequence[int]) -> None:
            is_repeated = queue.streak >= STREAK and launch.is_latest(given)
            if queue.streak >= STREAK and not is_repeated:
                queue.streak = 0
            launch(given)
            if is_repeated and (native := self.memory.device.repeat(launch.last[0])):
                repeat.arm(native, given)
                queue.armed = repeat

        self.call(repeat.attempt(b, words), op, action, words)

    def quiet_op(self, b: Builder, op: ir.Operation, touched: dict[ir.Value | None, bool]) -> None:
        """`touched` has what was announced since the last launch, and whether as written. None is all memory."""
        inside = set(op.walk())
        values = [value for value in (*op.operands, *(op.captures() if op.regions else ())) if is_memref(value)]
        accesses: dict[ir.Value | None, bool] = {value: bool(access_of(value, inside)) for value in values}
        if op in self.reach.unbounded:
            accesses = {None: True}
        for value, writes in accesses.items():
            if None not in touched and (value not in touched or writes > touched[value]):
                touched[value] = writes
                self.announce(b, op, value, self.memory.write if writes else self.memory.read)
        for value in filter(is_memref, op.results):
            self.announce(Builder(op.parent, op.next, op.location), op, value, self.memory.made)
        if op in self.reach.external and not accesses:  # such as a clock, which must see that launches have ended
            self.call(b, op, lambda _: self.memory.device.synchronize())
