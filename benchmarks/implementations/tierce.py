"""tierce with its defaults, which also reports its warm compile and its memory."""

import os
from collections.abc import Callable
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import tierce
from benchmarks.implementations.program import Program, Settings
from benchmarks.measuring.timing import seconds_of
from benchmarks.problems import Problem


def compile(problem: Problem, backend: str, cache: str = "off") -> Callable[..., Any]:
    with patch.dict(os.environ, TIERCE_CACHE=cache):
        return tierce.compile(problem.tierce_text, backend, constants=problem.constants, precision=problem.precision)


def settings(backend: str, problem: Problem) -> Settings:
    def prepare(cache: str) -> Callable[[], Any]:
        return partial(compile(problem, backend, cache), *problem.inputs)

    def survey(folder: TemporaryDirectory[str]) -> dict[str, Any]:
        from benchmarks.measuring import memory

        with folder as cache:
            found: dict[str, Any] = {"cached_compile_seconds": seconds_of(lambda: prepare(cache)())}
            if problem.onnx:
                found["working_bytes"] = memory.peak_working_bytes(partial(prepare, cache))
                found["live_bytes"] = memory.largest_live_bytes(problem.text, problem.constant_positions)
        return found

    def build() -> Program:
        if backend != "cpu":
            return Program(prepare("off"))
        folder = TemporaryDirectory()  # it is empty, so this compile is a cold one
        return Program(prepare(folder.name), survey=partial(survey, folder))

    return {"defaults": build}
