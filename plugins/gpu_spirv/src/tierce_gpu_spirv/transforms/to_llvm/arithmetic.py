"""The rules for ops that compute a value from values."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce_gpu_spirv.dialects.spirv.arithmetic import FLOAT_COMPARISONS, INTEGER_COMPARISONS
from tierce_gpu_spirv.transforms.to_llvm.converter import Converter, rule
from tierce_gpu_spirv.transforms.to_llvm.types import convert_type
from tierce_llvm.dialects import llvm

Formula = Callable[..., ir.Value]
_I = llvm.INTRINSICS
_OF_DOUBLE = ir.FunctionType((ir.f64,), (ir.f64,))

_FUNCTIONS = "ceil floor round sqrt fma pow exp exp2 log log2 sin cos tan asin acos atan atan2 sinh cosh tanh"
_SAME: dict[str, Any] = {
    "IAdd": llvm.Add, "ISub": llvm.Sub, "IMul": llvm.Mul, "SDiv": llvm.SDiv, "UDiv": llvm.UDiv, "SRem": llvm.SRem,
    "UMod": llvm.URem, "FDiv": llvm.FDiv, "FRem": llvm.FRem, "FNegate": llvm.FNeg, "BitwiseAnd LogicalAnd": llvm.And,
    "BitwiseOr LogicalOr": llvm.Or, "BitwiseXor LogicalNotEqual": llvm.XOr, "BitCount": _I["ctpop"],
    "BitReverse": _I["bitreverse"], "GL.FAbs CL.fabs": _I["fabs"], "GL.RoundEven CL.rint": _I["roundeven"],
    "GL.FMax CL.fmax": _I["maxnum"], "GL.FMin CL.fmin": _I["minnum"], "Select": llvm.Select,
    "ConvertFToS": llvm.FPToSI, "ConvertFToU": llvm.FPToUI, "ConvertSToF": llvm.SIToFP, "ConvertUToF": llvm.UIToFP,
    "ConvertPtrToU": llvm.PtrToInt, "ConvertUToPtr": llvm.IntToPtr,
    **{f"GL.{sign.upper()}{end.title()} CL.{sign}_{end}": _I[sign + end] for sign in "su" for end in ("min", "max")},
    **{f"GL.{name.title()} CL.{name}": _I[name] for name in _FUNCTIONS.split()},
}  # fmt: skip
"""The ops that are one instruction or intrinsic."""
for _names, _kind in _SAME.items():
    rule(_names)(lambda c, op, *x, kind=_kind: c.make(kind, x, convert_type(op.result.type)))


@rule("FAdd FSub FMul")
def _contractible(c: Converter, op: ir.Operation, x: ir.Value, y: ir.Value) -> ir.Value:
    may_fuse = c.contract and "no_contraction" not in op.attributes
    return c.put(getattr(llvm, op.name.removeprefix("spirv."))(x, y, {"contract"} if may_fuse else None))


def _floats(c: Converter, x: Any, predicate: str, y: Any) -> ir.Value:
    return c.put(llvm.FCmp(*c.alike(x, y), predicate))


for _predicate, _name in FLOAT_COMPARISONS.items():
    rule(_name)(lambda c, op, x, y, predicate=_predicate: _floats(c, x, predicate, y))
for _predicate, _name in INTEGER_COMPARISONS.items():
    rule(_name)(lambda c, op, x, y, predicate=_predicate: c.compare(x, predicate, y))


def _modulo(c: Converter, x: ir.Value, y: ir.Value) -> ir.Value:
    """The remainder with the divisor's sign."""
    is_float = isinstance(ir.element_type(x.type), ir.FloatType)
    compare, less, differs = (partial(_floats, c), "olt", "one") if is_float else (c.compare, "slt", "ne")
    rest = c(llvm.FRem if is_float else llvm.SRem, x, y)
    is_off = c.all(compare(rest, differs, 0), c(llvm.XOr, compare(rest, less, 0), compare(y, less, 0)))
    return c.select(is_off, c(llvm.FAdd if is_float else llvm.Add, rest, y), rest)


def _amount(c: Converter, amount: ir.Value, x: ir.Value) -> ir.Value:
    return c.like(c.resize(amount, ir.element_type(x.type)), x)


def _low_bits(c: Converter, count: ir.Value, x: ir.Value) -> ir.Value:
    count = _amount(c, count, x)
    return c.select(c.compare(count, "ult", ir.bit_width(x.type)), c.negate(c(llvm.Shl, -1, count)), -1)


def _field(c: Converter, x: ir.Value, offset: ir.Value, count: ir.Value, signed: bool) -> ir.Value:
    mask = _low_bits(c, count, x)
    field = c.all(c(llvm.LShr, x, _amount(c, offset, x)), mask)
    sign = c(llvm.XOr, mask, c(llvm.LShr, mask, 1))
    return c(llvm.Sub, c(llvm.XOr, field, sign), sign) if signed else field


def _insert_field(c: Converter, x: ir.Value, new: ir.Value, offset: ir.Value, count: ir.Value) -> ir.Value:
    mask, moved = (c(llvm.Shl, each, _amount(c, offset, x)) for each in (_low_bits(c, count, x), new))
    return c(llvm.Or, c.all(x, c.negate(mask)), c.all(moved, mask))


def _highest_bit(c: Converter, x: ir.Value) -> ir.Value:
    return c(llvm.Sub, ir.bit_width(x.type) - 1, c.intrinsic("ctlz", x, is_zero_poison=False))


def _dot(c: Converter, x: ir.Value, y: ir.Value) -> ir.Value:
    return reduce(partial(c, llvm.FAdd), c.lanes(c(llvm.FMul, x, y)))


def _length(c: Converter, x: ir.Value) -> ir.Value:
    return c.intrinsic("sqrt", _dot(c, x, x))


def _clamp(low: str, high: str) -> Formula:
    return lambda c, x, least, most: c.intrinsic(high, c.intrinsic(low, x, least), most)


def _times_vector(c: Converter, matrix: ir.Value, x: ir.Value) -> ir.Value:
    columns = [c.member(matrix, position) for position in range(x.type.size)]
    scaled = (c(llvm.FMul, column, c.like(factor, column)) for column, factor in zip(columns, c.lanes(x)))
    return reduce(partial(c, llvm.FAdd), scaled)


def _cross(c: Converter, x: ir.Value, y: ir.Value) -> ir.Value:
    products = (c(llvm.FMul, c.shuffle(one, [1, 2, 0]), c.shuffle(other, [2, 0, 1])) for one, other in ((x, y), (y, x)))
    return c(llvm.FSub, *products)


def _pair(c: Converter, low: ir.Value, high: ir.Value) -> ir.Value:
    return c.aggregate(llvm.StructType((low.type, low.type)), [low, c.resize(high, ir.element_type(low.type))])


def _wide_product(c: Converter, x: ir.Value, y: ir.Value, signed: bool) -> ir.Value:
    wide = ir.IntegerType(2 * ir.bit_width(x.type))
    product = c(llvm.Mul, c.resize(x, wide, signed), c.resize(y, wide, signed))
    return _pair(c, c(llvm.Mul, x, y), c(llvm.LShr, product, wide.width // 2))


_FORMULAS: dict[str, Formula] = {
    "SNegate": lambda c, x: c(llvm.Sub, 0, x),
    "Not LogicalNot": Converter.negate,
    "LogicalEqual": lambda c, x, y: c.compare(x, "eq", y),
    "SMod FMod": _modulo,
    "ShiftLeftLogical": lambda c, x, y: c(llvm.Shl, x, _amount(c, y, x)),
    "ShiftRightLogical": lambda c, x, y: c(llvm.LShr, x, _amount(c, y, x)),
    "ShiftRightArithmetic": lambda c, x, y: c(llvm.AShr, x, _amount(c, y, x)),
    "BitFieldUExtract": partial(_field, signed=False),
    "BitFieldSExtract": partial(_field, signed=True),
    "BitFieldInsert": _insert_field,
    "IsNan": lambda c, x: _floats(c, x, "uno", x),
    "IsInf": lambda c, x: _floats(c, c.intrinsic("fabs", x), "oeq", math.inf),
    "IsFinite": lambda c, x: _floats(c, c.intrinsic("fabs", x), "olt", math.inf),
    "Ordered": lambda c, x, y: _floats(c, x, "ord", y),
    "Unordered": lambda c, x, y: _floats(c, x, "uno", y),
    "IAddCarry": lambda c, x, y: _pair(c, total := c(llvm.Add, x, y), c.compare(total, "ult", x)),
    "ISubBorrow": lambda c, x, y: _pair(c, c(llvm.Sub, x, y), c.compare(x, "ult", y)),
    "SMulExtended": partial(_wide_product, signed=True),
    "UMulExtended": partial(_wide_product, signed=False),
    "GL.SAbs CL.s_abs": lambda c, x: c.intrinsic("abs", x, is_int_min_poison=False),
    "GL.SSign": lambda c, x: _clamp("smax", "smin")(c, x, -1, 1),
    "GL.FSign": lambda c, x: c.select(_floats(c, x, "one", 0), c.intrinsic("copysign", 1, x), x),
    "GL.Fract": lambda c, x: c(llvm.FSub, x, c.intrinsic("floor", x)),
    "GL.InverseSqrt CL.rsqrt": lambda c, x: c(llvm.FDiv, 1, c.intrinsic("sqrt", x)),
    "GL.FClamp": _clamp("maxnum", "minnum"),
    "GL.SClamp": _clamp("smax", "smin"),
    "GL.UClamp": _clamp("umax", "umin"),
    "GL.FMix CL.mix": lambda c, x, y, a: c(llvm.FAdd, c(llvm.FMul, x, c(llvm.FSub, 1, a)), c(llvm.FMul, y, a)),
    "GL.FindUMsb": _highest_bit,
    "GL.FindSMsb": lambda c, x: _highest_bit(c, c(llvm.XOr, x, c(llvm.AShr, x, 31))),
    "GL.FindILsb": lambda c, x: _highest_bit(c, c.all(x, c(llvm.Sub, 0, x))),
    "Dot": _dot,
    "GL.Length": _length,
    "GL.Distance": lambda c, x, y: _length(c, c(llvm.FSub, x, y)),
    "GL.Normalize": lambda c, x: c(llvm.FDiv, x, c.like(_length(c, x), x)),
    "GL.Cross": _cross,
    "VectorTimesScalar": lambda c, x, y: c(llvm.FMul, x, c.like(y, x)),
    "MatrixTimesVector": _times_vector,
    "VectorTimesMatrix": lambda c, x, m: c.join([_dot(c, x, c.member(m, i)) for i in range(m.type.size)]),
    "VectorExtractDynamic": Converter.extract,
    "VectorInsertDynamic": Converter.insert,
    "GenericCastToPtr GenericCastToPtrExplicit PtrCastToGeneric": lambda c, x: x,
}
for _names, _formula in _FORMULAS.items():
    rule(_names)(lambda c, op, *x, formula=_formula: formula(c, *x))

rule("SConvert UConvert")(
    lambda c, op, x: c.resize(x, ir.element_type(convert_type(op.result.type)), op.name == "spirv.SConvert")
)
rule("Bitcast")(lambda c, op, x: c.bitcast(x, convert_type(op.result.type)))
rule("Undef")(lambda c, op: c.make(llvm.Undef, (), convert_type(op.result.type)))
rule("VectorShuffle")(lambda c, op, x, y: c.join(list(map((c.lanes(x) + c.lanes(y)).__getitem__, op.components))))
rule("CompositeExtract")(lambda c, op, x: reduce(c.member, op.indices, x))
rule("KHR.AssumeTrue")(lambda c, op, x: None)


def _resize_float(c: Converter, x: ir.Value, type: ir.Type) -> ir.Value:
    kind = llvm.FPExt if ir.bit_width(type) > ir.bit_width(x.type) else llvm.FPTrunc
    return x if type is x.type else c.make(kind, [x], type)


rule("FConvert")(lambda c, op, x: _resize_float(c, x, op.result.type))


@rule("GL.Asinh GL.Acosh GL.Atanh CL.asinh CL.acosh CL.atanh CL.erf")
def _from_the_c_library(c: Converter, op: ir.Operation, x: ir.Value) -> ir.Value:
    name = op.name.rpartition(".")[2].lower()
    if (symbol := c.sources.get(name)) and not (
        getattr(symbol, "is_imported", False) and symbol.signature is _OF_DOUBLE
    ):
        raise Error(f"needs the C library's {name}, but the module has another symbol of that name")
    found = [c.call(name, [_resize_float(c, lane, ir.f64)], ir.f64).result for lane in c.lanes(x)]
    return _resize_float(c, c.join(found) if len(found) > 1 else found[0], x.type)


@rule("CompositeConstruct")
def _construct(c: Converter, op: ir.Operation, *parts: ir.Value) -> ir.Value:
    if isinstance(op.result.type, ir.VectorType):
        return c.join([lane for part in parts for lane in c.lanes(part)])
    return c.aggregate(convert_type(op.result.type), parts)


@rule("CompositeInsert")
def _insert(c: Converter, op: Any, value: ir.Value, composite: ir.Value) -> ir.Value:
    def into(whole: ir.Value, position: int, *rest: int) -> ir.Value:
        part = into(c.member(whole, position), *rest) if rest else value
        is_vector = isinstance(whole.type, ir.VectorType)
        return c.insert(whole, part, position) if is_vector else c.put(llvm.InsertValue(whole, part, [position]))

    return into(composite, *op.indices)
