"""`ToLLVM` for math: intrinsics where every target can select them, and otherwise calls of the C library."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering import LLVMConverter, library
from tierce_llvm.transforms.lowering.elementwise import direct, elementwise, flags_of
from tierce_llvm.transforms.lowering.numbers import resize, scalarized
from tierce_std.dialects import math

_Values = Sequence[ir.Value]

_EXACT: dict[type[ir.Operation], str] = {
    math.AbsF: "fabs", math.Ceil: "ceil", math.Floor: "floor", math.Round: "round", math.RoundEven: "roundeven",
    math.Trunc: "trunc", math.Sqrt: "sqrt", math.CopySign: "copysign", math.Fma: "fma",
}  # fmt: skip
_APPROXIMATE: dict[type[ir.Operation], str] = {
    math.Exp: "exp", math.Exp2: "exp2", math.ExpM1: "expm1", math.Log: "log", math.Log2: "log2", math.Log10: "log10",
    math.Log1p: "log1p", math.PowF: "pow", math.Cbrt: "cbrt", math.Erf: "erf", math.Erfc: "erfc", math.Sin: "sin",
    math.Cos: "cos", math.Tan: "tan", math.Asin: "asin", math.Acos: "acos", math.Atan: "atan", math.Atan2: "atan2",
    math.Sinh: "sinh", math.Cosh: "cosh", math.Tanh: "tanh", math.Asinh: "asinh", math.Acosh: "acosh",
    math.Atanh: "atanh",
}  # fmt: skip
LIBM = _EXACT | _APPROXIMATE
"""The name that C has for each op, on doubles."""

_SUFFIXES = {"f32": "f", "f64": "", "f80": "l", "f128": "f128"}
_PURE = {"memory_effects": llvm.NO_MEMORY_EFFECTS, "no_unwind": True, "will_return": True}
# Masks of llvm.is.fpclass, whose bits run from the NaNs through -inf up to +inf.
_CLASSES: dict[type[ir.Operation], int] = {
    math.IsNaN: 0x3,
    math.IsInf: 0x204,
    math.IsFinite: 0x1F8,
    math.IsNormal: 0x108,
}


def _at_least(type: ir.Type, narrowest: ir.FloatType) -> ir.Type:
    return ir.with_element(type, narrowest) if ir.bit_width(type) < narrowest.width else type


def _function(name: str, op: ir.Operation, b: LLVMConverter, operands: _Values, type: ir.Type) -> ir.Value:
    wide = _at_least(type, ir.f32)
    symbol = name + _SUFFIXES[str(ir.element_type(wide))]
    # An intrinsic becomes a call by this name too, so a function `@sin` that uses math.sin would call itself.
    if (own := library.symbols(b).get(symbol)) and any(region.blocks for region in own.regions):
        raise op.error(f"needs the C library's '{symbol}'", [("so this function must have another name", own.location)])
    operands = [resize(b, value, wide) for value in operands]
    if name in llvm.INTRINSICS and not b.options.prefer_libm:
        return resize(b, b.intrinsic(name, operands, wide, **flags_of(op)), type)

    def call(scalars: _Values) -> ir.Value:
        return library.call(b, symbol, scalars, scalars[0].type, **_PURE)[0]

    return resize(b, scalarized(b, operands, call), type)


@elementwise(*LIBM)
def _named_function(op: ir.Operation, b: LLVMConverter, operands: _Values, type: ir.Type) -> ir.Value:
    name = LIBM[op.__class__]
    if op.__class__ in _EXACT and not b.options.prefer_libm:
        return b.intrinsic(name, operands, type, **flags_of(op))
    return _function(name, op, b, operands, type)


elementwise(math.AbsI)(direct(llvm.INTRINSICS["abs"], is_int_min_poison=ir.false))
elementwise(math.CountTrailingZeros)(direct(llvm.INTRINSICS["cttz"], is_zero_poison=ir.false))
elementwise(math.CtPop)(direct(llvm.INTRINSICS["ctpop"]))


@elementwise(math.CountLeadingZeros)
def _leading_zeros(op: ir.Operation, b: LLVMConverter, operands: _Values, type: ir.Type) -> ir.Value:
    if not b.options.software_ctlz:
        return b.intrinsic("ctlz", operands, type, is_zero_poison=ir.false)
    # A binary search for the highest bit that is set, which leaves 1 of any number but 0.
    (rest,), width, zero = operands, ir.bit_width(type), b.constant(0, type)
    count = b.constant(width, type)
    for level in reversed(range((width - 1).bit_length())):
        step = b.constant(1 << level, type)
        shift = b(llvm.Select(b(llvm.ICmp(b(llvm.LShr(rest, step)), zero, "ne")), step, zero))
        rest, count = b(llvm.LShr(rest, shift)), b(llvm.Sub(count, shift))
    return b(llvm.Sub(count, rest))


@elementwise(*_CLASSES)
def _classify(op: ir.Operation, b: LLVMConverter, operands: _Values, type: ir.Type) -> ir.Value:
    return b.intrinsic("is.fpclass", operands, type, bit=ir.IntegerAttr(_CLASSES[op.__class__], ir.i32))


@elementwise(math.Sincos)
def _sincos(op: math.Sincos, b: LLVMConverter, operands: _Values, type: ir.Type) -> tuple[ir.Value, ...]:
    return tuple(_function(name, op, b, operands, type) for name in ("sin", "cos"))


@elementwise(math.Rsqrt)
def _rsqrt(op: ir.Operation, b: LLVMConverter, operands: _Values, type: ir.Type) -> ir.Value:
    wide = _at_least(type, ir.f32)
    root = b.intrinsic("sqrt", [resize(b, operands[0], wide)], wide, **flags_of(op))
    return resize(b, b(llvm.FDiv.create([b.constant(1.0, wide), root], [wide], flags_of(op))), type)


@elementwise(math.ClampF)
def _clamp(op: math.ClampF, b: LLVMConverter, operands: _Values, type: ir.Type) -> ir.Value:
    value, low, high = operands
    below = b.intrinsic("minimum", [value, high], type, **flags_of(op))
    return b.intrinsic("maximum", [below, low], type, **flags_of(op))


@elementwise(math.FPowI)
def _float_power(op: math.FPowI, b: LLVMConverter, operands: _Values, type: ir.Type) -> ir.Value:
    # llvm.powi takes only a scalar i32, and loses accuracy as the exponent grows.
    (base, exponent), wide = operands, _at_least(type, ir.f64)
    magnitude = resize(b, b.intrinsic("fabs", [base], type), wide)
    power = resize(b, b.intrinsic("pow", [magnitude, b(llvm.SIToFP(exponent, wide))], wide), type)
    is_odd = resize(b, exponent, ir.with_element(type, ir.i1))
    return b(llvm.Select(is_odd, b.intrinsic("copysign", [power, base], type), power))


@elementwise(math.IPowI)
def _integer_power(op: ir.Operation, b: LLVMConverter, operands: _Values, type: ir.Type) -> ir.Value:
    element = ir.element_type(type)

    def build(function: llvm.Func) -> None:
        """Squares and multiplies. A negative exponent, read as unsigned, is right for 1 and -1; the rest give 0."""
        base, exponent = function.arguments
        zero, one = b.constant(0, element), b.constant(1, element)
        loop, done = function.body.insert(ir.Block([element] * 3)), function.body.insert(ir.Block())
        is_unit = b(llvm.ICmp(b.intrinsic("abs", [base], element, is_int_min_poison=ir.false), one, "eq"))
        vanishes = b(llvm.Select(b(llvm.ICmp(exponent, zero, "slt")), zero, one))
        b.insert(llvm.Br.build(loop, [b(llvm.Select(is_unit, one, vanishes)), base, exponent]))
        b.block, (power, square, bits) = loop, loop.arguments
        power = b(llvm.Select(resize(b, bits, ir.i1), b(llvm.Mul(power, square)), power))
        rest = b(llvm.LShr(bits, one)) if element is not ir.i1 else zero
        again = [power, b(llvm.Mul(square, square)), rest]
        b.insert(llvm.CondBr.build(b(llvm.ICmp(rest, zero, "ne")), loop, done, again))
        b.block = done
        b.insert(llvm.Return(power))

    return scalarized(b, operands, lambda pair: library.call_helper(b, "tierce_ipowi", pair, element, build)[0])
