"""The native loops that `ceilings` times. They are built with llvmlite, so no pass of tierce's has a say in them."""

import ctypes
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import binding, ir

from tierce_cpu.machine import describe
from tierce_cpu.runtime import parts
from tierce_cpu.runtime.linker import Library, target_machine

STREAMS = 8
"""Vectors that a memory loop handles in one iteration."""

Step = Callable[[Any, Any, Any, list[Any]], list[Any]]
"""Given a builder, the buffer, the iteration and the carried vectors, emits a loop body."""


class PeakLoops:
    """`multiply_add`, `read` and `update`, each of which takes (buffer, iterations, repeats)."""

    def __init__(self) -> None:
        features = binding.get_host_cpu_features()
        self.lanes = 16 if features.get("avx512f") else 8 if features.get("avx") else 4
        # Enough independent chains to hide the latency of every FMA unit, few enough to stay in registers.
        self.chains = 12 if features.get("sse2") and self.lanes < 16 else 24
        self._vector = ir.VectorType(ir.FloatType(), self.lanes)
        self._module = ir.Module()
        signature = ir.FunctionType(self._vector, [self._vector] * 3)
        self._fused = ir.Function(self._module, signature, f"llvm.fmuladd.v{self.lanes}f32")
        self._define("multiply_add", self.chains, self._multiply_add)
        self._define("read", STREAMS, self._read)
        self._define("update", 1, self._update)

        host = describe()
        generator = target_machine(host.triple, host.cpu, host.features, level=3)
        with generator, binding.parse_assembly(str(self._module)) as module:
            self._library = Library(generator.emit_object(module), parts.address_of)

    def function(self, name: str) -> Callable[[int, int, int], None]:
        prototype = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)
        return prototype(self._library[name])

    def _multiply_add(self, builder: Any, buffer: Any, iteration: Any, carried: list[Any]) -> list[Any]:
        half = ir.Constant(self._vector, [0.5] * self.lanes)
        return [builder.call(self._fused, [value, half, half]) for value in carried]

    def _read(self, builder: Any, buffer: Any, iteration: Any, carried: list[Any]) -> list[Any]:
        addresses = _addresses(builder, buffer, STREAMS, iteration)
        return [builder.fadd(total, builder.load(address)) for total, address in zip(carried, addresses)]

    def _update(self, builder: Any, buffer: Any, iteration: Any, carried: list[Any]) -> list[Any]:
        for address in _addresses(builder, buffer, STREAMS, iteration):
            builder.store(builder.fneg(builder.load(address)), address)
        return carried

    def _define(self, name: str, count: int, step: Step) -> None:
        """The `count` carried vectors come from the buffer and return there, so that none is folded away."""
        index = ir.IntType(64)
        signature = ir.FunctionType(ir.VoidType(), [self._vector.as_pointer(), index, index])
        function = ir.Function(self._module, signature, name)
        buffer, iterations, repeats = function.args
        builder = ir.IRBuilder(function.append_basic_block())
        addresses = _addresses(builder, buffer, count, index(0))

        def sweep(_: Any, carried: list[Any]) -> list[Any]:
            return _loop(builder, iterations, carried, partial(step, builder, buffer))

        for value, address in zip(_loop(builder, repeats, list(map(builder.load, addresses)), sweep), addresses):
            builder.store(value, address)
        builder.ret_void()


def _addresses(builder: Any, buffer: Any, count: int, iteration: Any) -> list[Any]:
    base = builder.gep(buffer, [builder.mul(iteration, iteration.type(count))])
    return [builder.gep(base, [iteration.type(offset)]) for offset in range(count)]


def _loop(builder: Any, trips: Any, start: list[Any], body: Callable[[Any, list[Any]], list[Any]]) -> list[Any]:
    """Emits a loop of at least one trip and returns the last of the values that it carries."""
    before, header = builder.block, builder.append_basic_block()
    builder.branch(header)
    builder.position_at_end(header)
    start = [trips.type(0), *start]
    counter, *carried = phis = [builder.phi(value.type) for value in start]
    results = body(counter, carried)
    following = builder.add(counter, trips.type(1))
    for phi, first, later in zip(phis, start, [following, *results]):
        phi.add_incoming(first, before)
        phi.add_incoming(later, builder.block)
    after = builder.append_basic_block()
    builder.cbranch(builder.icmp_signed("<", following, trips), header, after)
    builder.position_at_end(after)
    return results
