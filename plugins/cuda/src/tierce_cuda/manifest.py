"""What tierce-cuda provides, as names and import paths for the plugin registry."""

from tierce.manifest import Entry, Extension, Level, hookimpl

_PASSES = [
    ("convert-gpu-to-nvvm", "Convert gpu modules to the nvvm and llvm dialects", "transforms.passes:convert_gpu"),
    ("cuda-choose-chip", "Tell cuda-generate-kernels the chip and the precision", "tensor_cores.schedule:choose_chip"),
    ("cuda-generate-kernels", "gpu-generate-kernels, with tensor cores", "tensor_cores.schedule:generate_kernels"),
    ("nvvm-attach-target", "Name an NVIDIA chip as a target of gpu modules", "transforms.passes:attach_target"),
]


@hookimpl
def tierce_dialects() -> list[Entry]:
    return [Entry("nvvm", "The compute instructions of NVIDIA GPUs", "tierce_cuda.dialects.nvvm:dialect")]


@hookimpl
def tierce_passes() -> list[Entry]:
    return [Entry(name, summary, f"tierce_cuda.{path}") for name, summary, path in _PASSES]


@hookimpl
def tierce_backends() -> list[Entry]:
    return [Entry("cuda", "NVIDIA GPUs, through their driver alone", "tierce_cuda.runtime.backend:CUDA")]


@hookimpl
def tierce_targets() -> list[Entry]:
    return [Entry("ptx", "PTX for an NVIDIA GPU", "tierce_cuda.targets:to_ptx")]


@hookimpl
def tierce_extensions() -> list[Extension]:
    return [Extension("llvm-export", "nvvm", f"tierce_cuda.codegen.{name}") for name in ("intrinsics", "instructions")]


@hookimpl
def tierce_levels() -> list[Level]:
    takes = "builtin func arith math index ub cf scf affine memref bufferization vector gpu llvm nvvm"
    return [Level("nvvm", takes, "convert-gpu-to-nvvm", interface="to-llvm")]
