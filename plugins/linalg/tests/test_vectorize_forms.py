"""What `vectorize` builds, and why it refuses."""

import pytest

import tierce
from tierce.rewrite import Rewriter
from tierce_linalg.transforms.analysis.reductions import combiner
from tierce_linalg.transforms.vectorize import Vectorization, vectorize, why_not_vectorizable


def row_reduction(body):
    return f"""func.func @f(%in: tensor<3x5xf32>, %init: tensor<3xf32>, %m: memref<f32>) -> tensor<3xf32> {{
      %0 = linalg.generic {{indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
                           iterator_types = ["parallel", "reduction"]}} ins(%in : tensor<3x5xf32>) outs(%init : tensor<3xf32>) {{
      ^bb0(%x: f32, %acc: f32):
        {body}
        linalg.yield %r : f32
      }} -> tensor<3xf32>
      return %0 : tensor<3xf32>
    }}"""


def target(text):
    module = tierce.parse(text)
    return module, next(op for op in module.walk() if Vectorization.of(op))


SUM = "%r = arith.addf %x, %acc : f32"
MATMUL = """func.func @f(%a: memref<?x4xf32>, %b: memref<4x8xf32>, %c: memref<?x8xf32>) {
  linalg.matmul ins(%a, %b : memref<?x4xf32>, memref<4x8xf32>) outs(%c : memref<?x8xf32>)
  return
}"""


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (SUM, "add"),
        ("%e = math.exp %x : f32 %r = arith.maximumf %acc, %e : f32", "maximumf"),
        ("%r = arith.subf %acc, %x : f32", None),
        ("%r = arith.addf %acc, %acc : f32", None),
        ("%p = arith.mulf %acc, %x : f32 %r = arith.addf %acc, %p : f32", None),
    ],
)
def test_combiner(body, kind):
    found = combiner(target(row_reduction(body))[1], 0)
    assert (found and found.kind) == kind


def test_a_matmul_is_one_contraction_masked_only_where_it_must_be():
    module, op = target(MATMUL)
    vectorize(op, Rewriter(), [2, 8, 4])
    names = [each.name for each in module.walk()]
    assert names.count("vector.contract") == 1 and "vector.broadcast" not in names
    reads = [each for each in module.walk() if each.name == "vector.transfer_read"]
    assert {each.base.index: bool(each.mask) for each in reads} == {0: True, 1: False, 2: True}


@pytest.mark.parametrize(
    ("text", "sizes", "reason"),
    [
        (MATMUL, None, "loop 0 is dynamic"),
        (MATMUL, [2, 8], "needs 3 vector sizes"),
        (MATMUL, [2, 4, 4], "vector size 4 is less than 8"),
        (row_reduction("%r = arith.subf %acc, %x : f32"), None, "not accumulated by one associative op"),
        (row_reduction(f"memref.store %x, %m[] : memref<f32> {SUM}"), None, "side effects"),
    ],
)
def test_refuses_and_changes_nothing(text, sizes, reason):
    module, op = target(text)
    before = str(module)
    assert reason in why_not_vectorizable(op, sizes)
    with pytest.raises(tierce.Error, match=reason) as raised:
        vectorize(op, Rewriter(), sizes)
    assert raised.value.location is op.location
    assert str(module) == before
