"""What the CPU's bench and a device's share: a way to load a problem in, its `Row` out."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from benchmarks.measuring.failures import describe
from benchmarks.problems import Problem
from benchmarks.suite.results import Row
from benchmarks.workloads.operators import Array


class Bench(ABC):
    def measure(self, name: str, load: Callable[[], Problem]) -> Row:
        try:
            problem = load()
            reference, expected = self._reference(problem)
        except Exception as error:  # a corpus brings its own inputs.py, which may raise anything
            return Row(name, failure=describe(error))
        row = Row(name, reference, *problem.counts() or (None, None))
        self._fill(row, problem, expected)
        return row

    @abstractmethod
    def _reference(self, problem: Problem) -> tuple[str, list[Array]]:
        """What the results are checked against, by name, and its results."""

    @abstractmethod
    def _fill(self, row: Row, problem: Problem, expected: list[Array]) -> None:
        """Check and time each implementation."""
