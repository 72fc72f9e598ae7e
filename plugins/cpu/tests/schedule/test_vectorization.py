"""What the schedule makes of particular programs: its code, and the corners that random graphs do not reach."""

import re

import ml_dtypes
import numpy as np
import pytest

import tierce

MATMUL = """
func.func @main(%a: tensor<{m}x{k}xf32>, %b: tensor<{k}x{n}xf32>, %c: tensor<{m}x{n}xf32>) -> tensor<{m}x{n}xf32> {{
  %0 = linalg.matmul ins(%a, %b : tensor<{m}x{k}xf32>, tensor<{k}x{n}xf32>) outs(%c : tensor<{m}x{n}xf32>) -> tensor<{m}x{n}xf32>
  return %0 : tensor<{m}x{n}xf32>
}}"""
ROW_REDUCTION = """
func.func @main(%x: tensor<?x?x{t}>, %y: tensor<?x{t}>) -> tensor<?x{t}> {{
  %0 = linalg.reduce {{ arith.{op} }} ins(%x : tensor<?x?x{t}>) outs(%y : tensor<?x{t}>) dimensions = [1]
  return %0 : tensor<?x{t}>
}}"""
random = np.random.default_rng(0)


def normal(*shape):
    return random.standard_normal(shape, dtype=np.float32)


def scheduled(text, options=""):
    module = tierce.parse(text)
    tierce.run_pipeline(module, f"cpu-schedule{{{options}}}")
    return str(module)


@pytest.mark.parametrize(
    ("cpu", "instruction"),
    [("znver4", r"vfmadd\d+ps.*zmm"), ("haswell", r"vfmadd\d+ps.*ymm"), ("neoverse-n1", r"fmla\s+v\d+\.4s")],
)
def test_a_matmul_keeps_a_tile_of_vector_fmas(cpu, instruction):
    assembly = tierce.compile(MATMUL.format(m=96, n=192, k=80), cpu=cpu).assembly()
    assert len(re.findall(instruction, assembly)) >= 10


def test_edges_are_masked():
    text = scheduled(MATMUL.format(m=7, n=21, k=9), "cpu=znver4")
    assert "vector.maskedstore" in text and "memref.store" not in text and "linalg" not in text


def test_weights_are_packed_once_and_not_kept_twice():
    text = MATMUL.format(m=64, n=512, k=96).replace(
        "%b: tensor<96x512xf32>", "%b: tensor<96x512xf32> {tierce.constant}"
    )
    signature = re.search(r"func.func @main\(.*", scheduled(text, "cpu=znver4"))[0]
    assert "tierce.prepare" in signature and "memref<96x512xf32>" not in signature


def test_large_weights_are_prefetched():
    text = MATMUL.format(m=64, n=1024, k=512)
    a, b, c = normal(64, 512), normal(512, 1024), normal(64, 1024)
    assert "prefetch" in tierce.compile(text, cpu="haswell", constants={1: b}).llvm_ir()
    assert "prefetch" not in tierce.compile(MATMUL.format(m=64, n=64, k=64), cpu="haswell").llvm_ir()
    np.testing.assert_allclose(tierce.compile(text, constants={1: b})(a, c), c + a @ b, atol=1e-3)


@pytest.mark.parametrize("pipeline", ["cpu-pipeline", "cpu-schedule", "cpu-pack"])
def test_an_entry_that_is_named_must_exist(pipeline):
    module = tierce.parse(MATMUL.format(m=2, n=2, k=2))
    with pytest.raises(tierce.Error, match=r"no entry function @mian.*main"):
        tierce.run_pipeline(module, f"{pipeline}{{entry=mian}}")


def test_one_compilation_serves_every_size():
    matmul = tierce.compile(MATMUL.format(m="?", n="?", k="?"))
    for m, n, k in [(0, 3, 2), (3, 0, 2), (3, 2, 0), (1, 1, 1), (5, 17, 3), (7, 64, 9), (131, 257, 67), (1, 700, 300)]:
        a, b, c = normal(m, k), normal(k, n), normal(m, n)
        np.testing.assert_allclose(matmul(a, b, c), c + a @ b, atol=1e-3)


def test_strict_fp_neither_fuses_nor_reorders():
    a, b, c = normal(9, 70), normal(70, 33), normal(9, 33)
    expected = c.copy()
    for k in range(70):
        expected += a[:, k, None] * b[k]
    np.testing.assert_array_equal(tierce.compile(MATMUL.format(m=9, n=33, k=70), strict_fp=True)(a, b, c), expected)
    sums = tierce.compile(ROW_REDUCTION.format(op="addf", t="f32"), strict_fp=True)(a, np.zeros(9, np.float32))
    np.testing.assert_array_equal(sums, np.add.accumulate(a, axis=1)[:, -1])


@pytest.mark.parametrize(("type", "dtype"), [("f16", np.float16), ("f32", np.float32), ("f64", np.float64)])
@pytest.mark.parametrize(("op", "sign"), [("maximumf", 1), ("minimumf", -1)])
def test_extremes_keep_nan_and_signed_zeros(type, dtype, op, sign):
    reduce = tierce.compile(ROW_REDUCTION.format(op=op, t=type))
    cases = [
        (np.nan, np.nan),
        (-np.nan, np.nan),
        (np.inf, np.inf),
        (0.0, 0.0),
        (-0.0, -0.0),
        (-np.inf, -0.0),
        (2.5, 2.5),
    ]
    for width in (2, 16, 75):
        rows = np.full((len(cases), width), -0.0, dtype)
        rows[:, -1] = [special for special, _ in cases]
        found = reduce(sign * rows, np.full(len(cases), -sign * np.inf, dtype))
        expected = sign * np.array([wanted for _, wanted in cases], dtype)
        np.testing.assert_array_equal(found, expected)
        np.testing.assert_array_equal(np.signbit(found[2:]), np.signbit(expected[2:]))


def test_lanes_past_an_edge_do_not_divide_by_zero_but_real_ones_are_caught():
    divide = tierce.compile("""func.func @main(%x: tensor<?xi32>, %y: tensor<?xi32>) -> tensor<?xi32> {
      %0 = arith.divsi %x, %y : tensor<?xi32>
      return %0 : tensor<?xi32>
    }""")
    x, y = np.arange(100, 121, dtype=np.int32), np.arange(1, 22, dtype=np.int32)
    np.testing.assert_array_equal(divide(x, y), x // y)
    with pytest.raises(tierce.Error, match=r"2:12: error: .*zero"):
        divide(x, y - 19)


def test_generics_on_memrefs_that_overlap_run_in_order():
    accumulate = tierce.compile("""func.func @main(%x: memref<?xf32>, %y: memref<?xf32>) {
      linalg.add ins(%x, %y : memref<?xf32>, memref<?xf32>) outs(%y : memref<?xf32>)
      return
    }""")
    ones, twos = np.ones(50_001, np.float32), np.full(50_001, 2, np.float32)
    accumulate(ones, twos)
    np.testing.assert_array_equal(twos, 3)
    accumulate(ones[:-1], ones[1:])
    np.testing.assert_array_equal(ones, np.arange(1, 50_002))


def test_an_epilogue_may_overwrite_what_its_matmul_reads():
    text = """!t = tensor<40x40xf32>
    func.func @main(%a: !t) -> !t {
      %zeros = arith.constant dense<0.0> : !t
      %x = arith.negf %a : !t
      %0 = linalg.matmul ins(%x, %x : !t, !t) outs(%zeros : !t) -> !t
      %1 = linalg.map ins(%0 : !t) outs(%x : !t) (%p: f32, %o: f32) { %s = arith.addf %p, %o : f32
        linalg.yield %s : f32 }
      return %1 : !t
    }"""
    a = normal(40, 40)
    np.testing.assert_allclose(tierce.compile(text)(a), a @ a - a, atol=1e-4)


def mixed_matmul(m, n, k, narrow, wide, cast=""):
    a, b, c = f"tensor<{m}x{k}x{narrow}>", f"tensor<{k}x{n}x{narrow}>", f"tensor<{m}x{n}x{wide}>"
    return f"""func.func @main(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
      %0 = linalg.matmul {cast} ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
      return %0 : {c}
    }}"""


@pytest.mark.parametrize("constant", [False, True])
@pytest.mark.parametrize(("m", "n", "k"), [(1, 40, 16), (13, 70, 33), (64, 128, 64), ("?", "?", "?")])
@pytest.mark.parametrize("narrow", ["bf16", "i8", "u8", "i16"])
def test_narrow_contractions_are_exact(narrow, m, n, k, constant):
    rows, columns, depth = (given if given != "?" else other for given, other in zip((m, n, k), (21, 83, 47)))
    dtype, wide = {
        "bf16": (ml_dtypes.bfloat16, np.float32),
        "i8": (np.int8, np.int32),
        "u8": (np.uint8, np.int32),
        "i16": (np.int16, np.int32),
    }[narrow]
    a, b = (random.integers(-128, 128, shape).astype(dtype) for shape in ((rows, depth), (depth, columns)))
    c = random.integers(-9, 9, (rows, columns)).astype(wide)
    cast = "{cast = #linalg.type_fn<cast_unsigned>}" if narrow == "u8" else ""
    text = mixed_matmul(m, n, k, narrow.replace("u", "i"), "f32" if narrow == "bf16" else "i32", cast)
    found = tierce.compile(text, constants={1: b})(a, c) if constant else tierce.compile(text)(a, b, c)
    np.testing.assert_array_equal(found, c + a.astype(wide) @ b.astype(wide))


@pytest.mark.parametrize(
    ("narrow", "wide", "cpu", "instruction"),
    [
        ("bf16", "f32", "znver4", "vdpbf16ps"),
        ("i8", "i32", "cascadelake", "vpdpwssd"),
        ("i8", "i32", "haswell", "vpmaddwd"),
    ],
)
def test_narrow_contractions_use_dot_products(narrow, wide, cpu, instruction):
    assert tierce.compile(mixed_matmul(48, 64, 96, narrow, wide), cpu=cpu).assembly().count(instruction) >= 10


def test_bf16_precision_is_only_used_on_request():
    a, b, c = normal(24, 96), normal(96, 64), np.zeros((24, 64), np.float32)
    text, exact = MATMUL.format(m=24, n=64, k=96), a.astype(np.float64) @ b
    assert "vdpbf16ps" in tierce.compile(text, constants={1: b}, precision="bf16", cpu="znver4").assembly()
    np.testing.assert_allclose(tierce.compile(text, constants={1: b})(a, c), exact, atol=1e-4)
    np.testing.assert_allclose(tierce.compile(text, constants={1: b}, precision="bf16")(a, c), exact, atol=0.2)


@pytest.mark.parametrize("constant", [False, True])
def test_a_deep_contraction_is_taken_in_stretches(constant):
    a, b, c = (random.integers(-3, 4, shape).astype(np.float32) for shape in ((19, 20_011), (20_011, 70), (19, 70)))
    text = MATMUL.format(m=19, n=70, k=20_011)
    found = tierce.compile(text, constants={1: b})(a, c) if constant else tierce.compile(text)(a, b, c)
    np.testing.assert_array_equal(found, c + a @ b)


def test_nothing_is_hoisted_past_its_check():
    function = tierce.compile("""!t = tensor<64xf32>
    func.func @main(%x: !t, %at: index, %trips: index) -> !t {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %r = scf.for %i = %c0 to %trips step %c1 iter_args(%sum = %x) -> !t {
        %part = tensor.extract_slice %x[%at] [64] [1] : !t to !t
        %twice = arith.addf %part, %part : !t
        %next = arith.addf %twice, %sum : !t
        scf.yield %next : !t
      }
      return %r : !t
    }""")
    ones = np.ones(64, np.float32)
    np.testing.assert_array_equal(function(ones, 1 << 40, 0), 1)
    np.testing.assert_array_equal(function(ones, 0, 2), 5)
    with pytest.raises(tierce.Error, match="extract_slice"):
        function(ones, 1 << 40, 1)
