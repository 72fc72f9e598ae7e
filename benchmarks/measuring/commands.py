"""Runs a benchmark's main function as a command."""

import sys
from collections.abc import Callable

import typer

from benchmarks.measuring.failures import Failure
from tierce import Error


def run(main: Callable[..., None]) -> None:
    """What stops the run, such as a missing driver, is a message and status 1."""
    try:
        typer.run(main)
    except (Error, Failure) as error:
        sys.exit(str(error))
