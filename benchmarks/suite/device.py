"""A problem in; one `Row` out, checked and timed on a device, beside PyTorch if that has a CUDA card.

With `cuda`, whole calls are timed on arrays that are already on the card, for tierce and PyTorch alike. Other back
ends take host arrays, so only their kernels are timed.
"""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import tierce
from benchmarks.implementations.tierce import compile
from benchmarks.measuring.accuracy import TOLERANCES, relative_error, require_within, results_of
from benchmarks.measuring.failures import describe
from benchmarks.measuring.timing import Timer, queued_seconds
from benchmarks.problems import Problem
from benchmarks.suite.bench import Bench
from benchmarks.suite.card import PEERS, Card
from benchmarks.suite.results import Cell, Checked, Row
from benchmarks.workloads.operators import Array
from tierce.backend import find_backend
from tierce_gpu.runtime.backend import DeviceBackend

SIZES: dict[str, dict[str, int]] = {
    "conv_add": {"n": 64},
    "depthwise_relu6": {"n": 64},
    "matmul_chain": {"m": 1 << 20},
    "matmul": {"m": 4096, "n": 4096, "k": 4096},
    "linear_gelu": {"m": 8192},
    "softmax": {"m": 16384, "n": 4096},
    "add_layernorm": {"m": 65536},
    "pad_add": {"m": 8186, "n": 8065},
    "transpose_add": {"m": 8192, "n": 8192},
    "stencil": {"m": 8192, "n": 8192},
    "conv_relu": {"n": 64},
    "attention": {"heads": 192},
}
"""Large enough to fill a card, and to outgrow its cache."""


class _Profiler:
    """Stands in for a device's `launch`, from before anything is compiled for it."""

    def __init__(self, device: Any) -> None:
        self._launch, self._wait = device.launch, device.synchronize
        self._times: list[float] | None = None
        device.launch = self

    def __call__(self, *arguments: Any) -> None:
        if self._times is None:
            self._launch(*arguments)
        else:
            self._times.append(queued_seconds(partial(self._launch, *arguments), self._wait))

    def kernel_seconds(self, call: Callable[[], object]) -> list[float]:
        """The time of each launch of a call. Each is repeated, which a program on tensors does not notice."""
        self._times = times = list[float]()
        try:
            call()
        finally:
            self._times = None
        return times


class DeviceBench(Bench):
    """With no rounds it only checks. Without a list of peers it has those that can run."""

    def __init__(self, backend: str, peers: Sequence[str] | None, rounds: int) -> None:
        found = find_backend(backend)
        if not isinstance(found, DeviceBackend):
            raise ValueError(f"'{backend}' is neither cpu nor a device back end")
        self.backend, self.device, self._rounds = backend, found.queue().memory.device, rounds
        self.card = Card.find()
        able = PEERS if self.card else ()
        if unable := [name for name in peers or () if name not in able]:
            raise ValueError(f"{unable[0]} is no peer here: a device has {' and '.join(PEERS)}, on a CUDA card")
        self.peers = list(able if peers is None else peers) if rounds else []
        self.whole_calls = backend == "cuda" and self.card is not None
        self._profiler = None if self.whole_calls else _Profiler(self.device)

    def _fill(self, row: Row, problem: Problem, expected: list[Array]) -> None:
        try:
            checked, timer = self._prepare(problem, expected)
        except Exception as error:
            row.cells["tierce"] = Cell(failure=describe(error))
            return
        row.cells["tierce"], timers = Cell(checked), {"tierce": timer}
        for peer in self.peers:
            try:
                if self.card and (peer_timer := self.card.peer(peer, problem)):
                    row.cells[peer], timers[peer] = Cell(), peer_timer
            except Exception as error:
                row.cells[peer] = Cell(failure=describe(error))
        row.time(timers, self._rounds)

    def _reference(self, problem: Problem) -> tuple[str, list[Array]]:
        if not problem.request:
            return "cpu", results_of(tierce.compile(problem.text, "cpu")(*problem.arguments))
        return ("torch", self.card.reference(problem)) if self.card else ("numpy", problem.numpy_reference())

    def _prepare(self, problem: Problem, expected: Sequence[Array]) -> tuple[Checked, Timer]:
        card, profiler = self.card if self.whole_calls else None, self._profiler
        inputs = card.send(problem.inputs) if card else problem.inputs
        start = time.perf_counter()
        call = partial(compile(problem, self.backend), *inputs)
        seconds = time.perf_counter() - start
        # The timed calls are later ones, which may be replayed and may meet memory that is not fresh.
        turns = (results_of(call()) for _ in range(3 if card else 2))
        error = max(relative_error(card.fetch(results) if card else results, expected) for results in turns)
        require_within(TOLERANCES[problem.precision], error)
        checked = Checked("defaults", error, seconds)
        if profiler:
            return checked, lambda: sum(profiler.kernel_seconds(call))
        assert card
        return checked, card.timer(call)
