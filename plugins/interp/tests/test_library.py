"""The functions that programs declare: those of plugins, of shared libraries and of the C library."""

import ctypes
import ctypes.util
import math
import subprocess
import sys
from itertools import product

import pytest

import tierce
from tierce.testing.upstream import absent
from tierce_interp import library
from tierce_interp.library.printf import format_c


def test_a_plugin_provides_a_function():
    library.provides("test_triple", r"\(i32\) -> i32")(lambda frame, x: 3 * x)
    text = """func.func private @test_triple(i32) -> i32
    func.func @main(%x: i32) -> i32 { %r = call @test_triple(%x) : (i32) -> i32 return %r : i32 }"""
    assert tierce.compile(text, "interp")(5) == 15


def c_library():
    return ctypes.util.find_library("c") or absent("no C library is found")


def test_a_function_of_a_shared_library():
    text = """func.func private @toupper(i32) -> i32
    func.func @main(%x: i32) -> i32 { %r = call @toupper(%x) : (i32) -> i32 return %r : i32 }"""
    assert tierce.compile(text, "interp", shared_libs=(c_library(),))(ord("q")) == ord("Q")


def test_c_is_known_to_a_process_that_has_run_no_op_of_llvm():
    text = """func.func private @putchar(i32) -> i32
    func.func @main() {
      %pointers = memref.alloca() : memref<2x!llvm.ptr>
      %letter = arith.constant 65 : i32
      call @putchar(%letter) : (i32) -> i32
      return }"""
    command = [sys.executable, "-m", "tierce", "run", "--backend=interp", "--entry-point-result=void"]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert (done.stdout, done.stderr) == ("A", "")


@pytest.mark.skipif(sys.platform != "linux", reason="other C libraries spell NaNs differently")
def test_printf_formats_as_c_does():
    snprintf, buffer = ctypes.CDLL(c_library()).snprintf, ctypes.create_string_buffer(100)
    integers = product(["d", "u", "o", "x", "X", "hhd", "hu"], [0, 8, -300])
    floats = product("efgG", [0.0, -1.5, 1e10, -math.inf, -math.nan])
    for (letter, value), flags, size in product(
        [*integers, *floats], ["", "#", "0", "+0", "- "], ["", "9", "9.0", ".3"]
    ):
        text = f"<%{flags}{size}{letter}>"
        snprintf(buffer, len(buffer), text.encode(), value if isinstance(value, int) else ctypes.c_double(value))
        assert format_c(text, [value], None) == buffer.value.decode(), (text, value)


def test_printf_takes_widths_characters_and_strings():
    assert format_c("%*d|%-3c|%.*s|%%", [-3, 7, 65 - 256, 2, 0], lambda address: "text") == "7  |A  |te|%"


@pytest.mark.parametrize(("text", "arguments"), [("%d", [math.nan]), ("%f", [1]), ("%d", []), ("%n", [0]), ("%", [])])
def test_printf_refuses_what_c_leaves_undefined(text, arguments):
    with pytest.raises(tierce.Error, match="'%"):
        format_c(text, arguments, None)
