"""What is particular to OpenCL: which language a device is given, and that drivers build what `translate` prints."""

from pathlib import Path

import numpy as np
import pytest

import tierce
from tierce_gpu.testing import one_launch, require_device
from tierce_gpu_spirv.testing import assert_valid
from tierce_opencl import kernels
from tierce_opencl.environment import target_environment

SQUARE = """%v = vector.load %a[%i] : memref<5xT>, vector<4xT>
  %w = arith.mulf %v, %v : vector<4xT>
  vector.store %w, %a[%k1] : memref<5xT>, vector<4xT>"""


def given(wanted, type, monkeypatch):
    """What the driver gets for a kernel, which must also run."""
    require_device("opencl", wanted)
    found = []
    monkeypatch.setattr("tierce_opencl.device.translate", lambda *a: found.append(kernels.translate(*a)) or found[-1])
    numbers = np.arange(1, 6, dtype=f"float{type[1:]}")
    text = one_launch("%a: memref<5xT>", SQUARE).replace("xT", f"x{type}")
    tierce.compile(text, "opencl", device=wanted, strict_fp=True)(numbers)
    assert numbers.tolist() == [1, 1, 4, 9, 16]
    return found[0][1]


def test_a_device_that_takes_spirv_is_given_it(monkeypatch):
    assert_valid(given("SPIR-V", "f32", monkeypatch), "opencl2.2")


def test_halves_go_as_c_to_a_spirv_device_that_lacks_them(monkeypatch):
    has_halves = require_device("opencl", "SPIR-V").adapter.has("cl_khr_fp16")
    assert isinstance(given("SPIR-V", "f16", monkeypatch), bytes if has_halves else str)


def test_any_device_takes_c(monkeypatch):
    assert "#pragma OPENCL FP_CONTRACT OFF" in given("OpenCL C", "f32", monkeypatch)


def test_a_type_that_the_device_lacks(monkeypatch):
    device = require_device("opencl")
    monkeypatch.setattr(device, "target", target_environment(device.limits, ["Int64"]))
    with pytest.raises(tierce.Error, match=r":\d+:\d+: error: .*needs the capability Float64"):
        given(None, "f64", monkeypatch)


def test_translated_source_builds():
    adapter = require_device("opencl", "OpenCL C").adapter
    import pyopencl as cl

    source = kernels.to_opencl_c(tierce.parse(Path(__file__).with_name("source.mlir").read_text()))
    assert cl.Program(cl.Context([adapter.device]), source).build(["-w"], cache_dir=False).num_kernels == 3


def test_a_program_without_kernels():
    with pytest.raises(tierce.Error, match="no kernel"):
        kernels.to_opencl_c(tierce.parse("func.func @main() { return }"))


def test_a_launch_repeats_without_python_until_its_arguments_change(monkeypatch):
    device, through_python = require_device("opencl"), []
    original = device.launch
    monkeypatch.setattr(device, "launch", lambda *given: through_python.append(original(*given)))
    body = """%x = memref.load %a[%i] : memref<4xi32>
      %y = arith.addi %x, %step : i32
      memref.store %y, %a[%i] : memref<4xi32>"""
    step = """%period = arith.constant 1500 : index
      %phase = arith.divui %turn, %period : index"""
    text = one_launch("%a: memref<4xi32>", body, threads=4, times=4500)
    step += "\n%word = arith.index_cast %phase : index to i32\n%step = arith.muli %word, %word : i32\n"
    function = tierce.compile(text.replace("gpu.launch", step + "gpu.launch"), "opencl")
    for _ in range(2):
        function(numbers := np.arange(4, dtype=np.int32))
        assert numbers.tolist() == [7500 + i for i in range(4)]
    assert len(through_python) < 100


@pytest.mark.parametrize(("wanted", "product"), [("SPIR-V", "spirv.FMul"), ("OpenCL C", " * ")])
def test_the_assembly_is_in_the_language_that_the_driver_gets(wanted, product):
    require_device("opencl", wanted)
    text = one_launch("%a: memref<5xT>", SQUARE).replace("xT", "xf32")
    assert product in tierce.compile(text, "opencl", device=wanted).assembly()


def test_a_kernel_of_unknown_workgroup_size_may_assert():
    text = one_launch("%holds: i1, %n: index", 'cf.assert %holds, "fails"').replace("%sx = %threads", "%sx = %n")
    assert "global" in tierce.translate(text, "opencl-c")


def test_linalg_is_scheduled_on_the_way_to_c():
    text = """func.func @main(%x: tensor<64x128xf32>) -> tensor<64x128xf32> {
      %y = linalg.softmax dimension(1) ins(%x : tensor<64x128xf32>) outs(%x : tensor<64x128xf32>) -> tensor<64x128xf32>
      return %y : tensor<64x128xf32> }"""
    source = tierce.translate(text, "opencl-c")
    cl = pytest.importorskip("pyopencl")
    context = cl.Context([require_device("opencl", "OpenCL C").adapter.device])
    assert len(cl.Program(context, source).build(["-w"], cache_dir=False).all_kernels()) == 1
