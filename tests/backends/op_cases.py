"""A type in; every op of arith and math on it out, each with the corner values that it is defined for."""

from itertools import product
from typing import NamedTuple

import numpy as np

from tierce import ir
from tierce.ir.arrays import dtype_of

INTEGERS = [ir.i1, ir.i8, ir.IntegerType(13), ir.i32, ir.i64, ir.index]
FLOATS = [ir.f16, ir.bf16, ir.f32, ir.f64]


class Case(NamedTuple):
    """`text` gives %r, or %r and %s, from %a, %b and %c. It has {0}, {1}... for the types of these."""

    text: str
    operands: list
    results: list
    defined: object = lambda *operands: True
    """Whether the op has a meaning for these Python numbers."""
    ulps: int = 0

    @property
    def name(self):
        return self.text.split("= ")[1].split()[0]

    def rows(self):
        """Each choice of operands to try."""
        choices = [corners(type)[:: 1 if len(self.operands) < 3 or type is ir.i1 else 3] for type in self.operands]
        return [row for row in product(*choices) if self.defined(*row)]


def corners(type):
    if isinstance(type, ir.FloatType):
        tiny, huge = 2.0 ** (1 - type.format.bias), 2.0**type.format.bias
        numbers = [0.0, tiny / 4, tiny, 1e-3, 0.4999, 0.5, 1.0, 1.5, 2.5, 3.14159, 10.0, 88.0, 200.0, 3e4, huge, np.inf]
        return np.array([*numbers, *(-x for x in numbers), np.nan]).astype(dtype_of(type)).tolist()
    half = 1 << (type.width - 1)
    numbers = [0, 1, 2, 3, 7, 100, type.width - 1, half // 3, half - 1, half]
    return sorted({ir.wrap_integer(sign * number, type) for number in numbers for sign in (1, -1)})


def same(name, type, arity=2, **more):
    return Case(f"%r = {name} {', '.join(['%a', '%b', '%c'][:arity])} : {{0}}", [type] * arity, [type], **more)


def cast(name, source, result, **more):
    return Case(f"%r = arith.{name} %a : {{0}} to {{1}}", [source], [result], **more)


def integer_cases(type):
    lowest = 1 if type is ir.i1 else -(1 << (type.width - 1))
    for name in ("addi", "subi", "muli", "andi", "ori", "xori", "maxsi", "maxui", "minsi", "minui"):
        yield same(f"arith.{name}", type)
    for name in ("divui", "ceildivui", "remui"):
        yield same(f"arith.{name}", type, defined=lambda a, b: b != 0)
    for name in ("divsi", "ceildivsi", "floordivsi", "remsi"):
        yield same(f"arith.{name}", type, defined=lambda a, b: b != 0 and (a, b) != (lowest, ir.wrap_integer(-1, type)))
    for name in ("shli", "shrsi", "shrui"):
        yield same(f"arith.{name}", type, defined=lambda a, b: 0 <= b < type.width)
    for predicate in ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"):
        yield Case(f"%r = arith.cmpi {predicate}, %a, %b : {{0}}", [type] * 2, [ir.i1])
    yield Case("%r, %s = arith.addui_extended %a, %b : {0}, {3}", [type] * 2, [type, ir.i1])
    for name in ("mulsi_extended", "mului_extended"):
        yield Case(f"%r, %s = arith.{name} %a, %b : {{0}}", [type] * 2, [type] * 2)
    yield Case("%r = arith.select %a, %b, %c : {0}, {1}", [ir.i1, type, type], [type])
    for name in ("absi", "ctlz", "cttz", "ctpop"):
        yield same(f"math.{name}", type, 1)
    if type is ir.index:
        return
    if type is not ir.i1:
        yield same("math.ipowi", type, defined=lambda a, b: a != 0 or b >= 0)
    for name in ("index_cast", "index_castui"):
        yield from (cast(name, type, ir.index), cast(name, ir.index, type))
    for other in INTEGERS[: INTEGERS.index(type)]:
        yield from (cast("extsi", other, type), cast("extui", other, type), cast("trunci", type, other))


EXACT_FUNCTIONS = ["absf", "ceil", "floor", "round", "roundeven", "trunc", "sqrt"]
FUNCTIONS = [
    "acos", "acosh", "asin", "asinh", "atan", "atanh", "cbrt", "cos", "cosh", "erf", "erfc", "exp", "exp2", "expm1",
    "log", "log10", "log1p", "log2", "rsqrt", "sin", "sinh", "tan", "tanh",
]  # fmt: skip


def float_cases(type):
    for name in ("addf", "subf", "mulf", "divf", "remf", "maximumf", "minimumf"):
        yield same(f"arith.{name}", type)
    for name in ("maxnumf", "minnumf"):  # of two zeros, either may be taken
        yield same(f"arith.{name}", type, defined=lambda a, b: a != 0 or b != 0)
    yield same("arith.negf", type, 1)
    relations = [order + relation for order in "ou" for relation in ("eq", "ne", "lt", "le", "gt", "ge")]
    for predicate in (*relations, "ord", "uno", "true", "false"):
        yield Case(f"%r = arith.cmpf {predicate}, %a, %b : {{0}}", [type] * 2, [ir.i1])
    yield from (same(f"math.{name}", type, 1) for name in EXACT_FUNCTIONS)
    yield from (same(f"math.{name}", type, 1, ulps=4) for name in FUNCTIONS)
    yield from (same(f"math.{name}", type, ulps=4) for name in ("atan2", "powf"))
    yield same("math.copysign", type)
    yield same("math.fma", type, 3, ulps=int(type.width < 32))
    yield Case("%r, %s = math.sincos %a : {0}", [type], [type] * 2, ulps=4)
    yield Case("%r = math.clampf %a to [%b, %c] : {0}", [type] * 3, [type], lambda a, low, high: 0 < low <= high)
    yield Case(
        "%r = math.fpowi %a, %b : {0}, {1}",
        [type, ir.i32],
        [type],
        lambda a, b: abs(b) < 4 and not 0 < abs(a) < 1e-3 and not 3e3 < abs(a) < np.inf,
        4,
    )
    for name in ("isfinite", "isinf", "isnan", "isnormal"):
        yield Case(f"%r = math.{name} %a : {{0}}", [type], [ir.i1])
    for other in FLOATS:
        if other.width < type.width:
            yield from (cast("extf", other, type), cast("truncf", type, other))
    bits = ir.IntegerType(type.width)
    yield from (cast("bitcast", type, bits), cast("bitcast", bits, type))
    for integer in (ir.i8, ir.i32, ir.i64):
        limit = 2.0**integer.width
        yield from (cast("sitofp", integer, type), cast("uitofp", integer, type))
        yield cast("fptosi", type, integer, defined=lambda a, limit=limit: -limit / 2 <= a < limit / 2)
        yield cast("fptoui", type, integer, defined=lambda a, limit=limit: -1 < a < limit)


def cases_of(type):
    return list((float_cases if type in FLOATS else integer_cases)(type))
