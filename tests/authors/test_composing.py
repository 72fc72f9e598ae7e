"""`--lower-to`, `--print-pipeline`, suggestions and completion."""

import json
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import tierce
from tests.upstream.commands import run_tierce
from tierce import lower_to
from tierce.testing.commands import run_command
from tierce.testing.upstream import absent, mlir_opt

PROGRAM = """
func.func @main(%x: tensor<3x5xf32>, %w: tensor<8x4xf32>) -> tensor<3x4xf32> {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, 1] high[0, 2] {
  ^bb0(%i: index, %j: index):
    tensor.yield %zero : f32
  } : tensor<3x5xf32> to tensor<3x8xf32>
  %empty = tensor.empty() : tensor<3x4xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<3x4xf32>) -> tensor<3x4xf32>
  %product = linalg.matmul ins(%padded, %w : tensor<3x8xf32>, tensor<8x4xf32>) outs(%zeros : tensor<3x4xf32>) -> tensor<3x4xf32>
  %bounded = math.tanh %product : tensor<3x4xf32>
  %y = linalg.softmax dimension(1) ins(%bounded : tensor<3x4xf32>) outs(%empty : tensor<3x4xf32>) -> tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}"""
VECTORS = """
func.func @main() -> f32 {
  %ones = arith.constant dense<1.0> : tensor<4x6xf32>
  %zero = arith.constant 0.0 : f32
  %total = affine.for %i = 0 to 4 step 2 iter_args(%sum = %zero) -> f32 {
    %tile = vector.transfer_read %ones[%i, %i], %zero : tensor<4x6xf32>, vector<2x6xf32>
    %next = vector.multi_reduction <add>, %tile, %sum [0, 1] : vector<2x6xf32> to f32
    affine.yield %next : f32
  }
  return %total : f32
}"""


command = partial(run_tierce, text=PROGRAM)


def agrees(function):
    x, w = (np.random.default_rng(0).standard_normal(shape, np.float32) for shape in ((3, 5), (8, 4)))
    powers = np.exp(np.tanh(np.pad(x, ((0, 0), (1, 2))) @ w))
    return np.allclose(function(x, w), powers / powers.sum(1, keepdims=True), atol=1e-5)


@pytest.mark.parametrize(
    ("level", "sign"),
    [
        ("loops", "scf.for"),
        ("llvm", "llvm.func"),
        ("spirv", "spirv.EntryPoint"),
        ("rocdl", "rocdl.kernel"),
        ("nvvm", "nvvm.kernel"),
    ],
)
def test_each_level_is_reached_by_the_pipeline_that_is_printed(level, sign):
    lowered = command("opt", "--lower-to", level)
    assert sign in lowered
    assert "linalg." not in lowered
    assert command("opt", "--pass-pipeline", command("opt", "--lower-to", level, "--print-pipeline")) == lowered
    mlir_opt(lowered)


def test_lowering_keeps_results():
    lower_to(module := tierce.parse(PROGRAM), "loops")
    assert agrees(tierce.compile(module, "interp"))
    lowered = command("opt", "--lower-to=llvm", text=VECTORS)
    assert float(command("run", text=lowered)) == 20
    assert run_command(["mlir-translate", "--mlir-to-llvmir"], lowered).status == 0


def test_only_passes_with_work_to_do_are_chosen():
    assert lower_to(tierce.parse("func.func @f() { return }"), "loops") == []


@pytest.mark.parametrize("backend", ["cpu", "gpu-interp"])
def test_a_back_ends_pipeline_can_be_edited_and_fed_back(backend):
    printed = command("run", "--backend", backend, "--print-pipeline")
    assert "  cse,\n" in printed
    assert agrees(tierce.compile(PROGRAM, backend, pipeline=printed.replace("  cse,\n", "")))
    printed = command("run", "--backend", backend, "--print-pipeline", text=VECTORS)
    assert float(command("run", "--backend", backend, "--pass-pipeline", printed, text=VECTORS)) == 20


@pytest.mark.parametrize(
    ("flag", "text", "wanted"),
    [
        ("--canonicalise", "", "did you mean 'canonicalize'"),
        ("--inline=default-pipline=", "", "did you mean 'default-pipeline'"),
        ("--lowerto", "", "did you mean 'lower-to'"),
        ("--lower-to=lvm", "", "did you mean 'llvm'"),
        ("--cse", "%a = arith.constnat 1 : i32", "did you mean 'arith.constant'"),
        (
            "--lower-to=llvm",
            "func.func @f() {\n gpu.barrier\n return }",
            ":2:2: error: 'gpu.barrier' op cannot be lowered",
        ),
    ],
)
def test_mistakes_are_explained(flag, text, wanted):
    assert wanted in run_command(["tierce", "opt", flag], text).errors


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("tierce expl", "explain"),
        ("tierce opt x.mlir --canonicali", "--canonicalize"),
        ("tierce-opt --lower-to ll", "llvm"),
        ("tierce opt --inline=def", "default-pipeline"),
        ("tierce run --backend=int", "interp"),
        ("tierce check --toler", "--tolerance"),
        ("tierce check x.mlir --canonicali", "--canonicalize"),
        ("tierce dialects arith.sito", "arith.sitofp"),
        ("tierce opt some/fi", ""),
    ],
)
def test_completion(line, wanted):
    assert command("completion", f"--line={line}").strip() == wanted


ASKING = {
    "bash": """COMP_LINE='tierce opt --sccp --symbol-d' COMP_POINT=99 _tierce; echo "${COMPREPLY[@]}" """,
    # Outside a terminal there is no completion system, so its three functions are stood in for.
    "zsh": """compset() { :; }; compadd() { shift; echo "$@"; }; words=(tierce opt --symbol-d) CURRENT=3 PREFIX=--symbol-d; _tierce""",
    "fish": "complete --do-complete 'tierce opt --sccp --symbol-d'",
}


@pytest.mark.parametrize("shell", ASKING)
def test_each_shell_completes(shell):
    if not shutil.which(shell):
        absent(f"{shell} is not installed")
    script = "\n".join(["compdef() { :; }" * (shell == "zsh"), command("completion", shell), ASKING[shell]])
    environment = os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    done = subprocess.run([shell, "-c", script], env=environment, capture_output=True, text=True)
    assert done.stdout == "--symbol-dce\n", done.stderr


def test_passes_show_what_they_consume_and_produce():
    assert "| `convert-scf-to-cf` | `scf` | `arith cf` | llvm |" in command("passes", "convert-scf-to-cf")
    listed = {row["name"]: row for row in json.loads(command("passes", "--dialect", "cf", "--json"))}
    assert listed["convert-scf-to-cf"]["lowerings"][0]["consumes"] == "scf"
    assert "cse" not in listed


def test_an_embedded_script_is_applied_before_any_lowering():
    script = """module attributes {transform.with_named_sequence} {
      transform.named_sequence @__transform_main(%root: !transform.any_op) {
        %op = transform.structured.match ops{["linalg.softmax"]} in %root : (!transform.any_op) -> !transform.any_op
        transform.yield
      }
    }"""
    assert lower_to(module := tierce.parse(PROGRAM + script), "loops")[0] == "transform-apply-embedded"
    assert agrees(tierce.compile(module, "interp"))
