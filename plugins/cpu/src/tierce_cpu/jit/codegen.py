"""LLVM IR text in; optimised IR, assembly or object code out."""

import json
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from llvmlite import binding

from tierce import Error
from tierce_cpu.machine import Machine
from tierce_cpu.runtime.linker import target_machine

_LEAN = (
    "global_dead_code_eliminate", "always_inliner", "dead_arg_elimination", "sroa", "simplify_cfg",
    "instruction_combine", "loop_rotate", "simplify_cfg",
)  # fmt: skip
"""All that scheduled kernels gain from: the code generator itself merges and hoists what they repeat."""
_FLUSHING = ("-avx512bf16", "-avxneconvert")
"""With these LLVM rounds to bf16 by an instruction that turns subnormals into zeros."""


class Unit(NamedTuple):
    """A program, and how hard LLVM should work on it."""

    text: str
    exported: frozenset[str]
    cold: frozenset[str]
    """Functions to compile as quickly as possible."""
    scheduled: frozenset[str]
    """Kernels that are already vectorised and unrolled."""
    plain: frozenset[str]
    """Functions whose loops are left for LLVM to vectorise and unroll."""
    may_abort: bool = False
    """Whether it holds what LLVM would answer by ending the process, such as an instruction of another chip."""

    def to_bytes(self) -> bytes:
        return zlib.compress(json.dumps([self.text, *map(sorted, self[1:-1]), self.may_abort]).encode(), 1)

    @staticmethod
    def from_bytes(data: bytes) -> "Unit":
        text, exported, cold, scheduled, plain, may_abort = json.loads(zlib.decompress(data))
        return Unit(text, frozenset(exported), frozenset(cold), frozenset(scheduled), frozenset(plain), may_abort)


def _generator(machine: Machine, unit: Unit) -> Any:
    # The schedule's dot products need the feature, and its conversions are spelled out in integers anyway.
    avoids_flushing = machine.triple.startswith("x86") and not (machine.has_bf16 and "dpbf16ps" in unit.text)
    features = [machine.features, *(_FLUSHING if avoids_flushing else ())]
    return target_machine(machine.triple, machine.cpu, ",".join(filter(None, features)))


def data_layout(machine: Machine) -> str:
    with target_machine(machine.triple) as generator:
        return str(generator.target_data)


@contextmanager
def _optimised(unit: Unit, machine: Machine) -> Iterator[tuple[Any, Any]]:
    # Types and constants live as long as their context, so each program has its own.
    with (
        binding.create_context() as context,
        _generator(machine, unit) as generator,
    ):
        try:
            module = binding.parse_assembly(unit.text, context)
        except RuntimeError as error:
            raise Error(f"LLVM cannot read the program: {error}") from None
        with module:
            try:
                module.verify()
            except RuntimeError as error:
                raise Error(f"LLVM refuses the program: {error}") from None
            _optimise(module, generator, unit)
            yield module, generator


def _definitions(module: Any) -> list[Any]:
    symbols = (*module.functions, *module.global_variables)
    return [symbol for symbol in symbols if not (symbol.is_declaration or symbol.name.startswith("llvm."))]


def _exempt(module: Any, names: frozenset[str]) -> None:
    """Keep LLVM's optimisations off some functions."""
    for function in map(module.get_function, names):
        function.add_function_attribute("noinline")
        function.add_function_attribute("optnone")


def _optimise(module: Any, generator: Any, unit: Unit) -> None:
    _exempt(module, unit.cold)
    if unit.plain and unit.scheduled:
        _optimise_plain_part(module, generator, unit)
    for symbol in _definitions(module):
        if symbol.name not in unit.exported:
            symbol.visibility, symbol.linkage = "default", "internal"
    _run_passes(module, generator, None if unit.plain and not unit.scheduled else _LEAN)


def _optimise_plain_part(module: Any, generator: Any, unit: Unit) -> None:
    """Optimise the plain functions in a copy of the module that only borrows the rest, and link them back."""
    part = module.clone()
    _exempt(part, unit.scheduled - unit.cold)
    for each, owns_plain in ((part, True), (module, False)):
        for symbol in _definitions(each):
            symbol.visibility = "default"
            symbol.linkage = "external" if (symbol.name in unit.plain) == owns_plain else "available_externally"
    _run_passes(part, generator, ["global_dead_code_eliminate"])
    _run_passes(part, generator, None)
    module.link_in(part)


def _run_passes(module: Any, generator: Any, names: Sequence[str] | None) -> None:
    """Run the passes that are named, or else all of -O3."""
    tuning = binding.create_pipeline_tuning_options(3)
    tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_interleaving = tuning.loop_unrolling = True
    with tuning, binding.create_pass_builder(generator, tuning) as builder:
        passes = binding.create_new_module_pass_manager() if names else builder.getModulePassManager()
        for name in names or ():
            getattr(passes, f"add_{name}_pass")()
        passes.run(module, builder)
        # llvmlite's `close` finds another base class's `_dispose` first, and so frees nothing.
        binding.newpassmanagers.NewPassManager._dispose(passes)
        passes.detach()


def optimised_ir(unit: Unit, machine: Machine) -> str:
    with _optimised(unit, machine) as (module, _):
        return str(module)


class Abort(Error):
    """LLVM gave up, in a process that it could end without harm."""


def _emit(unit: Unit, machine: Machine, form: str) -> Any:
    def emit() -> Any:
        with _optimised(unit, machine) as (module, generator):
            return getattr(generator, f"emit_{form}")(module)

    def attempt() -> tuple[Any, str | None]:
        try:
            return emit(), None
        except Error as error:
            return None, error.message

    if not unit.may_abort:
        return emit()
    from tierce.isolation import isolated

    with binding.ffi.lib._lock:  # so that no other thread is inside LLVM when the process forks
        ending = isolated(attempt)
    code, refusal = ending.value or (None, None)
    if refusal:
        raise Error(refusal)
    if ending.death or "error:" in ending.errors:
        said = re.search(r"(?:ERROR|error): (.*)", ending.errors)
        raise Abort(f"LLVM cannot compile this for {machine.cpu}: {said[1] if said else f'it {ending.death}'}")
    return code


def assembly(unit: Unit, machine: Machine) -> str:
    return str(_emit(unit, machine, "assembly"))


def object_code(unit: Unit, machine: Machine) -> bytes:
    return bytes(_emit(unit, machine, "object"))
