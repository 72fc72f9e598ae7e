"""A problem and the implementations to compare in, one `Row` out, checked and timed on the CPU."""

from collections.abc import Sequence

from benchmarks.implementations import IMPLEMENTATIONS
from benchmarks.measuring.failures import Failure
from benchmarks.problems import Problem
from benchmarks.suite.bench import Bench
from benchmarks.suite.results import Cell, Row
from benchmarks.suite.worker import Worker
from benchmarks.workloads.operators import Array


class CpuBench(Bench):
    """Owns the workers. With no rounds it only checks."""

    def __init__(self, names: Sequence[str], rounds: int) -> None:
        self._names = names
        self._rounds = rounds
        self._workers = {name: Worker(name) for name in IMPLEMENTATIONS}

    def close(self) -> None:
        for worker in self._workers.values():
            worker.close()

    def _fill(self, row: Row, problem: Problem, expected: list[Array]) -> None:
        row.cells = {name: Cell() for name in self._names if IMPLEMENTATIONS[name].accepts(problem)}

        for name, cell in row.cells.items():
            try:
                cell.checked = self._workers[name].prepare(problem, expected, tune=self._rounds > 0)
            except Failure as failure:
                cell.failure = str(failure)
        row.time({name: self._workers[name].time for name in row.cells}, self._rounds)

    def _reference(self, problem: Problem) -> tuple[str, list[Array]]:
        if problem.request:
            return "numpy", problem.numpy_reference()
        reasons = []
        for name in ["onnxruntime"] if problem.onnx else ["iree", "interp"]:
            implementation = IMPLEMENTATIONS[name]
            if not implementation.version:
                reasons.append(f"install {' and '.join(implementation.distributions)}")
                continue
            try:
                return name, self._workers[name].evaluate(problem)
            except Failure as failure:
                reasons.append(f"{name}: {failure}")
        raise Failure(f"no reference: {'; '.join(reasons)}")
