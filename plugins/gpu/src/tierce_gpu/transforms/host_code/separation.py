"""A module with outlined kernels in; its kernels, and host code for the CPU back end, out."""

from __future__ import annotations

from tierce import ir, run_pipeline
from tierce.backend import EntryPoint, Options
from tierce.builtin import Module
from tierce.ir.symbols import cached_symbols, lookup
from tierce_cpu.pipeline import spell_options
from tierce_gpu.dialects import gpu
from tierce_gpu.transforms.device_code.accesses import Access, access_of
from tierce_gpu.transforms.device_code.arguments import check_passable
from tierce_gpu.transforms.host_code.to_host import to_host
from tierce_std.dialects import memref
from tierce_std.dialects.memref import is_memref
from tierce_std.dialects.memref.metadata import buffer_under


def take_kernels(module: Module) -> dict[gpu.LaunchFunc, gpu.Func]:
    """Each launch with its kernel. Only host code stays in the module."""
    with cached_symbols():
        callees = {op: op.callee for op in module.walk(gpu.LaunchFunc)}
    _move_device_code(module)
    for op, function in callees.items():
        if op.cluster_size or op.async_object:
            raise op.error("has clusters or a stream of its own, which this back end lacks")
        check_passable(op, function.signature.inputs)
        _protect_constants(op, function)
    return callees


def _move_device_code(module: Module) -> None:
    """Out of the host's way, to a module with the same attributes."""
    Module.create((), (), dict(module.attributes), [ir.Region(block := ir.Block())])
    for op in module.walk():
        if isinstance(op, gpu.Module | gpu.Binary):
            op.detach()
            block.insert(op)


def _protect_constants(op: gpu.LaunchFunc, function: gpu.Func) -> None:
    for operand, argument in zip(op.kernel_operands, function.arguments):
        origin = buffer_under(operand).owner if is_memref(operand) else None
        is_constant = isinstance(origin, memref.GetGlobal) and getattr(lookup(op, origin.symbol), "constant", False)
        if is_constant and access_of(argument) is Access.WRITES:
            raise op.error("passes a constant global to a kernel that writes to it")


def schedule_host(module: Module, entry: EntryPoint, options: Options, keep_waits: bool) -> None:
    """Take what is left to buffers and loops, among which the launches still stand."""
    to_host(module, keep_waits=keep_waits)
    spelled = spell_options(entry.name, options.cpu or "", options.strict_fp, options.unchecked, options.precision)
    run_pipeline(module, f"cpu-schedule{spelled}", verify_each=False)


def lower_host(module: Module, options: Options) -> None:
    """To the llvm dialect, once calls have replaced the launches."""
    run_pipeline(module, f"cpu-lower{spell_options(cpu=options.cpu or '')}", verify_each=False)
