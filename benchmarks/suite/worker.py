"""One implementation in a process of its own: requests to build, check and time a problem in, answers out."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from benchmarks.implementations import IMPLEMENTATIONS
from benchmarks.implementations.program import Program
from benchmarks.measuring.accuracy import TOLERANCE, TOLERANCES, relative_error, require_within
from benchmarks.measuring.processes import Remote
from benchmarks.measuring.timing import ROUND_SECONDS, median_seconds, take_turns, wait_until_idle
from benchmarks.problems import Problem
from benchmarks.suite.results import Checked
from benchmarks.workloads.operators import Array
from tierce_cpu.bench.inputs import aligned

_TUNING_ROUNDS = 3


class _Candidate(NamedTuple):
    checked: Checked
    program: Program
    results: list[Array]


def _try_setting(
    setting: str, build: Callable[[], Program], expected: Sequence[Array] | None, tolerance: float
) -> _Candidate:
    start = time.perf_counter()
    program = build()
    returned = program.call()
    seconds = program.compile_seconds or time.perf_counter() - start
    results, error = program.results(returned), 0.0
    if expected is not None:
        # The timed calls are later ones, which may meet scratch memory that is not fresh.
        again = program.results(program.call())
        error = max(relative_error(results, expected), relative_error(again, expected))
    require_within(tolerance, error)
    return _Candidate(Checked(setting, error, seconds, **program.survey()), program, results)


def _time_briefly(program: Program) -> float:
    wait_until_idle()
    return median_seconds(program.call, ROUND_SECONDS / _TUNING_ROUNDS)


class _Server:
    """The worker's side. It holds the program that was last prepared."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._implementation = IMPLEMENTATIONS[name]
        self._program: Program | None = None

    def evaluate(self, problem: Problem) -> list[Array]:
        return next(self._working_settings(problem, None)).results

    def prepare(self, problem: Problem, expected: Sequence[Array], tune: bool) -> Checked:
        """Keeps the fastest setting that gives the right results, or without `tune` the first."""
        self._program = None
        working = self._working_settings(problem, expected)
        best, *others = working if tune else [next(working)]
        if others:
            timers = {each.checked.setting: partial(_time_briefly, each.program) for each in (best, *others)}
            times = take_turns(timers, _TUNING_ROUNDS)
            best = min(best, *others, key=lambda each: min(times[each.checked.setting]))
        self._program = best.program
        return best.checked

    def time(self) -> float:
        assert self._program
        return median_seconds(self._program.call)

    def _working_settings(self, problem: Problem, expected: Sequence[Array] | None) -> Iterator[_Candidate]:
        """Yields each setting that runs and is right. If none does, raises what the last one met."""
        problem = replace(problem, arguments=[aligned(value) for value in problem.arguments])
        settings = self._implementation.settings(problem)
        tolerance = TOLERANCES[problem.precision] if self._name == "tierce" else TOLERANCE
        failures = []
        for setting, build in settings.items():
            try:
                candidate = _try_setting(setting, build, expected, tolerance)
            except Exception as failure:
                failures.append(failure)
            else:
                yield candidate
        if len(failures) == len(settings):
            raise failures[-1]


class Worker(Remote):
    """The caller's side."""

    def __init__(self, name: str) -> None:
        super().__init__(partial(_Server, name))

    def evaluate(self, problem: Problem) -> list[Array]:
        results: list[Array] = self.ask("evaluate", problem)
        return results

    def prepare(self, problem: Problem, expected: Sequence[Array], tune: bool) -> Checked:
        checked: Checked = self.ask("prepare", problem, expected, tune)
        return checked

    def time(self) -> float:
        return float(self.ask("time"))
