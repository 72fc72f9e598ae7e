"""What tierce-cpu provides, as names and import paths for the plugin registry."""

from tierce.manifest import Entry, hookimpl


def _entries(*rows: tuple[str, str, str]) -> list[Entry]:
    return [Entry(name, summary, f"tierce_cpu.{path}") for name, summary, path in rows]


@hookimpl
def tierce_backends() -> list[Entry]:
    return _entries(("cpu", "Vectorised, threaded native code through LLVM", "backend:CPU"))


@hookimpl
def tierce_targets() -> list[Entry]:
    return _entries(("llvm-ir", "LLVM IR for a CPU", "backend:to_llvm_ir"))


@hookimpl
def tierce_commands() -> list[Entry]:
    return _entries(("bench", "Time a program and each of its kernels", "bench.command:bench"))


@hookimpl
def tierce_pipelines() -> list[Entry]:
    return _entries(
        ("cpu-pipeline", "cpu-schedule, then cpu-lower", "pipeline:schedule_and_lower"),
        ("cpu-schedule", "Take tensor programs to vectorised loops on buffers", "schedule.pipeline:schedule"),
        ("cpu-lower", "Take loops on buffers to the llvm dialect and the CPU runtime", "lower.pipeline:lower"),
        ("test-lower-to-llvm", "Take buffers to the llvm dialect, for any runner", "lower.pipeline:lower_plainly"),
    )


@hookimpl
def tierce_passes() -> list[Entry]:
    return _entries(
        ("cpu-narrow-contractions", "Give contractions 16-bit inputs", "schedule.narrowing:narrow_contractions"),
        ("cpu-prepare", "Expand DMA, and let other plugins lower their ops", "prepare:prepare"),
        ("cpu-tile-and-fuse", "Tile groups of ops for threads and caches", "schedule.tiling:tile_and_fuse"),
        ("cpu-pack", "Copy the operands of contractions into panels", "schedule.packing:pack"),
        ("cpu-outline-kernels", "Make each group a function, and share equal ones", "schedule.kernels:outline_kernels"),
        (
            "cpu-place-temporaries",
            "Allocate a tile's temporaries once a task",
            "schedule.temporaries:place_temporaries",
        ),
        ("cpu-vectorize", "Make generics loops over register tiles", "schedule.vectorization:vectorize"),
        ("cpu-rename-definitions", "Rename symbols that the C library has too", "lower.renaming:rename_definitions"),
        ("cpu-outline-tasks", "Make parallel loops functions of a range of tasks", "lower.outline:outline_tasks"),
        ("cpu-bound-stack", "Keep allocas and recursion from overflowing the stack", "lower.stack:bound_stack"),
        ("cpu-lower-assertions", "Make failed assertions call the runtime", "lower.assertions:lower_assertions"),
        ("cpu-dispatch-tasks", "Run outlined tasks on the thread pool", "lower.dispatch:dispatch_tasks"),
    )
