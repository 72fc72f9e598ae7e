"""The rewrites that schedules ask for, as functions: the form of what they make, and when they refuse."""

import pytest

import tierce
from tierce.rewrite import Rewriter
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms import schedule
from tierce_linalg.transforms.tiling import tile

MATMUL = """
!a = tensor<{m}x6xf32>
!b = tensor<6x8xf32>
!c = tensor<{m}x8xf32>
func.func @main(%a: !a, %b: !b, %c: !c) -> !c {{
  %0 = linalg.matmul ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}}"""
ROW_OP = """
func.func @main(%a: tensor<4x7xf32>, %b: tensor<4xf32>) -> tensor<4xf32> {{
  %0 = linalg.reduce {{ arith.{} }} ins(%a : tensor<4x7xf32>) outs(%b : tensor<4xf32>) dimensions = [1]
  return %0 : tensor<4xf32>
}}"""


def parse(text):
    module = tierce.parse(text)
    (op,) = module.walk(linalg.Structured)
    return module, op


def test_padding_makes_partial_tiles_static():
    module, matmul = parse(MATMUL.format(m=13))
    padded = schedule.pad(tile(matmul, [4, 0, 4], Rewriter()).op, [0, 2], Rewriter())
    tierce.verify(module)
    assert padded.op.static_loop_ranges() == [4, 8, 4] and len(padded.pads) == 3


def test_packing_adds_inner_loops():
    module, matmul = parse(MATMUL.format(m=13))
    packed = schedule.pack(matmul, [4, 0, 3], Rewriter())
    tierce.verify(module)
    assert packed.op.static_loop_ranges() == [4, 8, 2, 4, 3]
    assert [op.padding_value is not None for op in packed.packs] == [True, False, True]


@pytest.mark.parametrize(("parallel", "shape"), [(False, (4, 2)), (True, (4, 4))])
def test_partial_reductions_are_merged(parallel, shape):
    module, op = parse(ROW_OP.format("maximumf"))
    tiled = schedule.tile_reduction(op, [0, 2], Rewriter(), parallel=parallel)
    tierce.verify(module)
    assert tiled.merges[0].inputs[0].type.shape == shape and bool(tiled.op.reduction_dims) == parallel


@pytest.mark.parametrize(
    ("text", "step", "reason"),
    [
        (ROW_OP.format("subf"), lambda op, r: schedule.tile_reduction(op, [0, 2], r), "associative"),
        (ROW_OP.format("addf"), lambda op, r: schedule.tile_reduction(op, [2], r), "no reduction loop"),
        (ROW_OP.format("addf"), lambda op, r: schedule.interchange(op, [0, 0], r), "no permutation"),
        (ROW_OP.format("mulf"), lambda op, r: schedule.pack(op, [0, 2], r), "would change the result"),
        (ROW_OP.format("maximumf"), lambda op, r: schedule.pad(op, [1], r, multiples=[4]), "would change the result"),
        (MATMUL.format(m="?"), lambda op, r: schedule.pad(op, [0], r), "no static bound"),
        (ROW_OP.format("addf"), lambda op, r: schedule.split_reduction(op, 2, r), "not a static multiple of 2"),
        (ROW_OP.format("subf"), lambda op, r: schedule.split_reduction(op, 7, r), "associative"),
        (MATMUL.format(m=4), lambda op, r: schedule.split_reduction(op, 2, r, position=3), "a dimension 3"),
        (MATMUL.format(m=4), lambda op, r: schedule.tile_reduction(op, [0, 0, 2], r, reduction_dims=[1]), "loop 1"),
        (MATMUL.format(m=4), lambda op, r: schedule.split(op, 3, 2, r), "has 3 loops"),
        (MATMUL.format(m=4), lambda op, r: schedule.promote(op, None, r), "works on tensors"),
        (MATMUL.format(m=1), schedule.drop_unit_window, "no convolution"),
    ],
)
def test_a_refusal_says_why_and_changes_nothing(text, step, reason):
    module, op = parse(text)
    before = str(module)
    with pytest.raises(tierce.Error, match=reason) as refusal:
        step(op, Rewriter())
    assert refusal.value.location and str(module) == before
