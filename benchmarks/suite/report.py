"""Measured rows in, Markdown or JSON out."""

import json
import statistics
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field

from benchmarks.measuring.accuracy import TOLERANCE, TOLERANCES
from benchmarks.measuring.tables import figure, table
from benchmarks.suite.results import Cell, Checked, Row
from tierce_cpu.bench.ceilings import Ceilings

_LONGEST_CAUSE = 400


@dataclass
class Report(ABC):
    rows: list[Row] = field(default_factory=list, kw_only=True)

    def failures(self) -> dict[str, str]:
        return {where: cause for row in self.rows for where, cause in row.failures().items()}

    def json(self) -> str:
        return json.dumps(asdict(self), indent=2)

    def markdown(self) -> str:
        lines = [f"- {where}: {' '.join(cause.split())[:_LONGEST_CAUSE]}" for where, cause in self.failures().items()]
        return "\n\n".join([*self.paragraphs(), *(["Failures:", "\n".join(lines)] if lines else [])])

    @abstractmethod
    def paragraphs(self) -> list[str]:
        """All of the Markdown but the failures."""


def _cells(row: Row, names: Iterable[str], show: Callable[[Cell], str]) -> list[str]:
    cells = (row.cells.get(name) for name in names)
    return ["FAILED" if row.failure or (cell and cell.failure) else show(cell) if cell else "-" for cell in cells]


def _scaled(number: float | None, scale: float) -> str:
    return figure(number * scale) if number else "-"


@dataclass
class CpuReport(Report):
    versions: dict[str, str | None]
    """The columns, tierce first."""
    threads: int
    seed: int
    dynamic: bool
    ceilings: Ceilings | None = None
    """None when nothing was timed."""
    precision: str = "f32"

    def paragraphs(self) -> list[str]:
        versions = ", ".join(f"{name} {version}" for name, version in self.versions.items())
        dynamic = " tierce compiled the built-in workloads with `?` dimensions." if self.dynamic else ""
        bf16 = f"; {TOLERANCES['bf16']:.0e} for tierce, with precision bf16" if self.precision == "bf16" else ""
        parts = [
            f"{versions}; {self.threads} threads; seed {self.seed}.{dynamic}",
            f"Relative error (at most {TOLERANCE:.0e}{bf16}):",
            self._checks(lambda checked: f"{checked.relative_error:.1e}", with_reference=True),
        ]
        if memory := self._memory():
            parts += ["tierce's peak working memory, and the largest set of live tensors, in MiB:", memory]
        if self.ceilings:
            parts += [
                "Compile time, in ms. In brackets is that with a warm cache.",
                self._checks(_compile_times),
                str(self.ceilings),
                "Time of one call, in us. In brackets is the ratio to tierce: over 1, tierce is faster.",
                self._times(self.ceilings),
            ]
        return parts

    def _checks(self, show: Callable[[Checked], str], with_reference: bool = False) -> str:
        lines = [["workload", *self.versions, "reference"]]
        for row in self.rows:
            cells = _cells(row, self.versions, lambda cell: show(cell.checked) if cell.checked else "-")
            lines.append([row.name, *cells, row.reference or "-"])
        return table([line if with_reference else line[:-1] for line in lines])

    def _memory(self) -> str | None:
        lines = []
        for row in self.rows:
            checked = row.cells.get("tierce", Cell()).checked
            if checked and checked.working_bytes is not None and checked.live_bytes:
                working, live = checked.working_bytes / 2**20, checked.live_bytes / 2**20
                lines.append([row.name, figure(working), figure(live), f"{working / live:.2f}x"])
        return table([["model", "working", "live", "ratio"], *lines]) if lines else None

    def _times(self, ceilings: Ceilings) -> str:
        lines = [["workload", *self.versions, "GFLOP/s", "GB/s", "of ceiling"]]
        ratios: dict[str, list[float]] = {name: [] for name in self.versions}
        for row in self.rows:
            ours = row.seconds("tierce")
            cells = _cells(row, self.versions, lambda cell: _scaled(cell.seconds, 1e6))
            for column, name in enumerate(self.versions):
                theirs = row.seconds(name)
                if ours and theirs and name != "tierce":
                    ratios[name].append(theirs / ours)
                    cells[column] += f" ({theirs / ours:.2f}x)"
            rates = ["-"] * 3
            if ours and row.flops and row.bytes:
                share = ceilings.least_seconds(row.flops, row.bytes) / ours
                rates = [figure(row.flops / ours / 1e9), figure(row.bytes / ours / 1e9), f"{share:.0%}"]
            lines.append([row.name, *cells, *rates])
        if any(ratios.values()):
            means = (f"{statistics.geometric_mean(each):.2f}x" if each else "" for each in ratios.values())
            lines.append(["geometric mean", *means, "", "", ""])
        return table(lines)


def _compile_times(checked: Checked) -> str:
    cached = checked.cached_compile_seconds
    return figure(checked.compile_seconds * 1e3) + (f" ({figure(cached * 1e3)})" if cached else "")


@dataclass
class DeviceReport(Report):
    backend: str
    device: str
    peers: list[str]
    whole_calls: bool
    """Whether tierce's times are of whole calls, or of its kernels alone."""
    copy_bandwidth: float | None
    precision: str = "f32"

    def paragraphs(self) -> list[str]:
        names = ["tierce", *self.peers]
        lines = [["workload", "error", "compile, ms", *names, "to best peer", "TFLOP/s", "GB/s"]]
        lines += [self._line(row, names) for row in self.rows]
        if ratios := [ratio for row in self.rows if row.flops and (ratio := self._ratio(row))]:
            mean = f"{statistics.geometric_mean(ratios):.2f}x"
            lines.append(["geometric mean of workloads", "", "", *[""] * len(names), mean, "", ""])
        copies = f" A copy moves {figure(self.copy_bandwidth / 1e9)} GB/s." if self.copy_bandwidth else ""
        timed = "whole calls" if self.whole_calls else "kernels alone for tierce"
        bf16 = ", with precision bf16 for tierce" if self.precision == "bf16" else ""
        return [f"{self.backend} on {self.device}{bf16}.{copies} Times are in us, of {timed}.", table(lines)]

    def _ratio(self, row: Row) -> float | None:
        ours, theirs = row.seconds("tierce"), [seconds for name in self.peers if (seconds := row.seconds(name))]
        return min(theirs) / ours if ours and theirs else None

    def _line(self, row: Row, names: list[str]) -> list[str]:
        checked, ours, ratio = row.cells.get("tierce", Cell()).checked, row.seconds("tierce"), self._ratio(row)
        checks = [f"{checked.relative_error:.1e}", figure(checked.compile_seconds * 1e3)] if checked else ["-", "-"]
        times = _cells(row, names, lambda cell: _scaled(cell.seconds, 1e6))
        rates = ["-", "-"]
        if ours and row.flops and row.bytes:
            rates = [figure(row.flops / ours / 1e12), figure(row.bytes / ours / 1e9)]
        return [row.name, *checks, *times, f"{ratio:.2f}x" if ratio else "-", *rates]
