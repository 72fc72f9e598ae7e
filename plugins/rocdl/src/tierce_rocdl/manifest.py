"""What tierce-rocdl provides, as names and import paths for the plugin registry."""

from tierce.manifest import Entry, Extension, Level, hookimpl


def _entries(*rows: tuple[str, str, str]) -> list[Entry]:
    return [Entry(name, summary, f"tierce_rocdl.{path}") for name, summary, path in rows]


@hookimpl
def tierce_dialects() -> list[Entry]:
    return _entries(
        ("rocdl", "The compute intrinsics of AMD GPUs", "dialects.rocdl:dialect"),
        ("amdgpu", "Bounds-checked buffer accesses on memrefs", "dialects.amdgpu:dialect"),
    )


@hookimpl
def tierce_passes() -> list[Entry]:
    return _entries(
        ("convert-vector-to-rocdl", "Make transfers buffer loads and stores", "transforms.passes:convert_vector"),
        ("convert-amdgpu-to-rocdl", "Convert amdgpu to the rocdl dialect", "transforms.passes:convert_amdgpu"),
        ("convert-gpu-to-rocdl", "Convert gpu modules to the rocdl and llvm dialects", "transforms.passes:convert_gpu"),
        ("rocdl-attach-target", "Name an AMD chip as a target of gpu modules", "transforms.passes:attach_target"),
    )


@hookimpl
def tierce_backends() -> list[Entry]:
    return _entries(
        ("rocdl-cpu", "Kernels lowered for an AMD chip, emulated on the CPU", "emulation.backend:RocdlCPU"),
        ("hip", "AMD GPUs through HIP; it has not been run on hardware", "hip.backend:HIP"),
    )


@hookimpl
def tierce_targets() -> list[Entry]:
    return _entries(
        ("amdgcn", "Assembly for an AMD GPU", "targets:to_amdgcn"),
        ("hsaco", "A code object for an AMD GPU", "targets:to_hsaco"),
    )


@hookimpl
def tierce_extensions() -> list[Extension]:
    return [
        Extension("llvm-export", "rocdl", "tierce_rocdl.codegen.intrinsics"),
        Extension("gpu-portable", "amdgpu", "tierce_rocdl.transforms.portable"),
        Extension("evaluate", "amdgpu", "tierce_rocdl.evaluation"),
    ]


@hookimpl
def tierce_levels() -> list[Level]:
    takes = "builtin func arith math index ub cf scf affine memref bufferization vector gpu llvm amdgpu rocdl"
    return [Level("rocdl", takes, "convert-gpu-to-rocdl", interface="to-llvm")]
