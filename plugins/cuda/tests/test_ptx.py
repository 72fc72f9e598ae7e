"""Programs to PTX, which NVIDIA's assembler must accept."""

import os
import re
import shutil
import subprocess
from importlib import import_module
from pathlib import Path

import pytest

import tierce
from tierce.isolation import isolated
from tierce.testing.upstream import absent
from tierce_cuda.chips import CHIPS, chip_for
from tierce_cuda.targets import to_ptx
from tierce_gpu.testing import one_launch


@pytest.fixture(scope="session")
def assemble(tmp_path_factory):
    """Gives the assembler's report on some PTX."""
    try:
        packaged = [path for root in import_module("nvidia").__path__ for path in Path(root).glob("*/bin/ptxas")]
    except ImportError:
        packaged = []
    if not (program := shutil.which("ptxas") or next(iter(packaged), None)):
        absent("ptxas is not installed; `pip install nvidia-cuda-nvcc` provides it")
    folder = tmp_path_factory.mktemp("ptx")

    def run(text, chip):
        (source := folder / "kernels.ptx").write_text(text)
        command = [program, "-v", "-arch", chip, source, "-o", folder / "kernels.cubin"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stderr

    return run


def ptx(text, chip="sm_90a"):
    return to_ptx(tierce.parse(text), chip)


def matmul(rows, columns, depth, element, result=None):
    result = result or element
    a, b = f"tensor<{rows}x{depth}x{element}>", f"tensor<{depth}x{columns}x{element}>"
    c = f"tensor<{rows}x{columns}x{result}>"
    return f"""func.func @main(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
      %d = linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
      return %d : {c} }}"""


def test_every_instruction_assembles(assemble):
    assemble(ptx(Path(__file__).with_name("instructions.mlir").read_text()), "sm_90a")


def test_elementwise_kernels_use_wide_cached_loads(assemble):
    text = ptx("""func.func @main(%x: tensor<1024x1024xf32>) -> tensor<1024x1024xf32> {
      %y = math.exp %x : tensor<1024x1024xf32>
      return %y : tensor<1024x1024xf32> }""")
    assert re.search(r"ld\.global\.nc\.v(4\.b32|2\.b64)", text) and re.search(r"st\.global\.v(4\.b32|2\.b64)", text)
    assert ".maxntid" in text and "call" not in text
    assemble(text, "sm_90a")


@pytest.mark.parametrize(
    ("chip", "case", "wanted", "unwanted"),
    [
        ("sm_90a", (4096, 4096, 512, "bf16"), ["m64n256k16.f32.bf16.bf16", "stmatrix", "setmaxnreg"], "st.global"),
        ("sm_90a", (1000, 520, 72, "f16", "f32"), ["wgmma.mma_async", "cp.async.bulk.tensor.2d"], "stmatrix"),
        ("sm_90a", (3000, 5000, 72, "bf16"), ["multicast::cluster", ".reqnctapercluster 2"], "st.global"),
        ("sm_90a", (1001, 515, 67, "bf16"), ["mma.sync.aligned.m16n8k16"], "wgmma"),
        ("sm_80", (2048, 2048, 64, "f16"), ["mma.sync.aligned.m16n8k16", "x4.trans"], "wgmma"),
        ("sm_75", (64, 64, 32, "f16"), [], "mma"),
        ("sm_90a", (64, 64, 32, "f32"), ["fma.rn.f32"], "mma"),
    ],
)
def test_tensor_cores(assemble, chip, case, wanted, unwanted):
    text = ptx(matmul(*case), chip)
    assert [each for each in wanted if each not in text] == [] and unwanted not in text
    report = assemble(text, chip)
    assert " 0 bytes spill stores" in report and "Performance Loss" not in report and "ignored" not in report


def test_llvm_cannot_end_the_caller():
    aborts = """llvm.func @k() attributes {nvvm.kernel} {
      llvm.call_intrinsic "llvm.nvvm.wgmma.fence.sync.aligned"() : () -> ()
      llvm.return }"""
    with pytest.raises(tierce.Error, match="LLVM cannot compile this for sm_70"):
        ptx(aborts, "sm_70")
    assert "wgmma.fence" in ptx(aborts, "sm_90a")


def test_a_forked_process_leaves_its_parents_compiler_alone(monkeypatch):
    monkeypatch.setenv("TIERCE_CACHE", "off")
    empty = "llvm.func @k() attributes {nvvm.kernel} { llvm.return }"
    before = ptx(empty)
    # The wait would raise if the forked process had no child of its own.
    assert isolated(lambda: (ptx(empty), os.waitpid(-1, os.WNOHANG))).value == (before, (0, 0))
    assert ptx(empty) == before


def test_math_on_doubles_needs_no_library(assemble):
    body = "%v = memref.load %a[] : memref<f64>\n%s = math.sin %v : f64\n%p = math.powf %s, %v : f64\n"
    assemble(ptx(one_launch("%a: memref<f64>", body + "memref.store %p, %a[] : memref<f64>")), "sm_90a")


def test_a_function_that_is_not_defined_is_refused_where_it_is_called():
    text = (
        "llvm.func @absent()\nllvm.func @k() attributes {nvvm.kernel} {\nllvm.call @absent() : () -> ()\nllvm.return }"
    )
    with pytest.raises(tierce.Error, match=r":3:.*no device library"):
        ptx(text)


@pytest.mark.parametrize(
    ("capability", "name"),
    [(52, None), (72, "sm_70"), (86, "sm_86"), (90, "sm_90a"), (91, "sm_90"), (103, "sm_100"), (130, "sm_120")],
)
def test_the_chip_whose_ptx_a_card_runs(capability, name):
    assert chip_for(capability) == CHIPS.get(name)


def test_an_unknown_chip_is_answered_with_the_known_ones():
    with pytest.raises(tierce.Error, match=", ".join(CHIPS)):
        ptx("", "gfx90a")


def test_tanh_divides_by_a_corrected_reciprocal(assemble):
    body = "%v = memref.load %a[] : memref<f32>\n%h = math.tanh %v : f32\nmemref.store %h, %a[] : memref<f32>"
    text = ptx(one_launch("%a: memref<f32>", body))
    assert "rcp.approx.ftz.f32" in text and "div." not in text
    assemble(text, "sm_90a")


def test_host_code_is_not_taken_for_a_kernel_where_the_schedule_makes_none():
    text = """func.func @main(%x: tensor<0xf32>) -> tensor<0xf32> {
      %y = math.exp %x : tensor<0xf32>
      return %y : tensor<0xf32> }"""
    with pytest.raises(tierce.Error, match=r":1:.*no kernel to write"):
        ptx(text)


def test_linalg_in_a_function_that_is_a_kernel_stays_there(assemble):
    text = ptx("""func.func @clear(%a: memref<8xf32>, %x: f32) attributes {gpu.kernel} {
      linalg.fill ins(%x : f32) outs(%a : memref<8xf32>)
      return }""")
    assert re.findall(r"\.entry (\w+)", text) == ["clear"]
    assemble(text, "sm_90a")
