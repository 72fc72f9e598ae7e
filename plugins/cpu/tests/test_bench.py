"""`tierce bench`. Nothing here asserts a time."""

import json

import numpy as np
import pytest

from tierce.testing.commands import run_command
from tierce_cpu.bench import ceilings
from tierce_cpu.bench.inputs import aligned, parse_positions
from tierce_cpu.bench.loops import STREAMS, PeakLoops

PRODUCT = """// constants: 1
func.func @main(%x: tensor<?x67xf32>, %w: tensor<67x101xf32>, %y: tensor<?x101xf32>) -> tensor<?x101xf32> {
  %z = linalg.matmul ins(%x, %w : tensor<?x67xf32>, tensor<67x101xf32>) outs(%y : tensor<?x101xf32>) -> tensor<?x101xf32>
  return %z : tensor<?x101xf32>
}"""
NOTHING = "func.func @main() {\n  return\n}"


def bench(text, *options):
    return run_command(["tierce", "bench", "-", "--seconds=0", *options], text)


def test_the_work_is_counted_exactly_for_dynamic_sizes():
    report = json.loads(bench(PRODUCT, "--sizes=131", "--json", "--no-ceilings").output)
    (product,) = [row for row in report["kernels"] if row["flops"]]
    assert (product["lines"], product["calls"], product["flops"]) == ([3], 1, 2 * 131 * 67 * 101)
    assert product["bytes"] >= 4 * (131 * 67 + 67 * 101 + 131 * 101)


def test_the_table_has_the_ceilings(monkeypatch):
    monkeypatch.setattr(ceilings, "_rate", lambda *_: 1e9)
    output = bench(PRODUCT, "--sizes=5,5", "--threads=1").output
    assert output.startswith("Threads: 1. Ceilings of this") and "whole call" in output
    assert all(line.count("%") == 2 for line in output.splitlines() if line.startswith("kernel0"))


def test_the_peak_loops_do_the_work_that_is_counted():
    loops = PeakLoops()
    buffer = aligned(np.zeros(4 * STREAMS * loops.lanes, np.float32) + 3)
    loops.function("update")(buffer.ctypes.data, 4, 3)
    assert (buffer[loops.lanes :] == -3).all()
    loops.function("multiply_add")(buffer.ctypes.data, 1, 2)
    assert (buffer[loops.lanes : loops.chains * loops.lanes] == 0).all()  # (-3 / 2 + 1 / 2) / 2 + 1 / 2


def test_a_program_without_kernels():
    assert json.loads(bench(NOTHING, "--json", "--no-ceilings").output)["kernels"] == []


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ([], 1, "2 dynamic dimensions, but --sizes gives 0"),
        (["--sizes=a"], 2, "not a list of sizes"),
        (["--sizes=3", "--constants=3"], 1, "positions below 3"),
        (["--input=1"], 1, "takes 3 arguments"),
        (["--sizes=3,4"], 1, "<stdin>:3:"),
    ],
)
def test_wrong_input(options, status, message):
    outcome = bench(PRODUCT, *options)
    assert outcome.status == status and message in outcome.errors


def test_lists_of_positions():
    assert (parse_positions("1, 3-4,7-", 9), parse_positions("none", 0)) == ([1, 3, 4, 7, 8], [])
