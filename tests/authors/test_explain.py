"""`tierce explain`, as headless Chromium shows it."""

import json
import os
import re
import shutil
import subprocess

import pytest

from tierce.testing.commands import run_command
from tierce.testing.upstream import absent

MARKUP = "</script><img src=x onerror=document.body.remove()><!--"
PROGRAM = f"""
func.func @main(%x: tensor<64x64xf32>, %m: memref<64xf32>, %n: memref<64xf32>) -> (tensor<64x64xf32>, tensor<64x64xf32>) attributes {{note = "{MARKUP}"}} {{
  %first = linalg.matmul ins(%x, %x : tensor<64x64xf32>, tensor<64x64xf32>) outs(%x : tensor<64x64xf32>) -> tensor<64x64xf32> // {MARKUP}
  %second = linalg.matmul ins(%first, %first : tensor<64x64xf32>, tensor<64x64xf32>) outs(%x : tensor<64x64xf32>) -> tensor<64x64xf32>
  %bounded = math.tanh %second : tensor<64x64xf32>
  linalg.generic {{indexing_maps = [affine_map<(i) -> (i mod 7)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}} ins(%m : memref<64xf32>) outs(%n : memref<64xf32>) {{
  ^bb0(%a: f32, %b: f32):
    linalg.yield %a : f32
  }}
  return %first, %bounded : tensor<64x64xf32>, tensor<64x64xf32>
}}"""


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or absent("Chromium is not installed")
    folder = tmp_path_factory.mktemp("explain")
    outcome = run_command(["tierce", "explain", "-o", str(report := folder / "report.html")], PROGRAM)
    assert outcome.status == 0, outcome.errors
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)

    def show(fragment):
        command = [browser, *flags.split(), f"--user-data-dir={folder / 'profile'}", f"{report.as_uri()}#{fragment}"]
        document = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
        assert "<img" not in document
        return re.search(r"<main>(.*)</main>", document, re.DOTALL)[1]

    show.passes = re.findall(r'"name": "([\w-]+)"', report.read_text())
    return show


def test_passes_have_times_and_diffs(shown):
    page = shown(f"passes/{shown.passes.index('linalg-generalize-named-ops')}")
    assert re.search(r"cpu-vectorize</span><span[^>]*>[\d.]+ ms", page)
    assert re.search(r'class="removed">((?!</div>).)*linalg\.matmul', page)
    assert re.search(r'class="added">((?!</div>).)*linalg\.generic', page)
    assert "&lt;img src=x" in page


def test_groups_are_drawn(shown):
    page = shown("fusion")
    first, second = page.split('class="group"')[1:]
    assert "line 3: linalg.matmul" in first
    assert "line 4: linalg.matmul" in second
    assert "line 5: math.tanh" in second
    assert page.count("<path") == 1


def test_remarks_give_reasons(shown):
    page = shown("remarks")
    assert "not fused</td><td>3</td><td>linalg.matmul: its result is also used outside" in page
    assert "not vectorised</td><td>6</td><td>linalg.generic: its " in page
    assert "&lt;img src=x" in page


def test_the_assembly_is_there(shown):
    assert re.search(r"\b(v?fm\w+|v?mulps)\t", shown("code"))


def report_of(text, *words):
    page = run_command(["tierce", "explain", *words, "-o", "-"], text).output
    return json.loads(re.search(r'id="report">(.*?)</script>', page)[1])


@pytest.mark.parametrize(("target", "sign"), [("ptx", ".visible .entry"), ("spirv", "spirv.EntryPoint")])
def test_a_targets_code_needs_no_device(target, sign):
    text = "func.func @main(%x: tensor<64xf32>) -> tensor<64xf32> { %y = math.exp %x : tensor<64xf32>\n return %y : tensor<64xf32> }"
    report = report_of(text, "--to", target)
    assert sign in report["code"]
    assert "one-shot-bufferize" in [each["name"] for each in report["passes"]]


def test_a_pad_is_one_box_and_a_merged_op_is_named():
    text = """func.func @main(%x: tensor<64x64xf32>, %w: tensor<3x3xf32>) -> tensor<64x64xf32> {
      %zero = arith.constant 0.0 : f32
      %padded = tensor.pad %x low[1, 1] high[1, 1] { ^bb0(%i: index, %j: index): tensor.yield %zero : f32 } : tensor<64x64xf32> to tensor<66x66xf32>
      %y = linalg.conv_2d ins(%padded, %w : tensor<66x66xf32>, tensor<3x3xf32>) outs(%x : tensor<64x64xf32>) -> tensor<64x64xf32>
      %z = linalg.square ins(%y : tensor<64x64xf32>) outs(%x : tensor<64x64xf32>) -> tensor<64x64xf32>
      %e = linalg.exp ins(%z : tensor<64x64xf32>) outs(%x : tensor<64x64xf32>) -> tensor<64x64xf32>
      return %e : tensor<64x64xf32> }"""
    boxes = {tuple(op["label"] for op in box["ops"]): len(box["types"]) for box in report_of(text)["groups"]}
    assert boxes.pop(("tensor.pad",)) > 1
    assert boxes == {("linalg.conv_2d", "linalg.square", "linalg.exp"): 1}
