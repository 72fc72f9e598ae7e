"""A program in, a function out: checks the options, looks in the cache, runs the back end's pipeline and loads."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from tierce import plugins
from tierce.backend.pickling import Recipe, with_recipe
from tierce.backend.progress import Progress
from tierce.backend.protocol import CONSTANT_ARGUMENT, CachingBackend, EntryPoint, Options, find_backend, find_function
from tierce.builtin import Module
from tierce.bulk import bulk_work
from tierce.diagnostics import Error, watch_remarks
from tierce.ir import DenseArrayAttr, i64
from tierce.pipeline.lowering import lower_for, naming_absent_lowerings
from tierce.pipeline.manager import run_pipeline
from tierce.text.files import parse
from tierce.verifier import verify

if TYPE_CHECKING:
    from tierce.backend.cache.programs import Slot


def compile(
    program: str | Module,
    backend: str = "cpu",
    entry: str = "main",
    constants: Mapping[int, Any] | None = None,
    *,
    strict_fp: bool = False,
    unchecked: bool = False,
    threads: int | None = None,
    cpu: str | None = None,
    shared_libs: Sequence[str] = (),
    device: int | str | None = None,
    precision: Literal["f32", "bf16"] = "f32",
    pipeline: str | None = None,
    keep_constants: bool = False,
) -> Callable[..., Any]:
    """A function that runs `entry` on a back end. A module that is passed is not changed.

    `constants` binds arguments by position, and is copied. The function takes the other arguments in order,
    as numpy arrays, DLPack objects or scalars, and returns None, one result or a tuple.

    It can be pickled. If the constants are over 16 MiB, that needs `keep_constants`, as it takes a second copy.
    """
    for name, given in (("backend", backend), ("entry", entry), ("cpu", cpu or "")):
        if not isinstance(given, str):
            raise Error(f"{name} must be a name, not a {type(given).__name__}")
    if constants is not None and not isinstance(constants, Mapping):
        raise Error(
            f"constants must map positions to values, as {{1: weights}} does, not be a {type(constants).__name__}"
        )
    libraries = [shared_libs] if isinstance(shared_libs, str | os.PathLike) else shared_libs or ()
    if threads is not None and not (isinstance(threads, Integral) and threads >= 1):
        raise Error(f"threads must be at least 1, not {threads!r}")
    if precision not in ("f32", "bf16"):
        raise Error(f"precision must be 'f32' or 'bf16', not {precision!r}")
    options = Options(
        strict_fp=strict_fp,
        unchecked=unchecked,
        threads=threads and int(threads),
        cpu=cpu,
        shared_libs=tuple(map(os.fspath, libraries)),
        device=device,
        precision=precision,
        pipeline=pipeline,
    )
    with bulk_work():
        if isinstance(program, Module):
            verify(program)
            program = program.clone()
        recipe = Recipe(program, backend, entry, constants or {}, options)
        with naming_absent_lowerings():
            function, entry_point = _compile(recipe)
    return with_recipe(function, recipe._replace(constants=entry_point.constants), keep_constants)


def _compile(recipe: Recipe) -> tuple[Callable[..., Any], EntryPoint]:
    backend, options = find_backend(recipe.backend), recipe.options
    backend.find_device(options.device)
    progress = Progress(f"Compiling @{recipe.entry}")
    if not isinstance(backend, CachingBackend):
        with progress.shown():
            module, entry, _ = _lower(recipe, progress)
            private = {position: value.copy(order="C") for position, value in entry.constants.items()}
            return backend.load(module, entry._replace(constants=private), options), entry
    slot = _slot(recipe, backend)
    if slot and (found := slot.find()):
        artifact, kept = found
        entry = _bind(kept, recipe.constants)
        if all(value.shape == kept.constants[position] for position, value in entry.constants.items()):
            return backend.link(artifact, entry, options), entry
    with progress.shown():
        module, entry, is_repeatable = _lower(recipe, progress)
        artifact = backend.build(module, entry, options)
    if slot and is_repeatable:
        slot.keep(artifact, entry)
    return backend.link(artifact, entry, options), entry


def _slot(recipe: Recipe, backend: CachingBackend) -> Slot | None:
    """The program's place in the compile cache, if it can have one."""
    from tierce.backend.cache import programs

    if not isinstance(recipe.program, str | Module) or not programs.is_usable():
        return None
    shapes = sorted(map(repr, programs.shapes_of(recipe.constants).items()))
    settings = (recipe.backend, backend.identity(recipe.options), recipe.entry, shapes, recipe.options)
    return programs.Slot(recipe.program, settings)


class _Lowered(NamedTuple):
    module: Module
    entry: EntryPoint
    is_repeatable: bool
    """Whether a later compile would lose nothing, such as a remark, by skipping the passes."""


def _lower(recipe: Recipe, progress: Progress) -> _Lowered:
    """Run the back end's pipeline on a copy of the program."""
    program, backend, name, constants, options = recipe
    effects: list[object] = []

    def on_remark() -> None:
        progress.stop()
        effects.append(True)

    with watch_remarks(on_remark):
        module = program.clone() if isinstance(program, Module) else parse(program)
        find_function(module, name).sym_visibility = None  # so that no pass drops it
        effects += plugins.manager().hook.tierce_before_compile(module=module, options=options)
        function = find_function(module, name)
        entry = _bind(EntryPoint(name, function.signature, {}, function.location), constants)
        for position, value in entry.constants.items():
            function.set_argument_attribute(position, CONSTANT_ARGUMENT, DenseArrayAttr(i64, value.shape))
        if options.pipeline is None:
            run_pipeline(module, pipelines_for(module, backend, name, options)[-1], verify_each=False)
        else:
            run_pipeline(module, options.pipeline)
    progress.step = "generating code"
    return _Lowered(module, entry, not any(effects))


def run_passes(recipe: Recipe) -> Module:
    """What a back end's loader would be given. It is for tools that watch the passes."""
    return _lower(recipe, Progress(recipe.entry)).module


def pipelines_for(module: Module, backend: str, entry: str, options: Options) -> list[str]:
    """Run the lowerings that plugins have for the module's ops. Gives those and, last, the back end's own pipeline."""
    target = find_backend(backend)
    return [*lower_for(module, backend, target.keeps), target.pipeline(entry, options)]


def _bind(entry: EntryPoint, constants: Mapping[int, Any]) -> EntryPoint:
    bound: dict[int, Any] = {}
    count = len(entry.signature.inputs)
    for position, value in constants.items():
        from tierce.backend.arguments import check_argument

        if not isinstance(position, Integral) or not 0 <= position < count:
            raise Error(f"constants names argument {position!r}, but @{entry.name} has {count}", entry.location)
        bound[int(position)] = check_argument(entry, int(position), value)
    return entry._replace(constants=bound)
