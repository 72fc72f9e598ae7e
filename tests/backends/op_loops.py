"""Cases of ops in; loops that apply them to arrays, and where their results differ from the interpreter's, out."""

from itertools import chain

import numpy as np

import tierce
from tierce import ir
from tierce.ir.arrays import dtype_of

LANES = 4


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
        prefix, place = "vector" if lanes else "memref", f"%{name}{number}[%j] : {memref}" + f", {wide}" * bool(lanes)
        held = f"%{name}" if narrow == wide else f"%{name}_wide"
        if name in "abc":
            loads.append(f"{held} = {prefix}.load {place}")
            loads += [f"%{name} = arith.trunci {held} : {wide} to {narrow}"] * (narrow != wide)
        else:
            stores += [f"{held} = arith.extui %{name} : {narrow} to {wide}"] * (narrow != wide)
            stores.append(f"{prefix}.store {held}, {place}")
    header = f"affine.for %j = 0 to {count} step {lanes or 1} {{"
    return arguments, "\n".join([header, *loads, case.text.format(*map(shaped, elements)), *stores, "}"])


def loops(cases, groups, lanes):
    """The arguments and the body that fill in the results in each case's group of arrays. None is all the lanes."""
    counts = [len(group[0]) for group in groups]
    parts = [loop(i, case, n, n if lanes is None else lanes) for i, (case, n) in enumerate(zip(cases, counts))]
    return ", ".join(chain(*(arguments for arguments, _ in parts))), "\n".join(body for _, body in parts)


def arrays_for(case):
    """One for each operand, and zeros for each result."""
    rows = case.rows()
    rows += rows[:1] * (-len(rows) % LANES)
    inputs = [np.array(column, dtype_of(stored(type))) for column, type in zip(zip(*rows), case.operands)]
    return inputs + [np.zeros(len(rows), dtype_of(stored(type))) for type in case.results]


def run_on_host(backend, cases, lanes=None):
    """Each case's group of arrays, with the results filled in."""
    groups = [arrays_for(case) for case in cases]
    arguments, body = loops(cases, groups, lanes)
    tierce.compile(f"func.func @main({arguments}) {{ {body} return }}", backend)(*chain(*groups))
    return groups


def differ(got, expected, type, ulps):
    if not isinstance(type, ir.FloatType):
        return got != expected
    one, other = (array.view(f"i{array.itemsize}").astype(object) for array in (got, expected))
    close = (abs(one - other) <= ulps) & (np.isnan(got) == np.isnan(expected))
    return ~(close | (np.isnan(got) & np.isnan(expected)))


def disagreements(case, reference, computed, excused=False):
    """A line for each of the first few elements, but for those `excused`, in which two groups of arrays differ."""
    count, text = len(case.operands), case.text.format(*case.operands, *case.results)
    for type, wanted, found in zip(case.results, reference[count:], computed[count:]):
        for i in np.flatnonzero(differ(found, wanted, type, case.ulps) & np.logical_not(excused))[:2]:
            yield f"{text} of {[str(array[i]) for array in reference[:count]]} is {found[i]}, not {wanted[i]}"


def assert_agree_with_interp(cases, groups, compare=disagreements):
    faults = list(chain(*map(compare, cases, run_on_host("interp", cases), groups)))
    assert not faults, "\n".join(faults)
