"""Lowers program.mlir in one pass and in upstream's many, and runs the result with upstream's runner."""

from pathlib import Path

import pytest

import tierce
from tierce.testing.commands import run_command
from tierce.testing.upstream import tool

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
    folder = Path(tool("mlir-runner")).resolve().parents[1] / "lib"
    libraries = [next(folder.glob(f"libmlir_{kind}_utils.*"), None) for kind in ("runner", "c_runner")]
    if None in libraries:
        pytest.skip(f"upstream's runner libraries are not in {folder}")
    module = tierce.parse(PROGRAM.read_text())
    tierce.run_pipeline(module, ",".join(PIPELINES[name]))
    command = ["mlir-runner", "--entry-point-result=void", f"--shared-libs={','.join(map(str, libraries))}"]
    ran = run_command(command, str(module))
    assert ran.status == 0, ran.errors
    checked = run_command(["FileCheck", str(PROGRAM)], ran.output)
    assert checked.status == 0, checked.output + checked.errors + ran.output
