"""How a run ends when the user interrupts it, or stops reading what it prints."""

import signal
import subprocess
import sys

import pytest


def start(text, *words):
    process = subprocess.Popen(
        [sys.executable, "-u", "-m", "tierce", *words],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    process.stdin.write(text.encode())
    process.stdin.close()
    return process


@pytest.mark.parametrize("backend", ["cpu", "interp"])
def test_ctrl_c_stops_an_endless_run(backend):
    text = 'func.func @main() { vector.print str "go\\n" cf.br ^a ^a: cf.br ^a }'
    with start(text, "run", "-", "--backend", backend) as process:
        try:
            assert process.stdout.readline() == b"go\n"
            process.send_signal(signal.SIGINT)
            assert (process.wait(60), process.stderr.read()) == (130, b"")
        finally:
            process.kill()


def test_a_closed_pipe_is_quiet():
    with start('func.func @main() { cf.br ^a ^a: vector.print str "y\\n" cf.br ^a }', "run", "-") as process:
        try:
            process.stdout.readline()
            process.stdout.close()
            assert (process.wait(60), process.stderr.read()) == (1, b"")
        finally:
            process.kill()
