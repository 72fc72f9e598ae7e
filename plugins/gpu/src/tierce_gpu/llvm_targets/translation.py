"""For `tierce translate`: a program at any level in; all its kernels, lowered and linked into one module, out."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeGuard

from tierce import Error, ir, run_pipeline
from tierce.builtin import Module
from tierce.ir.symbols import is_public, symbols_of
from tierce_gpu.device import Kernel, Limits
from tierce_gpu.dialects import gpu
from tierce_gpu.llvm_targets.linking import link
from tierce_gpu.llvm_targets.lowering import device_scopes
from tierce_gpu.transforms.device_code.kernels import kernels_in
from tierce_gpu.transforms.device_code.prepare import prepare_kernel
from tierce_gpu.transforms.device_code.sizes import state_sizes
from tierce_std.dialects import func


class Target(NamedTuple):
    """How to make kernels for one chip."""

    limits: Limits
    schedule: Callable[[str], str]
    """From the name of the entry function, the pipeline that the chip's back end runs."""
    lower_scheduled: Callable[[Kernel], object]
    """Lowers a kernel that the schedule made, as the back end does."""
    lower_written: Callable[[ir.Operation], None]
    """Lowers the program's own device code, whose kernels take their arguments as upstream's do."""


def lower_and_link(module: Module, target: Target) -> ir.Operation:
    """A module with neither gpu modules nor anything to schedule is itself taken for device code."""
    entry = _entry_to_schedule(module)
    scheduled = _take_scheduled_kernels(module, entry, target) if entry else []
    if entry and not scheduled and not module.walk(gpu.Module):
        raise Error(
            f"the program has no kernel to write, as @{entry.sym_name} has no work for a device", entry.location
        )
    for kernel in scheduled:
        target.lower_scheduled(kernel)
    written = _lower_scopes(module, target.lower_written) if module.walk(gpu.Module) or not scheduled else []
    return link([*written, *(kernel.module for kernel in scheduled)])


def _lower_scopes(module: ir.Operation, lower: Callable[[ir.Operation], None]) -> list[ir.Operation]:
    """Take the device code out of a program, and lower each part of it."""
    if module.walk(gpu.AllReduce):  # it needs the size of the workgroup, which folding may show
        run_pipeline(module, "canonicalize", verify_each=False)
    for scope in (scopes := device_scopes(module)):
        if scope.parent:  # the host's launches no longer bind its kernels' arguments
            scope.detach()
        lower(scope)
    return scopes


def _needs_schedule(op: ir.Operation) -> bool:
    values = (*op.operands, *op.results)
    return op.name.startswith("linalg.") or any(isinstance(value.type, ir.TensorType) for value in values)


def _is_host_function(op: ir.Operation) -> TypeGuard[func.Func]:
    """The gpu dialect and each vendor's have a unit attribute `kernel`."""
    return (
        isinstance(op, func.Func)
        and not op.is_declaration
        and not any(key.endswith(".kernel") for key in op.attributes)
    )


def _entry_to_schedule(module: Module) -> func.Func | None:
    hosts = list(filter(_is_host_function, symbols_of(module).values()))
    if not any(_needs_schedule(op) for host in hosts for op in host.walk()):
        return None
    return min(hosts, key=lambda host: (host.sym_name != "main", not is_public(host)))


def _take_scheduled_kernels(module: Module, entry: func.Func, target: Target) -> list[Kernel]:
    """The host's structured ops as the kernels that a back end would launch. They leave the module."""
    run_pipeline(module, "gpu-kernel-outlining", verify_each=False)
    written = set(kernels_in(module))
    run_pipeline(module, target.schedule(entry.sym_name), verify_each=False)
    state_sizes(module, "grid")
    kernels = []
    for function in kernels_in(module):
        if function not in written and function.known_block_size and function.parent_op:
            x, y, z = function.known_block_size
            kernels.append(prepare_kernel(function, target.limits, (x, y, z)).kernel)
            function.parent_op.erase()
    return kernels
