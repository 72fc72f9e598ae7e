"""From kernels of the gpu dialect to what an OpenCL driver builds: SPIR-V or OpenCL C. It needs no driver."""

from __future__ import annotations

from collections.abc import Iterator

from tierce import Error, ir, run_pipeline
from tierce.ir.symbols import fresh_name
from tierce_gpu.device import Kernel, Limits
from tierce_gpu.dialects import gpu
from tierce_gpu.transforms.device_code.kernels import kernels_in
from tierce_gpu.transforms.device_code.prepare import isolate, prepare_kernel
from tierce_gpu.transforms.device_code.sizes import launch_sizes, workgroup_sizes
from tierce_gpu.transforms.host_code.assertions import assert_on_host
from tierce_gpu_spirv.binary.writer import write
from tierce_gpu_spirv.dialects import spirv
from tierce_gpu_spirv.lowering import lower
from tierce_opencl.environment import target_environment
from tierce_opencl.source import identifier, print_source


def translate(
    kernel: Kernel, target: spirv.TargetEnv, strict_fp: bool, takes_spirv: bool, has_halves: bool
) -> tuple[str, bytes | str]:
    """The kernel's name, and its binary, or its source if the device cannot take that."""
    stem = identifier(kernel.function.sym_name[:32])  # short enough to stay an identifier with a suffix
    name = kernel.function.sym_name = fresh_name(kernel.module, stem)
    module = lower(kernel.module, target, strict_fp=strict_fp)
    assert module.vce_triple is not None
    if takes_spirv and (has_halves or "Float16" not in module.vce_triple.capabilities):
        return name, write(module)
    return name, print_source([module], strict_fp=strict_fp, has_doubles=target.has("Float64"))


def _variants(program: ir.Operation) -> Iterator[gpu.Module]:
    """Each kernel alone: as a device is given it for each workgroup size that is known, and otherwise as it is."""
    launched = launch_sizes(program, "block")
    for function in kernels_in(program):
        for size in sorted(workgroup_sizes(function, launched), key=lambda size: size or ()):
            if size is None or min(size) < 1:
                assert_on_host(module := isolate(function)[0])
                yield module
            else:
                x, y, z = size
                yield prepare_kernel(function, Limits(), (x, y, z)).kernel.module


def to_opencl_c(program: ir.Operation, chip: str | None = None) -> str:
    """`tierce translate --to opencl-c`."""
    if chip is not None:
        raise Error("OpenCL C is the same for every chip; leave out --chip")
    if program.walk(gpu.Launch):
        run_pipeline(program, "gpu-launch-sink-index-computations,gpu-kernel-outlining")
    target = target_environment(Limits())
    if not (modules := [lower(source, target) for source in _variants(program)]):
        raise Error("the program has no kernel to write as OpenCL C", program.location)
    return print_source(modules, strict_fp=False, has_doubles=True)
