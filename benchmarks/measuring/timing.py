"""Calls in; seconds out."""

import statistics
import time
from collections.abc import Callable, Mapping

ROUND_SECONDS = 0.12
_WARM_UP_SECONDS = 0.03
_QUEUE_SECONDS = 0.02

Timer = Callable[[], float]


def seconds_of(action: Callable[[], object], repeats: int = 1) -> float:
    """The mean time of so many runs."""
    start = time.perf_counter()
    for _ in range(repeats):
        action()
    return (time.perf_counter() - start) / repeats


def median_seconds(call: Callable[[], object], duration: float = ROUND_SECONDS) -> float:
    """The median time of `call` over about `duration`, after a warm-up."""

    def sample(seconds: float, at_least: int) -> list[float]:
        times: list[float] = []
        deadline = time.perf_counter() + seconds
        while (start := time.perf_counter()) < deadline or len(times) < at_least:
            call()
            times.append(time.perf_counter() - start)
        return times

    sample(_WARM_UP_SECONDS, 1)
    return statistics.median(sample(duration, 3))


def queued_seconds(call: Callable[[], object], wait: Callable[[], object]) -> float:
    """The time of one among many calls that follow one another without waiting."""

    def run(count: int) -> float:
        wait()
        start = time.perf_counter()
        for _ in range(count):
            call()
        wait()
        return (time.perf_counter() - start) / count

    run(1)
    return run(max(int(_QUEUE_SECONDS / run(2)), 3))


def take_turns(timers: Mapping[str, Timer], rounds: int) -> dict[str, list[float]]:
    """Each timer's times. They take turns, so that a noisy moment, or a card that warms up, slows all alike."""
    turns = [{name: timer() for name, timer in timers.items()} for _ in range(rounds)]
    return {name: [turn[name] for turn in turns] for name in timers}


def wait_until_idle() -> None:
    """Lets this process's pools stop spinning, which would take cores from whatever is timed next."""
    interval = 0.01
    for _ in range(200):
        used = time.process_time()
        time.sleep(interval)
        if time.process_time() - used < interval / 10:
            return
