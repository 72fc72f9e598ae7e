"""Ways to try a range of seeds in; the failures out, also of inputs that end the process that tries them."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

from tierce.isolation import isolated

_BATCHES_A_PROCESS = 50
_SECONDS_A_PROCESS = 1200


class Failure(NamedTuple):
    kind: str
    seed: int
    target: str
    """The back end, pipeline or tool that it fails on."""
    report: str
    content: str | bytes


Work = Callable[[Sequence[int]], list[Failure]]


class Progress(NamedTuple):
    tried: int
    failures: list[Failure]


class _Batch(NamedTuple):
    kind: str
    work: Work
    seeds: range


def run_campaign(works: Mapping[str, Work], seeds: range, width: int, deadline: float) -> Iterator[Progress]:
    """The kinds take turns at `width` seeds, until those run out or `time.monotonic` passes the deadline."""
    turns = cycle(works.items())
    while seeds:
        parts = (seeds[start : start + width] for start in range(0, _BATCHES_A_PROCESS * width, width))
        progress = _survive([_Batch(*next(turns), part) for part in parts if part], deadline)
        yield progress
        if time.monotonic() >= deadline:
            return
        seeds = seeds[progress.tried :]


def _try_all(batches: Sequence[_Batch], deadline: float) -> Progress:
    tried, failures = 0, []
    for batch in batches:
        if tried and time.monotonic() > deadline:
            break
        failures += batch.work(batch.seeds)
        tried += len(batch.seeds)
    return Progress(tried, failures)


def _survive(batches: Sequence[_Batch], deadline: float) -> Progress:
    """Run batches in a forked process. If that dies, halve them to find the input to blame."""
    ending = isolated(lambda: _try_all(batches, deadline), _SECONDS_A_PROCESS)
    if not ending.death:
        return Progress(*ending.value)
    kind, work, seeds = batches[0]
    if len(batches) == 1:
        if len(seeds) == 1:
            report = f"it {ending.death}\n{ending.errors[-1000:]}"
            return Progress(1, [Failure(kind, seeds[0], "the process", report, "")])
        batches = [_Batch(kind, work, seeds[: len(seeds) // 2]), _Batch(kind, work, seeds[len(seeds) // 2 :])]
    middle = len(batches) // 2
    first, second = _survive(batches[:middle], math.inf), _survive(batches[middle:], math.inf)
    lost = Failure(kind, seeds[0], "the process", f"it {ending.death}, but not on either half of its work", "")
    return Progress(first.tried + second.tried, first.failures + second.failures or [lost])
