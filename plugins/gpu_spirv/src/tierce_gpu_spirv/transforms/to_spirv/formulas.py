"""What each op of arith, math and index computes from pieces, in the instructions that the target has."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce.ir.floats import FloatFormat
from tierce_gpu_spirv.dialects.spirv.types import component
from tierce_gpu_spirv.transforms.to_spirv.emitter import Emitter, Pieces

Formula = Callable[..., Any]
"""`fn(e, *pieces)` gives a piece, or a tuple of them for several results."""


def _plain(name: str) -> Formula:
    return lambda e, *x: e(name, *x)


def _extended(shader: str, kernel: str) -> Formula:
    return lambda e, *x: e.extended(shader, kernel, *x)


def _divide(name: str, e: Emitter, x: ir.Value, y: ir.Value) -> ir.Value:
    """NVIDIA's shader compiler (580) mixes up the results of 64-bit divisions, unless each is in a branch."""
    if e.is_kernel or e.target.vendor != "NVIDIA" or ir.bit_width(x.type) < 64:
        return e(name, x, y)

    def guarded(a: ir.Value, b: ir.Value) -> ir.Value:
        are_equal, if_equal = e("IEqual", a, b), int(name != "UMod")
        return e.choose(are_equal, lambda: [e.constant(if_equal, a.type)], lambda: [e(name, a, b)])[0]

    return e.join(list(map(guarded, e.lanes([x]), e.lanes([y]))))


def _remainder(e: Emitter, x: ir.Value, y: ir.Value) -> ir.Value:
    # Vulkan leaves OpSRem undefined for negative operands.
    return e("SRem", x, y) if e.is_kernel else e("ISub", x, e("IMul", _divide("SDiv", e, x, y), y))


def _float_remainder(e: Emitter, x: ir.Value, y: ir.Value) -> ir.Value:
    """Vulkan's OpFRem divides, which loses all accuracy for large quotients. Long division is exact."""
    if e.is_kernel:
        return e("FRem", x, y)
    if isinstance(x.type, ir.VectorType):
        return e.join([_float_remainder(e, *pair) for pair in zip(e.lanes([x]), e.lanes([y]), strict=True)])
    fraction, divisor = (1 << x.type.format.mantissa_bits) - 1, e("GL.FAbs", y)
    usable = e("LogicalAnd", _finite(e, x), e("FOrdGreaterThan", divisor, 0.0))
    tiny = e("ULessThanEqual", e.bits(divisor), fraction)
    normal = e.bits(e("Select", tiny, e("FMul", e("FMul", divisor, 32.0), (fraction + 1) / 32), divisor))

    def subtract(state: Pieces) -> Pieces:
        (rest,) = state
        bits = e("BitwiseOr", e("BitwiseAnd", e.bits(rest), ~fraction), e("BitwiseAnd", normal, fraction))
        scaled = e.bitcast(bits, x.type)
        scaled = e("Select", e("FOrdGreaterThan", scaled, rest), e("FMul", scaled, 0.5), scaled)
        last = e.bitcast(_divide("UMod", e, e.bits(rest), e.bits(divisor)), x.type)  # subnormals are evenly spaced
        return [e("Select", e("ULessThanEqual", e.bits(rest), fraction), last, e("FSub", rest, scaled))]

    def test(state: Pieces) -> Pieces:
        return [e("LogicalAnd", usable, e("FOrdGreaterThanEqual", state[0], divisor)), *state]

    (rest,) = e.repeat([e("GL.FAbs", x)], test, subtract)
    return e("Select", usable, _copy_sign(e, rest, x), math.nan)


def _extremum(greatest: bool, keeps_nan: bool) -> Formula:
    def formula(e: Emitter, x: ir.Value, y: ir.Value) -> ir.Value:
        # Equal operands differ at most in the sign of a zero.
        tie = e.bitcast(e("BitwiseAnd" if greatest else "BitwiseOr", e.bits(x), e.bits(y)), component(x.type))
        wins = e("FOrdGreaterThan" if greatest else "FOrdLessThan", x, y)
        value = e("Select", e("LogicalOr", wins, e("IsNan", x if keeps_nan else y)), x, y)
        return e("Select", e("FOrdEqual", x, y), tie, value)

    return formula


def _copy_sign(e: Emitter, x: ir.Value, y: ir.Value) -> ir.Value:
    sign = -(1 << ir.bit_width(x.type) - 1)
    bits = e("BitwiseOr", e("BitwiseAnd", e.bits(x), ~sign), e("BitwiseAnd", e.bits(y), sign))
    return e.bitcast(bits, component(x.type))


_absolute, _floor = _extended("FAbs", "fabs"), _extended("Floor", "floor")


def multiply_add(e: Emitter, *x: ir.Value) -> ir.Value:
    """Which the driver may fuse."""
    return e.extended("Fma", "fma", *x)


def _fused(e: Emitter, *x: ir.Value) -> ir.Value:
    """Vulkan's drivers may round the product, which for f16 they do. That of two f16 is exact in an f32."""
    if e.is_kernel or component(x[0].type) is not ir.f16:
        return multiply_add(e, *x)
    wide = [e("FConvert", each, result=ir.with_element(each.type, ir.f32)) for each in x]
    return e("FConvert", multiply_add(e, *wide), result=x[0].type)


def _round(e: Emitter, x: ir.Value) -> ir.Value:
    whole = _floor(e, size := _absolute(e, x))
    goes_up = e("FOrdGreaterThanEqual", e("FSub", size, whole), 0.5)
    return _copy_sign(e, e("Select", goes_up, e("FAdd", whole, 1.0), whole), x)


def _finite(e: Emitter, x: ir.Value) -> ir.Value:
    return e("LogicalNot", e("LogicalOr", e("IsNan", x), e("IsInf", x)))


def is_normal(e: Emitter, x: ir.Value, format: FloatFormat) -> ir.Value:
    """From its bits, as those are all that there is of a float that SPIR-V lacks."""
    sign, least = 1 << format.width - 1, 1 << format.mantissa_bits
    end = {"ieee": format.encode(math.inf), "ones": sign - 1}.get(format.specials, sign)
    return e("ULessThan", e("ISub", e("BitwiseAnd", e.bits(x), sign - 1), least), end - least)


def _count_ones(e: Emitter, x: ir.Value) -> ir.Value:
    """Vulkan counts the bits of 32-bit integers only."""
    count = e("BitCount", e.resize(x, ir.i32))
    if ir.bit_width(x.type) == 64:
        count = e("IAdd", count, e("BitCount", e.resize(e("ShiftRightLogical", x, 32), ir.i32)))
    return e.resize(count, component(x.type))


def _leading_zeros(e: Emitter, x: ir.Value) -> ir.Value:
    for step in range(ir.bit_width(x.type).bit_length() - 1):
        x = e("BitwiseOr", x, e("ShiftRightLogical", x, 1 << step))
    return _count_ones(e, e("Not", x))


def _wide_product(name: str) -> Formula:
    def formula(e: Emitter, x: ir.Value, y: ir.Value) -> tuple[ir.Value, ...]:
        if not e.is_kernel:
            pair = e(name, x, y)
            return e("CompositeExtract", pair, [0]), e("CompositeExtract", pair, [1])
        # Several OpenCL drivers cannot link these instructions, so multiply by halves.
        half = ir.bit_width(x.type) // 2
        (a, b), (c, d) = ((e("ShiftRightLogical", v, half), e("BitwiseAnd", v, (1 << half) - 1)) for v in (x, y))
        middle = e("IAdd", e("IMul", a, d), e("ShiftRightLogical", e("IMul", b, d), half))
        other = e("IAdd", e("IMul", b, c), e("BitwiseAnd", middle, (1 << half) - 1))
        top = e("IMul", a, c)
        high = e("IAdd", top, e("IAdd", e("ShiftRightLogical", middle, half), e("ShiftRightLogical", other, half)))
        if name == "SMulExtended":
            for one, two in (x, y), (y, x):
                high = e("ISub", high, e("Select", e("SLessThan", one, 0), two, 0))
        return e("IMul", x, y), high

    return formula


def _power(e: Emitter, x: ir.Value, y: ir.Value) -> ir.Value:
    """GLSL's pow is undefined for a negative base."""
    if e.is_kernel:
        return e("CL.pow", x, y)
    size, half = e("GL.Pow", _absolute(e, x), y), e("FMul", y, 0.5)
    value = e("Select", e("FOrdEqual", e("FSub", half, _floor(e, half)), 0.5), _copy_sign(e, size, x), size)
    undefined = e("LogicalAnd", e("FOrdLessThan", x, 0.0), e("FUnordNotEqual", _floor(e, y), y))
    one = e("LogicalOr", e("FOrdEqual", y, 0.0), e("FOrdEqual", x, 1.0))
    return e("Select", one, 1.0, e("Select", undefined, math.nan, value))


def _angle(e: Emitter, y: ir.Value, x: ir.Value) -> ir.Value:
    if not e.is_kernel:
        raise Error("has no form for this type in a Vulkan shader")
    return e("CL.atan2", y, x)


# Where arith and index have different names for an op, spaces part them.
_DIRECT = {
    "addi add": "IAdd", "subi sub": "ISub", "muli mul": "IMul", "andi and": "BitwiseAnd", "ori or": "BitwiseOr",
    "xori xor": "BitwiseXor", "shli shl": "ShiftLeftLogical", "shrui shru": "ShiftRightLogical",
    "shrsi shrs": "ShiftRightArithmetic", "addf": "FAdd", "subf": "FSub", "mulf": "FMul", "divf": "FDiv",
    "negf": "FNegate", "isnan": "IsNan", "isinf": "IsInf",
}  # fmt: skip
_EXTENDED = {
    "maxsi maxs": ("SMax", "s_max"), "maxui maxu": ("UMax", "u_max"), "minsi mins": ("SMin", "s_min"),
    "minui minu": ("UMin", "u_min"), "absi": ("SAbs", "s_abs"), "absf": ("FAbs", "fabs"), "ceil": ("Ceil", "ceil"),
    "floor": ("Floor", "floor"), "roundeven": ("RoundEven", "rint"), "sqrt": ("Sqrt", "sqrt"),
    "rsqrt": ("InverseSqrt", "rsqrt"),
}  # fmt: skip
"""GLSL's instruction and OpenCL's."""
_NATIVE = ("acos", "acosh", "asin", "asinh", "atan", "atanh", "cos", "cosh", "exp", "log", "sin", "sinh", "tan", "tanh")
"""The functions that both GLSL and OpenCL have, each to its own accuracy."""

FORMULAS: dict[str, Formula] = {
    **{name: _plain(instruction) for names, instruction in _DIRECT.items() for name in names.split()},
    **{name: _extended(*instructions) for names, instructions in _EXTENDED.items() for name in names.split()},
    **{name: _extended(name.title(), name) for name in _NATIVE},
    **dict.fromkeys(("divsi", "divs"), partial(_divide, "SDiv")),
    **dict.fromkeys(("divui", "divu"), partial(_divide, "UDiv")),
    **dict.fromkeys(("remui", "remu"), partial(_divide, "UMod")),
    **dict.fromkeys(("remsi", "rems"), _remainder),
    "remf": _float_remainder,
    "maximumf": _extremum(greatest=True, keeps_nan=True),
    "minimumf": _extremum(greatest=False, keeps_nan=True),
    "maxnumf": _extremum(greatest=True, keeps_nan=False),
    "minnumf": _extremum(greatest=False, keeps_nan=False),
    "clampf": lambda e, x, low, high: FORMULAS["maximumf"](e, FORMULAS["minimumf"](e, x, high), low),
    "fma": _fused,
    "copysign": _copy_sign,
    "trunc": lambda e, x: _copy_sign(e, _floor(e, _absolute(e, x)), x),
    "round": _round,
    "isfinite": _finite,
    "ctpop": _count_ones,
    "ctlz": _leading_zeros,
    "cttz": lambda e, x: _count_ones(e, e("BitwiseAnd", e("Not", x), e("ISub", x, 1))),
    "addui_extended": lambda e, x, y: (total := e("IAdd", x, y), e("ULessThan", total, x)),
    "mulsi_extended": _wide_product("SMulExtended"),
    "mului_extended": _wide_product("UMulExtended"),
    "powf": _power,
    "atan2": _angle,
    "sincos": lambda e, x: (apply(e, "sin", x), apply(e, "cos", x)),
}
"""By the op's name without its dialect."""

_LOGICAL = {"andi": "And", "muli": "And", "ori": "Or", "xori": "NotEqual", "addi": "NotEqual", "subi": "NotEqual"}
_SIGNED = ("divsi", "remsi", "maxsi", "minsi", "shrsi", "absi")


def apply(e: Emitter, name: str, *x: ir.Value) -> Any:
    """What the arith or math op of this name gives for these pieces."""
    if component(x[0].type) is ir.f64 and not e.is_kernel and name in (*_NATIVE, "powf"):
        raise Error("has no f64 form in a Vulkan shader")
    if component(x[0].type) is not ir.i1:
        return FORMULAS[name](e, *x)
    if name in _LOGICAL:
        return e(f"Logical{_LOGICAL[name]}", *x)
    if name in ("ctlz", "cttz"):
        return e("LogicalNot", *x)
    if "extended" in name:
        both = e("LogicalAnd", *x)
        return (e("LogicalNotEqual", *x), both) if name == "addui_extended" else (both, e.constant(0, both.type))
    return e.resize(FORMULAS[name](e, *[e.resize(each, ir.i32, name in _SIGNED) for each in x]), ir.i1)


def combine(e: Emitter, kind: str, x: ir.Value, y: ir.Value) -> Any:
    """One step of a reduction of this kind."""
    if kind in ("add", "mul", "and", "or", "xor"):
        kind += "f" if isinstance(ir.element_type(x.type), ir.FloatType) else "i"
    return apply(e, kind, x, y)
