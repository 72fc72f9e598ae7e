"""The benchmarks' workloads, checking, reports and commands. Nothing here asserts a time."""

import json
import re
import shlex
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import tierce
from benchmarks import tensor_cores
from benchmarks.implementations import PEERS
from benchmarks.measuring import memory
from benchmarks.measuring.accuracy import TOLERANCE, relative_error
from benchmarks.measuring.failures import Failure
from benchmarks.problems import Request, from_file, from_request
from benchmarks.problems.signature import arguments_of, with_constants
from benchmarks.suite.card import Card
from benchmarks.suite.cli import app
from benchmarks.suite.cpu import CpuBench
from benchmarks.suite.report import CpuReport, DeviceReport
from benchmarks.suite.results import Cell, Checked, Row
from benchmarks.suite.worker import Worker
from benchmarks.workloads import WORKLOADS
from tierce.testing.upstream import absent
from tierce_cpu.bench.ceilings import Ceilings, Level
from tierce_gpu.testing import require_device

ROOT = Path(__file__).parents[2]
DOUBLE = """// constants: 1
func.func @main(%x: tensor<?x2xf32>, %w: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %sum = linalg.add ins(%x, %w : tensor<?x2xf32>, tensor<?x2xf32>) outs(%x : tensor<?x2xf32>) -> tensor<?x2xf32>
  return %sum : tensor<?x2xf32>
}
"""


def small(name):
    sizes = [parameter for parameter, size in Request(name).defaults.items() if size > 7]
    return Request(name, dict(zip(sizes, [7, 9, 5, 6])))


@pytest.fixture(scope="module")
def onnxruntime():
    pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    with closing(Worker("onnxruntime")) as worker:
        yield worker


@pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])
@pytest.mark.parametrize("name", WORKLOADS)
def test_tierce_computes_each_workloads_formula(name, dynamic):
    problem = from_request(small(name), dynamic=dynamic)
    assert ("?" in problem.tierce_text) == dynamic
    result = tierce.compile(problem.tierce_text, constants=problem.constants)(*problem.inputs)
    assert relative_error([result], problem.numpy_reference()) < TOLERANCE


@pytest.mark.parametrize("peer", [name for name in ("onnxruntime", "torch", "jax") if PEERS[name].version])
def test_each_installed_library_computes_each_workloads_formula(peer):
    with closing(Worker(peer)) as worker:
        for name in WORKLOADS:
            problem = from_request(small(name))
            assert relative_error(worker.evaluate(problem), problem.numpy_reference()) < TOLERANCE, name


def test_a_wrong_result_is_a_failure(onnxruntime):
    problem = from_request(small("matmul"))
    with pytest.raises(Failure, match=r"wrong result: relative error 1\.0e-03"):
        onnxruntime.prepare(problem, [problem.numpy_reference()[0] * 1.001], tune=False)


def test_a_dead_worker_is_a_failure_and_is_replaced(onnxruntime):
    problem = from_request(small("matmul"))
    onnxruntime.evaluate(problem)
    onnxruntime._running[0].kill()
    with pytest.raises(Failure, match="died with status -9"):
        onnxruntime.evaluate(problem)
    assert onnxruntime.prepare(problem, problem.numpy_reference(), tune=False).relative_error < TOLERANCE


def test_a_refused_program_is_a_failed_cell():
    problem = replace(from_request(small("matmul")), text="not MLIR")
    with closing(CpuBench(["tierce"], rounds=1)) as bench:
        row = bench.measure("broken", lambda: problem)
    assert list(row.failures()) == ["broken, tierce"]
    assert row.cells["tierce"].seconds is None


@pytest.mark.parametrize(
    ("result", "expected", "error"),
    [
        ([1, 3], [1, 4], 0.25),
        ([0, 0], [0, 0], 0),
        ([np.nan, -np.inf, 1], [np.nan, -np.inf, 1], 0),
        ([np.nan, 1], [1, 1], np.inf),
        ([1, 1], [np.nan, 1], np.inf),
        ([1], [1, 1], np.inf),
    ],
)
def test_relative_error(result, expected, error):
    assert relative_error([np.array(result)], [np.array(expected)]) == error


def test_odd_sizes_are_seeded_and_keep_what_was_asked():
    request = Request.parse("conv_add:f=32")
    odd = request.odd(seed=1)
    assert odd == request.odd(seed=1) != request.odd(seed=2)
    assert odd.parameters.keys() == {"h", "w", "f"}
    assert (odd.parameters["f"], odd.parameters["h"] % 2, odd.parameters["w"] % 2) == (32, 1, 1)


def test_a_corpus_file_names_its_constants(tmp_path):
    (tmp_path / "add.mlir").write_text(DOUBLE)
    problem = from_file(tmp_path / "add.mlir")
    assert (list(problem.constants), problem.request) == ([1], None)

    text = with_constants(DOUBLE, {1: np.array([[1, 2]], np.float32)})
    assert [argument.name for argument in arguments_of(text)] == ["%x"]
    assert 'dense<"0x0000803f00000040"> : tensor<1x2xf32>' in text


def test_a_models_weights_are_constants(tmp_path):
    signature = "%x: tensor<2xf32>, %mask: tensor<2xi64>, %a.weight: tensor<2xf32>, %a.steps: tensor<i64>"
    (tmp_path / "net.mlir").write_text(f"func.func @main({signature}) -> tensor<2xf32> {{")
    (tmp_path / "net.onnx").touch()
    (tmp_path / "inputs.py").write_text("def make_inputs(path, seed): return [seed, 1, 2, 3]")
    problem = from_file(tmp_path / "net.mlir", seed=9)
    assert (problem.inputs, problem.constants) == ([9, 1], {2: 2, 3: 3})


def test_the_command_reports_every_file_and_fails_for_a_bad_one(tmp_path):
    (tmp_path / "matmul_small.mlir").write_text(Request("matmul_small").text())
    (tmp_path / "empty.mlir").touch()
    options = ["--check", "--json", "--peers=none", f"--corpus={tmp_path}", f"--only={tmp_path.name}/*"]
    done = CliRunner().invoke(app, options)
    bad, good = json.loads(done.stdout)["rows"]
    assert done.exit_code == 1
    assert "no func.func @main" in bad["failure"]
    assert good["reference"] == "numpy"
    assert good["cells"]["tierce"]["checked"]["relative_error"] < TOLERANCE


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("matmull", "no workload 'matmull'"),
        ("matmul:z=3", "no parameter 'z'"),
        ("matmul:m=0", "must be a positive integer"),
        ("conv_add:h=2", "a window of 3 does not fit"),
        ("--peers=blas", "no peer 'blas'"),
        ("--only=nothing", "nothing matches"),
        ("--backend=interp", "neither cpu nor a device"),
    ],
)
def test_wrong_usage(argument, message):
    done = CliRunner().invoke(app, [argument])
    assert done.exit_code == 2
    assert message in done.stderr


def test_the_table_gives_ratios_and_the_share_of_the_roofline():
    checked = Checked("defaults", 0.0, 0.5)
    cells = {
        "tierce": Cell(checked, seconds=1e-4),
        "iree": Cell(checked, seconds=2.5e-4),
        "jax": Cell(None, "no"),
    }
    ceilings = Ceilings("chip", 1e11, [Level("DRAM", 1, 1e10, 2e10)])
    versions = dict.fromkeys(["tierce", "iree", "torch", "jax"], "1")
    text = CpuReport(versions, 2, 0, False, ceilings, rows=[Row("row", "numpy", 10**6, 10**6, cells)]).markdown()
    assert "| row | 100 | 250 (2.50x) | - | FAILED | 10.0 | 10.0 | 50% |" in " ".join(text.split())
    assert "- row, jax: no" in text


def test_a_devices_table_compares_with_the_best_peer():
    cells = {"tierce": Cell(Checked("defaults", 1e-7, 0.5), seconds=1e-4)}
    cells |= {"torch": Cell(seconds=3e-4), "torch-compile": Cell(seconds=2e-4)}
    rows = [Row("row", "torch", 10**9, 10**6, cells), Row("bad", failure="no file")]
    text = " ".join(DeviceReport("cuda", "card", ["torch", "torch-compile"], True, 4e12, rows=rows).markdown().split())
    assert "| row | 1.0e-07 | 500 | 100 | 300 | 200 | 2.00x | 10.0 | 10.0 |" in text
    assert "| geometric mean of workloads | | | | | | 2.00x |" in text and "- bad: no file" in text


def test_a_timer_that_fails_drops_out():
    row, times = Row("row", cells={"steady": Cell(), "broken": Cell()}), iter([1.0, 5.0, 2.0])
    row.time({"steady": times.__next__, "broken": iter([1.0]).__next__}, 3)
    assert (row.seconds("steady"), row.seconds("broken"), list(row.failures())) == (2.0, None, ["row, broken"])


def test_bf16_reports_its_error_and_both_compile_times():
    done = CliRunner().invoke(app, ["matmul_chain", "--check", "--json", "--peers=none", "--precision=bf16"])
    report = json.loads(done.stdout)
    checked = report["rows"][0]["cells"]["tierce"]["checked"]
    assert (done.exit_code, report["precision"]) == (0, "bf16")
    assert 0 < checked["relative_error"] < 0.02 and checked["cached_compile_seconds"] is not None


def test_memory_leaves_out_arguments_and_results():
    type = "tensor<64x64xf32>"
    text = f"""func.func @main(%x: {type}, %w: {type}) -> {type} {{
      %k = arith.addf %w, %w : {type}
      %a = arith.addf %x, %k : {type}
      %b = arith.mulf %a, %a : {type}
      %c = arith.mulf %b, %x : {type}
      return %c : {type}
    }}"""
    assert memory.largest_live_bytes(text, [1]) == 2 * 64 * 64 * 4
    text = """func.func @main() -> memref<9000000xi8> {
      %a = memref.alloc() : memref<5000000xi8>
      %r = memref.alloc() : memref<9000000xi8>
      %i = arith.constant 0 : index
      %v = memref.load %a[%i] : memref<5000000xi8>
      memref.store %v, %r[%i] : memref<9000000xi8>
      memref.dealloc %a : memref<5000000xi8>
      return %r : memref<9000000xi8>
    }"""
    assert memory.peak_working_bytes(lambda: tierce.compile(text)) == 5000000


def command(*words):
    return subprocess.run([sys.executable, "-m", *words], cwd=ROOT, capture_output=True, text=True, check=False)


MANUAL = "\n".join(page.read_text() for page in sorted(ROOT.glob("docs/*.md")))
DOCUMENTED = sorted(set(re.findall(r"python -m benchmarks( [^#`\n]*|$)", MANUAL, re.MULTILINE)))


@pytest.mark.parametrize("line", DOCUMENTED, ids=str.strip)
def test_each_documented_command_checks_a_row(line, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (models := tmp_path / "models").mkdir()
    (models / "softmax.mlir").write_text(Request("softmax").text())
    if "--backend" in line:
        require_device("vulkan")
    line = line.replace("--backend cuda", "--backend vulkan --small")  # no card is at hand
    words = shlex.split(re.sub("path/to/models|MODELS", str(models), line))
    done = CliRunner().invoke(app, ["--check", "--json", "--peers=none", "--only=softmax", *words])  # the last counts
    if "iree" in line and not PEERS["iree"].version:
        assert done.exit_code == 2 and "pip install iree" in done.stderr
    else:
        cells = [cell for row in json.loads(done.stdout)["rows"] for cell in row["cells"].values()]
        assert done.exit_code == 0 and cells and all(cell["checked"] for cell in cells)


def test_listing_and_emitting():
    assert "matmul_small:m=48,n=80,k=64" in CliRunner().invoke(app, ["--list"]).stdout.splitlines()
    texts = CliRunner().invoke(app, ["--emit", "--dynamic"]).stdout.split("// -----")
    assert len(texts) == len(WORKLOADS) and all("?" in str(tierce.parse(text)) for text in texts)


def test_the_suite_on_a_device():
    require_device("vulkan")
    done = command("benchmarks", "--backend=vulkan", "--small", "--rounds=1", "--json", "--peers=none", "pad_add")
    (row,) = json.loads(done.stdout)["rows"]
    assert done.returncode == 0 and len(row["cells"]["tierce"]["rounds"]) == 1


@pytest.mark.parametrize("peer", ["onnxruntime", "torch"])
def test_a_device_refuses_peers_that_cannot_run_beside_it(peer, monkeypatch):
    require_device("vulkan")
    monkeypatch.setattr(Card, "find", lambda: None)
    monkeypatch.setattr(type(PEERS[peer]), "version", "1")
    done = CliRunner().invoke(app, ["--backend=vulkan", f"--peers={peer}", "pad_add"])
    assert done.exit_code == 2 and f"{peer} is no peer here" in done.stderr


def test_a_device_is_given_the_precision_and_reports_it(monkeypatch):
    require_device("vulkan")
    real, given = tierce.compile, []

    def compile(*arguments, **options):
        given.append(options["precision"])
        return real(*arguments, **options)

    monkeypatch.setattr(tierce, "compile", compile)
    done = CliRunner().invoke(app, ["--backend=vulkan", "--small", "--check", "--precision=bf16", "matmul_small"])
    assert (done.exit_code, given) == (0, ["bf16"]) and "precision bf16" in done.stdout


@pytest.mark.parametrize(
    ("line", "needs", "printed"),
    [
        ("framework --scaling --ops 50 --megabytes 1", None, "1 MB of hexadecimal weights"),
        ("fusion_scaling --short 2 --long 6 --repeats 1", None, "3.0 times the ops"),
        ("kernels --check --only */1000", "opencl", "| reduce/1000 | right |"),
        ("kernels --rounds 1 --only matmul/64", "opencl", "| matmul/64 |"),
        ("launches --count 2", "opencl", "bare pyopencl"),
    ],
)
def test_the_other_commands(line, needs, printed):
    if needs:
        require_device(needs)
    done = command(*f"benchmarks.{line}".split())
    if "finds no PoCL" in done.stdout:
        absent("PoCL is not installed")
    assert done.returncode == 0 and printed in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize("line", ["kernels --only none", "tensor_cores chek", "framework a --scaling"])
def test_wrong_usage_of_the_other_commands(line):
    done = command(*f"benchmarks.{line}".split())
    assert done.returncode == 2 and "Invalid value" in done.stderr


@pytest.mark.parametrize("transposed", ["", "ab"])
def test_the_programs_for_tensor_cores_are_products(transposed):
    case = tensor_cores.Case(3, 5, 4, "f16", transposed, batch=2, dynamic=bool(transposed))
    a, b, bias = (np.random.default_rng(0).integers(-3, 4, case.shape(each)).astype(np.float16) for each in case.loops)
    wanted = np.einsum(f"{case.loops[0]},{case.loops[1]}->bmn", a, b)
    np.testing.assert_array_equal(tierce.compile(case.program(), "interp")(a, b, bias), wanted)
