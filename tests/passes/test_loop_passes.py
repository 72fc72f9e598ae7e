"""Random affine programs mean the same after each pass, and fail their checks exactly when they leave their bounds."""

import random

import numpy as np
import pytest

import tierce
from tierce.rewrite import Builder
from tierce_std.dialects import affine, indexing

SIZE = 24
TYPE = f"memref<{SIZE}x{SIZE}xi64>"


def subscript(rng, variables, safe):
    one, other = rng.choice(variables), rng.choice(variables)
    shift = rng.randint(6, 9) if safe else rng.randint(-1, 14)
    forms = [one, one, one, f"-{one} + 4", f"{one} - {other}", f"({one} - 3) floordiv 3", f"({one} - 2) mod 3"]
    forms += [f"({one} - 4) ceildiv 2", f"{one} * 2 - 4", "0", f"{one} - symbol(%n)"]
    return f"{rng.choice(forms)} + {shift}"


def body(rng, variables, buffers, safe, names):
    def element():
        return f"{rng.choice(buffers)}[{subscript(rng, variables, safe)}, {subscript(rng, variables, safe)}]"

    lines, last = [], element()
    for _ in range(rng.randint(1, 2)):
        v, source, last = next(names), rng.choice([last, element()]), rng.choice([last, element()])
        lines += [f"{v}a = affine.load {source} : {TYPE}", f"{v}b = arith.muli {v}a, %three : i64"]
        lines += [f"{v}c = arith.addi {v}b, %three : i64", f"affine.store {v}c, {last} : {TYPE}"]
    if rng.random() < 0.2:
        return [f"affine.if affine_set<(d) : (d - 2 >= 0)>({rng.choice(variables)}) {{", *lines, "}"]
    return lines


def program(seed, safe):
    rng, names = random.Random(seed), (f"%v{number}" for number in range(1000))
    lower = ["0", "0", "1", "affine_map<()[s] -> (s - 3)>()[%n]"]
    ranges = [f"{rng.choice(lower)} to {rng.choice(['6', '5', '%n', '1'])} step {rng.choice([1, 1, 2])}" for _ in "ij"]
    if rng.random() < 0.2:
        ranges[1] = "0 to affine_map<(d) -> (d)>(%i)"
    lines = []
    for _ in range(2):
        nest = body(rng, ["%i", "%j"], rng.choice([["%a"], ["%a", "%t"], ["%a", "%b"]]), safe, names)
        lines += [f"affine.for %i = {ranges[0]} {{", f"affine.for %j = {ranges[1]} {{", *nest, "}", "}"]
    return "\n".join([
        f"func.func @main(%a: {TYPE}, %b: {TYPE}, %n: index) -> {TYPE} {{",
        "%three = arith.constant 3 : i64", f"%t = memref.alloc() : {TYPE}", f"memref.copy %b, %t : {TYPE} to {TYPE}",
        *lines, f"return %t : {TYPE}", "}",
    ])  # fmt: skip


def outcome(text, pipeline, n):
    """The buffers after a call whose two arguments overlap, or the error."""
    module = tierce.parse(text)
    tierce.run_pipeline(module, pipeline)
    # Reversing the parallel loops shows a dependence that running them in order would hide.
    for loop in module.walk(affine.Parallel):
        reverse(loop)
    data = np.arange((SIZE + 1) * SIZE).reshape(SIZE + 1, SIZE)
    try:
        return tierce.compile(module, "interp")(data[:-1], data[1:], n).tolist(), data.tolist()
    except tierce.Error as error:
        return str(error)


def reverse(loop):
    ((variable, lower, upper, step),) = loop.ranges
    b, users = Builder.ahead_of(loop.body.block.first), set(variable.users)
    low, high, at = map(tierce.ir.AffineDim, range(3))
    ends = [b.insert(affine.Apply(bound.operands, bound.map)).result for bound in (lower, upper)]
    composition = indexing.Composition(composes=False)
    mirrored = (low * 2 + (high - 1 - low) // step * step - at).replace(list(map(composition.of, [*ends, variable])))
    bound = composition.bind([mirrored], b.block)
    variable.replace_uses(b.insert(affine.Apply(bound.operands, bound.map)).result, users.__contains__)


PIPELINES = [
    "canonicalize", "lower-affine", "affine-loop-tile{tile-size=2}", "affine-loop-unroll{unroll-factor=2}",
    "affine-loop-unroll{unroll-factor=-1},affine-scalrep", "affine-loop-fusion,affine-scalrep", "affine-parallelize",
    "affine-loop-invariant-code-motion", "affine-loop-tile{tile-sizes=3,2},canonicalize,lower-affine",
    "affine-loop-tile{tile-size=2 separate}", "affine-loop-normalize{promote-single-iter}", "affine-loop-coalescing",
    "affine-loop-unroll-jam{unroll-jam-factor=2}",
]  # fmt: skip


@pytest.mark.parametrize("seed", range(40))
def test_passes_keep_the_result(seed):
    text, n = program(seed, safe=True), (0, 3, 4, 5)[seed % 4]
    expected = outcome(text, "", n)
    for pipeline in PIPELINES:
        found = outcome(text, pipeline, n)
        assert found == expected or (isinstance(found, str) and isinstance(expected, str)), pipeline


@pytest.mark.parametrize("seed", range(60))
@pytest.mark.parametrize("first", ["", "lower-affine"])
def test_checks_fail_exactly_when_an_access_would(seed, first):
    text, n = program(seed, safe=False), (-2, 3, 6, 13)[seed % 4]
    expected, found = outcome(text, "", n), outcome(text, f"{first},generate-runtime-verification", n)
    if isinstance(expected, str):
        assert "cf.assert" in found or "op index" in found
    else:
        assert found == expected
