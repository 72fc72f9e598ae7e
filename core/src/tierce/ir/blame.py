"""Gives an error that names no place that of the op for which the work was being done."""

from collections.abc import Iterator
from contextlib import contextmanager

from tierce.diagnostics import Error
from tierce.ir.nodes import Operation


def locate(error: Error, op: Operation) -> Error:
    """A bare message becomes one about `op`. One that has a place, or starts with another op's name, stays."""
    if error.location or error.message.startswith("'"):
        return error
    about = op.error(error.message)
    return type(error)(about.message, about.location, error.notes)


@contextmanager
def located(op: Operation) -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise locate(error, op) from None
