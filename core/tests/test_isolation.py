"""However a function ends in its forked process, that comes back as a value."""

import ctypes
import os

import pytest

from tierce.isolation import isolated

libc = ctypes.CDLL(None)


def spin():
    while True:
        pass


@pytest.mark.parametrize(
    ("function", "value", "death"),
    [
        (lambda: 7, 7, None),
        (lambda: os._exit(0), None, "exits with status 0"),
        (os.abort, None, "dies of SIGABRT"),
        (spin, None, "does not end in 0.2 s"),
    ],
)
def test_endings(function, value, death):
    assert isolated(function, 0.2)[:2] == (value, death)


def test_a_native_exit_keeps_its_output_and_runs_no_handler_of_the_parent():
    def with_a_handler():
        libc["__cxa_atexit"](libc.abort, None, None)
        return isolated(lambda: (libc.puts(b"last words"), libc.exit(0)))

    ending = isolated(with_a_handler).value
    assert (ending.death, ending.output) == ("exits with status 1", "last words\n")
