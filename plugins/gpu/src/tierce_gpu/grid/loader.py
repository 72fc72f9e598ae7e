"""A module with outlined kernels in; one native program out, in which a launch is a call.

A kernel is compiled for each workgroup size. Where that is not a constant, the host asks Python for the variant first.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

from tierce import Error, ir
from tierce.backend import EntryPoint, Options
from tierce.builtin import Module
from tierce.ir.blame import located
from tierce.ir.symbols import rename_references, symbols_of
from tierce.rewrite import Builder
from tierce_cpu.backend import CPU
from tierce_cpu.machine import describe
from tierce_cpu.runtime.table import FUNCTIONS, PythonFunction
from tierce_gpu.device import Triple
from tierce_gpu.dialects import gpu
from tierce_gpu.grid.backend import GridBackend
from tierce_gpu.grid.reports import lower_reports
from tierce_gpu.grid.vectorize.tasks import define_launch
from tierce_gpu.transforms.device_code.arguments import passed_fields, widen, word_type
from tierce_gpu.transforms.device_code.kernels import needed_symbols
from tierce_gpu.transforms.device_code.prepare import isolate, prepare_kernel
from tierce_gpu.transforms.host_code.launching import (
    Externals,
    constant_workgroup,
    descriptor_of,
    scalars_of,
    workgroup_of,
)
from tierce_gpu.transforms.host_code.limits import check_workgroup
from tierce_gpu.transforms.host_code.separation import lower_host, schedule_host, take_kernels
from tierce_llvm.dialects import llvm
from tierce_std.dialects import arith, func
from tierce_std.transforms.checks.reporting import require

_MOST_WORKGROUPS = 1 << 62
_numbers = count()
_sites: WeakValueDictionary[int, _Site] = WeakValueDictionary()


def load(module: Module, entry: EntryPoint, options: Options, backend: GridBackend) -> Callable[..., Any]:
    kernels = {op.kernel: function for op, function in take_kernels(module).items()}
    schedule_host(module, entry, options, keep_waits=False)
    program, sites = _Program(module, backend, options), []
    for op in module.walk(gpu.LaunchFunc):
        b, function = Builder.ahead_of(op), kernels[op.kernel]
        words = [*_grid(b, op, program.limits.grid_size), *_arguments(b, op, function)]
        if workgroup := constant_workgroup(op):
            with located(op):
                program.externals.call(b, program.add(function, *workgroup), words)
        else:
            sites.append(site := _Site(op, function, [word.type for word in words], backend, options))
            sizes = [widen(b, size, ir.i64) for size in workgroup_of(b, op)]
            words = [arith.constant(b, site.number, ir.i64), *sizes, *words]
            types = tuple(str(word.type) for word in words)
            FUNCTIONS.setdefault(name := f"tierce_launch_{''.join(types)}", PythonFunction(types, None, _launch))
            program.externals.call(b, name, words)
        op.erase()
    compiled = program.load(entry)
    vars(compiled)["sites"] = sites  # which then live as long as the code that names them
    return compiled


def _grid(b: Builder, op: gpu.LaunchFunc, limits: Triple) -> list[ir.Value]:
    def number(value: int) -> ir.Value:
        return arith.constant(b, value, ir.i64)

    x, y, z = sizes = [widen(b, size, ir.i64) for size in op.grid_size]
    stated = f"'{op.name}' op has a grid of {{}}x{{}}x{{}}"
    is_positive = b(arith.CmpI(b(arith.OrI(b(arith.OrI(x, y)), z)), number(0), "sge"))
    require(b, is_positive, f"{stated}, with a negative size", sizes)
    most_in_plane = b(arith.DivUI(number(_MOST_WORKGROUPS), b(arith.MaxSI(z, number(1)))))
    fits = b(arith.CmpI(b(arith.MulI(x, y)), most_in_plane, "ule"))
    for size, limit in zip(sizes, limits):
        fits = b(arith.AndI(fits, b(arith.CmpI(size, number(limit), "sle"))))
    require(b, fits, f"{stated}, but the device allows {'x'.join(map(str, limits))} and 2^62 in all", sizes)
    return sizes


def _arguments(b: Builder, op: gpu.LaunchFunc, function: gpu.Func) -> list[ir.Value]:
    """In the order of `arguments.flatten`. A buffer is its memref's base pointer."""
    buffers, scalars, fields = [], scalars_of(b, op), []
    for value, type in zip(op.kernel_operands, function.signature.inputs):
        if isinstance(type, ir.MemRefType):
            pointer, *layout = descriptor_of(b, value)
            buffers.append(pointer)
            fields += [layout[position] for position in passed_fields(type)]
    return [widen(b, value, word_type(value.type, 64) or ir.i64) for value in buffers + scalars + fields]


class _Program:
    """Host code, and the kernels that it calls."""

    def __init__(self, host: Module, backend: GridBackend, options: Options) -> None:
        self.host, self.backend, self.options, self.limits = host, backend, options, backend.limits(options)
        self.externals = Externals(host)
        self.names: dict[tuple[gpu.Func, Triple, int], str] = {}
        self.scopes: dict[str, ir.Operation] = {}

    def add(self, function: gpu.Func, size: Triple, shared_bytes: int) -> str:
        """The name of a function that takes the grid and the kernel's arguments."""
        if (key := (function, size, shared_bytes)) not in self.names:
            name, options = self.names.setdefault(key, f"tierce_kernel_{len(self.names)}"), self.options
            check_workgroup(function, self.limits, size, shared_bytes)
            module, copy = isolate(function)
            copy.known_block_size = size
            lower_reports(module, self.host, checked=not options.unchecked)
            kernel = self.backend.lower(prepare_kernel(copy, self.limits, size, shared_bytes).kernel, options)
            define_launch(kernel, name, size, self.limits.subgroup_size, describe(options.cpu).vector_bytes)
            assert kernel.parent_op is not None
            self.scopes[name] = kernel.parent_op
        return self.names[key]

    def load(self, entry: EntryPoint) -> Callable[..., Any]:
        lower_host(self.host, self.options)
        taken = symbols_of(self.host)
        for name, scope in self.scopes.items():
            taken.pop(name).erase()
            self._link(name, scope, taken)
        return CPU().load(self.host, entry, self.options)

    def _link(self, name: str, scope: ir.Operation, taken: dict[str, ir.Operation]) -> None:
        """Move a function to the host, with all that it refers to. Globals take its name before theirs."""
        symbols = symbols_of(scope)
        needed = {name: symbols[name], **needed_symbols(symbols[name], symbols)}
        renamed = {key: f"{name}.{key}" for key, symbol in needed.items() if isinstance(symbol, llvm.Global)}
        rename_references(scope, renamed)
        for old, symbol in needed.items():
            if (new := renamed.get(old, old)) not in taken:
                symbol.detach()
                symbol.attributes["sym_name"] = ir.StringAttr(new)
                symbol.attributes.pop("addr_space", None)
                self.host.body.block.insert(taken.setdefault(new, symbol))


class _Site:
    """A launch whose workgroup size is known only at run time."""

    def __init__(
        self, op: ir.Operation, function: gpu.Func, types: list[ir.Type], backend: GridBackend, options: Options
    ) -> None:
        self.op, self.function, self.types, self.backend, self.options = op, function, types, backend, options
        self.variants: dict[tuple[Triple, int], Callable[..., Any]] = {}
        self.number, self.lock = next(_numbers), Lock()
        _sites[self.number] = self

    def variant(self, size: Triple, shared_bytes: int) -> Callable[..., Any]:
        with self.lock:
            if (size, shared_bytes) not in self.variants:
                host, location = Module.empty(), self.op.location
                main = Builder(host.body.block, None, location).insert(func.Func.build("launch", self.types, []))
                b, program = Builder(main.body.block, None, location), _Program(host, self.backend, self.options)
                program.externals.call(b, program.add(self.function, size, shared_bytes), main.arguments)
                b.insert(func.Return([]))
                self.variants[size, shared_bytes] = program.load(EntryPoint("launch", main.signature, {}, location))
            return self.variants[size, shared_bytes]


def _launch(number: int, x: int, y: int, z: int, shared_bytes: int, *words: float) -> None:
    site = _sites[number]
    try:
        if x and y and z:
            site.variant((x, y, z), shared_bytes)(*words)
    except Error:
        with located(site.op):  # entered only now, as every launch comes this way
            raise
