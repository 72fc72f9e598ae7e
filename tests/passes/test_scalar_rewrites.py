"""Folds, canonical patterns and `arith-expand` agree with the interpreter, on edge cases or on every value."""

from itertools import pairwise, product

import ml_dtypes
import numpy as np
import pytest

import tierce
from tierce import ir
from tierce_std.dialects import arith

I4 = np.arange(-8, 8)
FLOATS = np.array([0.0, -0.0, 1.0, -1.0, 2.5, 1e-45, 3e38, np.inf, -np.inf, np.nan], np.float32)
TOTAL = ["addi", "subi", "muli", "andi", "ori", "xori", "maxsi", "minsi", "maxui", "minui"]
NARROW = {
    "bf16": ml_dtypes.bfloat16, "f8E5M2": ml_dtypes.float8_e5m2, "f8E4M3": ml_dtypes.float8_e4m3,
    "f8E3M4": ml_dtypes.float8_e3m4, "f8E4M3FN": ml_dtypes.float8_e4m3fn, "f8E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
    "f8E4M3FNUZ": ml_dtypes.float8_e4m3fnuz, "f8E4M3B11FNUZ": ml_dtypes.float8_e4m3b11fnuz,
    "f6E2M3FN": ml_dtypes.float6_e2m3fn, "f6E3M2FN": ml_dtypes.float6_e3m2fn, "f4E2M1FN": ml_dtypes.float4_e2m1fn,
}  # fmt: skip


def run(text, pipeline, *arguments):
    module = tierce.parse(text)
    if pipeline:
        tierce.run_pipeline(module, pipeline)
    return tierce.compile(module, backend="interp")(*arguments), module


def assert_same(found, expected, message=""):
    np.testing.assert_array_equal(found, expected, message)
    assert (np.signbit(found) == np.signbit(expected))[~np.isnan(expected)].all(), message


def check(source, result, body, *arguments, pipeline="canonicalize"):
    """`body` computes %r from %x, which is a tensor of `source` cut down from the argument."""
    size, whole = arguments[0].size, "f32" if source == "f32" else "i64"
    narrow = "arith.bitcast" if source == "f32" else "arith.trunci"
    widen = "arith.bitcast" if result == "f32" else "arith.extsi"
    out = "f32" if result == "f32" else "i64"
    text = f"""func.func @main(%argument: <{whole}>) -> <{out}> {{
        %x = {narrow} %argument : <{whole}> to <{source}>
        {body}
        %out = {widen} %r : <{result}> to <{out}>
        return %out : <{out}>
    }}""".replace(" <", f" tensor<{size}x")
    found, module = run(text, pipeline, *arguments)
    assert_same(found, run(text, "", *arguments)[0], text)
    return module


@pytest.mark.parametrize("outer", TOTAL)
def test_chains_of_integer_ops(outer):
    for inner, (a, b), order in product(
        {outer, "addi", "subi"}, [(0, 1), (-1, 7), (-8, 3), (5, -8), (3, -1)], range(4)
    ):
        first, second = ["%x", "%a"][:: 1 if order & 1 else -1], ["%t", "%b" if a else "%x"][:: 1 if order & 2 else -1]
        body = f"""%a = arith.constant dense<{a}> : <i4>
            %b = arith.constant dense<{b}> : <i4>
            %t = arith.{inner} {", ".join(first)} : <i4>
            %r = arith.{outer} {", ".join(second)} : <i4>"""
        check("i4", "i4", body, I4)


@pytest.mark.parametrize("name", [*TOTAL, "divsi", "ceildivsi", "floordivsi", "remsi", "divui", "ceildivui", "remui"])
def test_integer_constants(name):
    left, right = zip(*((a, b) for a, b in product(range(-8, 8), repeat=2) if b and (a, b) != (-8, -1)))
    body = f"""%a = arith.constant dense<{list(left)}> : <i4>
        %b = arith.constant dense<{list(right)}> : <i4>
        %r = arith.{name} %a, %b : <i4>"""
    assert not check("i4", "i4", body, np.array(left)).walk(arith.IntegerBinary)
    check("i4", "i4", body.replace("%a,", "%x,"), np.array(left), pipeline="arith-expand")


@pytest.mark.parametrize("predicate", arith.INTEGER_PREDICATES)
def test_integer_comparisons(predicate):
    for number, operands in product([-8, -1, 0, 3, 7], ["%x, %a", "%a, %x", "%x, %x"]):
        body = f"""%a = arith.constant dense<{number}> : <i4>
            %true = arith.constant dense<true> : <i1>
            %t = arith.cmpi {predicate}, {operands} : <i4>
            %r = arith.xori %t, %true : <i1>"""
        check("i4", "i1", body, I4)


def test_chains_of_casts():
    for widths in product([1, 4, 8], [1, 3, 6, 12], [1, 4, 5, 16]):
        steps = [["trunci"] if b < a else ["extsi", "extui"] * (b > a) for a, b in pairwise(widths)]
        for first, second in product(*steps):
            a, b, c = (f"i{width}" for width in widths)
            body = f"%t = arith.{first} %x : <{a}> to <{b}> %r = arith.{second} %t : <{b}> to <{c}>"
            check(a, c, body, np.arange(-128, 128))


@pytest.mark.parametrize(
    "name",
    ["addf", "subf", "mulf", "divf", "remf", "maximumf", "minimumf", "maxnumf", "minnumf"]
    + [f"cmpf {predicate}," for predicate in arith.FLOAT_PREDICATES],
)
def test_float_ops(name):
    literals = [ir.FloatAttr.of(float(number), ir.f32).literal() for number in FLOATS]
    for literal, operands in product(literals, ["%x, %a", "%a, %x", "%all, %a"]):
        body = f"""%a = arith.constant dense<{literal}> : <f32>
            %all = arith.constant dense<[{", ".join(literals)}]> : <f32>
            %r = arith.{name} {operands} : <f32>"""
        check("f32", "i1" if "cmpf" in name else "f32", body, FLOATS)


@pytest.mark.parametrize("name", NARROW)
def test_expanded_conversions_round_to_nearest_even(name):
    dtype, width = NARROW[name], ir.FloatType(name).width
    with np.errstate(all="ignore"):
        values = np.arange(1 << width, dtype=f"u{np.dtype(dtype).itemsize}").view(dtype).astype(np.float32)
        ordered = np.unique(values[np.isfinite(values)])
        ties = (ordered[1:] / 2 + ordered[:-1] / 2).astype(np.float32)
        x = np.concatenate(
            [values, ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf), ordered * 1.07, FLOATS]
        )
        x = x if np.isnan(values).any() else x[~np.isnan(x)]
        expected = x.astype(dtype).astype(np.float32)
    text = f"""func.func @main(%x: <f32>) -> <f32> {{
        %narrow = arith.truncf %x : <f32> to <{name}>
        %wide = arith.extf %narrow : <{name}> to <f32>
        return %wide : <f32>
    }}""".replace(" <", f" tensor<{x.size}x")
    found, module = run(text, "arith-expand", x)
    assert not module.walk(arith.TruncF) + module.walk(arith.ExtF)
    assert_same(found, expected)


@pytest.mark.parametrize("name", ["bf16", "f8E4M3FN", "f8E5M2"])
@pytest.mark.parametrize("operation", ["arith.addf %t, %u", "arith.divf %t, %u", "math.fma %t, %t, %u", "math.sqrt %t"])
def test_expanded_arithmetic_on_narrow_floats(name, operation):
    body = f"""%t = arith.truncf %x : <f32> to <{name}>
        %three = arith.constant dense<3> : <i8>
        %u = arith.sitofp %three : <i8> to <{name}>
        %v = {operation} : <{name}>
        %r = arith.extf %v : <{name}> to <f32>"""
    x = np.concatenate([FLOATS, np.geomspace(1e-40, 500, 999, dtype=np.float32)])
    module = check("f32", "f32", body, x, pipeline="arith-expand")
    assert {op.name for op in module.walk() for each in op.operands if name in str(each.type)} <= {"arith.bitcast"}


@pytest.mark.parametrize(("name", "scale"), [("f4E2M1FN", "0.25"), ("f8E4M3FN", "8.0")])
def test_expanded_scaling_casts(name, scale):
    body = f"""%scale = arith.constant dense<{scale}> : <f8E8M0FNU>
        %t = arith.scaling_truncf %x, %scale : <f32>, <f8E8M0FNU> to <{name}>
        %r = arith.scaling_extf %t, %scale : <{name}>, <f8E8M0FNU> to <f32>"""
    module = check("f32", "f32", body, np.linspace(-9, 9, 577, dtype=np.float32), pipeline="arith-expand")
    assert not module.walk(arith.ScalingExtF) + module.walk(arith.ScalingTruncF)


@pytest.mark.parametrize("predicate", arith.FLOAT_PREDICATES)
def test_negated_float_comparisons(predicate):
    for operands in ("%x, %one", "%one, %x"):
        body = f"""%one = arith.constant dense<1.0> : <f32>
            %true = arith.constant dense<true> : <i1>
            %t = arith.cmpf {predicate}, {operands} : <f32>
            %r = arith.xori %t, %true : <i1>"""
        assert not check("f32", "i1", body, FLOATS).walk(arith.XOrI)


@pytest.mark.parametrize(("cast", "predicate"), list(product(["extsi", "extui"], arith.INTEGER_PREDICATES)))
def test_comparisons_of_extended_integers(cast, predicate):
    for narrow, other in product(["i1", "i3"], ["%u", "%zero"]):
        body = f"""%zero = arith.constant dense<0> : <i4>
            %two = arith.constant dense<2> : <i4>
            %square = arith.muli %x, %x : <i4>
            %y = arith.shrui %square, %two : <i4>
            %a = arith.trunci %x : <i4> to <{narrow}> %t = arith.{cast} %a : <{narrow}> to <i4>
            %b = arith.trunci %y : <i4> to <{narrow}> %u = arith.{cast} %b : <{narrow}> to <i4>
            %r = arith.cmpi {predicate}, %t, {other} : <i4>"""
        check("i4", "i1", body, I4)


@pytest.mark.parametrize("name", ["addui_extended", "mulsi_extended", "mului_extended"])
def test_extended_arithmetic(name):
    high = "i1" if name == "addui_extended" else "i4"
    for number, left, used in product([0, 1, -1, 5], ["%x", "%all"], ["%r, %unused", "%unused, %r"]):
        body = f"""%a = arith.constant dense<{number}> : <i4>
            %all = arith.constant dense<{I4.tolist()}> : <i4>
            {used} = arith.{name} {left}, %a : <i4>{", <i1>" * (high == "i1")}"""
        check("i4", "i4" if used.startswith("%r") else high, body, I4)


def constant_floats(numbers):
    return f"arith.constant dense<[{', '.join(ir.FloatAttr.of(float(each), ir.f32).literal() for each in numbers)}]>"


@pytest.mark.parametrize(
    ("operation", "result"),
    [
        ("arith.negf %a : <f32>", "f32"), ("math.clampf %a to [%low, %high] : <f32>", "f32"),
        ("math.fma %a, %a, %high : <f32>", "f32"), ("math.roundeven %a : <f32>", "f32"), ("math.isnormal %a : <f32>", "i1"),
        ("arith.fptosi %a : <f32> to <i8>", "i8"), ("arith.bitcast %a : <f32> to <i32>", "i32"),
        ("math.ipowi %n, %n : <i8>", "i8"), ("math.cttz %n : <i8>", "i8"), ("arith.uitofp %n : <i8> to <f32>", "f32"),
        ("arith.extf %narrow : <f16> to <f32>", "f32"),
    ],
)  # fmt: skip
def test_ops_on_constants_fold(operation, result):
    numbers = np.array([0.0, -0.0, 1e-45, 0.1, -2.5, 100.3], np.float32)
    body = f"""%a = {constant_floats(numbers)} : <f32>
        %low = arith.constant dense<-1.0> : <f32>
        %high = arith.constant dense<3.0> : <f32>
        %n = arith.constant dense<[0, 1, -1, -3, 4, 7]> : <i8>
        %narrow = arith.truncf %a : <f32> to <f16>
        %r = {operation}"""
    module = check("f32", result, body, numbers)
    assert {op.name for op in module.walk()[2:]} == {"arith.constant", "func.return"}


@pytest.mark.parametrize(
    "choice",
    [
        "%r = arith.select %not, %x, %a",
        "%t = arith.select %c, %x, %a : <i1>, <i4> %r = arith.select %c, %t, %b",
        "%t = arith.select %c, %x, %a : <i1>, <i4> %r = arith.select %c, %b, %t",
        "%same = arith.cmpi ne, %x, %a : <i4> %r = arith.select %same, %x, %a",
    ],
)
def test_selects(choice):
    body = f"""%a = arith.constant dense<3> : <i4>
        %b = arith.constant dense<-5> : <i4>
        %true = arith.constant dense<true> : <i1>
        %c = arith.trunci %x : <i4> to <i1>
        %not = arith.xori %c, %true : <i1>
        {choice} : <i1>, <i4>"""
    module = check("i4", "i4", body, I4)
    assert len(module.walk(arith.Select)) <= 1 and not module.walk(arith.XOrI)
