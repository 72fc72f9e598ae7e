"""What tierce-gpu provides, as names and import paths for the plugin registry."""

from tierce.manifest import Entry, Extension, Lowering, hookimpl

_HOST_CODE = [
    ("gpu-kernel-outlining", "Make each gpu.launch a kernel in a module of its own", "outlining:outline_kernels"),
    ("gpu-launch-sink-index-computations", "Recompute cheap values inside launches", "outlining:sink_computations"),
    ("gpu-map-parallel-loops", "Assign scf.parallel loops to workgroups and threads", "loops:map_parallel_loops"),
    ("convert-parallel-loops-to-gpu", "Turn mapped scf.parallel nests into launches", "loops:convert_parallel_loops"),
    ("convert-affine-for-to-gpu", "Turn outermost affine.for nests into launches", "loops:convert_affine_loops"),
    ("gpu-assert-on-host", "Make the host assert what its kernels did", "assertions:assert_on_host"),
    ("gpu-to-host", "Do the host's gpu ops and helper functions in host memory", "to_host:to_host"),
]
_DEVICE_CODE = [
    ("gpu-lower-collectives", "Reduce and shuffle through workgroup memory", "collectives:lower_collectives"),
    ("gpu-flatten-kernel-arguments", "Make kernels take flat buffers and words", "arguments:flatten_arguments"),
    ("gpu-lower-printf", "Make kernels print and assert through a log buffer", "log:lower_printf"),
]
_SCHEDULE = [
    ("gpu-arrange-weights", "Transpose weights into the order that kernels read", "weights:arrange_weights"),
    ("gpu-split-reductions", "Reduce parts side by side where results are few", "splitting:split_reductions"),
    ("gpu-generate-kernels", "Replace generics with launches of fused kernels", "generation:generate_kernels"),
]
_MATRIX_UNITS = [
    ("gpu-choose-matrices", "Name the size of the matrices that the device multiplies", "subgroups:choose_matrices"),
    ("gpu-generate-matrix-kernels", "gpu-generate-kernels, with mma ops for f16", "subgroups:generate_kernels"),
]


@hookimpl
def tierce_dialects() -> list[Entry]:
    return [Entry("gpu", "Kernels, their launches and device memory", "tierce_gpu.dialects.gpu:dialect")]


@hookimpl
def tierce_passes() -> list[Entry]:
    tables = {
        "transforms.host_code": _HOST_CODE,
        "transforms.device_code": _DEVICE_CODE,
        "schedule": _SCHEDULE,
        "schedule.matrix_units": _MATRIX_UNITS,
    }
    return [Entry(name, summary, f"tierce_gpu.{key}.{path}") for key in tables for name, summary, path in tables[key]]


@hookimpl
def tierce_pipelines() -> list[Entry]:
    return [Entry("gpu-schedule", "Take linalg to launches of fused kernels", "tierce_gpu.schedule.pipeline:schedule")]


@hookimpl
def tierce_backends() -> list[Entry]:
    summary = "The device runtime, with kernels on the interpreter"
    return [Entry("gpu-interp", summary, "tierce_gpu.runtime.interpreted:InterpretedBackend")]


@hookimpl
def tierce_extensions() -> list[Extension]:
    return [
        *(Extension("evaluate", "gpu", f"tierce_gpu.evaluation.{name}") for name in ("host", "grid", "collectives")),
        Extension("library", "func", "tierce_gpu.evaluation.runner"),
        Extension("bounds", "gpu", "tierce_gpu.dialects.gpu.bounds"),
        Extension("cpu-prepare", "gpu", "tierce_gpu.transforms.host_code.cpu_prepare"),
    ]


@hookimpl
def tierce_lowerings() -> list[Lowering]:
    passes = "gpu-launch-sink-index-computations,gpu-kernel-outlining{share-globals},gpu-schedule"
    dialects = "linalg tensor bufferization arith math func scf cf affine vector memref"
    on_tensors = [f"{name}<tensor>" for name in dialects.split()]
    consumes = " ".join(["linalg", *on_tensors])
    return [
        Lowering(passes, consumes, "gpu linalg", only="spirv rocdl nvvm"),
        Lowering(f"{passes}{{device=subgroup:0}}", consumes, "gpu linalg", only="opencl-c"),  # which has no shuffles
    ]
