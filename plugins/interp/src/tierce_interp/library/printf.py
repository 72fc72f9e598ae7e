"""A format of C's `printf` and its arguments in, the text that glibc prints out."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable
from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce_interp.elementwise.integers import integers

_CONVERSION = re.compile(r"%([-+ #0]*)(\d+|\*)?(?:\.(\*|\d*))?(hh|h|ll|l|z|j|t)?(.?)", re.DOTALL)
_INTEGER_BITS = {None: 32, "h": 16, "hh": 8}
_INTEGER_LETTERS, _FLOAT_LETTERS, _OTHER_LETTERS = set("diuoxX"), set("eEfFgG"), set("csp")


def character(code: int) -> str:
    """The low byte of a number, as a surrogate escape if it is not ASCII."""
    return bytes([code & 0xFF]).decode(errors="surrogateescape")


def _sign(is_negative: bool, flags: str) -> str:
    return "-" if is_negative else next((flag for flag in "+ " if flag in flags), "")


def _integer(value: int, flags: str, precision: int | None, length: str | None, letter: str) -> tuple[str, str]:
    """The sign or the prefix, and the digits."""
    kind = integers(ir.IntegerType(_INTEGER_BITS.get(length, 64)))
    value = kind.wrap(value) if letter in "di" else kind.unsigned(value)
    digits = format(abs(value), letter if letter in "oxX" else "d") if value or precision != 0 else ""
    digits = digits.zfill(precision or 0)
    if letter in "di":
        return _sign(value < 0, flags), digits
    if "#" in flags and letter == "o" and not digits.startswith("0"):
        return "", "0" + digits
    return "0" + letter if "#" in flags and letter in "xX" and value else "", digits


def _float(value: float, flags: str, precision: int | None, letter: str) -> tuple[str, str]:
    """The sign, and the digits."""
    form = "%" + ("#" if "#" in flags else "") + ("" if precision is None else f".{precision}") + letter
    return _sign(math.copysign(1, value) < 0, flags), form % abs(value)


def _padded(prefix: str, body: str, width: int, flags: str, takes_zeros: bool) -> str:
    if "-" in flags or width < 0:
        return (prefix + body).ljust(abs(width))
    if "0" in flags and takes_zeros:
        return prefix + body.rjust(width - len(prefix), "0")
    return (prefix + body).rjust(width)


def format_c(text: str, arguments: Iterable[Any], string_at: Callable[[int], str]) -> str:
    """`string_at` reads the string at an address, for `%s`."""
    rest = iter(arguments)

    def convert(match: re.Match[str]) -> str:
        def take(is_integer: bool = True) -> Any:
            value = next(rest, None)
            if value is None or isinstance(value, int) != is_integer:
                raise Error(f"has no {'integer' if is_integer else 'float'} for the '{match[0]}' of its format")
            return value

        flags, given_width, given_precision, length, letter = match.groups()
        if letter == "%":
            return "%"
        if letter not in _INTEGER_LETTERS | _FLOAT_LETTERS | _OTHER_LETTERS:
            raise Error(f"cannot print '{match[0]}': tierce lacks that conversion")
        width = take() if given_width == "*" else int(given_width or 0)
        precision = take() if given_precision == "*" else int(given_precision or 0)
        if given_precision is None or precision < 0:
            precision = None
        if letter in _INTEGER_LETTERS:
            return _padded(*_integer(take(), flags, precision, length, letter), width, flags, precision is None)
        if letter in _FLOAT_LETTERS:
            number = float(take(is_integer=False))
            return _padded(*_float(number, flags, precision, letter), width, flags, math.isfinite(number))
        if letter == "s":
            return _padded("", string_at(take())[:precision], width, flags, takes_zeros=False)
        return _padded("", character(take()) if letter == "c" else hex(take()), width, flags, takes_zeros=False)

    return _CONVERSION.sub(convert, text)
