"""From a kernel as the runtime prepares it to a compute shader for one device."""

from __future__ import annotations

import struct

from tierce import ir
from tierce.backend import Options
from tierce.ir.symbols import fresh_name
from tierce_gpu.device import Kernel
from tierce_gpu.transforms.device_code import kernels
from tierce_gpu_spirv.binary.writer import write
from tierce_gpu_spirv.dialects import spirv
from tierce_gpu_spirv.environments import FLOAT_CONTROLS
from tierce_gpu_spirv.lowering import lower
from tierce_std.dialects import arith, memref
from tierce_std.dialects.mixed import as_value
from tierce_vulkan.adapters import Adapter
from tierce_vulkan.environment import preserved_widths
from tierce_vulkan.pipelines import Shader


def _spill(kernel: Kernel) -> None:
    """Read the scalars from one more buffer, where they lie as they would in the push constants."""
    function, b = kernel.function, kernels.at_start(kernel.function)
    arguments = function.arguments
    buffer = kernels.new_argument(function, ir.MemRefType((ir.DYNAMIC,), ir.i32))
    words = b(memref.ReinterpretCast.build(buffer, 0, [struct.calcsize(kernel.scalars) // 4], [1]))
    for scalar, offset in zip(arguments[kernel.buffers :], kernel.offsets):
        bits = b(memref.Load(words, [as_value(b, offset // 4)]))
        if ir.bit_width(scalar.type) == 64:
            halves = bits, b(memref.Load(words, [as_value(b, offset // 4 + 1)]))
            low, high = (b(arith.ExtUI(half, result=ir.i64)) for half in halves)
            bits = b(arith.OrI(low, b(arith.ShLI(high, arith.constant(b, 32, ir.i64)))))
        scalar.replace_uses(bits if bits.type is scalar.type else b(arith.Bitcast(bits, result=scalar.type)))
    kernels.set_arguments(function, [*arguments[: kernel.buffers], buffer])


def _is_beyond(op: ir.Operation, adapter: Adapter) -> bool:
    """A target environment has one capability for a float control, but a device states it for each width."""
    if not isinstance(op, spirv.ExecutionMode) or op.execution_mode not in FLOAT_CONTROLS:
        return False
    return op.values[0] not in preserved_widths(adapter, op.execution_mode)


def make_shader(kernel: Kernel, adapter: Adapter, target: spirv.TargetEnv, options: Options) -> Shader:
    constant_bytes = struct.calcsize(kernel.scalars)
    if spills := constant_bytes > adapter.properties.limits.maxPushConstantsSize:
        _spill(kernel)
    kernel.function.sym_name = fresh_name(kernel.module, "main")  # Vulkan limits the names of entry points
    module = lower(kernel.module, target, strict_fp=options.strict_fp)
    for op in module.body.block.ops:
        if _is_beyond(op, adapter):
            op.erase()
    assert module.vce_triple is not None
    together = any(name.startswith(("GroupNonUniform", "Cooperative")) for name in module.vce_triple.capabilities)
    return Shader(
        write(module),
        kernel.function.sym_name,
        kernel.workgroup_size,
        kernel.buffers + spills,
        0 if spills else constant_bytes,
        target.limits.subgroup_size if together else 0,
        spills,
    )
