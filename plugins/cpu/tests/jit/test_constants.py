"""Arguments that are bound when compiling, and what is prepared from them."""

import numpy as np

import tierce
from tierce.backend import EntryPoint, Options
from tierce.ir import FunctionType, MemRefType, f32, index
from tierce_cpu.backend import CPU


def test_constants_of_every_kind_are_copied():
    text = """
    func.func @main(%w: tensor<4x3xf32>, %k: i32, %x: tensor<4x3xf32>, %m: memref<*xf32>) -> (tensor<4x3xf32>, i32, index, tensor<4x3xf32>) {
      %y = arith.subf %x, %w : tensor<4x3xf32>
      %r = memref.rank %m : memref<*xf32>
      return %y, %k, %r, %w : tensor<4x3xf32>, i32, index, tensor<4x3xf32>
    }"""
    grid = np.arange(12, dtype=np.float32).reshape(4, 3)
    weights = np.asfortranarray(grid)
    function = tierce.compile(text, constants={0: weights, 1: -5, 3: grid})
    weights[:] = 0
    for _ in range(2):
        y, k, rank, w = function(3 * grid)
        assert (y.tolist(), k, rank, w.tolist()) == ((2 * grid).tolist(), -5, 2, grid.tolist())
        w[:] = 0


def test_prepare_runs_once_and_replaces_the_constants(capsys):
    module = tierce.parse("""
    func.func @prepare(%w: memref<2xf32>, %k: index) -> (memref<2xf32>, memref<2xf32>, index) attributes {tierce.cold} {
      %copy = memref.alloc() : memref<2xf32>
      memref.copy %w, %copy : memref<2xf32> to memref<2xf32>
      vector.print %k : index
      return %copy, %w, %k : memref<2xf32>, memref<2xf32>, index
    }
    func.func @main(%x: f32, %copy: memref<2xf32>, %w: memref<2xf32>, %k: index) -> f32 attributes {tierce.prepare = @prepare} {
      %a = memref.load %copy[%k] : memref<2xf32>
      %b = affine.load %w[0] : memref<2xf32>
      %p = arith.mulf %a, %x : f32
      %s = arith.addf %p, %b : f32
      return %s : f32
    }""")
    tierce.run_pipeline(module, "cpu-lower")
    signature = FunctionType((MemRefType((2,), f32), f32, index), (f32,))

    def load(*weights):
        entry = EntryPoint("main", signature, {0: np.array(weights, np.float32), 2: np.int64(1)}, None)
        return CPU().load(module.clone(), entry, Options())

    first, second = load(3, 5), load(7, 11)
    assert (first(10.0), second(10.0), first(100.0)) == (53, 117, 503)
    assert capsys.readouterr().out == "1\n1\n"


def test_preparing_leaves_the_callers_weights_alone():
    text = """func.func @main(%x: tensor<64x96xf32>, %w: tensor<96x96xf32>, %v: tensor<96x96xf32>) -> tensor<64x96xf32> {
      %p = linalg.matmul ins(%v, %v : tensor<96x96xf32>, tensor<96x96xf32>) outs(%w : tensor<96x96xf32>) -> tensor<96x96xf32>
      %y = linalg.matmul ins(%x, %p : tensor<64x96xf32>, tensor<96x96xf32>) outs(%x : tensor<64x96xf32>) -> tensor<64x96xf32>
      return %y : tensor<64x96xf32>
    }"""
    w = np.ones((96, 96), np.float32)
    function = tierce.compile(text, constants={1: w, 2: w})
    assert "tierce_prepare" in function.llvm_ir()
    assert (w == 1).all() and (function(w[:64]) == 96 * 97 + 1).all()


def test_a_memref_constant_may_change_between_calls():
    text = """func.func @main(%x: memref<64x96xf32>, %w: memref<96x96xf32>, %y: memref<64x96xf32>) {
      linalg.add ins(%w, %w : memref<96x96xf32>, memref<96x96xf32>) outs(%w : memref<96x96xf32>)
      linalg.matmul ins(%x, %w : memref<64x96xf32>, memref<96x96xf32>) outs(%y : memref<64x96xf32>)
      return
    }"""
    w, y = np.ones((96, 96), np.float32), np.zeros((64, 96), np.float32)
    function = tierce.compile(text, constants={1: w})
    for _ in range(2):
        function(w[:64], y)
    assert (w == 1).all() and (y == 96 * (2 + 4)).all()
