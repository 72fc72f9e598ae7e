"""The shape of what unrolling and peeling leave, and what they refuse."""

import pytest

import tierce
from tierce.rewrite import constant_int
from tierce.verifier import verify
from tierce_std.dialects import arith, scf
from tierce_std.transforms.scf import loops


def loop_to(upper, type="index"):
    module = tierce.parse(f"""
        func.func @main(%n: {type}) -> {type} {{
          %lower = arith.constant 0 : {type}
          %upper = arith.constant {upper or 0} : {type}
          %step = arith.constant 3 : {type}
          %0 = scf.for %i = %lower to {"%upper" if upper else "%n"} step %step iter_args(%x = %n) -> {type} : {type} {{
            %1 = arith.muli %x, %n : {type}
            %2 = arith.xori %1, %step : {type}
            scf.yield %2 : {type}
          }}
          return %0 : {type}
        }}""")
    return module, module.walk(scf.For)[0]


def ranges(module):
    verify(module)
    return [tuple(map(constant_int, loop.operands[:3])) for loop in module.walk(scf.For)]


@pytest.mark.parametrize(
    ("transform", "upper", "expected", "copies"),
    [
        (loops.unroll_fully, 10, [], 4),
        (lambda loop: loops.unroll(loop, 2), 10, [(0, 10, 6)], 2),
        (lambda loop: loops.unroll(loop, 3), 10, [(0, 9, 9), (9, 10, 3)], 4),
        (loops.peel_last, 10, [(0, 9, 3), (9, 10, 3)], 2),
        (loops.peel_last, 9, [(0, 9, 3)], 1),
        (loops.peel_first, 10, [(0, 3, 3), (3, 10, 3)], 2),
    ],
)
def test_bounds_and_copies(transform, upper, expected, copies):
    module, loop = loop_to(upper)
    transform(loop)
    assert ranges(module) == expected
    assert len(module.walk(arith.XOrI)) == copies


def test_refusals():
    with pytest.raises(tierce.Error, match="trip count is not a constant"):
        loops.unroll_fully(loop_to(None)[1])
    with pytest.raises(tierce.Error, match="may not fit in i8"):
        loops.unroll(loop_to(None, "i8")[1], 64)


def test_unrolling_has_a_limit():
    with pytest.raises(tierce.Error, match="would have more than"):
        loops.unroll_fully(loop_to(10**12)[1])
    with pytest.raises(tierce.Error, match="would have more than"):
        loops.unroll(loop_to(None)[1], 10**9)
