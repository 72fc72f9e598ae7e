"""The formats of `gpu.printf` against the C library's."""

import ctypes
import math
import sys
from itertools import product

import pytest

import tierce
from tierce_gpu.library.printf import format_line

FLAGS = ["", "-", "+", " ", "0", "#", "+0", "#0", "-0", "+ "]
SIZES = ["", "7", ".0", ".", "9.3"]


def by_the_c_library(format, *arguments):
    text = ctypes.create_string_buffer(512)
    length = ctypes.CDLL(None).snprintf(text, len(text), format.encode(), *arguments)
    return text.raw[:length].decode(errors="surrogateescape")


needs_variadic_calls = pytest.mark.skipif(sys.platform != "linux", reason="calls snprintf through ctypes")


@needs_variadic_calls
@pytest.mark.parametrize("conversion", ["d", "hhi", "ld", "u", "hu", "o", "x", "llX"])
def test_integers(conversion):
    for flags, size, value in product(FLAGS, SIZES, [0, 8, -1, 200, -40000, 2**40 + 5]):
        format = f"%{flags}{size}{conversion}"
        assert format_line(format, [value]) == by_the_c_library(format, ctypes.c_int64(value)), format


@needs_variadic_calls
@pytest.mark.parametrize("conversion", "fFeEgG")
def test_floats(conversion):
    for flags, size, value in product(FLAGS, SIZES, [0.0, -0.0, 2.5, -1e-7, 123456.789, -math.inf, math.nan]):
        format = f"%{flags}{size}{conversion}"
        assert format_line(format, [value]) == by_the_c_library(format, ctypes.c_double(value)), format


@needs_variadic_calls
def test_characters_and_sizes_from_arguments():
    format, arguments = "%c%3c|%*d|%.*d|%%", [200, 65, -4, 7, -1, 0]
    assert format_line(format, arguments) == by_the_c_library(format, *arguments)


@pytest.mark.parametrize(("format", "message"), [("%s", "cannot print"), ("%", "cannot print"), ("%f", "no float")])
def test_what_cannot_be_printed_is_an_error(format, message):
    with pytest.raises(tierce.Error, match=message):
        format_line(format, [1])
