"""Seeded random tensor programs give the same results on the interpreter before and after bufferization."""

import numpy as np
import pytest

import tierce
from tierce_check.programs.tensors import BIG, SHAPES, B, Tensors

PIPELINES = [
    "one-shot-bufferize{protect-arguments},buffer-deallocation-pipeline",
    "eliminate-empty-tensors,one-shot-bufferize{protect-arguments function-boundary-type-conversion=identity-layout-map},"
    "buffer-loop-hoisting,buffer-deallocation-pipeline,promote-buffers-to-stack{max-alloc-size-in-bytes=16}",
    "canonicalize,fold-tensor-subset-ops,cse,eliminate-empty-tensors,one-shot-bufferize{protect-arguments},"
    "canonicalize,buffer-deallocation-pipeline,canonicalize",
]


@pytest.mark.parametrize("seed", range(90))
def test_bufferization_keeps_results_and_frees_everything(seed):
    text = Tensors(seed).program().text
    module = tierce.parse(text)
    tierce.run_pipeline(module, PIPELINES[seed % len(PIPELINES)])
    assert "tensor<" not in str(module)
    before, after = tierce.compile(text, "interp"), tierce.compile(module, "interp")
    arrays = [np.random.default_rng([seed, i]).integers(-99, 99, shape, np.int32) for i, shape in enumerate(SHAPES)]
    for flag in (False, True):
        arguments = [array.copy() for array in arrays]
        results = after(*arguments, flag)
        np.testing.assert_equal(results, before(*arrays, flag))
        np.testing.assert_equal(arguments, arrays)
        assert not after.leaks
        for position, result in enumerate(results):
            assert not any(np.shares_memory(result, other) for other in (*arguments, *results[:position]))


ONE_OFF = {
    "pack": """
      %e = tensor.empty() : tensor<2x2x2x3xi32>
      %p = linalg.pack %a padding_value(%x : i32) outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [2, 3]
          into %e : tensor<4x4xi32> -> tensor<2x2x2x3xi32>
      %f = tensor.collapse_shape %p [[0, 1], [2, 3]] : tensor<2x2x2x3xi32> into tensor<4x6xi32>
      %r = tensor.extract_slice %f[0, 2] [4, 4] [1, 1] : tensor<4x6xi32> to tensor<4x4xi32>""",
    "unpack": """
      %p = tensor.expand_shape %a [[0, 1], [2]] output_shape [2, 2, 4] : tensor<4x4xi32> into tensor<2x2x4xi32>
      %q = tensor.expand_shape %p [[0], [1], [2, 3]] output_shape [2, 2, 2, 2] : tensor<2x2x4xi32> into tensor<2x2x2x2xi32>
      %r = linalg.unpack %q outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [2, 2] into %a
          : tensor<2x2x2x2xi32> -> tensor<4x4xi32>""",
    "gather and scatter": """
      %from = arith.constant dense<[[3], [0]]> : tensor<2x1xi32>
      %to = arith.constant dense<[[1], [2]]> : tensor<2x1xindex>
      %g = tensor.gather %a[%from] gather_dims([1]) : (tensor<4x4xi32>, tensor<2x1xi32>) -> tensor<2x4xi32>
      %h = tensor.expand_shape %g [[0], [1, 2]] output_shape [2, 1, 4] : tensor<2x4xi32> into tensor<2x1x4xi32>
      %r = tensor.scatter %h into %a[%to] scatter_dims([0]) unique
          : (tensor<2x1x4xi32>, tensor<4x4xi32>, tensor<2x1xindex>) -> tensor<4x4xi32>""",
    "generate": """
      %r = tensor.generate { ^bb0(%i: index, %j: index):
        %y = tensor.extract %a[%j, %i] : tensor<4x4xi32>
        tensor.yield %y : i32 } : tensor<4x4xi32>""",
    "pad by position": """
      %s = tensor.extract_slice %a[2, 2] [2, 1] [1, 1] : tensor<4x4xi32> to tensor<2x1xi32>
      %r = tensor.pad %s low[1, 2] high[1, 1] { ^bb0(%i: index, %j: index):
        %y = tensor.extract %a[%j, %i] : tensor<4x4xi32>
        tensor.yield %y : i32 } : tensor<2x1xi32> to tensor<4x4xi32>""",
    "reshape and bitcast": """
      %shape = arith.constant dense<4> : tensor<2xi64>
      %f = tensor.bitcast %a : tensor<4x4xi32> to tensor<4x4xf32>
      %s = tensor.reshape %f(%shape) : (tensor<4x4xf32>, tensor<2xi64>) -> tensor<4x4xf32>
      %r = tensor.bitcast %s : tensor<4x4xf32> to tensor<4x4xi32>""",
    "reshape of a slice whose rank was cast away": """
      %shape = arith.constant dense<2> : tensor<2xi64>
      %column = tensor.extract_slice %a[0, 1] [4, 1] [1, 1] : tensor<4x4xi32> to tensor<4xi32>
      %unranked = tensor.cast %column : tensor<4xi32> to tensor<*xi32>
      %s = tensor.reshape %unranked(%shape) : (tensor<*xi32>, tensor<2xi64>) -> tensor<2x2xi32>
      %r = tensor.insert_slice %s into %a[0, 2] [2, 2] [1, 1] : tensor<2x2xi32> into tensor<4x4xi32>""",
    "lanes that run across the rows of a slice": """
      %z = arith.constant 0 : index
      %from = arith.constant dense<[3, 2, 1, 0]> : vector<4xi32>
      %to = arith.constant dense<[1, 2, 3, 0]> : vector<4xi32>
      %all = vector.constant_mask [4] : vector<4xi1>
      %b = tensor.insert %x into %a[%z, %z] : tensor<4x4xi32>
      %s = tensor.extract_slice %b[0, 0] [2, 2] [1, 1] : tensor<4x4xi32> to tensor<2x2xi32>
      %g = vector.gather %s[%z, %z][%from], %all, %from
          : tensor<2x2xi32>, vector<4xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
      %t = vector.scatter %s[%z, %z][%to], %all, %g
          : tensor<2x2xi32>, vector<4xi32>, vector<4xi1>, vector<4xi32> -> tensor<2x2xi32>
      %r = tensor.insert_slice %t into %b[0, 0] [2, 2] [1, 1] : tensor<2x2xi32> into tensor<4x4xi32>""",
    "init that shows through": """
      %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i, i)>], iterator_types = ["parallel"]}
          outs(%a : tensor<4x4xi32>) { ^bb0(%old: i32): linalg.yield %x : i32 } -> tensor<4x4xi32>""",
    "body that reads the init": """
      %b = linalg.add ins(%a, %a : tensor<4x4xi32>, tensor<4x4xi32>) outs(%a : tensor<4x4xi32>) -> tensor<4x4xi32>
      %r = linalg.map outs(%b : tensor<4x4xi32>) (%old: i32) {
        %i = linalg.index 0 : index
        %j = linalg.index 1 : index
        %y = tensor.extract %b[%j, %i] : tensor<4x4xi32>
        linalg.yield %y : i32 }""",
    "switch": """
      %i = arith.index_cast %x : i32 to index
      %r = scf.index_switch %i -> tensor<4x4xi32>
      case 1 { %s = tensor.insert %x into %a[%i, %i] : tensor<4x4xi32> scf.yield %s : tensor<4x4xi32> }
      default { %s = tensor.splat %x : tensor<4x4xi32> scf.yield %s : tensor<4x4xi32> }""",
}


@pytest.mark.parametrize("name", ONE_OFF)
def test_rarer_ops_keep_their_results(name):
    text = f"func.func @main(%a: {B}, %x: i32) -> {B} {{ {ONE_OFF[name]}\nreturn %r : {B} }}"
    module = tierce.parse(text)
    tierce.run_pipeline(module, PIPELINES[0])
    before, after = tierce.compile(text, "interp"), tierce.compile(module, "interp")
    array = np.arange(16, dtype=np.int32).reshape(BIG)
    for scalar in (1, 50):
        np.testing.assert_equal(after(array.copy(), scalar), before(array, scalar))
        assert not after.leaks
