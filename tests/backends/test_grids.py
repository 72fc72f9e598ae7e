"""`spirv-cpu` and `rocdl-cpu`, which share one way to run grids on the CPU, against `interp`."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import tierce
from tests.backends.agreement import assert_agrees
from tests.backends.kernels import PRIVATE, SHARED, Kernel
from tierce_gpu.testing import one_launch

WAYS = {"spirv": ("spirv-cpu", None), "wave64": ("rocdl-cpu", "gfx90a"), "wave32": ("rocdl-cpu", "gfx1100")}
ROW = "memref<?xi32>"


def compile_on(way, text, **options):
    return tierce.compile(text, WAYS[way][0], device=WAYS[way][1], **options)


@pytest.fixture(params=["spirv", "wave64"])
def build(request):
    return partial(compile_on, request.param)


def numbers(count):
    return np.arange(count, dtype=np.int32)


def mapping(body, arguments="", **launch):
    """`body` makes `%y` from this invocation's element `%x`."""
    lines = f"%x = memref.load %a[%i] : {ROW}\n{body}\nmemref.store %y, %a[%i] : {ROW}"
    return one_launch(f"%a: {ROW}{arguments}", lines, **launch)


@pytest.mark.parametrize("seed", range(18))
def test_random_kernels(seed):
    kernel, way = Kernel(seed), "spirv" if seed < 9 else ("wave64", "wave32")[seed % 2]
    assert kernel.run(compile_on(way, kernel.text)) == kernel.run(tierce.compile(kernel.text, "interp"))


def test_an_irreducible_graph_with_a_switch_and_early_returns(build):
    body = f"""%x = memref.load %a[%i] : {ROW}
      %one = arith.constant 1 : i32
      %limit = arith.constant 90 : i32
      cf.switch %x : i32, [default: ^up(%x : i32), 3: ^done, 4: ^double(%x : i32), 7: ^double(%one : i32)]
    ^up(%u: i32):
      %more = arith.addi %u, %one : i32
      %small = arith.cmpi slt, %more, %limit : i32
      cf.cond_br %small, ^double(%more : i32), ^store(%more : i32)
    ^double(%d: i32):
      %twice = arith.addi %d, %d : i32
      %still = arith.cmpi slt, %twice, %limit : i32
      cf.cond_br %still, ^up(%twice : i32), ^store(%d : i32)
    ^store(%y: i32):
      memref.store %y, %a[%i] : {ROW}
      gpu.terminator
    ^done:"""
    assert_agrees(build, one_launch(f"%a: {ROW}", body, threads=50), numbers(50))


def test_a_barrier_after_a_loop_with_two_exits(build):
    tile = f"memref<100xi32, {SHARED}>"
    body = f"""%one = arith.constant 1 : i32
      %last = arith.constant 99 : index
      %big = arith.constant 300 : i32
      cf.br ^head(%x, %k0 : i32, index)
    ^head(%v: i32, %k: index):
      %ended = arith.cmpi eq, %k, %t : index
      cf.cond_br %ended, ^meet(%v : i32), ^body
    ^body:
      %w = arith.addi %v, %x : i32
      %next = arith.addi %k, %k1 : index
      %over = arith.cmpi sgt, %w, %big : i32
      cf.cond_br %over, ^meet(%w : i32), ^head(%w, %next : i32, index)
    ^meet(%r: i32):
      memref.store %r, %tile[%t] : {tile}
      gpu.barrier
      %mirror = arith.subi %last, %t : index
      %y = memref.load %tile[%mirror] : {tile}"""
    assert_agrees(build, mapping(body, threads=100, memory=f"workgroup(%tile: {tile})"), numbers(100))


FOUR, MASK = "vector<4xi32>", "vector<4xi1>"
VECTOR_OPS = {
    "masked": f"""%w = vector.maskedload %b[%start], %mask, %v : {ROW}, {MASK}, {FOUR} into {FOUR}
      vector.maskedstore %b[%start], %mask, %v : {ROW}, {MASK}, {FOUR}""",
    "packed": f"""%w = vector.expandload %b[%start], %mask, %v : {ROW}, {MASK}, {FOUR} into {FOUR}
      vector.compressstore %b[%start], %mask, %v : {ROW}, {MASK}, {FOUR}""",
    "gather": f"%w = vector.gather %b[%k0][%v], %mask, %v : {ROW}, {FOUR}, {MASK}, {FOUR} into {FOUR}",
    "dynamic": f"""%at = arith.remui %t, %four : index
      %e = vector.extract %steps[%at] : i32 from {FOUR}
      %w = vector.insert %e, %v[%at] : i32 into {FOUR}""",
    "recast": f"""%bytes = vector.bitcast %v : {FOUR} to vector<16xi8>
      %doubled = arith.addi %bytes, %bytes : vector<16xi8>
      %w = vector.bitcast %doubled : vector<16xi8> to {FOUR}""",
    "carry": f"""%large = arith.constant dense<-6> : {FOUR}
      %sum, %carry = arith.addui_extended %v, %large : {FOUR}, {MASK}
      %w = arith.select %carry, %sum, %steps : {MASK}, {FOUR}""",
}


@pytest.mark.parametrize("name", VECTOR_OPS)
def test_each_invocation_may_have_vectors_of_its_own(build, name):
    body = f"""%four = arith.constant 4 : index
      %start = arith.muli %i, %four : index
      %steps = arith.constant dense<[3, 0, 6, 1]> : {FOUR}
      %own = vector.broadcast %x : i32 to {FOUR}
      %v = arith.addi %own, %steps : {FOUR}
      %mask = arith.trunci %v : {FOUR} to {MASK}
      {VECTOR_OPS[name]}
      %weighed = arith.muli %w, %v : {FOUR}
      %y = vector.reduction <add>, %weighed : {FOUR} into i32"""
    assert_agrees(build, mapping(body, f", %b: {ROW}", threads=9), numbers(9), 7 * numbers(36))


def test_private_arrays_too_large_for_the_stack_last_across_barriers(build):
    own = f"memref<4096xi32, {PRIVATE}>"
    body = f"memref.store %x, %own[%i] : {own}\ngpu.barrier\n%z = memref.load %own[%i] : {own}\n%y = arith.addi %z, %x : i32"
    build(mapping(body, threads=1024, groups=4, memory=f"private(%own: {own})"))(array := numbers(4096))
    np.testing.assert_array_equal(array, 2 * numbers(4096))


@pytest.mark.parametrize(("way", "lanes"), [("spirv", 32), ("wave64", 64), ("wave32", 32)])
def test_a_subgroup_reduces_its_active_lanes(way, lanes):
    body = """%odd = arith.trunci %x : i32 to i1
      %y = scf.if %odd -> i32 {
        %sum = gpu.subgroup_reduce add %x : (i32) -> i32
        scf.yield %sum : i32
      } else {
        %size = gpu.subgroup_size : index
        %word = arith.index_cast %size : index to i32
        scf.yield %word : i32
      }"""
    compile_on(way, mapping(body, threads=100))(array := numbers(100))
    assert array.tolist() == [
        sum(range(100)[i // lanes * lanes + 1 :: 2][: lanes // 2]) if i % 2 else lanes for i in range(100)
    ]


@pytest.mark.parametrize("threads", [1, 2])
def test_atomics_across_workgroups(build, threads):
    body = """%one = arith.constant 1.0 : f32
      %byte = arith.constant 1 : i8
      %u = memref.atomic_rmw addf %one, %a[%k0] : (f32, memref<1xf32>) -> f32
      %v = memref.atomic_rmw addi %byte, %b[%k1] : (i8, memref<4xi8>) -> i8"""
    total, count = np.zeros(1, np.float32), np.zeros(4, np.int8)
    build(one_launch("%a: memref<1xf32>, %b: memref<4xi8>", body, threads=33, groups=999), threads=threads)(
        total, count
    )
    assert (total.tolist(), count.tolist()) == ([33 * 999], [0, np.array(33 * 999).astype(np.int8), 0, 0])


def test_strides_that_are_known_only_at_run_time(build):
    view = "memref<?xi32, strided<[?], offset: ?>>"
    body = f"%x = memref.load %a[%i] : {view}\nmemref.store %x, %b[%i] : {view}"
    copy = build(one_launch(f"%a: {view}, %b: {view}", body, threads=32, groups=2))
    for step in 1, 3, -1:
        copy(numbers(192)[::step], (target := np.zeros(192, np.int32))[::-step])
        np.testing.assert_array_equal(target[::-step][:64], numbers(192)[::step][:64])
        assert target.sum() == numbers(192)[::step][:64].sum()


def test_an_access_out_of_bounds_is_a_located_error(build):
    function = build(text := mapping("%y = arith.addi %x, %x : i32", threads=64, groups=4000))
    with pytest.raises(tierce.Error, match=r"'memref.load' op index 255999 is out of bounds .* size 255999") as caught:
        function(numbers(255_999))
    assert "memref.load" in text.splitlines()[caught.value.location.line - 1]
    function(array := numbers(256_000))
    np.testing.assert_array_equal(array, 2 * numbers(256_000))


def test_an_index_from_the_data_is_checked_in_workgroup_memory(build):
    tile = f"memref<8xi32, {SHARED}>"
    body = f"%j = arith.index_cast %x : i32 to index\n%y = memref.load %tile[%j] : {tile}"
    with pytest.raises(tierce.Error, match="index -5 is out of bounds for dimension 0 of size 8"):
        build(mapping(body, threads=4, memory=f"workgroup(%tile: {tile})"))(np.array([1, 2, -5, 3], np.int32))


def test_divisions_are_checked_unless_told_not_to(build):
    text = mapping("%y = arith.divsi %n, %x : i32", ", %n: i32", threads=3)
    function = build(text)
    for divisor, message in (0, "divides by zero"), (-1, "overflows"):
        with pytest.raises(tierce.Error, match=f"'arith.divsi' op {message}"):
            function(np.array([1, divisor, 2], np.int32), -(2**31))
    function(array := np.array([1, 2, 3], np.int32), 6)
    assert array.tolist() == [6, 3, 2]
    assert "divides by zero" in function.llvm_ir()
    assert "divides by zero" not in build(text, unchecked=True).llvm_ir()


def test_printing_is_in_order_and_comes_before_a_failure(build, capfd):
    body = 'gpu.printf "%d,", %i : index\n%fine = arith.cmpi ne, %g, %n : index\ncf.assert %fine, "stop {}"'
    with pytest.raises(tierce.Error, match=r"stop \{\}"):
        build(one_launch("%n: index", body, threads=3, groups=9999))(3)
    assert capfd.readouterr().out == "".join(f"{i}," for i in range(12))


SIZED = f"""func.func @main(%a: {ROW}, %groups: index, %threads: index) {{
  %k1 = arith.constant 1 : index
  gpu.launch blocks(%g, %gy, %gz) in (%nx = %groups, %ny = %k1, %nz = %k1)
      threads(%t, %ty, %tz) in (%sx = %threads, %sy = %k1, %sz = %k1) {{
    %i = gpu.global_id x
    %x = memref.load %a[%i] : {ROW}
    %y = gpu.all_reduce add %x uniform {{}} : (i32) -> i32
    memref.store %y, %a[%i] : {ROW}
    gpu.terminator
  }}
  return
}}"""


def test_sizes_that_are_known_only_at_run_time(build):
    function = build(SIZED)
    for groups, threads in (3, 5), (2, 64), (0, 5), (3, 0):
        function(array := numbers(groups * threads), groups, threads)
        assert array.tolist() == numbers(groups * threads).reshape(groups, threads).sum(1).repeat(threads).tolist()
    faults = {(1, 2000): "a workgroup of 2000x1x1", (-1, 5): "negative size", (2**31, 5): "allows", (4, 5): "index 15"}
    for sizes, message in faults.items():
        with pytest.raises(tierce.Error, match=message) as caught:
            function(numbers(15), *sizes)
        assert caught.value.location.line == (6 if sizes == (4, 5) else 3)


def test_dynamic_workgroup_memory(build):
    bytes, tile = f"memref<?xi8, {SHARED}>", f"memref<8xi32, {SHARED}>"
    body = f"""%bytes = gpu.dynamic_shared_memory : {bytes}
      %tile = memref.view %bytes[%threads][] : {bytes} to {tile}
      memref.store %x, %tile[%t] : {tile}
      gpu.barrier
      %y = memref.load %tile[%k1] : {tile}"""
    function = build(mapping(body, ", %size: i32", threads=8, groups=2, memory="dynamic_shared_memory_size %size"))
    function(array := numbers(16), 40)
    assert array.tolist() == [1] * 8 + [9] * 8
    with pytest.raises(tierce.Error, match="needs 32 bytes from byte 8 of a buffer of 39"):
        function(array, 39)


def test_a_stated_alignment_is_that_of_the_address(build):
    body = f"""%v = vector.load %a[%n] {{alignment = 16}} : {ROW}, vector<4xi32>
      vector.store %v, %b[%k0] : {ROW}, vector<4xi32>"""
    array = numbers(16)[1:]
    start = -array.ctypes.data % 16 // 4
    build(one_launch(f"%a: {ROW}, %b: {ROW}, %n: index", body))(array, out := numbers(4), start)
    assert out.tolist() == array[start : start + 4].tolist()


def test_a_constant_is_not_written(build):
    body = """%table = memref.get_global @table : memref<2xindex>
      memref.store %t, %table[%t] : memref<2xindex>"""
    with pytest.raises(tierce.Error, match="constant global"):
        build("memref.global constant @table : memref<2xindex> = dense<[5, 6]>\n" + one_launch("", body, threads=2))


def test_many_callers_at_once(build):
    function = build(mapping("%y = arith.addi %x, %x : i32", threads=128, groups=2000, times=5))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(function, arrays := [numbers(256_000) + caller for caller in range(8)]))
    for caller, array in enumerate(arrays):
        np.testing.assert_array_equal(array, 32 * (numbers(256_000) + caller))


def test_a_guarded_access_is_one_vector_and_needs_no_python():
    body = f"""%n = memref.dim %a, %k0 : {ROW}
      %inside = arith.cmpi slt, %i, %n : index
      scf.if %inside {{
        %x = arith.index_cast %i : index to i32
        memref.store %x, %a[%i] : {ROW}
      }}"""
    code = compile_on("spirv", one_launch(f"%a: {ROW}", body, threads=256, groups=64), cpu="x86-64-v3").llvm_ir()
    assert "store <16 x i32>" in code
    assert "scatter" not in code
    assert "tierce_python" not in code


def test_linalg_runs_as_kernels(build):
    text = """func.func @main(%a: tensor<37x50xf32>, %b: tensor<50x70xf32>, %c: tensor<37x70xf32>) -> tensor<37x70xf32> {
      %d = linalg.matmul ins(%a, %b : tensor<37x50xf32>, tensor<50x70xf32>) outs(%c : tensor<37x70xf32>) -> tensor<37x70xf32>
      return %d : tensor<37x70xf32>
    }"""
    a, b, c = (
        np.random.default_rng(0).integers(-9, 9, shape).astype(np.float32) for shape in ((37, 50), (50, 70), (37, 70))
    )
    np.testing.assert_array_equal(build(text)(a, b, c), a @ b + c)
