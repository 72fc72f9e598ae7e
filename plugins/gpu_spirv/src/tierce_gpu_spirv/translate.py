"""The target `spirv` of `tierce translate`: a whole program in, one binary out."""

from __future__ import annotations

from collections.abc import Collection

import tierce
from tierce import ir
from tierce.diagnostics import Error
from tierce.dialect import FunctionLike
from tierce.ir.symbols import rename_references, symbols_of
from tierce_gpu.dialects import gpu
from tierce_gpu.transforms.device_code.sizes import launch_sizes
from tierce_gpu.transforms.host_code.assertions import assert_on_host
from tierce_gpu_spirv.binary.writer import write
from tierce_gpu_spirv.dialects import spirv
from tierce_gpu_spirv.environments import OPENCL, VULKAN, target_of
from tierce_gpu_spirv.lowering import finish
from tierce_gpu_spirv.transforms.to_spirv.modules import convert_module

_CHIPS = {"vulkan": VULKAN, "opencl": OPENCL}


def translate(program: ir.Operation, chip: str | None = None) -> bytes:
    """The binary of a program's one spirv.module, or else of all its kernels."""
    if (default := _CHIPS.get(chip or "vulkan")) is None:
        raise Error(f"SPIR-V has no chip '{chip}'; it has {' and '.join(_CHIPS)}")
    if modules := program.walk(spirv.Module):
        if len(modules) > 1:
            raise modules[1].error("is a second module, but a SPIR-V file holds one")
        modules[0].attributes[spirv.TARGET_ENV] = target_of(modules[0]) or default
        return write(finish(modules[0]))
    if program.walk(gpu.Launch):
        tierce.run_pipeline(program, "gpu-kernel-outlining")
    if not (sources := program.walk(gpu.Module)):
        raise Error("the program has no kernel to write as SPIR-V", program.location)
    assert_on_host(program)
    target = target_of(sources[0]) or default
    merged = _merged(program, sources)
    return write(finish(convert_module(merged, target, sizes=launch_sizes(program, "block"))))


def _merged(program: ir.Operation, sources: list[gpu.Module]) -> gpu.Module:
    """The first module with the others' symbols."""
    first, launches = sources[0], program.walk(gpu.LaunchFunc)
    for source in sources[1:]:
        names = _rename_apart(source, symbols_of(first).keys())
        for launch in launches:
            if launch.kernel.root == source.sym_name:
                kernel = launch.kernel.nested[-1]
                launch.kernel = ir.SymbolRefAttr(first.sym_name, (names.get(kernel, kernel),))
        for op in source.body.ops:
            op.detach()
            first.body.insert(op)
    return first


def _rename_apart(module: gpu.Module, taken: Collection[str]) -> dict[str, str]:
    """Put the module's name before that of each symbol whose name is taken. Gives the new names by the old."""
    symbols, names = symbols_of(module), dict[str, str]()
    for old, op in symbols.items():
        if old not in taken:
            continue
        if isinstance(op, FunctionLike) and op.is_declaration:
            raise op.error(f"is named @{old} like a symbol of another gpu.module, but they share one SPIR-V file")
        new = old
        while new in taken or new in symbols or new in names.values():
            new = f"{module.sym_name}_{new}"
        names[old], op.attributes["sym_name"] = new, ir.StringAttr(new)
    rename_references(module, names)
    return names
