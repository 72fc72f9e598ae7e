import json
import re

import pytest

from tierce import plugins
from tierce.backend import Backend
from tierce.manifest import Entry, hookimpl
from tierce.testing.commands import run_command

PROGRAM = 'toy.func @f(%x: i32) attributes {note = "é"} {\n\t%0 = add %x, %x : i32 // ü\n  return\n}\n'


def cli(*words, text=""):
    return run_command(["tierce", *map(str, words)], text)


def test_an_error_shows_the_line_and_a_caret(tmp_path):
    (path := tmp_path / "bad.mlir").write_text("toy.func @f() {\n  return %x : i32\n}\n")
    outcome = cli("opt", path)
    assert outcome.status == 1
    assert (
        outcome.errors == f"{path}:2:10: error: use of undeclared SSA value name '%x'\n  return %x : i32\n         ^\n"
    )


@pytest.mark.parametrize(
    "saved", [PROGRAM.replace("\n", "\r\n"), "\ufeff" + PROGRAM, PROGRAM.rstrip()], ids=["crlf", "mark", "no newline"]
)
def test_files_as_people_save_them(tmp_path, saved):
    (path := tmp_path / "saved.mlir").write_bytes(saved.encode())
    assert cli("opt", path) == cli("opt", text=PROGRAM)


@pytest.mark.parametrize(
    ("content", "message"),
    [(PROGRAM.encode("utf-16"), "not UTF-8"), (b"ML\xefR\x0d", "bytecode"), (b"module\xc2\xa0{}", "NO-BREAK SPACE")],
)
def test_unreadable_files_name_the_cause(tmp_path, content, message):
    (path := tmp_path / "saved.mlir").write_bytes(content)
    outcome = cli("opt", path)
    assert outcome.status == 1 and message in outcome.errors


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["opt", "absent.mlir"], 1, "cannot read absent.mlir: No such file"),
        (["opt", "--canonicalise"], 2, "unknown pass 'canonicalise'; did you mean 'canonicalize'?"),
        (["opt", "--inline=deep=1"], 2, "has no option 'deep'"),
        (["opt", "--pass-pipeline=builtin.module(cse"], 2, "missing ')'"),
        (["opt", "-o", "no/such/folder/out.mlir"], 1, "cannot write"),
        (["translate", "--to", "punch-cards"], 2, "unknown target 'punch-cards'"),
        (["run", "-e", "g"], 1, "no function @g to run"),
        (["run", "-e", "f"], 1, "@f takes 1 arguments, but 0 were given"),
        (["run", "-e", "f", "--input", "1.5"], 1, "nor a number of type i32"),
        (["run", "-e", "f", "--input", "1", "--backend", "abacus"], 1, "unknown back end 'abacus'"),
    ],
)
def test_bad_command_lines(words, status, message):
    outcome = cli(*words, text=PROGRAM)
    assert (outcome.status, outcome.output) == (status, "")
    assert message in outcome.errors and "Traceback" not in outcome.errors


def test_a_failure_keeps_the_old_output(tmp_path):
    (output := tmp_path / "out.mlir").write_text("precious")
    assert cli("opt", "-o", output, text="nonsense").status == 1
    assert output.read_text() == "precious"
    assert cli("opt", "-o", output, text=PROGRAM).status == 0
    assert "toy.func @f" in output.read_text()
    assert list(tmp_path.iterdir()) == [output]


def test_printing_and_timing_follow_the_passes():
    errors = cli("opt", "--cse", "--canonicalize", "--mlir-print-ir-after=cse", "--mlir-timing", text=PROGRAM).errors
    assert re.findall(r"IR Dump (\w+ \w+)", errors) == ["After cse"]
    assert re.findall(r" s  (\w+)", errors) == ["cse", "canonicalize", "Total"]


@pytest.mark.parametrize(("command", "name"), [("passes", "cse"), ("dialects", "builtin"), ("plugins", "core")])
def test_listings(command, name):
    assert name in [row["name"] for row in json.loads(cli(command, "--json").output)]
    assert re.search(rf"^{name} ", cli(command).output, re.MULTILINE)


def test_a_back_end_that_cannot_run_is_listed_with_the_reason():
    class Plugin:
        tierce_backends = hookimpl(lambda self: [Entry("abacus", "Beads", f"{__name__}:Abacus")])

    with plugins.registered(Plugin()):
        assert re.search(r"^abacus +Beads +cannot run: it has no beads$", cli("backends").output, re.MULTILINE)


class Abacus(Backend):
    load = None

    def unavailable(self):
        return "it has no beads"
