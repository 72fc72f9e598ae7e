"""The bounds of integers, and the expansion of affine expressions, against trying every value."""

import itertools
import random

import pytest

import tierce
from tierce import ir
from tierce.rewrite import Builder, constant_int
from tierce_std.dialects import arith, func, indexing, scf

D0, D1 = ir.AffineDim(0), ir.AffineDim(1)


def expression(rng, depth=3):
    if not depth:
        return rng.choice([D0, D1]) + rng.randint(-4, 4)
    inner, number = expression(rng, depth - 1), rng.choice([2, 3, 4, 6])
    other = expression(rng, depth - 1)
    return rng.choice(
        [inner + other, inner - other, inner * number, inner // number, inner % number, inner.ceildiv(number)]
    )


@pytest.mark.parametrize("seed", range(20))
def test_bounds_hold_at_every_point(seed):
    rng = random.Random(seed)
    for _ in range(15):
        solver, expr = indexing.Solver(), expression(rng)
        start, step = rng.randint(-9, 9), rng.randint(1, 4)
        outer = solver.counter([solver.of(start)], [solver.of(12)], step)
        inner = solver.counter([outer], [outer + 5, solver.of(13)], 1)
        values = [expr.evaluate((i, j)) for i in range(start, 12, step) for j in range(i, min(i + 5, 13))]
        low, high = solver.bounds(solver.evaluate(expr, [outer, inner]))
        assert low <= min(values) <= max(values) <= high, expr


@pytest.mark.parametrize("seed", range(10))
def test_expansion_and_composition_round_down(seed):
    expr = expression(random.Random(seed))
    for point in itertools.product((-13, -6, 0, 5), repeat=2):
        b = Builder(ir.Block())
        assert constant_int(indexing.expand(b, ir.AffineMap(2, 0, (expr,)), point)[0]) == expr.evaluate(point)
        assert indexing.apply(b, expr, point) == expr.evaluate(point)


@pytest.mark.parametrize(
    ("name", "exact"),
    [("addi", True), ("muli", True), ("remsi", False), ("remui", False), ("divsi", False), ("divui", False),
     ("andi", False), ("shli", False), ("shrui", False), ("shrsi", True), ("minui", False), ("maxui", False)],
)  # fmt: skip
@pytest.mark.parametrize(("start", "stop"), [(-9, 4), (0, 9), (100, 127)])
def test_narrow_integers_may_wrap(name, exact, start, stop):
    b, op = Builder(ir.Block()), arith.dialect.ops[f"arith.{name}"]
    lower, upper, one, three = (arith.constant(b, each, ir.i8) for each in (start, stop, 1, 3))
    variable = b.insert(scf.For.build(lower, upper, one)).induction_variable
    values = [constant_int(b(op(arith.constant(b, each, ir.i8), three))) for each in range(start, stop)]
    low, high = indexing.bounds(b(op(variable, three)))
    assert low <= min(values) <= max(values) <= high
    if exact and stop < 100:
        assert (low, high) == (min(values), max(values))


def test_a_product_of_affine_loop_variables_is_valid():
    module = tierce.parse("func.func @f() { affine.for %i = 0 to 4 { affine.for %j = 0 to 4 { } } return }")
    outer, inner = (op for op in module.walk() if op.name == "affine.for")
    b = Builder.ahead_of(inner.body.block.terminator)
    product = indexing.product(b, [outer.induction_variable, inner.induction_variable])
    assert indexing.bounds(product) == (0, 9)
    tierce.parse(str(module))


def test_sizes_come_from_producers():
    module = tierce.parse("""func.func @f(%n: index) -> memref<?xf32> {
      %m = memref.alloc(%n) : memref<?x4xf32>
      %flat = memref.collapse_shape %m [[0, 1]] : memref<?x4xf32> into memref<?xf32>
      return %flat : memref<?xf32> }""")
    (end,) = module.walk(func.Return)
    size = indexing.dim(Builder.ahead_of(end), end.operands[0], 0)
    assert size.owner.map.results == (D0 * 4,)
    assert "memref.dim" not in str(module)
