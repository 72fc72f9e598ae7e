"""A format of `gpu.printf` and its arguments in; the text that C would print out."""

from collections.abc import Sequence

from tierce import Error
from tierce_interp.library.printf import format_c


def _no_string(address: int) -> str:
    raise Error("cannot print with the conversion '%s', as a kernel has no strings")


def format_line(format: str, arguments: Sequence[int | float]) -> str:
    return format_c(format.partition("\0")[0], arguments, _no_string)
