"""The same kernels on each way to a real driver: OpenCL as SPIR-V, OpenCL as C, and Vulkan."""

import os
import subprocess
import sys

import numpy as np
import pytest

import tierce
from tests.backends.agreement import assert_agrees
from tests.backends.drivers import CANCELLING, WAYS, Way
from tests.backends.kernels import SHARED
from tierce import ir
from tierce.ir.arrays import dtype_of
from tierce_gpu.testing import one_launch


@pytest.fixture(params=WAYS)
def way(request):
    return Way(request.param)


def doubling(type):
    return f"%x = memref.load %a[%i] : {type}\n%y = arith.addi %x, %x : i32\nmemref.store %y, %a[%i] : {type}"


def assert_still_works(way):
    numbers = np.arange(4, dtype=np.int32)
    way.compile(one_launch("%a: memref<4xi32>", doubling("memref<4xi32>"), threads=4))(numbers)
    assert numbers.tolist() == [0, 2, 4, 6]


def test_narrow_products_wrap(way):
    type = "memref<2xi16>"
    body = f"""%x = memref.load %a[%i] : {type}
      %square = arith.muli %x, %x : i16
      %wide = arith.extui %square : i16 to i32
      memref.store %wide, %b[%i] : memref<2xi32>"""
    text = one_launch(f"%a: {type}, %b: memref<2xi32>", body, threads=2)
    assert_agrees(way.compile, text, np.array([-1, -12345], np.int16), np.zeros(2, np.int32))


@pytest.mark.parametrize("name", ["divui", "divsi", "remui", "remsi"])
def test_wide_divisions_keep_their_own_results(way, name):
    row, lanes = "memref<4xi64>", "vector<4xi64>"
    body = f"""%x = vector.load %a[%k0] : {row}, {lanes}
      %divisors = arith.constant dense<[3, 7, -9, 5000000000]> : {lanes}
      %one = arith.constant dense<1> : {lanes}
      %q = arith.{name} %x, %divisors : {lanes}
      %r = arith.addi %q, %one : {lanes}
      vector.store %r, %a[%k0] : {row}, {lanes}"""
    assert_agrees(way.compile, one_launch(f"%a: {row}", body), np.array([100, 7, -1 << 40, 1 << 50]))


def test_strict_fp_does_not_fuse(way):
    body = """%x = memref.load %a[%k0] : memref<2xf32>
      %y = memref.load %a[%k1] : memref<2xf32>
      %square = arith.mulf %x, %x : f32
      %sum = arith.addf %square, %y : f32
      memref.store %sum, %a[%k0] : memref<2xf32>"""
    numbers = CANCELLING.copy()
    way.compile(one_launch("%a: memref<2xf32>", body), strict_fp=True)(numbers)
    assert numbers[0] == 0


def test_remainders_of_the_least_floats_end(way):
    body = """%x = memref.load %a[%k0] : memref<2xf64>
      %y = memref.load %a[%k1] : memref<2xf64>
      %rest = arith.remf %x, %y : f64
      memref.store %rest, %a[%k0] : memref<2xf64>"""
    way.compile(one_launch("%a: memref<2xf64>", body))(numbers := np.array([1.0, 3 * 5e-324]))
    assert numbers[0] == 5e-324 or (way.backend == "vulkan" and np.isnan(numbers[0]))


def each_of(source, result, lines, count=8):
    """A kernel whose lines compute `%r` from `%x`, an element of `%a`. Unless they write `%b`, that gets `%r`."""
    a, b = f"memref<{count}x{source}>", f"memref<{count}x{result}>"
    store = "" if "%b[" in lines else f"memref.store %r, %b[%i] : {b}"
    return one_launch(f"%a: {a}, %b: {b}", f"%x = memref.load %a[%i] : {a}\n{lines}\n{store}", threads=count)


@pytest.mark.parametrize("mode", ["downward", "upward", "toward_zero", "to_nearest_away"])
@pytest.mark.parametrize(("source", "result"), [(ir.f32, ir.f16), (ir.f64, ir.f32)], ids=str)
def test_rounding_modes(way, mode, source, result):
    half_step, huge = 2.0 ** -(result.format.mantissa_bits + 1), 2.0 ** (result.format.bias + 2)
    sizes = [0, 1, 1 + half_step / 2, 1 + half_step, 1 + 1.5 * half_step, 1 + 3 * half_step, huge, np.inf]
    numbers = np.array([*sizes, *np.negative(sizes), np.nan], dtype_of(source))
    text = each_of(source, result, f"%r = arith.truncf %x {mode} : {source} to {result}", len(numbers))
    with np.errstate(over="ignore"):
        assert_agrees(way.compile, text, numbers, np.zeros(len(numbers), dtype_of(result)))


@pytest.mark.parametrize(("source", "narrowing"), [(ir.f32, "truncf"), (ir.i32, "sitofp"), (ir.i32, "uitofp")], ids=str)
def test_a_half_that_is_widened_again_has_been_rounded(way, source, narrowing):
    lines = f"%half = arith.{narrowing} %x : {source} to f16\n%r = arith.extf %half : f16 to f32"
    numbers = np.array([0, 1, 2049, 2051, 4099, 33333, 65504, 70000], dtype_of(source))
    assert_agrees(way.compile, each_of(source, ir.f32, lines), numbers, np.zeros(8, np.float32))


FOUR = "%v = vector.load %a[%k0] : memref<8xbf16>, vector<4xbf16>\n"
ON_BRAIN_FLOATS = {
    "sum": FOUR + "%r = vector.reduction <add>, %v, %x : vector<4xbf16> into bf16",
    "maximum": FOUR + "%r = vector.reduction <maximumf>, %v : vector<4xbf16> into bf16",
    "fma": FOUR + "%w = vector.fma %v, %v, %v : vector<4xbf16>\n%r = vector.extract %w[2] : bf16 from vector<4xbf16>",
    "subgroup_sum": "%r = gpu.subgroup_reduce add %x cluster(size = 4) : (bf16) -> bf16",
    "subgroup_minimum": "%r = gpu.subgroup_reduce minimumf %x cluster(size = 4) : (bf16) -> bf16",
    "atomic_sum": "%r = memref.atomic_rmw addf %x, %b[%k1] : (bf16, memref<8xbf16>) -> bf16",
    "atomic_maximum": "%r = memref.atomic_rmw maximumf %x, %b[%k1] : (bf16, memref<8xbf16>) -> bf16",
}


@pytest.mark.parametrize("name", ON_BRAIN_FLOATS)
def test_floats_that_spirv_lacks_are_not_taken_for_integers(way, name):
    numbers = np.array([0.5, 1, -2.5, 4, 5, -7.5, 9, 3], dtype_of(ir.bf16))
    assert_agrees(way.compile, each_of(ir.bf16, ir.bf16, ON_BRAIN_FLOATS[name]), numbers, np.zeros_like(numbers))


def test_a_rounding_mode_for_a_float_that_spirv_lacks(way):
    with pytest.raises(tierce.Error, match=r":\d+:\d+: error: .*no form for the type 'bf16'"):
        way.compile(each_of(ir.f32, ir.bf16, "%r = arith.truncf %x downward : f32 to bf16"))


@pytest.mark.parametrize("numbers", [[1 << 32, 3], range(-300, 300, 2)], ids=["wide", "many"])
def test_switches(way, numbers):
    cases = (f"case {n} {{ %v = arith.constant {1000 + i} : i32 scf.yield %v : i32 }}" for i, n in enumerate(numbers))
    lines = f"""%n = arith.index_cast %x : i32 to index
      %r = scf.index_switch %n -> i32 {" ".join(cases)} default {{ scf.yield %x : i32 }}"""
    selectors = np.array([0, 3, -300, 298, 300, -7, 46, 2], np.int32)
    assert_agrees(way.compile, each_of(ir.i32, ir.i32, lines), selectors, np.zeros_like(selectors))


ROW = "%v = vector.load %a[%k0] : memref<8xi32>, vector<8xi32>\n"
OWN = "\n%r = vector.extract %w[%i] : i32 from vector<8xi32>"
ON_INTEGERS = {
    "shuffle": ROW + "%w = vector.shuffle %v, %v [7, 8, 1, 1, 12, 3, 0, 15] : vector<8xi32>, vector<8xi32>" + OWN,
    "insert": ROW + "%w = vector.insert %x, %v[%k1] : i32 into vector<8xi32>" + OWN,
    "mask": ROW
    + """%m = vector.constant_mask [3] : vector<8xi1>
      %square = arith.muli %v, %v : vector<8xi32>
      %w = arith.select %m, %v, %square : vector<8xi1>, vector<8xi32>"""
    + OWN,
    "bitcast": ROW
    + """%bytes = vector.bitcast %v : vector<8xi32> to vector<32xi8>
      %doubled = arith.addi %bytes, %bytes : vector<32xi8>
      %w = vector.bitcast %doubled : vector<32xi8> to vector<8xi32>"""
    + OWN,
    "copy": """%own = memref.alloca() : memref<8xi32>
      memref.copy %a, %own : memref<8xi32> to memref<8xi32>
      %at = arith.xori %i, %k1 : index
      %r = memref.load %own[%at] : memref<8xi32>""",
    "dimension": """%own = memref.alloca() : memref<3x5xi32>
      %axis = arith.andi %i, %k1 : index
      %size = memref.dim %own, %axis : memref<3x5xi32>
      %r = arith.index_cast %size : index to i32""",
    "while": """%limit = arith.constant 1000 : i32
      %r = scf.while (%n = %x) : (i32) -> i32 {
        %more = arith.cmpi ult, %n, %limit : i32
        scf.condition(%more) %n : i32
      } do { ^body(%n: i32):
        %next = arith.addi %n, %n : i32
        scf.yield %next : i32 }""",
    "branches": """%r = scf.execute_region -> i32 {
        %square = arith.muli %x, %x : i32
        cf.switch %x : i32, [default: ^end(%x : i32), -3: ^end(%square : i32), 200: ^again]
      ^again:
        %cube = arith.muli %square, %x : i32
        cf.br ^end(%cube : i32)
      ^end(%value: i32):
        scf.yield %value : i32 }""",
    "lanes": """%one = arith.constant 1 : i32
      %four = arith.constant 4 : i32
      %other, %valid = gpu.shuffle xor %x, %one, %four : i32
      %chosen = arith.select %valid, %other, %x : i32
      %next, %inside = gpu.rotate %chosen, 1, 4 : i32
      %moved = arith.select %inside, %next, %x : i32
      %first = gpu.subgroup_broadcast %x, specific_lane %one : i32
      %r = arith.addi %moved, %first : i32""",
}


@pytest.mark.parametrize("name", ON_INTEGERS)
def test_vectors_memory_and_control_flow(way, name):
    numbers = np.array([5, -3, 200, 77, 1 << 20, -900, 13, 128], np.int32)
    assert_agrees(way.compile, each_of(ir.i32, ir.i32, ON_INTEGERS[name]), numbers, np.zeros_like(numbers))


def test_atomics_on_a_workgroups_global(way):
    row = f"memref<8xf32, {SHARED}>"
    lines = f"""%w = memref.get_global @row : {row}
      memref.store %x, %w[%i] : {row}
      %old = memref.atomic_rmw addf %x, %w[%i] : (f32, {row}) -> f32
      %r = memref.load %w[%i] : {row}"""
    text = f'memref.global "private" @row : {row} = uninitialized\n' + each_of(ir.f32, ir.f32, lines)
    assert_agrees(way.compile, text, np.arange(8, dtype=np.float32), np.zeros(8, np.float32))


def test_indices_in_memory_are_as_wide_as_the_hosts(way):
    body = """%x = memref.load %a[%i] : memref<4xindex>
      %y = arith.subi %i, %x : index
      memref.store %y, %a[%i] : memref<4xindex>"""
    assert_agrees(way.compile, one_launch("%a: memref<4xindex>", body, threads=4), np.array([5, -7, 0, 1 << 20]))


def test_a_load_stays_ahead_of_a_barrier(way):
    row = f"memref<6xi32, {SHARED}>"
    body = f"""%x = memref.load %a[%i] : memref<6xi32>
      memref.store %x, %w[%t] : {row}
      gpu.barrier
      %first = memref.load %w[%k0] : {row}
      gpu.barrier
      %y = arith.addi %x, %x : i32
      memref.store %y, %w[%t] : {row}
      gpu.barrier
      %second = memref.load %w[%k1] : {row}
      %z = arith.muli %first, %second : i32
      memref.store %z, %a[%i] : memref<6xi32>"""
    text = one_launch("%a: memref<6xi32>", body, threads=6, memory=f"workgroup(%w: {row})")
    assert_agrees(way.compile, text, np.arange(3, 9, dtype=np.int32))


def test_a_long_loop_is_whole_or_an_error(way):
    body = """%x = memref.load %a[%k0] : memref<1xi32>
      %n = arith.index_cast %x : i32 to index
      %r = scf.for %j = %k0 to %n step %k1 iter_args(%s = %x) -> i32 {
        %product = arith.muli %s, %x : i32
        scf.yield %product : i32
      }
      memref.store %r, %a[%k0] : memref<1xi32>"""
    function = way.compile(one_launch("%a: memref<1xi32>", body))
    for count in (200_001, 60_001):
        try:
            function(number := np.array([count], np.uint32).view(np.int32))
        except tierce.Error as error:
            assert way.device.limits.stops_long_loops and count > 65535 and "stopped the loops" in error.message
        else:
            assert number.view(np.uint32)[0] == pow(count, count + 1, 1 << 32)


def test_loop_values_swap(way):
    body = """%x = memref.load %a[%i] : memref<8xi32>
      %one = arith.constant 1 : i32
      %r:2 = scf.for %j = %k0 to %i step %k1 iter_args(%p = %x, %q = %one) -> (i32, i32) {
        scf.yield %q, %p : i32, i32
      }
      %d = arith.subi %r#0, %r#1 : i32
      memref.store %d, %a[%i] : memref<8xi32>"""
    assert_agrees(way.compile, one_launch("%a: memref<8xi32>", body, threads=8), np.arange(10, 18, dtype=np.int32))


@pytest.mark.parametrize(("type", "dtype"), [("f16", np.float16), ("f32", np.float32)])
def test_vectors_at_any_position(way, type, dtype):
    row, lanes = f"memref<64x{type}>", f"vector<8x{type}>"
    body = f"""%v = vector.load %a[%i] : {row}, {lanes}
      %at = affine.apply affine_map<(i) -> (i * 9 + 1)>(%i)
      vector.store %v, %b[%at] : {row}, {lanes}"""
    assert_agrees(
        way.compile,
        one_launch(f"%a: {row}, %b: {row}", body, threads=6),
        np.arange(64, dtype=dtype),
        np.zeros(64, dtype),
    )


def test_alignment_is_that_of_the_hosts_address(way):
    body = """%at = arith.constant 3 : index
      %v = vector.load %a[%at] {alignment = 16} : memref<8xf32>, vector<4xf32>
      vector.store %v, %b[%k0] : memref<4xf32>, vector<4xf32>"""
    whole = np.arange(16, dtype=np.float32)
    numbers, out = whole[(1 - whole.ctypes.data // 4) % 4 :][:8], np.zeros(4, np.float32)
    way.compile(one_launch("%a: memref<8xf32>, %b: memref<4xf32>", body))(numbers, out)
    assert out.tolist() == numbers[3:7].tolist()


def test_buffers_of_different_types_alias(way):
    body = """%one = arith.constant 1 : i32
      %two = arith.constant 2.0 : f32
      memref.store %one, %a[%k0] : memref<2xi32>
      memref.store %two, %b[%k0] : memref<2xf32>
      %x = memref.load %a[%k0] : memref<2xi32>
      memref.store %x, %a[%k1] : memref<2xi32>"""
    numbers = np.zeros(2, np.float32)
    way.compile(one_launch("%a: memref<2xi32>, %b: memref<2xf32>", body))(numbers.view(np.int32), numbers)
    assert numbers.tolist() == [2, 2]


@pytest.mark.parametrize(
    ("kind", "type", "dtype"), [("mins", "i64", "i8"), ("addi", "i8", "i1"), ("addf", "f32", "f4")]
)
def test_atomics(way, kind, type, dtype):
    body = f"""%x = memref.load %a[%i] : memref<256x{type}>
      %old = memref.atomic_rmw {kind} %x, %b[%k1] : ({type}, memref<3x{type}>) -> {type}"""
    text = one_launch(f"%a: memref<256x{type}>, %b: memref<3x{type}>", body, threads=64, groups=4)
    assert_agrees(way.compile, text, (np.arange(256) % 23 - 9).astype(dtype), np.ones(3, dtype))


def test_many_scalars(way):
    types = ["i32", "f64", "f32", "i64"] * 15
    stores = (
        f"%n{n} = arith.constant {n // 4} : index\nmemref.store %s{n}, %{t}[%n{n}] : memref<15x{t}>"
        for n, t in enumerate(types)
    )
    arguments = [f"%{t}: memref<15x{t}>" for t in types[:4]] + [f"%s{n}: {t}" for n, t in enumerate(types)]
    scalars = [{"i32": -n, "i64": -n << 40 | n}.get(type, n + 0.25) for n, type in enumerate(types)]
    text = one_launch(", ".join(arguments), "\n".join(stores))
    assert_agrees(way.compile, text, *(np.zeros(15, dtype) for dtype in ("i4", "f8", "f4", "i8")), *scalars)


@pytest.mark.parametrize("step", ["%k1", "%turn"], ids=["repeated", "changing"])
def test_launches_see_the_earlier_ones(way, step):
    body = f"""%x = memref.load %a[%i] : memref<64xi32>
      %step = arith.index_cast {step} : index to i32
      %three = arith.constant 3 : i32
      %y = arith.muli %x, %three : i32
      %z = arith.addi %y, %step : i32
      memref.store %z, %a[%i] : memref<64xi32>"""
    numbers, expected = np.arange(64, dtype=np.int32), np.arange(64, dtype=np.int32)
    way.compile(one_launch("%a: memref<64xi32>", body, threads=32, groups=2, times=2500))(numbers)
    for turn in range(2500):
        expected = expected * 3 + (turn if step == "%turn" else 1)
    assert numbers.tolist() == expected.tolist()


@pytest.mark.parametrize("name", ["kernel", "a b/../c", "x(){} #error */", "é" * 200], ids=range(4))
def test_any_name_and_text(way, name, capfd):
    text = f"""module attributes {{gpu.container_module}} {{
      gpu.module @m {{ gpu.func @"{name}"() kernel {{
        gpu.printf "\\22); }} {name}\\0A"
        gpu.return }} }}
      func.func @main() {{
        %c1 = arith.constant 1 : index
        gpu.launch_func @m::@"{name}" blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
        return }} }}"""
    way.compile(text)()
    assert capfd.readouterr() == (f'"); }} {name}\n', "")


def test_a_type_that_the_device_lacks(way):
    body = "%x = memref.load %a[%k0] : memref<1xi128>\n%y = arith.muli %x, %x : i128\nmemref.store %y, %a[%k0] : memref<1xi128>"
    text = one_launch("", body).replace("scf.for", "%a = memref.alloc() : memref<1xi128>\nscf.for")
    with pytest.raises(tierce.Error, match=r":\d+:\d+: error: .*i128"):
        way.compile(text)()
    assert_still_works(way)


def test_recursion_is_refused(way):
    function = """func.func private @down(%n: i32) -> i32 {
      %one = arith.constant 1 : i32
      %more = arith.cmpi sgt, %n, %one : i32
      %r = scf.if %more -> i32 {
        %less = arith.subi %n, %one : i32
        %rest = func.call @down(%less) : (i32) -> i32
        %product = arith.muli %rest, %n : i32
        scf.yield %product : i32
      } else { scf.yield %one : i32 }
      return %r : i32 }
    """
    body = "%x = memref.load %a[%k0] : memref<1xi32>\n%y = func.call @down(%x) : (i32) -> i32\nmemref.store %y, %a[%k0] : memref<1xi32>"
    with pytest.raises(tierce.Error, match=r":\d+:\d+: error: .*recurs"):
        way.compile(function + one_launch("%a: memref<1xi32>", body))


def test_a_workgroup_over_the_limit(way):
    text = one_launch(
        "%a: memref<?xi32>", doubling("memref<?xi32>"), threads=way.device.limits.workgroup_invocations + 1
    )
    with pytest.raises(tierce.Error, match=r":\d+:\d+: error: .*workgroup.*the device allows"):
        way.compile(text)
    assert_still_works(way)


def test_exhausted_memory(way):
    with pytest.raises(tierce.Error, match=r"cannot allocate \d+ bytes on the device"):
        way.device.allocate(1 << 40)
    assert_still_works(way)


@pytest.mark.parametrize(("backend", "variable"), [("opencl", "OCL_ICD_VENDORS"), ("vulkan", "VK_DRIVER_FILES")])
def test_a_missing_driver(backend, variable, tmp_path):
    command = [sys.executable, "-c", "from tierce.cli import main; main()", "run", "-", "--backend", backend]
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("OCL_ICD", "VK_"))}
    done = subprocess.run(
        command, input=one_launch("", ""), env=environment | {variable: str(tmp_path)}, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert f"the back end '{backend}' cannot run" in done.stderr and "run `" in done.stderr
