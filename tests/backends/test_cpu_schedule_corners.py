"""Structured ops that the random graphs do not reach, against the interpreter or numpy."""

import numpy as np
import pytest

import tierce
from tierce_check.testing import assert_keeps_results


@pytest.mark.parametrize(("element", "dtype"), [("i1", bool), ("i8", np.int8)])
def test_narrow_transposes_stay_small(element, dtype):
    source, target = f"tensor<300x517x{element}>", f"tensor<517x300x{element}>"
    text = f"""func.func @main(%x: {source}) -> {target} {{
      %empty = tensor.empty() : {target}
      %y = linalg.transpose ins(%x : {source}) outs(%empty : {target}) permutation = [1, 0]
      return %y : {target}
    }}"""
    tierce.run_pipeline(module := tierce.parse(text), "cpu-pipeline")
    assert len(module.walk()) < 3000
    x = np.random.default_rng(0).integers(0, 3, (300, 517)).astype(dtype)
    np.testing.assert_array_equal(tierce.compile(text)(x), x.T)


BROADCAST = """func.func @main(%x: tensor<?x1xf32>, %n: index) -> tensor<?x20xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %x, %c0 : tensor<?x1xf32>
  %empty = tensor.empty(SIZE) : tensor<?x20xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      outs(%empty : tensor<?x20xf32>) {
  ^bb0(%out: f32):
    %i = linalg.index 0 : index
    %is_one = arith.cmpi eq, TESTED, %c1 : index
    %row = arith.select %is_one, %c0, %i : index
    %value = tensor.extract %x[%row, %c0] : tensor<?x1xf32>
    linalg.yield %value : f32
  } -> tensor<?x20xf32>
  return %y : tensor<?x20xf32>
}"""


@pytest.mark.parametrize(
    ("size", "tested", "rows", "n", "is_raised"),
    [("%rows", "%rows", 5, 0, True), ("%n", "%rows", 1, 4, False), ("%rows", "%n", 5, 1, False)],
)
def test_broadcasts_of_dynamic_sizes(size, tested, rows, n, is_raised):
    text = BROADCAST.replace("SIZE", size).replace("TESTED", tested)
    tierce.run_pipeline(module := tierce.parse(text), "linalg-raise-extracts")
    assert ("tensor.extract" not in str(module)) == is_raised
    x = np.arange(1, rows + 1, dtype=np.float32)[:, None]
    np.testing.assert_array_equal(tierce.compile(text)(x, n), tierce.compile(text, "interp")(x, n))


def test_only_the_second_result_of_an_argmax_is_used():
    text = """#rows = affine_map<(i, j) -> (i)>
    func.func @main(%x: tensor<9x40xf32>, %peaks: tensor<9xf32>, %places: tensor<9xi32>) -> tensor<9xi32> {
      %found:2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, #rows, #rows],
                                 iterator_types = ["parallel", "reduction"]}
          ins(%x : tensor<9x40xf32>) outs(%peaks, %places : tensor<9xf32>, tensor<9xi32>) {
      ^bb0(%value: f32, %peak: f32, %place: i32):
        %j = linalg.index 1 : index
        %here = arith.index_cast %j : index to i32
        %is_higher = arith.cmpf ogt, %value, %peak : f32
        %new_peak = arith.maximumf %value, %peak : f32
        %new_place = arith.select %is_higher, %here, %place : i32
        linalg.yield %new_peak, %new_place : f32, i32
      } -> (tensor<9xf32>, tensor<9xi32>)
      %twice = arith.addi %found#1, %found#1 : tensor<9xi32>
      return %twice : tensor<9xi32>
    }"""
    x = np.random.default_rng(0).random((9, 40), np.float32)
    found = tierce.compile(text)(x, np.zeros(9, np.float32), np.zeros(9, np.int32))
    np.testing.assert_array_equal(found, 2 * x.argmax(1))


def test_nested_generics_keep_their_own_indices():
    generic = 'linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%a : tensor<4xindex>)'
    text = f"""func.func @main(%a: tensor<4xindex>) -> tensor<4xindex> {{
      %r = {generic} {{ ^bb0(%o: index): %i = linalg.index 0 : index
        %s = {generic} {{ ^bb0(%p: index): %j = linalg.index 0 : index
          %k = arith.addi %i, %j : index linalg.yield %k : index }} -> tensor<4xindex>
        %c2 = arith.constant 2 : index %e = tensor.extract %s[%c2] : tensor<4xindex>
        linalg.yield %e : index }} -> tensor<4xindex>
      return %r : tensor<4xindex> }}"""
    assert_keeps_results(text, "cse", backend="cpu")


def test_tiling_leaves_an_op_whose_operands_overlap():
    one, other = "memref<4x6xi32, strided<[7, 1], offset: 7>>", "memref<4x6xi32, strided<[7, 1], offset: 1>>"
    text = f"""func.func @main(%m: memref<5x7xi32>) {{
      %a = memref.subview %m[1, 0] [4, 6] [1, 1] : memref<5x7xi32> to {one}
      %b = memref.subview %m[0, 1] [4, 6] [1, 1] : memref<5x7xi32> to {other}
      linalg.copy ins(%b : {other}) outs(%a : {one}) return }}"""
    assert_keeps_results(text, "linalg-tile-and-fuse{tile-sizes=2,3}")
