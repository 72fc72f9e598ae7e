"""Which memrefs may share memory, and which have a place of their own for each element."""

import pytest

import tierce
from tierce_std.dialects import func, memref

PROGRAM = """
memref.global @one : memref<8xf32>
memref.global @other : memref<8xf32>
func.func @f(%a: memref<8xf32>, %b: memref<8xf32>, %own: memref<8xf32> {llvm.noalias}, %c: i1, %n: index) {
  %heap = memref.alloc() : memref<8xf32>
  %view = memref.assume_alignment %heap, 4 : memref<8xf32>
  %either = arith.select %c, %a, %heap : memref<8xf32>
  %left, %right = memref.distinct_objects %a, %b : memref<8xf32>, memref<8xf32>
  %one = memref.get_global @one : memref<8xf32>
  %again = memref.get_global @one : memref<8xf32>
  %other = memref.get_global @other : memref<8xf32>
  %even = memref.subview %a[0][%n][2] : memref<8xf32> to memref<?xf32, strided<[2]>>
  %any = memref.subview %a[0][4][%n] : memref<8xf32> to memref<4xf32, strided<[?]>>
  %rows = memref.reinterpret_cast %a to offset: [0], sizes: [2, 3], strides: [4, 1] : memref<8xf32> to memref<2x3xf32, strided<[4, 1]>>
  %windows = memref.reinterpret_cast %a to offset: [0], sizes: [2, 3], strides: [2, 1] : memref<8xf32> to memref<2x3xf32, strided<[2, 1]>>
  %vague = memref.cast %rows : memref<2x3xf32, strided<[4, 1]>> to memref<?x?xf32, strided<[?, 1]>>
  return
}"""
NAMES = ["a", "b", "own", "c", "n", "heap", "view", "either", "left", "right", "one", "again", "other", "even", "any", "rows", "windows", "vague"]  # fmt: skip


@pytest.fixture(scope="module")
def values():
    (function,) = tierce.parse(PROGRAM).walk(func.Func)
    results = [result for op in function.body.block.ops for result in op.results]
    return dict(zip(NAMES, [*function.arguments, *results], strict=True))


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("a", "b", True), ("a", "one", True), ("heap", "view", True), ("heap", "either", True), ("one", "again", True),
        ("left", "a", True), ("a", "own", False), ("a", "view", False), ("left", "right", False), ("one", "other", False),
    ],
)  # fmt: skip
def test_may_alias(values, one, other, expected):
    assert memref.may_alias(values[one], values[other]) == memref.may_alias(values[other], values[one]) == expected


@pytest.mark.parametrize(
    ("name", "expected"), [("even", True), ("rows", True), ("vague", True), ("any", False), ("windows", False)]
)
def test_is_injective(values, name, expected):
    assert memref.is_injective(values[name]) == expected
