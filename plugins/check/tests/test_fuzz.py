"""`tierce fuzz` itself: its usage, and that a campaign outlives the inputs that kill it."""

import math
import os
import subprocess
import sys

import pytest

from tierce.testing.commands import run_command
from tierce_check.fuzzing.campaign import Failure, run_campaign


def fragile(seeds):
    if 21 in seeds:
        os._exit(3)
    return [Failure("fragile", seed, "it", "is wrong", "") for seed in seeds if seed == 8]


def test_the_input_that_ends_the_process_is_found():
    (progress,) = run_campaign({"fragile": fragile}, range(5, 30), 4, math.inf)
    assert progress.tried == 25
    found = [(failure.seed, failure.report.strip()) for failure in progress.failures]
    assert found == [(8, "is wrong"), (21, "it exits with status 3")]


def test_a_campaign_past_its_deadline_tries_one_batch():
    assert run_command(["tierce", "fuzz", "--seconds=0", "--kind=tensors", "--cse"]).output == "8 inputs, 0 failures\n"


def test_damaged_files(tmp_path):
    (tmp_path / "a.mlir").write_text("func.func @f(%a: i32) -> i32 { return %a : i32 }")
    assert run_command(["tierce", "fuzz", f"--damage={tmp_path}", "--count=300"]).output == "300 inputs, 0 failures\n"
    (tmp_path / "b.mlir").mkdir()
    done = run_command(["tierce", "fuzz", f"--damage={tmp_path}"])
    assert done.status == 1 and "cannot read" in done.errors


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--kind=nope"], 2, "no kind 'nope'"),
        (["--pass-pipeline=nope"], 2, "unknown pass 'nope'"),
        (["--damage=.", "--backend=interp"], 2, "only the readers"),
        (["--backend=nope"], 1, "unknown back end"),
    ],
)
def test_what_the_command_refuses(words, status, message):
    done = run_command(["tierce", "fuzz", *words])
    assert done.status == status and message in done.errors, done.errors


def test_a_missing_tool_is_an_error_and_no_finding(tmp_path):
    command = [sys.executable, "-m", "tierce", "fuzz", "--mlir-runner"]
    done = subprocess.run(command, env=os.environ | {"LLVM_BIN": str(tmp_path)}, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "") and done.stderr.startswith("error: mlir-opt 22 is not installed")
