"""A plugin that makes a program time its own kernels, and count their arithmetic and the bytes of their operands.

The counting is done by a copy of each kernel that keeps its loops and computes nothing, so that it is exact for
dynamic shapes and edge tiles, and leaves the kernel as it was.
"""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from typing import NamedTuple

from tierce import ir, plugins
from tierce.backend import COLD
from tierce.effects import effects_of
from tierce.ir import element_bytes
from tierce.ir.symbols import fresh_name, symbols_of
from tierce.manifest import hookimpl
from tierce.rewrite import Builder
from tierce_cpu import marks
from tierce_cpu.lower.functions import callee_of, declare, top_level
from tierce_cpu.runtime import parts, table
from tierce_linalg.dialects import linalg
from tierce_std.dialects import arith, func, indexing, math, memref, scf
from tierce_std.dialects.mixed import Size, as_value

_COUNTERS, _CLOCK = "tierce_counters", "tierce_clock"
_OPERATIONS: dict[type[ir.Operation], int] = {
    **dict.fromkeys(
        (arith.AddF, arith.SubF, arith.MulF, arith.DivF, arith.RemF, arith.AddI, arith.SubI, arith.MulI), 1
    ),
    **dict.fromkeys((arith.MaximumF, arith.MinimumF, arith.MaxNumF, arith.MinNumF), 1),
    math.Fma: 2,
}


class Counter(IntEnum):
    CALLS = 0
    NANOSECONDS = 1
    OPERATIONS = 2
    BYTES = 3


class Kernel(NamedTuple):
    name: str
    lines: list[int]
    """Where each group that it runs comes from."""
    operands: list[str]


class Probes:
    """`counters` has a row of `Counter`s for each kernel, and then a word that turns on counting the work."""

    def __init__(self) -> None:
        self.kernels: list[Kernel] = []
        self.counters = (ctypes.c_int64 * 1)()

    @contextmanager
    def installed(self) -> Iterator[None]:
        """Instrument the one program that is compiled in the block."""
        table.FUNCTIONS[_COUNTERS] = lambda: ctypes.addressof(self.counters)
        table.FUNCTIONS[_CLOCK] = lambda: parts.address_of("tierce_clock")
        try:
            with plugins.registered(self):
                yield
        finally:
            del table.FUNCTIONS[_COUNTERS], table.FUNCTIONS[_CLOCK]

    def count_work(self, enabled: bool) -> None:
        self.counters[-1] = enabled

    def take(self) -> list[list[int]]:
        """Each kernel's counters, which start again from zero."""
        words, width = self.counters[:-1], len(Counter)
        self.counters[:-1] = [0] * len(words)
        return [words[start : start + width] for start in range(0, len(words), width)]

    @hookimpl
    def tierce_after_pass(self, name: str, op: ir.Operation) -> None:
        if name != "cpu-outline-kernels":
            return
        symbols, sites = symbols_of(op), dict[func.Func, list[func.Call]]()
        for call in op.walk(func.Call):
            callee = symbols.get(callee_of(call) or "")
            if isinstance(callee, func.Func) and marks.SCHEDULED in callee.attributes and COLD not in callee.attributes:
                sites.setdefault(callee, []).append(call)
        self.counters = (ctypes.c_int64 * (len(sites) * len(Counter) + 1))()
        self._type = ir.MemRefType((len(self.counters),), ir.i64)
        block = top_level(op)
        Builder(block, block.first, op.location).insert(memref.Global(sym_name=_COUNTERS, type=self._type))
        declare(op, [func.Func.build(_CLOCK, [], [ir.i64], private=True, declaration=True)])
        for row, (kernel, calls) in enumerate(sites.items()):
            buffers = [value.type for value in _buffers(kernel)]
            operands = [str(type).removeprefix("memref<").split(",")[0].rstrip(">") for type in buffers]
            lines = sorted({call.location.line for call in calls if call.location})
            self.kernels.append(Kernel(kernel.sym_name, lines, operands))
            counting = self._counting_copy(kernel, row)
            for call in calls:
                self._surround(call, counting, row)

    def _words(self, b: Builder) -> ir.Value:
        return b(memref.GetGlobal(_COUNTERS, result=self._type))

    def _add(self, b: Builder, row: int, counter: Counter, amount: ir.Value) -> None:
        position = as_value(b, row * len(Counter) + counter)
        b.insert(memref.AtomicRMW(kind="addi", value=amount, memref=self._words(b), indices=[position]))

    def _add_product(self, b: Builder, row: int, counter: Counter, factors: Sequence[Size]) -> None:
        self._add(b, row, counter, b(arith.IndexCast(as_value(b, indexing.product(b, factors)), result=ir.i64)))

    def _counting_copy(self, kernel: func.Func, row: int) -> func.Func:
        name = fresh_name(kernel.parent_op or kernel, f"{kernel.sym_name}.count")
        copy = Builder.ahead_of(kernel).insert(kernel.clone())
        copy.sym_name, copy.attributes[COLD] = name, ir.unit
        for op in copy.walk():
            if op is copy or not copy.contains(op):
                continue
            if isinstance(op, linalg.Structured):
                if operations := sum(map(_operations, op.body.block.ops)):
                    b = Builder.ahead_of(op)
                    self._add_product(b, row, Counter.OPERATIONS, [operations, *op.loop_ranges(b)])
                op.erase()
            elif not (op.regions or op.results) and any(each.kind == "write" for each in effects_of(op) or ()):
                op.erase()
        b = Builder.ahead_of(copy.body.block.terminator)
        for buffer in _buffers(kernel):
            sizes = indexing.sizes_of(b, copy.arguments[buffer.index])
            self._add_product(b, row, Counter.BYTES, [element_bytes(buffer.type), *sizes])
        return copy

    def _surround(self, call: func.Call, counting: func.Func, row: int) -> None:
        b = Builder.ahead_of(call)
        switch = b(memref.Load(self._words(b), [as_value(b, len(self.counters) - 1)]))
        branch = b.insert(scf.If.build(b(arith.CmpI(switch, arith.constant(b, 0, ir.i64), "ne"))))
        with b.at(branch.then_region.block):
            b.insert(func.Call(call.operands, counting.sym_name, outputs=counting.signature.results))
            b.insert(scf.Yield([]))
        start = b(func.Call([], _CLOCK, outputs=[ir.i64]))
        b.anchor = call.next
        self._add(b, row, Counter.NANOSECONDS, b(arith.SubI(b(func.Call([], _CLOCK, outputs=[ir.i64])), start)))
        self._add(b, row, Counter.CALLS, arith.constant(b, 1, ir.i64))


def _operations(op: ir.Operation) -> int:
    """A math function counts as one, however many instructions it takes. Arithmetic on indices does not count."""
    if not op.results or op.results[0].type is ir.index:
        return 0
    return _OPERATIONS.get(type(op), int(op.definition.dialect is math.dialect))


def _buffers(kernel: func.Func) -> list[ir.Value]:
    """The operands that a kernel goes through, which a table that it only looks things up in is not."""
    memrefs = [value for value in kernel.arguments if isinstance(value.type, ir.MemRefType)]
    return [value for value in memrefs if not all(isinstance(user, memref.Load) for user in value.users)]
