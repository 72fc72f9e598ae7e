"""The steps of a schedule, called from Python, keep what a program computes."""

import re
from itertools import count

import numpy as np
import pytest

import tierce
from tierce_transform import schedule

CONVOLUTION = """
func.func @main(%a: tensor<1x1x6x2xf32>, %b: tensor<1x3x2x4xf32>, %c: tensor<1x1x4x4xf32>) -> tensor<1x1x4x4xf32> {
  %0 = linalg.conv_2d_nhwc_hwcf ins(%a, %b : tensor<1x1x6x2xf32>, tensor<1x3x2x4xf32>)
    outs(%c : tensor<1x1x4x4xf32>) -> tensor<1x1x4x4xf32>
  return %0 : tensor<1x1x4x4xf32>
}"""
RELAYOUTS = """
func.func @main(%a: tensor<5x3xf32>, %b: tensor<1x1x4x8xf32>) -> (tensor<1x1x4x8xf32>, tensor<5x3xf32>) {
  %nine = arith.constant 9.0 : f32
  %0 = linalg.pack %a padding_value(%nine : f32) inner_dims_pos = [1, 0] inner_tiles = [4, 8] into %b
    : tensor<5x3xf32> -> tensor<1x1x4x8xf32>
  %1 = linalg.unpack %b inner_dims_pos = [1, 0] inner_tiles = [4, 8] into %a : tensor<1x1x4x8xf32> -> tensor<5x3xf32>
  return %0, %1 : tensor<1x1x4x8xf32>, tensor<5x3xf32>
}"""
PAD = """
func.func @main(%a: tensor<2x3xf32>) -> tensor<4x4xf32> {
  %nine = arith.constant 9.0 : f32
  %0 = tensor.pad %a low[1, 0] high[1, 1] {
  ^bb0(%i: index, %j: index):
    tensor.yield %nine : f32
  } : tensor<2x3xf32> to tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}"""
LOOP = """
func.func @main(%a: tensor<6xf32>) -> tensor<6xf32> {
  %0 = affine.for %i = 0 to 5 iter_args(%t = %a) -> tensor<6xf32> {
    %s = tensor.extract_slice %t[1] [3] [1] : tensor<6xf32> to tensor<3xf32>
    %d = arith.addf %s, %s : tensor<3xf32>
    %u = tensor.insert_slice %d into %t[1] [3] [1] : tensor<3xf32> into tensor<6xf32>
    affine.yield %u : tensor<6xf32>
  }
  return %0 : tensor<6xf32>
}"""
SUM = """
func.func @main(%a: tensor<6x3x4xf32>, %b: tensor<3xf32>) -> tensor<3xf32> {
  %0 = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i, j, k)>, affine_map<(i, j, k) -> (j)>],
                       iterator_types = ["reduction", "parallel", "reduction"]}
      ins(%a : tensor<6x3x4xf32>) outs(%b : tensor<3xf32>) {
  ^bb0(%x: f32, %sum: f32):
    %i = linalg.index 0 : index
    %k = linalg.index 2 : index
    %place = arith.subi %i, %k : index
    %integer = arith.index_cast %place : index to i32
    %weight = arith.sitofp %integer : i32 to f32
    %term = arith.mulf %x, %weight : f32
    %new = arith.addf %sum, %term : f32
    linalg.yield %new : f32
  } -> tensor<3xf32>
  return %0 : tensor<3xf32>
}"""
WIDENING = """
func.func @main(%a: tensor<2x3xf32>, %b: tensor<4x3xf32>, %c: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %x = arith.truncf %a : tensor<2x3xf32> to tensor<2x3xf16>
  %y = arith.truncf %b : tensor<4x3xf32> to tensor<4x3xf16>
  %0 = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
    ins(%x, %y : tensor<2x3xf16>, tensor<4x3xf16>) outs(%c : tensor<2x4xf32>) -> tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}"""
ROW_SUMS = """
func.func @main(%a: tensor<4x3xf32>, %b: tensor<4xf32>) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %0 = scf.for %i = %c0 to %c4 step %c1 iter_args(%t = %b) -> tensor<4xf32> {
    %c3 = arith.constant 3 : index
    %zero = arith.constant 0.0 : f32
    %sum = scf.for %j = %c0 to %c3 step %c1 iter_args(%s = %zero) -> f32 {
      %x = tensor.extract %a[%i, %j] : tensor<4x3xf32>
      %y = arith.addf %s, %x : f32
      scf.yield %y : f32
    }
    %u = tensor.insert %sum into %t[%i] : tensor<4xf32>
    scf.yield %u : tensor<4xf32>
  }
  return %0 : tensor<4xf32>
}"""
VECTORS = """
func.func @main(%a: tensor<1x4xf32>, %b: tensor<1xf32>) -> tensor<1xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %x = vector.transfer_read %a[%c0, %c0], %zero : tensor<1x4xf32>, vector<1x4xf32>
  %start = vector.transfer_read %b[%c0], %zero : tensor<1xf32>, vector<1xf32>
  %squares = arith.mulf %x, %x : vector<1x4xf32>
  %sum = vector.multi_reduction <add>, %squares, %start [1] : vector<1x4xf32> to vector<1xf32>
  %0 = vector.transfer_write %sum, %b[%c0] : vector<1xf32>, tensor<1xf32>
  return %0 : tensor<1xf32>
}"""
UNIT_DIMS = "linalg-generalize-named-ops,linalg-fold-unit-extent-dims{use-rank-reducing-slices}"


def hoist(loop):
    function = loop.parent_op
    schedule.unroll(loop, 1)
    schedule.hoist_loop_invariant_subsets(function)


@pytest.mark.parametrize(
    ("program", "name", "step", "mark"),
    [
        (CONVOLUTION, "linalg.conv_2d_nhwc_hwcf", schedule.decompose, r"outs\(%\w+ : tensor<4x4xf32>"),
        (RELAYOUTS, "linalg.pack", schedule.lower_pack, "tensor.pad"),
        (RELAYOUTS, "linalg.unpack", schedule.lower_unpack, "linalg.transpose"),
        (RELAYOUTS, "func.func", lambda op: schedule.apply_patterns(op, "linalg.decompose_pack_unpack"), "8x4xf32"),
        (PAD, "tensor.pad", schedule.rewrite_in_destination_passing_style, "linalg.fill"),
        (PAD, "func.func", lambda op: schedule.apply_patterns(op, "linalg.pad_vectorization"), "transfer_write"),
        (LOOP, "affine.for", lambda op: schedule.unroll(op, 2), r"addf[\s\S]*addf[\s\S]*addf"),
        (LOOP, "affine.for", hoist, r"extract_slice.*\n.*scf.for"),
        (LOOP, "tensor.insert_slice", lambda op: schedule.vectorize(op, [4]), "vector<4xf32>"),
        (SUM, "linalg.generic", lambda op: schedule.split_reduction(op, 2, position=1), "tensor<2x3x3x4xf32>"),
        (SUM, "linalg.generic", lambda op: schedule.split_reduction(op, 2, inner_parallel=True), "tensor<3x2x3x4xf32>"),
        (
            SUM,
            "linalg.generic",
            lambda op: schedule.tile_reduction_using_for(op, [4, 0, 2], reduction_dims=[2]),
            r"empty\(\) : tensor<3x2xf32>",
        ),
        (
            WIDENING,
            "func.func",
            lambda op: schedule.vectorize_children(op, fold_extensions=True),
            "vector.contract .*xf16> into",
        ),
        (CONVOLUTION, "func.func", lambda op: tierce.run_pipeline(op, UNIT_DIMS), r"extract_slice[\s\S]*insert_slice"),
        (
            ROW_SUMS,
            "func.func",
            lambda op: schedule.unroll_and_jam(schedule.match(op, "scf.for")[-1], 2),
            r"-> \(f32, f32\)",
        ),
        (
            VECTORS,
            "func.func",
            lambda op: schedule.apply_patterns(op, "vector.reduction_to_contract"),
            "vector.contract",
        ),
        (
            VECTORS,
            "func.func",
            lambda op: schedule.apply_patterns(op, "vector.cast_away_vector_leading_one_dim"),
            "mulf .*vector<4xf32>",
        ),
        (RELAYOUTS, "func.func", lambda op: schedule.one_shot_bufferize(op), r"scf.if[\s\S]*memref.store"),
        (RELAYOUTS, "linalg.unpack", lambda op: schedule.vectorize(op, [1, 1]), "vector<8x4xf32>"),
    ],
    ids=count(),
)
@pytest.mark.parametrize("backend", ["interp", "cpu"])
def test_a_step_keeps_the_result(program, name, step, mark, backend):
    module, random = tierce.parse(program), np.random.default_rng(0)
    (function,) = schedule.match(module, "func.func")
    arguments = [random.integers(-4, 5, type.shape).astype("f4") for type in function.signature.inputs]
    step(*schedule.match(module, name))
    assert re.search(mark, str(module))
    np.testing.assert_equal(tierce.compile(module, backend)(*arguments), tierce.compile(program, "interp")(*arguments))


def test_a_replaced_op_is_refused():
    (op,) = schedule.match(tierce.parse(CONVOLUTION), interface="LinalgOp")
    schedule.generalize(op)
    with pytest.raises(tierce.Error, match="an earlier step may have replaced it"):
        schedule.tile_using_for(op, [1])


@pytest.mark.parametrize("taps", [1, 2, 3])
def test_the_second_part_of_a_split_window_may_be_empty(taps):
    module = tierce.parse("""
    func.func @main(%a: tensor<1x?x1xf32>, %b: tensor<?x1xf32>, %c: tensor<1x1x1xf32>) -> tensor<1x1x1xf32> {
      %0 = linalg.depthwise_conv_1d_nwc_wc {dilations = dense<2> : tensor<1xi64>}
        ins(%a, %b : tensor<1x?x1xf32>, tensor<?x1xf32>) outs(%c : tensor<1x1x1xf32>) -> tensor<1x1x1xf32>
      return %0 : tensor<1x1x1xf32>
    }""")
    schedule.split(*schedule.match(module, interface="LinalgOp"), loop=3, size=2)
    image = np.arange(1, 2 * taps, dtype="f4").reshape(1, -1, 1)
    total = tierce.compile(module)(image, np.ones((taps, 1), "f4"), np.zeros((1, 1, 1), "f4"))
    assert total.item() == taps * taps


@pytest.mark.parametrize(
    ("step", "mark"),
    [(lambda op: schedule.tile_using_forall(op, [2]), "scf.forall"), (schedule.decompose_interface, "math.exp")],
    ids=["tile", "decompose"],
)
def test_a_softmax_keeps_its_result(step, mark):
    module = tierce.parse("""
    func.func @main(%a: tensor<?x3xf32>) -> tensor<?x3xf32> {
      %0 = linalg.softmax dimension(1) ins(%a : tensor<?x3xf32>) outs(%a : tensor<?x3xf32>) -> tensor<?x3xf32>
      return %0 : tensor<?x3xf32>
    }""")
    step(*schedule.match(module, "linalg.softmax"))
    rows = np.random.default_rng(0).standard_normal((5, 3), "f4")
    assert mark in str(module)
    np.testing.assert_allclose(tierce.compile(module)(rows), np.exp(rows) / np.exp(rows).sum(1, keepdims=True), 1e-5)
