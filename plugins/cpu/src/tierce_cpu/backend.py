"""The `cpu` back end and the `llvm-ir` target."""

from __future__ import annotations

import platform
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

from tierce import Error, run_pipeline
from tierce.backend import Artifact, CachingBackend, EntryPoint, Options
from tierce.backend.pickling import Picklable
from tierce.builtin import Module
from tierce_cpu.jit.program import Program
from tierce_cpu.pipeline import spell_options

if TYPE_CHECKING:
    from tierce_cpu.machine import Machine


class Function(Picklable, partial[Any]):
    """A compiled function. It is a `partial` because calling one of those runs no Python."""

    unit: bytes
    machine: Machine

    def llvm_ir(self) -> str:
        """The LLVM IR after optimisation."""
        from tierce_cpu.jit.codegen import Unit, optimised_ir

        return optimised_ir(Unit.from_bytes(self.unit), self.machine)

    def assembly(self) -> str:
        from tierce_cpu.jit.codegen import Unit, assembly

        return assembly(Unit.from_bytes(self.unit), self.machine)

    def __repr__(self) -> str:
        return f"<function compiled for {self.machine.cpu}>"


class CPU(CachingBackend):
    def unavailable(self) -> str | None:
        if sys.platform != "linux":
            return f"its runtime needs Linux, and this is {sys.platform}"
        if platform.machine() not in ("x86_64", "aarch64") or sys.maxsize < 2**32:
            return f"it needs a 64-bit x86 or Arm process, and this machine is {platform.machine()}"
        return None

    def devices(self) -> list[str]:
        from tierce_cpu.machine import describe
        from tierce_cpu.runtime.cpus import usable_cpus

        return [f"{describe(None).cpu}, {usable_cpus()} threads"]

    def pipeline(self, entry: str, options: Options) -> str:
        spelled = spell_options(entry, _checked(options.cpu), options.strict_fp, options.unchecked, options.precision)
        return f"cpu-pipeline{spelled}"

    def identity(self, options: Options) -> str:
        import llvmlite

        from tierce_cpu.machine import describe
        from tierce_cpu.runtime.table import python_signatures

        llvm = llvmlite.__version__, llvmlite.binding.llvm_version_info
        return repr((describe(options.cpu), describe(None), llvm, python_signatures()))

    def build(self, module: Module, entry: EntryPoint, options: Options) -> Artifact:
        from tierce_cpu.jit.build import build_program
        from tierce_cpu.machine import describe

        machine = describe(options.cpu)
        return build_program(module, entry, machine, _within_host(machine)).to_artifact()

    def link(self, artifact: Artifact, entry: EntryPoint, options: Options) -> Callable[..., Any]:
        from tierce_cpu.jit.loader import load
        from tierce_cpu.machine import describe

        machine, program = describe(options.cpu), Program.from_artifact(artifact)
        if program.code:
            function = Function(load(program, entry, options))
        else:
            message = f"@{entry.name} was compiled for {machine.cpu}, which has features that this machine lacks"
            function = Function(_refuse, message)
        function.unit, function.machine = program.unit, machine
        return function


def _checked(cpu: str | None) -> str:
    """A processor's name for a pipeline's text, once it is known to be one."""
    from tierce_cpu.machine import describe

    describe(cpu)
    return cpu or ""


def _refuse(message: str, *given: Any, **named: Any) -> NoReturn:
    raise Error(message)


def _within_host(machine: Machine) -> Machine | None:
    """The machine less any extension that the host lacks, or None if it lacks what the schedule relied on."""
    from tierce_cpu.machine import describe

    host = describe(None)
    if machine.triple != host.triple or machine.vector_bytes > host.vector_bytes or machine.has_fma > host.has_fma:
        return None
    if machine.has_bf16 > host.has_bf16:
        return None
    absent = [feature for feature in host.features.split(",") if feature.startswith("-")]
    return machine if machine.features else machine._replace(features=",".join(absent))


def to_llvm_ir(module: Module, chip: str | None) -> str:
    """The IR of a module at any level, as LLVM is given it."""
    from tierce_cpu.jit.codegen import data_layout
    from tierce_cpu.machine import describe
    from tierce_llvm.export import export

    machine = describe(chip)
    run_pipeline(module, f"cpu-pipeline{spell_options(cpu=_checked(chip))}", verify_each=False)
    return export(module, triple=machine.triple, data_layout=data_layout(machine))
