"""The base of the generators: a seed in; random choices, and the lines and arguments that follow from them, out."""

import random
from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np

from tierce_check.programs.program import Program
from tierce_check.programs.spelling import Typed, spell_function


class Writer:
    """Writes the body of a function, a line at a time."""

    def __init__(self, seed: int) -> None:
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.lines: list[str] = []
        self._parameters: list[Typed] = []
        self._arguments: list[Any] = []
        self._names = count()

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def name(self) -> str:
        return f"%v{next(self._names)}"

    def emit(self, op: str) -> str:
        """Write an op with one result, and give its name."""
        self.lines.append(f"{(name := self.name())} = {op}")
        return name

    def emit_several(self, op: str, results: int) -> list[str]:
        self.lines.append(f"{(name := self.name())}:{results} = {op}")
        return [f"{name}#{number}" for number in range(results)]

    def take(self, type: str, value: Any) -> str:
        """Add an argument to @main."""
        self._parameters.append((name := self.name(), type))
        self._arguments.append(value)
        return name

    def finish(self, results: Sequence[Typed]) -> Program:
        text = spell_function("main", self._parameters, self.lines, results)
        return Program(text, self._arguments, [type for _, type in self._parameters], [type for _, type in results])
