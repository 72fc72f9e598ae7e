"""The line that shows how far a long compile has come."""

import os
import select
import sys

import pytest

import tierce
from tierce.backend import progress
from tierce_cpu.backend import CPU

NOTHING = "func.func @main() {\n  return\n}"


@pytest.mark.parametrize("delay", [0, 1000])
def test_only_a_long_compile_shows_progress_on_a_terminal(monkeypatch, delay):
    reader, writer = os.openpty()
    shown, build = bytearray(), CPU.build

    def read_until(end):
        while not delay and not shown.endswith(end) and select.select([reader], [], [], 30)[0]:
            shown.extend(os.read(reader, 4096))

    monkeypatch.setattr(CPU, "build", lambda *arguments: read_until(b"generating code") or build(*arguments))
    monkeypatch.setattr(progress, "DELAY", delay)
    monkeypatch.setenv("TERM", "xterm")
    with open(reader, "rb"), open(writer, "w") as terminal:
        monkeypatch.setattr(sys, "stderr", terminal)
        tierce.compile(NOTHING)
        read_until(b"\r\x1b[K")
        assert not select.select([reader], [], [], 0)[0]
    assert not shown if delay else b"Compiling @main" in shown and shown.endswith(b"generating code\r\x1b[K")


def test_no_progress_without_a_terminal(monkeypatch, capfd):
    monkeypatch.setattr(progress, "DELAY", 0)
    tierce.compile(NOTHING)
    assert capfd.readouterr().err == ""
