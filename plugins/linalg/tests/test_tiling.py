"""Tiling and fusion as functions: the form of what they make, and when they refuse."""

import pytest

import tierce
from tierce import ir
from tierce.dialect import Dialect, Pure, RankedTensor, operand, result
from tierce.rewrite import Builder, Rewriter
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.fusion import fuse_into_containing_op, fuse_producers
from tierce_linalg.transforms.tiling import Tileable, Tiling, tile
from tierce_std.dialects import affine, memref, scf
from tierce_tensor.dialects import tensor

LAYER = """
!a = tensor<{m}x6xf32>
!b = tensor<6x8xf32>
!c = tensor<{m}x8xf32>
func.func @main(%a: !a, %b: !b, %dest: !c, %zero: f32) -> !c {{
  %0 = linalg.fill ins(%zero : f32) outs(%dest : !c) -> !c
  %1 = linalg.matmul {{note}} ins(%a, %b : !a, !b) outs(%0 : !c) -> !c
  %2 = linalg.exp ins(%1 : !c) outs(%1 : !c) -> !c
  return %2 : !c
}}"""
SOFTMAX = """
func.func @main(%a: tensor<8x5xf32>) -> tensor<8x5xf32> {
  %0 = linalg.softmax dimension(1) ins(%a : tensor<8x5xf32>) outs(%a : tensor<8x5xf32>) -> tensor<8x5xf32>
  return %0 : tensor<8x5xf32>
}"""


def parse(text):
    module = tierce.parse(text)
    return module, [op for op in module.walk() if Tiling.of(op)]


def names(ops):
    return [op.name.partition(".")[2] for op in ops]


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize(("rows", "minima"), [(12, 0), (13, 1), (3, 0), ("?", 1)])
def test_a_layer_is_fused_in_place(rows, minima, parallel):
    module, ops = parse(LAYER.format(m=rows))
    dest = ops[0].inits[0]
    loop = tile(ops[-1], [4, 4], Rewriter(), parallel=parallel).loops[0]
    fused = fuse_producers(loop, Rewriter())
    tierce.verify(module)
    assert names(fused) == ["matmul", "fill"] and "note" in fused[0].attributes
    assert module.walk(linalg.Structured) == loop.walk(linalg.Structured)
    assert loop.operands[-1] is dest and len(dest.users) == 1 + (rows == "?")
    assert len(module.walk(affine.Min)) == minima
    assert fused[1].result.type.shape == (ir.DYNAMIC if minima else min(rows, 4), 4)


def test_only_accepted_producers_are_fused():
    module, (fill, matmul, exp) = parse(LAYER.format(m=8))
    (loop,) = tile(exp, [4], Rewriter()).loops
    assert names(fuse_into_containing_op(matmul, loop, Rewriter())) == ["matmul"]
    tierce.verify(module)
    assert loop.operands[-1] is fill.result and matmul.parent is None


def test_a_producer_that_cannot_be_fused_says_why():
    module, (fill, matmul, _) = parse(LAYER.format(m=8))
    (loop,) = tile(matmul, [0, 0, 2], Rewriter()).loops
    with pytest.raises(tierce.Error, match="each iteration of a reduction loop"):
        fuse_into_containing_op(fill, loop, Rewriter())
    tierce.verify(module)


def test_a_producer_with_two_consumers_is_computed_once():
    module = tierce.parse(SOFTMAX)
    tierce.run_pipeline(module, "linalg-decompose")
    (loop,) = tile(module.walk(linalg.Generic)[-1], [2], Rewriter(), parallel=True).loops
    fuse_producers(loop, Rewriter())
    tierce.verify(module)
    assert names(module.walk()).count("exp") == names(loop.walk()).count("exp") == 1
    assert module.walk(tensor.Empty) == loop.walk(tensor.Empty)
    assert {op.result.type.shape for op in loop.walk(tensor.Empty)} == {(2,), (2, 5)}


def test_buffers_are_tiled_with_subviews_in_the_order_asked():
    module, (op,) = parse("""func.func @main(%a: memref<6x8xf32>, %x: f32) {
      linalg.fill ins(%x : f32) outs(%a : memref<6x8xf32>)
      return }""")
    loops, _ = tile(op, [3, 4], Rewriter(), interchange=[1, 0])
    tierce.verify(module)
    assert [loop.constant_bounds() for loop in loops] == [[0, 8, 4], [0, 6, 3]]
    assert [view.sizes for view in module.walk(memref.SubView)] == [[3, 4]]


@pytest.mark.parametrize("sizes", [[2], [0, 2]])
def test_empty_tensors_are_tiled(sizes):
    module, _ = parse(LAYER.format(m=0))
    tierce.run_pipeline(module, f"linalg-tile-and-fuse{{tile-sizes={','.join(map(str, sizes))}}}")
    tierce.verify(module)
    assert module.walk(scf.For)


def test_a_third_partys_op_is_fused():
    @Dialect("third").op(traits=[Pure])
    class Double(ir.Operation):
        source, result = operand(RankedTensor), result(RankedTensor)

    class DoubleTiling(Tileable):
        def tile(self, op, box, b):
            source = b.slice(op.source, box)
            return b.insert(Double(source, source.type))

    Tiling.register(Double)(DoubleTiling())
    module, (_, matmul, exp) = parse(LAYER.format(m="?"))
    exp.set_operand(0, Builder.ahead_of(exp)(Double(matmul.result, matmul.result.type)))
    tierce.run_pipeline(module, "linalg-tile-and-fuse{tile-sizes=4}")
    (loop,) = module.walk(scf.For)
    assert module.walk(Double) == loop.walk(Double) and len(loop.walk(Double)) == len(module.walk(linalg.Matmul)) == 1


@pytest.mark.parametrize(
    ("text", "sizes", "parallel", "reason"),
    [
        (LAYER.format(m=8), [0, 0, 2], True, "would write the same elements"),
        (LAYER.format(m=8), [1, 1, 1, 1], False, "has 3 loops"),
        (LAYER.format(m=8), [-1], False, "negative"),
        (SOFTMAX, [0, 2], False, "whole of dimension 1"),
    ],
)
def test_a_tiling_that_would_be_wrong_is_refused(text, sizes, parallel, reason):
    module, ops = parse(text)
    before = str(module)
    with pytest.raises(tierce.Error, match=reason):
        tile(ops[len(ops) // 2], sizes, Rewriter(), parallel=parallel)
    assert str(module) == before


def test_only_tileable_ops_are_tiled():
    module, _ = parse(SOFTMAX)
    with pytest.raises(tierce.Error, match="tiling interface"):
        tile(module, [1], Rewriter())
