"""What a run of the suite finds: a `Row` for each problem, with a `Cell` for each implementation."""

import statistics
from collections.abc import Mapping
from dataclasses import dataclass, field

from benchmarks.measuring.failures import describe
from benchmarks.measuring.timing import Timer


@dataclass(frozen=True)
class Checked:
    """An implementation that gave the right results, and what it took to get them."""

    setting: str
    relative_error: float
    compile_seconds: float
    cached_compile_seconds: float | None = None
    working_bytes: int | None = None
    live_bytes: int | None = None
    """The largest set of live tensors, to compare `working_bytes` with."""


@dataclass
class Cell:
    checked: Checked | None = None
    failure: str | None = None
    rounds: list[float] = field(default_factory=list)
    seconds: float | None = None
    """The median of `rounds`."""


@dataclass
class Row:
    name: str
    reference: str | None = None
    flops: int | None = None
    bytes: int | None = None
    cells: dict[str, Cell] = field(default_factory=dict)
    """By implementation. One that has no equivalent of the problem has no cell."""
    failure: str | None = None
    """Why there is no problem to run, or no reference for it."""

    def failures(self) -> dict[str, str]:
        causes = {self.name: self.failure} | {f"{self.name}, {by}": cell.failure for by, cell in self.cells.items()}
        return {where: cause for where, cause in causes.items() if cause}

    def seconds(self, implementation: str) -> float | None:
        return self.cells.get(implementation, Cell()).seconds

    def time(self, timers: Mapping[str, Timer], rounds: int) -> None:
        """The implementations take turns. One that fails drops out, and has no time."""
        for _ in range(rounds):
            for name, timer in timers.items():
                cell = self.cells[name]
                try:
                    if not cell.failure:
                        cell.rounds.append(timer())
                except Exception as error:
                    cell.failure = describe(error)
        for cell in self.cells.values():
            if cell.rounds and not cell.failure:
                cell.seconds = statistics.median(cell.rounds)
