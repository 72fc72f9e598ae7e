"""From a kernel as the program has it to what a device compiles: a specialised copy in the common convention."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from tierce import ir, run_pipeline
from tierce.builtin import Module
from tierce.ir.symbols import symbols_of
from tierce.rewrite import Builder
from tierce_gpu.device import Kernel, Limits, Triple
from tierce_gpu.dialects import gpu
from tierce_gpu.transforms.device_code import arguments, kernels, log
from tierce_gpu.transforms.device_code.collectives import lower_collectives
from tierce_gpu.transforms.device_code.long_loops import check_loops_ended
from tierce_std.dialects import cf, memref
from tierce_std.dialects.mixed import as_value
from tierce_vector.dialects import vector

_LOWERINGS = {"linalg": "convert-linalg-to-loops", "affine": "lower-affine"}
_NEED_A_KERNEL = (gpu.Printf, cf.Assert, gpu.AllReduce, gpu.DynamicSharedMemory, gpu.BlockDim)


class Prepared(NamedTuple):
    kernel: Kernel
    messages: list[log.Message]
    """If there are any, the kernel's last buffer is the log."""


def prepare_kernel(
    function: gpu.Func, limits: Limits, workgroup_size: Triple, shared_bytes: int = 0, shifted: Collection[int] = ()
) -> Prepared:
    """`function` is left as it is. `shared_bytes` is the dynamic workgroup memory; for `shifted` see `flatten`."""
    module, kernel = isolate(function)
    log.drop_reported_values(module)
    if len(module.body.ops) > 1:
        run_pipeline(module, "inline{default-pipeline=}", verify_each=False)
        _drop_unused(module, kernel)
    for dialect, lowering in _LOWERINGS.items():
        if any(op.name.startswith(f"{dialect}.") for op in module.walk()):
            run_pipeline(module, lowering, verify_each=False)
    _specialize(kernel, workgroup_size, shared_bytes)
    arguments.flatten(kernel, limits.index_width, shifted)
    for op in kernel.walk() if shifted else ():  # a memref that starts inside a buffer may start anywhere
        if isinstance(op, vector.Load | vector.Store) and op.base.type.memory_space is not gpu.WORKGROUP:
            op.attributes.pop("alignment", None)
    run_pipeline(module, "canonicalize", verify_each=False)
    lower_collectives(kernel, subgroup_size=limits.subgroup_size)
    if limits.stops_long_loops:
        check_loops_ended(kernel)
    messages = log.add_log(kernel, limits.index_width)
    run_pipeline(module, "cse", verify_each=False)
    for op in module.walk():
        if isinstance(op, _NEED_A_KERNEL):
            raise op.error("is in a function that could not be inlined into its kernel")
    types = kernel.signature.inputs
    buffers = sum(isinstance(type, ir.MemRefType) for type in types)
    _check_limits(kernel, limits, buffers)
    scalars = "".join(log.CODES[type] for type in types[buffers:])
    return Prepared(Kernel(module, kernel, workgroup_size, buffers, scalars), messages)


def isolate(function: gpu.Func) -> tuple[gpu.Module, gpu.Func]:
    """A copy of a kernel with what it refers to, as `Kernel.module` and `Kernel.function` describe them."""
    original = function.parent_op
    assert isinstance(original, gpu.Module)
    module = original.clone()
    kernel = symbols_of(module)[function.sym_name]
    assert isinstance(kernel, gpu.Func)
    _drop_unused(module, kernel)
    attributes = dict(original.parent_op.attributes) if original.parent_op else {}
    Module.create((), (), attributes, [ir.Region(top := ir.Block())])
    top.insert(module)
    return module, kernel


def _drop_unused(module: gpu.Module, kernel: gpu.Func) -> None:
    symbols = symbols_of(module)
    needed = kernels.needed_symbols(kernel, symbols)
    for name, symbol in symbols.items():
        if symbol is not kernel and name not in needed:
            symbol.erase()


def _specialize(kernel: gpu.Func, workgroup_size: Triple, shared_bytes: int) -> None:
    kernel.known_block_size = workgroup_size
    shared = None
    for op in kernel.walk():
        b = Builder.ahead_of(op)
        if isinstance(op, gpu.BlockDim):
            value = as_value(b, workgroup_size[op.axis])
        elif isinstance(op, gpu.DynamicSharedMemory):
            shared = shared or kernel.add_workgroup_attribution(op.result.type.with_shape([max(shared_bytes, 1)]))
            value = b(memref.Cast(shared, op.result.type))
        else:
            continue
        op.result.replace_uses(value)
        op.erase()


def _check_limits(kernel: gpu.Func, limits: Limits, buffers: int) -> None:
    if any(not value.type.is_static for value in (*kernel.workgroup_attributions, *kernel.private_attributions)):
        raise kernel.error("has workgroup or private memory whose size is not static")
    used = sum(value.type.size * arguments.element_bytes(value.type) for value in kernel.workgroup_attributions)
    if used > limits.workgroup_memory:
        raise kernel.error(f"needs {used} bytes of workgroup memory, but the device has {limits.workgroup_memory}")
    if buffers > limits.buffers:
        raise kernel.error(f"takes {buffers} buffers, but the device allows {limits.buffers}")
