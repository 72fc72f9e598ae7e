"""IREE on the same MLIR, in four settings."""

from functools import cache, partial
from typing import Any

from benchmarks.implementations.artefacts import artefact_path, first_duration
from benchmarks.implementations.program import Program, Settings
from benchmarks.problems import Problem
from benchmarks.problems.signature import with_constants
from benchmarks.workloads.operators import Array
from tierce_cpu.runtime.cpus import usable_cpus

_STACK_BYTES = 2 << 20


@cache
def _device(driver: str) -> Any:
    from iree import runtime

    runtime.flags.parse_flags(
        f"--task_topology_group_count={usable_cpus()}",
        f"--task_worker_stack_size={_STACK_BYTES}",
    )
    return runtime.get_driver(driver).create_default_device(allocators=["caching"])


def settings(problem: Problem) -> Settings:
    from iree import compiler, runtime

    text = with_constants(problem.text, problem.constants)

    @cache
    def compiled(data_tiling: bool) -> tuple[bytes, float]:
        flags = [
            "--iree-hal-target-device=local",
            "--iree-hal-local-target-device-backends=llvm-cpu",
            "--iree-llvmcpu-target-cpu=host",
            "--iree-opt-level=O3",
            # The default limit refuses transformers.
            f"--iree-llvmcpu-stack-allocation-limit={_STACK_BYTES // 2}",
            "--iree-input-demote-f64-to-f32=false",
            f"--iree-opt-data-tiling={str(data_tiling).lower()}",
        ]
        path = artefact_path("iree-base-compiler", *flags, text)
        action = partial(compiler.compile_str, text, extra_args=flags, output_file=str(path))
        seconds = first_duration(path, action)
        return path.read_bytes(), seconds

    def build(data_tiling: bool, driver: str) -> Program:
        binary, seconds = compiled(data_tiling)
        instance, device = runtime.VmInstance(), _device(driver)
        module = runtime.VmModule.copy_buffer(instance, binary)
        context = runtime.VmContext(instance, [runtime.create_hal_module(instance, device), module])
        main = module.lookup_function("main")
        inputs = runtime.VmVariantList(len(problem.inputs))
        for value in problem.inputs:
            inputs.push_ref(runtime.asdevicearray(device, value)._buffer_view)

        # The bare VM call: IREE's usual Python wrapper adds more than a small kernel takes.
        def call() -> Any:
            outputs = runtime.VmVariantList(1)
            context.invoke(main, inputs, outputs)
            return outputs

        def results(outputs: Any) -> list[Array]:
            views = (outputs.get_as_object(i, runtime.HalBufferView) for i in range(len(outputs)))
            return [runtime.DeviceArray(device, view).to_host().copy() for view in views]

        return Program(call, results, seconds)

    return {
        f"{'with' if data_tiling else 'no'} data tiling, {driver}": partial(build, data_tiling, driver)
        for data_tiling in (True, False)
        for driver in ("local-task", "local-sync")
    }
