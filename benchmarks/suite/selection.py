"""The workloads, folders and patterns of a command line in; a way to load each chosen problem, by name, out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Literal

from benchmarks.problems import Problem, Request, from_file, from_request
from benchmarks.workloads import WORKLOADS

Loaders = dict[str, Callable[[], Problem]]


@dataclass(frozen=True, kw_only=True)
class Selection:
    workloads: Sequence[str]
    """By default, all."""
    corpus: Sequence[Path]
    patterns: Sequence[str]
    sizes: Mapping[str, dict[str, int]]
    """For some workloads, what to take in place of their default sizes."""
    odd: bool
    dynamic: bool
    precision: Literal["f32", "bf16"]
    seed: int

    def loaders(self) -> Loaders:
        requests = [self._sized(Request.parse(text)) for text in self.workloads or WORKLOADS]
        loaders: Loaders = {str(each): partial(from_request, each, self.seed, self.dynamic) for each in requests}
        for folder in self.corpus:
            files = _corpus(folder, self.seed)
            if files.keys() & loaders.keys():
                raise ValueError(f"two corpus folders are named {folder.resolve().name} and share a file name")
            loaders |= files
        return {name: partial(self._load, load) for name, load in _select(loaders, self.patterns).items()}

    def _sized(self, request: Request) -> Request:
        usual = self.sizes.get(request.workload, {})
        return request.odd(self.seed, usual) if self.odd else Request(request.workload, usual | request.parameters)

    def _load(self, load: Callable[[], Problem]) -> Problem:
        return replace(load(), precision=self.precision)


def _corpus(folder: Path, seed: int) -> Loaders:
    paths = sorted(folder.glob("*.mlir"))
    if not paths:
        raise ValueError(f"there is no .mlir file in {folder}")
    return {f"{folder.resolve().name}/{path.stem}": partial(from_file, path, seed) for path in paths}


def _select(loaders: Loaders, patterns: Sequence[str]) -> Loaders:
    def matches(name: str, pattern: str) -> bool:
        workload = name.partition(":")[0]
        return fnmatchcase(workload, pattern) or fnmatchcase(workload.rpartition("/")[2], pattern)

    for pattern in patterns:
        if not any(matches(name, pattern) for name in loaders):
            raise ValueError(f"nothing matches '{pattern}' among {', '.join(loaders)}")
    return {name: load for name, load in loaders.items() if any(matches(name, each) for each in patterns)}
