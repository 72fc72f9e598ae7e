"""MLIR's own tools as judges. A test that needs one is skipped where it is absent, but fails in CI."""

import os
import re
import subprocess
from typing import NoReturn

import pytest

import tierce
from tierce import plugins
from tierce.testing.llvm_tools import find_tool, runner_command
from tierce.text.round_trip import check_round_trip


def absent(reason: str) -> NoReturn:
    """End a test that needs something which this machine lacks."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def tool(name: str) -> str:
    """The path of one of LLVM's tools, from the folder that LLVM_BIN names or else from PATH."""
    try:
        return find_tool(name)
    except tierce.Error as error:
        absent(error.message)


def mlir_runner(text: str) -> bytes:
    """What `mlir-runner` prints for a program in the llvm dialect, which must run without fault."""
    try:
        command = runner_command()
    except tierce.Error as error:
        absent(error.message)
    done = subprocess.run(command, input=text.encode(), capture_output=True, check=False)
    assert done.returncode == 0, done.stderr[:2000]
    return done.stdout


def mlir_opt(text: str, *flags: str) -> str:
    """What `mlir-opt` prints for a text, which it must accept."""
    command = [tool("mlir-opt"), "--allow-unregistered-dialect", *flags]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"mlir-opt refuses this:\n{done.stderr[:2000]}\n{text[:20000]}"
    return done.stdout


def assert_round_trips(text: str) -> None:
    """Both forms that tierce prints must read back as the same IR: here, and upstream unless it lacks a dialect."""
    forms = check_round_trip(tierce.parse(text, allow_unregistered=True), allow_unregistered=True)
    added = [name for name, listed in plugins.listing("dialects").items() if not plugins.is_ours(listed.plugin)]
    if any(re.search(rf'["!#]{re.escape(name)}[.<]', forms[-1]) for name in added):
        return
    wanted = mlir_opt(text, "--mlir-print-op-generic")
    for form in forms:
        assert mlir_opt(form, "--mlir-print-op-generic") == wanted
    for form in (wanted, mlir_opt(text)):
        assert mlir_opt(str(tierce.parse(form, allow_unregistered=True)), "--mlir-print-op-generic") == wanted
