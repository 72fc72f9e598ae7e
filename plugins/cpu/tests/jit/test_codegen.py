"""What LLVM is allowed to do to a program, on the host and for other processors."""

import ml_dtypes
import numpy as np
import pytest

import tierce
from tierce.backend import EntryPoint, Options
from tierce_cpu.backend import CPU
from tierce_cpu.machine import describe

MULTIPLY_ADD = """func.func @main(%a: vector<16xf32>) -> vector<16xf32> {
  %p = arith.mulf %a, %a FLAGS : vector<16xf32>
  %s = arith.addf %p, %a FLAGS : vector<16xf32>
  return %s : vector<16xf32>
}"""
BASELINE = "x86-64" if describe(None).triple.startswith("x86") else "cortex-a53"


def test_wide_vectors_stay_whole_and_only_fastmath_fuses():
    strict, fused = (
        tierce.compile(MULTIPLY_ADD.replace("FLAGS", flags), cpu="skylake-avx512", strict_fp=not flags).assembly()
        for flags in ("", "fastmath<contract>")
    )
    assert "zmm" in strict
    assert "ymm" not in strict
    assert "vfmadd" not in strict
    assert "vfmadd" in fused


def test_code_for_another_architecture_is_shown_but_not_run():
    function = tierce.compile(
        MULTIPLY_ADD.replace("FLAGS", ""), cpu="neoverse-v1" if BASELINE == "x86-64" else "znver4"
    )
    assert "<16 x float>" in function.llvm_ir()
    with pytest.raises(tierce.Error, match="features that this machine lacks"):
        function(np.ones(16, np.float32))
    with pytest.raises(tierce.Error, match="unknown processor"):
        tierce.compile(MULTIPLY_ADD.replace("FLAGS", ""), cpu="z80")


@pytest.mark.parametrize(("name", "narrow"), [("f16", np.float16), ("bf16", ml_dtypes.bfloat16)])
def test_half_conversions_without_instructions_for_them(name, narrow):
    function = tierce.compile(
        f"""func.func @main(%h: tensor<?x{name}>, %x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?x{name}>, tensor<?x{name}>) {{
      %wide = arith.extf %h : tensor<?x{name}> to tensor<?xf32>
      %single = arith.truncf %x : tensor<?xf32> to tensor<?x{name}>
      %d = arith.extf %x : tensor<?xf32> to tensor<?xf64>
      %n = arith.addf %d, %d : tensor<?xf64>
      %double = arith.truncf %n : tensor<?xf64> to tensor<?x{name}>
      return %wide, %single, %double : tensor<?xf32>, tensor<?x{name}>, tensor<?x{name}>
    }}""",
        cpu=BASELINE,
    )
    halves = np.arange(2**16, dtype=np.uint16).view(narrow)
    ties = np.arange(0, 2**32, 2**12, dtype=np.uint32)
    singles = np.concatenate([ties - 1, ties, ties + 1]).view(np.float32)
    with np.errstate(all="ignore"):
        expected = halves.astype(np.float32), singles.astype(narrow), (singles * 2).astype(narrow)
        for found, wanted in zip(function(halves, singles), expected):
            assert np.array_equal(found.astype(np.float32), wanted.astype(np.float32), equal_nan=True)


def test_wide_division():
    function = tierce.compile("""func.func @main(%a: i64, %b: i64) -> i64 {
      %x = arith.extsi %a : i64 to i128
      %y = arith.extsi %b : i64 to i128
      %p = arith.muli %x, %x : i128
      %q = arith.divsi %p, %y : i128
      %r = arith.trunci %q : i128 to i64
      return %r : i64
    }""")
    assert function(3**30, -(3**25)) == -(3**35)


@pytest.mark.parametrize("cpu", [None, BASELINE])
@pytest.mark.parametrize(("name", "narrow"), [("f16", np.float16), ("bf16", ml_dtypes.bfloat16)])
def test_llvms_own_rounding_keeps_subnormals(name, narrow, cpu):
    function = tierce.compile(
        f"""llvm.func @main(%x: f32) -> {name} {{
      %h = llvm.fptrunc %x : f32 to {name}
      llvm.return %h : {name}
    }}""",
        cpu=cpu,
    )
    values = np.float32([3e-39, -1e-40, 3e-7, 1.00390625, 1.01171875, 65519, np.inf, -0.0])
    assert np.array([function(value) for value in values]).tobytes() == values.astype(narrow).tobytes()


def test_only_unscheduled_loops_are_vectorised():
    def loop(name, element, attributes):
        return f"""func.func private @{name}(%m: memref<4096x{element}>) attributes {{{attributes}}} {{
          affine.for %i = 0 to 4096 {{
            %v = affine.load %m[%i] : memref<4096x{element}>
            %w = arith.mulf %v, %v : {element}
            affine.store %w, %m[%i] : memref<4096x{element}>
          }}
          return
        }}"""

    text = f"""{loop("plain", "f32", "")} {loop("kernel", "f64", "tierce.scheduled")}
    func.func @main(%a: memref<4096xf32>, %b: memref<4096xf64>) {{
      call @plain(%a) : (memref<4096xf32>) -> ()
      call @kernel(%b) : (memref<4096xf64>) -> ()
      return
    }}"""
    module = tierce.parse(text)
    signature = tierce.backend.find_function(module, "main").signature
    tierce.run_pipeline(module, "cpu-lower")
    optimised = CPU().load(module, EntryPoint("main", signature, {}, None), Options()).llvm_ir()
    assert "x float>" in optimised
    assert optimised.count("fmul double") == 1
    assert "x double>" not in optimised
