"""A module with outlined kernels in; a callable out, whose host code is native and launches on a device."""

from __future__ import annotations

from tierce import Error, ir
from tierce.backend import EntryPoint, Options
from tierce.builtin import Module
from tierce.ir.blame import located
from tierce_cpu.backend import CPU
from tierce_gpu.device import ON_DEMAND
from tierce_gpu.dialects import gpu
from tierce_gpu.runtime.instrument import instrument
from tierce_gpu.runtime.launches import LoadedKernel
from tierce_gpu.runtime.session import Queue, Session
from tierce_gpu.transforms.host_code.launching import constant_workgroup
from tierce_gpu.transforms.host_code.separation import lower_host, schedule_host, take_kernels


def load(module: Module, entry: EntryPoint, options: Options, queue: Queue) -> Session:
    if reason := CPU().unavailable():
        raise Error(f"the host code cannot be compiled by the back end 'cpu': {reason}")
    kernels: dict[ir.Attribute, LoadedKernel] = {}
    for op, function in take_kernels(module).items():
        if op.kernel not in kernels:
            kernels[op.kernel] = LoadedKernel(function, queue.memory, options)
        with queue.run_lock:
            _compile_early(op, kernels[op.kernel])

    session = Session(queue, list(kernels.values()))
    schedule_host(module, entry, options, keep_waits=True)
    instrument(module, entry.name, session, kernels)
    lower_host(module, options)
    session.host = CPU().load(module, entry, options)
    return session


def _compile_early(op: gpu.LaunchFunc, kernel: LoadedKernel) -> None:
    """Where the sizes are constants, a kernel's faults are found before anything runs."""
    if not (workgroup := constant_workgroup(op)):
        return
    kernel.expected.add((*workgroup, ()))
    if ON_DEMAND not in kernel.function.attributes:
        with located(op):
            kernel.variant(*workgroup)
