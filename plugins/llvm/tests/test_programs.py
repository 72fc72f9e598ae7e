"""Lowers program.mlir in one pass and in upstream's many, and runs the result with upstream's runner."""

from pathlib import Path

import pytest

import tierce
from tierce.testing.commands import run_command
from tierce.testing.upstream import mlir_runner

PROGRAM = Path(__file__).with_name("program.mlir")
PARTIAL = [
    "convert-vector-to-llvm", "convert-scf-to-cf", "finalize-memref-to-llvm", "convert-math-to-llvm",
    "convert-index-to-llvm", "convert-arith-to-llvm", "convert-ub-to-llvm", "convert-func-to-llvm", "convert-cf-to-llvm",
]  # fmt: skip
PIPELINES = {
    "whole": ["lower-vector", "convert-scf-to-cf", "convert-to-llvm"],
    "partial": [*PARTIAL, "reconcile-unrealized-casts"],
    "reversed": [*PARTIAL[:3], *PARTIAL[:2:-1], "reconcile-unrealized-casts"],
    "functions first": ["convert-func-to-llvm", "convert-math-to-libm", *PARTIAL, "reconcile-unrealized-casts"],
    "begun in parts": [*PARTIAL[:2], "func.func(convert-to-llvm)", "convert-to-llvm"],
    "aligned": [*PARTIAL[:2], "finalize-memref-to-llvm{use-aligned-alloc}", "convert-to-llvm"],
}


@pytest.mark.parametrize("name", PIPELINES)
def test_upstream_runs_the_result(name):
    module = tierce.parse(PROGRAM.read_text())
    tierce.run_pipeline(module, ",".join(PIPELINES[name]))
    printed = mlir_runner(str(module)).decode()
    checked = run_command(["FileCheck", str(PROGRAM)], printed)
    assert checked.status == 0, checked.output + checked.errors + printed
