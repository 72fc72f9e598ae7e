"""Every op of arith and math gives the same as on `interp`, over the corner values of several types."""

import re
from itertools import chain

import numpy as np
import pytest

import tierce
from tests.backends.drivers import CANCELLING, WAYS, Way
from tests.backends.op_cases import FLOATS, INTEGERS, cases_of
from tests.backends.op_loops import LANES, arrays_for, assert_agree_with_interp, disagreements, loops, run_on_host
from tierce import ir, plugins
from tierce_gpu.testing import one_launch


@pytest.mark.parametrize("dialect", ["arith", "math"])
def test_no_op_is_left_out(dialect):
    tested = {case.name for type in INTEGERS + FLOATS for case in cases_of(type)}
    # The scaling casts are for the small floats, and a constant has no operands to vary.
    untested = {"arith.constant", "arith.scaling_extf", "arith.scaling_truncf"}
    assert set(plugins.find_dialect(dialect).ops) - tested <= untested


@pytest.mark.parametrize("lanes", [0, LANES], ids=["scalar", "vector"])
@pytest.mark.parametrize("type", INTEGERS + FLOATS, ids=str)
@np.errstate(all="ignore")
def test_on_the_cpu(type, lanes):
    cases = cases_of(type)
    assert_agree_with_interp(cases, run_on_host("cpu", cases, lanes))


@pytest.mark.parametrize("width", [1, 2, 13, 32, 64])
def test_leading_zeros_without_the_intrinsic(width):
    numbers = sorted({0, *(1 << bit for bit in range(width)), *((2 << bit) - 1 for bit in range(width))})
    narrow, wide = f"vector<{len(numbers)}xi{width}>", f"vector<{len(numbers)}xi64>"
    module = tierce.parse(f"""func.func @main() -> {wide} {{
      %0 = arith.constant dense<{numbers}> : {narrow}
      %1 = math.ctlz %0 : {narrow}
      %2 = arith.{"bitcast" if width == 64 else "extui"} %1 : {narrow} to {wide}
      return %2 : {wide} }}""")
    tierce.run_pipeline(module, "convert-math-to-funcs{convert-ctlz}")
    for backend in ("interp", "cpu"):
        assert tierce.compile(str(module), backend)().tolist() == [width - number.bit_length() for number in numbers]


def kernel_cases(type):
    """SPIR-V has no odd widths, and narrow floats share the functions of f32."""
    cases = [case for case in cases_of(type) if ir.IntegerType(13) not in case.operands + case.results]
    return [case for case in cases if type.width > 16 or case.ulps < 4]


@pytest.mark.parametrize(
    ("backend", "chip", "type"),
    [
        *(("spirv-cpu", None, type) for type in (ir.i1, ir.i64, ir.f16, ir.f32)),
        ("rocdl-cpu", "gfx1100", ir.i8),
        ("rocdl-cpu", "gfx90a", ir.bf16),
    ],
    ids=str,
)
@np.errstate(all="ignore")
def test_in_each_lane_of_a_grid(backend, chip, type):
    cases = kernel_cases(type)
    arguments, body = loops(cases, groups := [arrays_for(case) for case in cases], 0)
    body = re.sub(r"affine\.for %j = 0 to (\d+) step 1", r"affine.for %j = %t to \1 step 8", body)
    tierce.compile(one_launch(arguments, body, threads=8), backend, device=chip)(*chain(*groups))
    assert_agree_with_interp(cases, groups)


def is_subnormal(array, type):
    return isinstance(type, ir.FloatType) and (array != 0) & (abs(array.astype(float)) < 2.0 ** (1 - type.format.bias))


def fuses(way):
    body = """%x = memref.load %a[%k0] : memref<2xf32>
      %y = memref.load %a[%k1] : memref<2xf32>
      %sum = math.fma %x, %x, %y : f32
      memref.store %sum, %a[%k0] : memref<2xf32>"""
    way.compile(one_launch("%a: memref<2xf32>", body))(numbers := CANCELLING.copy())
    return numbers[0] != 0


def is_offered(way, case):
    """SPIR-V has few functions of f64, and Vulkan's indices have 32 bits."""
    types = case.operands + case.results
    if ir.index in types and way.device.limits.index_width == 32:
        return False
    return not (types[0] is ir.f64 and case.ulps) or case.name in ("math.exp", "math.log", "math.tanh", "math.erf")


def disagreements_on_vulkan(case, reference, computed):
    """It may flush subnormals, and rounds quotients and roots loosely."""
    excused = sum(map(is_subnormal, reference, case.operands + case.results)) > 0
    if case.name in ("arith.divf", "math.sqrt"):
        last_operand = reference[len(case.operands) - 1]
        case, excused = case._replace(ulps=3), excused | (abs(last_operand.astype(float)) > 2.0**126)
    return disagreements(case, reference, computed, excused)


@pytest.mark.parametrize(
    ("type", "lanes"),
    [(ir.i1, 4), (ir.i8, 0), (ir.i64, 4), (ir.f16, 4), (ir.bf16, 0), (ir.f32, 0), (ir.f64, 4)],
    ids=str,
)
@pytest.mark.parametrize("name", WAYS)
@np.errstate(all="ignore")
def test_on_a_driver(name, type, lanes):
    way = Way(name)
    cases = [case for case in kernel_cases(type) if is_offered(way, case)]
    if way.backend == "vulkan" and not fuses(way):  # which it need not, and which costs the polynomials accuracy
        cases = [case._replace(ulps=16 * case.ulps) for case in cases if case.name != "math.fma"]
    groups = [arrays_for(case) for case in cases]
    together = min(way.device.limits.buffers - 1, 128) // 4
    for start in range(0, len(cases), together):
        chosen = slice(start, start + together)
        way.compile(one_launch(*loops(cases[chosen], groups[chosen], lanes)))(*chain(*groups[chosen]))
    assert_agree_with_interp(cases, groups, disagreements_on_vulkan if way.backend == "vulkan" else disagreements)
