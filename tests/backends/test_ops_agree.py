"""Every op of arith and math gives the same on `cpu` as on `interp`, over the corner values of several types."""

from itertools import chain, product
from typing import NamedTuple

import numpy as np
import pytest

import tierce
from tierce import ir, plugins
from tierce.ir.arrays import dtype_of

INTEGERS = [ir.i1, ir.i8, ir.IntegerType(13), ir.i32, ir.i64, ir.index]
FLOATS = [ir.f16, ir.bf16, ir.f32, ir.f64]
LANES = 4


class Case(NamedTuple):
    """`text` gives %r, or %r and %s, from %a, %b and %c. It has {0}, {1}... for the types of these."""

    text: str
    operands: list
    results: list
    defined: object = lambda *operands: True
    """Whether the op has a meaning for these Python numbers."""
    ulps: int = 0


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


def stored(type):
    """A vector of an odd width is packed in memory, so such integers are kept in wider ones."""
    return ir.IntegerType(8 * dtype_of(type).itemsize) if type.width % 8 else type


def loop(number, case, count, lanes):
    """The arguments that a case takes, and a loop that applies it to `count` elements, `lanes` at a time."""

    def shaped(element):
        return f"vector<{lanes}x{element}>" if lanes else str(element)

    elements = case.operands + case.results
    arguments, loads, stores = [], [], []
    for name, element in zip("abc"[: len(case.operands)] + "rs", elements):
        memref, narrow, wide = f"memref<{count}x{stored(element)}>", shaped(element), shaped(stored(element))
        arguments.append(f"%{name}{number}: {memref}")
        prefix, place = "vector" if lanes else "memref", f"%{name}{number}[%i] : {memref}" + f", {wide}" * bool(lanes)
        held = f"%{name}" if narrow == wide else f"%{name}_wide"
        if name in "abc":
            loads.append(f"{held} = {prefix}.load {place}")
            loads += [f"%{name} = arith.trunci {held} : {wide} to {narrow}"] * (narrow != wide)
        else:
            stores += [f"{held} = arith.extui %{name} : {narrow} to {wide}"] * (narrow != wide)
            stores.append(f"{prefix}.store {held}, {place}")
    header = f"affine.for %i = 0 to {count} step {lanes or 1} {{"
    return arguments, "\n".join([header, *loads, case.text.format(*map(shaped, elements)), *stores, "}"])


def run(backend, cases, groups, lanes):
    """Fills in the results in each case's group of arrays. Lanes of None stands for all the elements."""
    counts = [len(group[0]) for group in groups]
    parts = [loop(i, case, n, n if lanes is None else lanes) for i, (case, n) in enumerate(zip(cases, counts))]
    listed, body = ", ".join(each for part in parts for each in part[0]), "\n".join(part[1] for part in parts)
    tierce.compile(f"func.func @main({listed}) {{ {body} return }}", backend)(*chain(*groups))


def arrays_for(case):
    choices = [corners(type)[:: 1 if len(case.operands) < 3 or type is ir.i1 else 3] for type in case.operands]
    rows = [row for row in product(*choices) if case.defined(*row)]
    rows += rows[:1] * (-len(rows) % LANES)
    inputs = [np.array(column, dtype_of(stored(type))) for column, type in zip(zip(*rows), case.operands)]
    return inputs + [np.zeros(len(rows), dtype_of(stored(type))) for type in case.results]


def differ(got, expected, type, ulps):
    if not isinstance(type, ir.FloatType):
        return got != expected
    one, other = (array.view(f"i{array.itemsize}").astype(object) for array in (got, expected))
    close = (abs(one - other) <= ulps) & (np.isnan(got) == np.isnan(expected))
    return ~(close | (np.isnan(got) & np.isnan(expected)))


@pytest.mark.parametrize("lanes", [0, LANES], ids=["scalar", "vector"])
@pytest.mark.parametrize("type", INTEGERS + FLOATS, ids=str)
@np.errstate(all="ignore")
def test_cpu_agrees_with_interp(type, lanes):
    cases = cases_of(type)
    arrays = {backend: [arrays_for(case) for case in cases] for backend in ("interp", "cpu")}
    run("interp", cases, arrays["interp"], None)
    run("cpu", cases, arrays["cpu"], lanes)
    faults = []
    for case, reference, compiled in zip(cases, arrays["interp"], arrays["cpu"]):
        count = len(case.operands)
        for result, expected, got in zip(case.results, reference[count:], compiled[count:]):
            for i in np.flatnonzero(differ(got, expected, result, case.ulps))[:2]:
                text = case.text.format(*case.operands, *case.results)
                faults.append(
                    f"{text} of {[str(array[i]) for array in reference[:count]]} is {got[i]}, not {expected[i]}"
                )
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("dialect", ["arith", "math"])
def test_no_op_is_left_out(dialect):
    tested = {case.text.split("= ")[1].split()[0] for type in INTEGERS + FLOATS for case in cases_of(type)}
    # The scaling casts are for the small floats, and a constant has no operands to vary.
    untested = {"arith.constant", "arith.scaling_extf", "arith.scaling_truncf"}
    assert set(plugins.find_dialect(dialect).ops) - tested <= untested
