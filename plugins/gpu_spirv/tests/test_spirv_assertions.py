"""Programs whose kernels assert, which SPIR-V has no instruction for."""

import numpy as np
import pytest

import tierce
from tierce.testing.upstream import mlir_opt
from tierce_gpu_spirv.testing import assert_valid

GATHER = """func.func @main(%table: tensor<8xf32>, %picks: tensor<64xi32>) -> tensor<64xf32> {
  %banned = arith.constant 5 : i32
  %empty = tensor.empty() : tensor<64xf32>
  %found = linalg.map ins(%picks : tensor<64xi32>) outs(%empty : tensor<64xf32>) (%pick: i32, %old: f32) {
    %allowed = arith.cmpi ne, %pick, %banned : i32
    cf.assert %allowed, "five is banned"
    %position = arith.index_cast %pick : i32 to index
    %element = tensor.extract %table[%position] : tensor<8xf32>
    linalg.yield %element : f32
  }
  return %found : tensor<64xf32>
}"""


@pytest.mark.parametrize("chip", ["vulkan", "opencl"])
def test_the_binary_is_valid(chip):
    assert_valid(tierce.translate(GATHER, "spirv", chip))


@pytest.mark.parametrize(("pick", "message"), [(5, "five is banned"), (1 << 20, "'tensor.extract' op")])
def test_the_lowered_host_reports_the_failure(pick, message):
    tierce.lower_to(module := tierce.parse(GATHER), "spirv")
    mlir_opt(str(module))
    (converted,) = (op for op in module.walk() if op.name == "spirv.module")
    converted.erase()
    gather = tierce.compile(module, "gpu-interp")  # which would name the kernel's own load if that went out of bounds
    table, picks = np.arange(8, dtype=np.float32), np.arange(64, dtype=np.int32) % 5
    np.testing.assert_array_equal(gather(table, picks), picks)
    picks[40] = pick
    with pytest.raises(tierce.Error, match=message):
        gather(table, picks)
