"""What tierce-gpu-spirv provides, as names and import paths for the plugin registry."""

from tierce.manifest import Entry, Extension, Level, Lowering, hookimpl

# A pass's name, its summary, and its path under `tierce_gpu_spirv.transforms`.
_PASSES = [
    ("convert-gpu-to-spirv", "Make a spirv.module from each gpu.module", "to_spirv.modules:convert_gpu_to_spirv"),
    ("convert-spirv-to-llvm", "Convert each spirv.module to the llvm dialect", "to_llvm.modules:convert_spirv_to_llvm"),
    ("spirv-attach-target", "Give gpu.modules a SPIR-V target environment", "attach_target:attach_target"),
    ("spirv-lower-abi-attrs", "Turn ABI attributes into entry points and global variables", "abi:lower_abi_attributes"),
    ("spirv-update-vce", "Work out a module's version, capabilities and extensions", "requirements:update_vce"),
]

# The modules under `transforms.to_spirv.ops` that lower each dialect.
_LOWERINGS = {
    **dict.fromkeys(("arith", "index", "math", "ub"), ("arithmetic",)),
    **dict.fromkeys(("func", "scf"), ("control",)),
    "gpu": ("invocations", "subgroups", "matrices"),
    "memref": ("memory", "atomics", "control"),
    "vector": ("vectors",),
}


@hookimpl
def tierce_dialects() -> list[Entry]:
    return [Entry("spirv", "Compute shaders and kernels in SPIR-V", "tierce_gpu_spirv.dialects.spirv:dialect")]


@hookimpl
def tierce_passes() -> list[Entry]:
    return [Entry(name, summary, f"tierce_gpu_spirv.transforms.{path}") for name, summary, path in _PASSES]


@hookimpl
def tierce_backends() -> list[Entry]:
    return [
        Entry("spirv-cpu", "Kernels through SPIR-V on the CPU, with no driver", "tierce_gpu_spirv.backend:SpirvCPU")
    ]


@hookimpl
def tierce_targets() -> list[Entry]:
    return [Entry("spirv", "A SPIR-V binary, for the chip vulkan or opencl", "tierce_gpu_spirv.translate:translate")]


@hookimpl
def tierce_extensions() -> list[Extension]:
    package = "tierce_gpu_spirv.transforms.to_spirv.ops"
    return [
        Extension("to-spirv", dialect, f"{package}.{module}")
        for dialect, modules in _LOWERINGS.items()
        for module in modules
    ]


@hookimpl
def tierce_decode(data: bytes) -> str | None:
    if not data.startswith(b"\x03\x02\x23\x07"):
        return None
    from tierce_gpu_spirv.binary.reader import read

    return str(read(data))


@hookimpl
def tierce_levels() -> list[Level]:
    takes = "builtin func arith math index ub cf scf affine memref bufferization vector gpu llvm spirv"
    passes = "gpu-kernel-outlining,gpu-assert-on-host,convert-gpu-to-spirv,spirv-lower-abi-attrs,spirv-update-vce"
    return [Level("spirv", takes, passes)]


@hookimpl
def tierce_lowerings() -> list[Lowering]:
    return [Lowering("gpu-kernel-outlining,gpu-lower-collectives", "gpu.all_reduce", "gpu scf memref", only="spirv")]
