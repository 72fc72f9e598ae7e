"""Reductions in every float format, some of which lack the infinities, NaN or zero that others start from."""

import math

import ml_dtypes
import numpy as np
import pytest

import tierce
from tierce import ir
from tierce.ir.arrays import dtype_of
from tierce.ir.floats import FORMATS

formats = pytest.mark.parametrize("name", [name for name in FORMATS if name not in ("tf32", "f80", "f128")])
EXTREMES = {"maximumf": max, "maxnumf": max, "minimumf": min, "minnumf": min}


def program(body, name, count):
    """`body` reduces the lanes of %v, which are also the elements of %t, to %r. %a is the first of them."""
    lanes, tensor = f"vector<{count}x{name}>", f"tensor<{count}x{name}>"
    return f"""func.func @main(%v: {lanes}, %t: {tensor}, %m: vector<{count}xi1>) -> {name} {{
      %a = vector.extract %v[0] : {name} from {lanes}
      {body.replace("LANES", lanes).replace("TENSOR", tensor).replace("TYPE", name)}
      return %r : {name} }}"""


def reduce(body, name, numbers, mask=(True, True, True)):
    array = np.array(numbers, dtype_of(ir.FloatType(name)))
    return float(tierce.compile(program(body, name, len(numbers)), "interp")(array, array, np.array(mask)))


MASKED = "%r = vector.mask %m { vector.reduction <KIND>, %v : LANES into TYPE } : vector<3xi1> -> TYPE"
WAYS = [
    "%r = vector.reduction <KIND>, %v : LANES into TYPE",
    MASKED,
    "%r = vector.multi_reduction <KIND>, %v, %a [0] : LANES to TYPE",
    """%start = vector.broadcast %a : TYPE to vector<TYPE>
      %all, %last = vector.scan <KIND>, %v, %start {inclusive = true, reduction_dim = 0} : LANES, vector<TYPE>
      %r = vector.extract %all[2] : TYPE from LANES""",
]
LOOP = """%r = affine.parallel (%i) = (0) to (3) reduce ("KIND") -> TYPE {
  %x = tensor.extract %t[%i] : TENSOR
  affine.yield %x : TYPE }"""


@formats
@pytest.mark.parametrize("kind", EXTREMES)
def test_extremes(name, kind):
    signs = (1, -1) if FORMATS[name].signed else (1,)
    for numbers in ([sign * 1.0, sign * 2.0, sign * 0.5] for sign in signs):
        for way in WAYS if "num" in kind else [*WAYS, LOOP]:  # which has no maxnumf or minnumf
            assert reduce(way.replace("KIND", kind), name, numbers) == EXTREMES[kind](numbers), way


@formats
def test_no_lanes_give_the_end_of_the_range(name):
    limits = ml_dtypes.finfo(dtype_of(ir.FloatType(name)))
    wanted = [-math.inf, math.inf] if FORMATS[name].specials == "ieee" else [float(limits.min), float(limits.max)]
    found = [reduce(MASKED.replace("KIND", kind), name, [1, 1, 1], [False] * 3) for kind in ("maximumf", "minimumf")]
    assert found == wanted


def test_a_sum_in_a_format_without_zero():
    least = 2.0**-127
    assert reduce(MASKED.replace("KIND", "add"), "f8E8M0FNU", [1, least, 1], [False, True, False]) == least
