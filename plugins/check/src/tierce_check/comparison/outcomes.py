"""A compiled function and arguments in; all that the call is seen to do out."""

import io
from collections.abc import Callable, Collection, Sequence
from contextlib import redirect_stdout
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tierce import Error
from tierce.isolation import isolated
from tierce_interp.unsupported import Unsupported


class Outcome(NamedTuple):
    values: dict[str, NDArray[Any]]
    """The results, and the memref arguments as the call left them, under names such as `result 0`."""
    printed: str = ""
    fault: str | None = None
    """How the call ended if it did not return, as the end of a sentence."""
    crashed: bool = False
    """Whether that was anything but a `tierce.Error`."""
    unsupported: bool = False
    """Whether the fault is something that the interpreter lacks."""


def observe(
    function: Callable[..., Any],
    arguments: Sequence[Any],
    watched: Collection[int],
    bound: Collection[int] = (),
    seconds: float | None = None,
) -> Outcome:
    """Call a function on copies of the arguments that are not `bound`, and keep the `watched` ones.

    With `seconds` the call is made in a forked process, where it may crash or never end.
    """

    def call() -> Outcome:
        given = {i: a.copy() if isinstance(a, np.ndarray) else a for i, a in enumerate(arguments) if i not in bound}
        try:
            returned = function(*given.values())
        except Error as error:
            place = f" at {error.location}" if error.location else ""
            return Outcome({}, fault=f"fails{place}: {error.message}", unsupported=isinstance(error, Unsupported))
        results = returned if isinstance(returned, tuple) else () if returned is None else (returned,)
        values = {f"result {i}": np.array(result) for i, result in enumerate(results)}
        return Outcome(values | {f"argument {i}": given[i] for i in watched if i in given})

    if seconds is None:
        with redirect_stdout(io.StringIO()) as stream:
            return call()._replace(printed=stream.getvalue())
    ending = isolated(call, seconds)
    if ending.death:
        cause = "".join(f": {line}" for line in ending.errors.splitlines()[-1:])
        return Outcome({}, ending.output, ending.death + cause, True)
    outcome: Outcome = ending.value
    return outcome._replace(printed=ending.output)
