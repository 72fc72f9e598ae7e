"""`gpu-assert-on-host`: kernels with `cf.assert` in; kernels that note a failure, and hosts that then assert, out.

It is for a target that cannot stop a kernel, where the launches stay in the program and no runtime reads a log.
"""

from __future__ import annotations

from tierce import ir, run_pipeline
from tierce.ir.symbols import cached_symbols
from tierce.rewrite import Builder
from tierce_gpu.dialects import gpu
from tierce_gpu.transforms.device_code import log
from tierce_gpu.transforms.device_code.kernels import kernels_in
from tierce_std.dialects import arith, cf, memref
from tierce_std.dialects.mixed import as_value


def assert_on_host(op: ir.Operation) -> None:
    """Each kernel that asserts takes one more memref after its others, which its launches pass and then read."""
    for module in op.walk(gpu.Module):
        log.drop_reported_values(module)
        if any(symbol.walk(cf.Assert) for symbol in module.body.ops if gpu.KERNEL not in symbol.attributes):
            run_pipeline(module, "inline{default-pipeline=}", verify_each=False)
    with cached_symbols():
        callees = {launch: launch.find(launch.kernel) for launch in op.walk(gpu.LaunchFunc)}
    for kernel in kernels_in(op):
        if kernel.walk(cf.Assert):
            position, messages = log.add_header(kernel)
            for launch, callee in callees.items():
                if callee is kernel:
                    _check_after(launch, position, messages)


def _check_after(launch: gpu.LaunchFunc, position: int, messages: list[log.Message]) -> None:
    b = Builder.ahead_of(launch)
    header, word = b(memref.Alloc((), (), None, log.HEADER)), [as_value(b, log.FAILURE_WORD)]
    b.insert(memref.Store(arith.constant(b, 0, ir.i32), header, word))
    operands = launch.kernel_operands
    launch.kernel_operands = [*operands[:position], header, *operands[position:]]
    with b.after(launch):
        if launch.async_token:
            b.insert(gpu.Wait.create([launch.async_token], []))
        failed = b(memref.Load(header, word))
        b.insert(memref.Dealloc(header))
        for number, message in enumerate(messages, 1):
            b.location = message.op.location
            b.insert(cf.Assert(b(arith.CmpI(failed, arith.constant(b, number, ir.i32), "ne")), message.text))
