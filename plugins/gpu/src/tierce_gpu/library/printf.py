"""A format of `gpu.printf` and its arguments in; the text that C would print out."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from tierce import Error

_Number = TypeVar("_Number", int, float)

_CONVERSION = re.compile(r"%([-+ #0]*)(\d+|\*)?(?:\.(\*|\d*))?(hh|h|ll|l|j|z|t|L)?(.?)", re.DOTALL)
_BITS = {"hh": 8, "h": 16, None: 32}
_SIGNED, _UNSIGNED, _FLOATING = "di", "uoxX", "fFeEgG"


class _Conversion(NamedTuple):
    flags: str
    width: int
    precision: int | None
    letter: str

    def sign(self, is_negative: bool) -> str:
        return "-" if is_negative else next((flag for flag in "+ " if flag in self.flags), "")

    def padded(self, prefix: str, digits: str, may_have_zeros: bool) -> str:
        if "-" in self.flags:
            return (prefix + digits).ljust(self.width)
        if "0" in self.flags and may_have_zeros:
            return prefix + digits.rjust(self.width - len(prefix), "0")
        return (prefix + digits).rjust(self.width)

    def spell_integer(self, value: int, bits: int) -> str:
        """Python's `%` differs from C's in its prefixes, in the signs of unsigned numbers, and for zero."""
        value %= 1 << bits
        prefix = ""
        if self.letter in _SIGNED:
            value -= value >> bits - 1 << bits
            prefix = self.sign(value < 0)
        digits = f"%{self.letter}" % abs(value) if value else ""
        digits = digits.zfill(1 if self.precision is None else self.precision)
        if "#" in self.flags and self.letter in "xX" and value:
            prefix = f"0{self.letter}"
        elif "#" in self.flags and self.letter == "o" and not digits.startswith("0"):
            prefix = "0"
        return self.padded(prefix, digits, self.precision is None)

    def spell_float(self, value: float) -> str:
        alternate = "#" if "#" in self.flags else ""
        precision = "" if self.precision is None else f".{self.precision}"
        digits = f"%{alternate}{precision}{self.letter}" % abs(value)
        return self.padded(self.sign(math.copysign(1, value) < 0), digits, math.isfinite(value))


def format_line(format: str, arguments: Sequence[int | float]) -> str:
    rest = iter(arguments)

    def take(conversion: str, wanted: type[_Number]) -> _Number:
        if not isinstance(value := next(rest, None), wanted):
            raise Error(f"has no {wanted.__name__} argument for the '{conversion}' of its format")
        return value

    def number(text: str | None) -> int:
        return take("*", int) if text == "*" else int(text or 0)

    def convert(match: re.Match[str]) -> str:
        flags, spelled_width, spelled_precision, length, letter = match.groups()
        if letter == "%":
            return "%"
        if not letter or letter not in f"c{_SIGNED}{_UNSIGNED}{_FLOATING}":
            raise Error(f"cannot print with the conversion '{match[0]}'")
        width = number(spelled_width)
        precision = -1 if spelled_precision is None else number(spelled_precision)
        conversion = _Conversion(flags + "-" * (width < 0), abs(width), None if precision < 0 else precision, letter)
        if letter in _FLOATING:
            return conversion.spell_float(take(match[0], float))
        if letter == "c":
            return conversion.padded("", bytes([take(match[0], int) & 0xFF]).decode(errors="surrogateescape"), False)
        return conversion.spell_integer(take(match[0], int), _BITS.get(length, 64))

    return _CONVERSION.sub(convert, format.partition("\0")[0])
