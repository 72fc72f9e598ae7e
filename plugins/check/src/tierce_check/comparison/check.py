"""A program and a pipeline or back end in; nothing out if results are kept, or else the first pass that changes them.

The interpreter's run of the program as written is the reference. IR that the interpreter cannot run, such as a
function of the llvm dialect, whose arrays are pointers, runs on the `cpu` back end.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import tierce
from tierce import Error, plugins
from tierce.backend import PREPARE, EntryPoint, Options, find_backend, find_function
from tierce.backend.arguments import written_positions
from tierce.backend.compilation import pipelines_for, run_passes
from tierce.backend.pickling import Recipe
from tierce.builtin import Module
from tierce.pipeline.lowering import lower_for
from tierce_check.comparison import inputs
from tierce_check.comparison.differences import Difference, difference
from tierce_check.comparison.findings import Finding
from tierce_check.comparison.outcomes import Outcome, observe
from tierce_check.comparison.stages import Stage, record

_FORKABLE = ("interp", "cpu")
"""A device's driver does not survive a fork, so other back ends run in this process."""
_MOST_SUSPECTS_NAMED = 12


class Trial(NamedTuple):
    arguments: Sequence[Any]
    wanted: Outcome


class Inconclusive(Error):
    """The program gives no result to compare with."""


class Check:
    """A program, and what it gives on some inputs, to compare pipelines and back ends with.

    Without `arguments` it draws up to `trials` seeded lists on which the program does not fault. Each run gets
    `seconds` of processor time in a forked process, or with None runs in this one. `options` are `tierce.compile`'s.
    """

    def __init__(
        self,
        program: str | Module,
        entry: str = "main",
        arguments: Sequence[Any] | None = None,
        *,
        sizes: Sequence[int] = (),
        seed: int = 0,
        trials: int = 3,
        tolerance: float | None = None,
        seconds: float | None = 300,
        may_fault: bool = False,
        **options: Any,
    ) -> None:
        self.module = program.clone() if isinstance(program, Module) else tierce.parse(program)
        function = find_function(self.module, entry)
        function.sym_visibility = None  # so that no pass drops it
        self.entry = EntryPoint(entry, function.signature, {}, function.location)
        self.tolerance, self.seconds, self.options = tolerance, seconds, options
        self.trials: list[Trial] = []
        faults = []
        for each in inputs.candidates(function, sizes, seed) if arguments is None else [arguments]:
            outcome = self._evaluate(self.module, each, natively=True)
            if outcome is None:
                raise Inconclusive(f"neither interp nor cpu can run @{entry}", function.location)
            if not outcome.fault or (may_fault and not outcome.crashed):
                self.trials.append(Trial(each, outcome))
            else:
                faults.append(outcome.fault)
            if len(self.trials) == trials or outcome.crashed:
                break
        if not self.trials:
            advice = "; give it inputs or sizes that suit it" * (arguments is None and bool(function.signature.inputs))
            raise Inconclusive(f"before any pass, @{entry} {faults[-1]}{advice}")

    def pipeline(self, pipeline: str) -> Finding | None:
        """Whether running these passes keeps the results. An error of a pass's own is raised."""
        tierce.run_pipeline(module := self.module.clone(), pipeline)
        if str(module) == str(self.module):
            return None
        for arguments, wanted in self.trials:
            found = self._evaluate(module, arguments, natively=True)
            if found is None:
                raise Inconclusive(f"neither interp nor cpu can run the @{self.entry.name} that the passes leave")
            if differs := difference(wanted, found, self.tolerance):
                stages = record(lambda: tierce.run_pipeline(self.module.clone(), pipeline))
                return self._blame(stages, Trial(arguments, wanted), found, differs, None)
        return None

    def backend(self, name: str, constants: Collection[int] = ()) -> Finding | None:
        """Whether a back end gives the same results, with the arguments at the positions `constants` bound."""
        function = None
        for arguments, wanted in self.trials:
            bound = {position: arguments[position] for position in constants}
            if function is None or bound or name not in _FORKABLE or self.seconds is None:  # for fresh globals
                function = self._compile(name, bound)
            found = self._observe(function, name, arguments, bound)
            if differs := difference(wanted, found, self.tolerance):
                recipe = Recipe(self.module, name, self.entry.name, bound, Options(**self.options))
                stages = record(partial(run_passes, recipe))
                return self._blame(stages, Trial(arguments, wanted), found, differs, name)
        return None

    def unjudged(self) -> list[str]:
        """Plugins' ops that interp does not evaluate here, so that the reference itself comes of their lowering."""
        interpreter, lowered = find_backend("interp"), self.module.clone()
        lower_for(lowered, "interp", interpreter.keeps)
        left = {op.name for op in lowered.walk()}
        added = {name for name, listed in plugins.listing("dialects").items() if not plugins.is_ours(listed.plugin)}
        return sorted({op.name for op in self.module.walk() if op.name.partition(".")[0] in added} - left)

    def _compile(self, backend: str, constants: Mapping[int, Any]) -> Callable[..., Any]:
        return tierce.compile(self.module, backend, self.entry.name, constants, **self.options)

    def _observe(
        self, function: Callable[..., Any], backend: str, arguments: Sequence[Any], bound: Collection[int] = ()
    ) -> Outcome:
        seconds = self.seconds if backend in _FORKABLE else None
        return observe(function, arguments, written_positions(self.entry.signature), bound, seconds)

    def _evaluate(self, module: Module, arguments: Sequence[Any], natively: bool) -> Outcome | None:
        """What a module gives, or None if it cannot be run."""
        name = self.entry.name
        options = Options(shared_libs=tuple(self.options.get("shared_libs", ())), strict_fp=self.tolerance == 0)
        try:
            function = find_function(module, name)
        except Error as error:
            return Outcome({}, fault=f"cannot be called: {error.message}")
        if PREPARE in function.attributes:
            return None
        interpreter = find_backend("interp")
        lower_for(module := module.clone(), "interp", interpreter.keeps)
        if function.name != "llvm.func" and len(function.signature.inputs) == len(arguments):
            entry = self.entry._replace(signature=function.signature)
            outcome = self._observe(interpreter.load(module, entry, options), "interp", arguments)
            if not outcome.unsupported:
                return outcome
        if not natively:
            return None
        try:
            # The signature stays the user's, as that of a lowered function no longer says what its arrays are.
            cpu, module, options = find_backend("cpu"), module.clone(), options._replace(strict_fp=True)
            tierce.run_pipeline(module, pipelines_for(module, "cpu", name, options)[-1], verify_each=False)
            return self._observe(cpu.load(module, self.entry, options), "cpu", arguments)
        except Error:
            return None

    def _blame(
        self,
        stages: Iterable[Stage],
        trial: Trial,
        observed: Outcome,
        final: Difference,
        backend: str | None,
    ) -> Finding:
        """Run the IR after each pass until it differs. A stage that cannot be run stays a suspect."""
        arguments, wanted = trial
        good = last = str(self.module)
        suspects: list[Stage] = []
        for stage in stages:
            if (text := str(stage.module)) == last:
                continue
            last = text
            suspects.append(stage)
            try:
                tierce.verify(stage.module)
                found = self._evaluate(stage.module, arguments, natively=backend is None)
            except Error as error:
                found = Outcome({}, fault=f"is invalid: {error.message}")
            if found is None:
                continue
            if differs := difference(wanted, found, self.tolerance):
                if backend and not (found.fault or observed.fault) and difference(observed, found, self.tolerance):
                    continue  # interp differs from both, as on kernels for a device with subgroups of another size
                final, backend = differs, None
                break
            good, suspects = text, []
        names = tuple(stage.name for stage in suspects)
        return Finding(names, _name_suspects(suspects, backend), final, arguments, good, last)


def _name_suspects(suspects: Sequence[Stage], backend: str | None) -> str:
    """`backend` is one whose loader may be to blame too."""
    if len(suspects) == 1 and not backend:
        return suspects[0].where
    places = [f"'{stage.name}'" for stage in suspects[:_MOST_SUSPECTS_NAMED]]
    if backend:
        places.append(f"the loader of {backend}")
    return " or ".join(places) or "a pass that does not always do the same"
