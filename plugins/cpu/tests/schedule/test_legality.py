"""Programs at the edge of what the schedule may reorder, share or move."""

import numpy as np
import pytest

import tierce


def generic(maps, operands, body, loops=("parallel", "parallel")):
    dims = ", ".join("ijk"[: len(loops)])
    listed = ", ".join(f"affine_map<({dims}) -> ({each})>" for each in maps)
    kinds = ", ".join(f'"{each}"' for each in loops)
    return f"linalg.generic {{indexing_maps = [{listed}], iterator_types = [{kinds}]}} {operands} {{ {body} }}"


def counting(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


PRINT = "^bb0(%x: f32, %y: f32): vector.print %x : f32 linalg.yield %x : f32"
PRINTING = {
    "no output": generic(["i, j"], "ins(%a : tensor<5x3xf32>)", "^bb0(%x: f32): vector.print %x : f32 linalg.yield"),
    "transposed output": f"""
        %e = tensor.empty() : tensor<3x5xf32>
        %r = {generic(["i, j", "j, i"], "ins(%a : tensor<5x3xf32>) outs(%e : tensor<3x5xf32>)", PRINT)} -> tensor<3x5xf32>""",
    "memrefs": f"""
        %m = bufferization.to_buffer %a read_only : tensor<5x3xf32> to memref<5x3xf32>
        %e = memref.alloc() : memref<3x5xf32>
        {generic(["i, j", "j, i"], "ins(%m : memref<5x3xf32>) outs(%e : memref<3x5xf32>)", PRINT)}""",
    "reshaped input": f"""
        %f = tensor.collapse_shape %a [[0, 1]] : tensor<5x3xf32> into tensor<15xf32>
        %s = linalg.add ins(%f, %f : tensor<15xf32>, tensor<15xf32>) outs(%f : tensor<15xf32>) -> tensor<15xf32>
        %e = tensor.expand_shape %s [[0, 1]] output_shape [5, 3] : tensor<15xf32> into tensor<5x3xf32>
        %r = {generic(["j, i", "j, i"], "ins(%e : tensor<5x3xf32>) outs(%a : tensor<5x3xf32>)", PRINT)} -> tensor<5x3xf32>""",
}


@pytest.mark.parametrize("name", PRINTING)
def test_a_body_prints_in_the_order_of_its_loops(name, capfd):
    tierce.compile(f"func.func @main(%a: tensor<5x3xf32>) {{ {PRINTING[name]} \n return }}")(a := counting(5, 3))
    wanted = (a + a).T if name == "reshaped input" else a
    assert list(map(float, capfd.readouterr().out.split())) == wanted.ravel().tolist()


def test_a_body_that_writes_memory_is_not_shared_among_threads():
    body = """^bb0(%y: f32):
        %old = memref.load %count[] : memref<f32>
        %new = arith.addf %old, %y : f32
        memref.store %new, %count[] : memref<f32>
        linalg.yield %new : f32"""
    text = f"""
    func.func @main(%a: tensor<600x600xf32>, %count: memref<f32>) -> tensor<600x600xf32> {{
      %r = {generic(["i, j"], "outs(%a : tensor<600x600xf32>)", body)} -> tensor<600x600xf32>
      return %r : tensor<600x600xf32>
    }}"""
    result = tierce.compile(text, threads=2)(np.ones((600, 600), np.float32), np.zeros((), np.float32))
    np.testing.assert_array_equal(result, counting(600, 600) + 1)


def test_a_callee_sees_the_writes_of_earlier_iterations():
    body = """^bb0(%y: f32):
        %i = linalg.index 0 : index
        %j = linalg.index 1 : index
        %x = func.call @read(%i, %j) : (index, index) -> f32
        %sum = arith.addf %x, %y : f32
        linalg.yield %sum : f32"""
    text = f"""
    memref.global "private" @table : memref<9x9xf32> = dense<1.0>
    func.func private @read(%i: index, %j: index) -> f32 {{
      %table = memref.get_global @table : memref<9x9xf32>
      %x = memref.load %table[%i, %j] : memref<9x9xf32>
      return %x : f32
    }}
    func.func @main() -> memref<9x9xf32> {{
      %table = memref.get_global @table : memref<9x9xf32>
      {generic(["j, i"], "outs(%table : memref<9x9xf32>)", body)}
      return %table : memref<9x9xf32>
    }}"""
    table = np.ones((9, 9), np.float32)
    for i, j in np.ndindex(table.shape):
        table[j, i] += table[i, j]
    np.testing.assert_array_equal(tierce.compile(text)(), table)


def test_a_call_without_side_effects_is_still_shared_among_threads():
    body = "^bb0(%y: f32): %x = func.call @grow(%y) : (f32) -> f32 linalg.yield %x : f32"
    module = tierce.parse(f"""
    func.func private @grow(%x: f32) -> f32 {{
      %y = math.exp %x : f32
      return %y : f32
    }}
    func.func @main(%a: tensor<600x600xf32>) -> tensor<600x600xf32> {{
      %r = {generic(["i, j"], "outs(%a : tensor<600x600xf32>)", body)} -> tensor<600x600xf32>
      return %r : tensor<600x600xf32>
    }}""")
    tierce.run_pipeline(module, "cpu-tile-and-fuse")
    assert "tierce.independent" in str(module)


def test_a_contraction_of_no_steps_gives_its_init():
    body = """^bb0(%x: f32, %y: f32, %z: f32):
        %product = arith.mulf %x, %y : f32
        %sum = arith.addf %product, %z : f32
        linalg.yield %sum : f32"""
    operands = "ins(%a, %b : tensor<8x0xf32>, tensor<40x0xf32>) outs(%c : tensor<8x40xf32>)"
    text = f"""
    func.func @main(%a: tensor<8x0xf32>, %b: tensor<40x0xf32>, %c: tensor<8x40xf32>) -> tensor<8x40xf32> {{
      %r = {generic(["i, k", "j, k", "i, j"], operands, body, ["parallel", "parallel", "reduction"])} -> tensor<8x40xf32>
      return %r : tensor<8x40xf32>
    }}"""
    result = tierce.compile(text)(counting(8, 0), counting(40, 0), counting(8, 40))
    np.testing.assert_array_equal(result, counting(8, 40))


def test_an_index_out_of_bounds_in_weights_is_not_followed_at_load():
    body = "^bb0(%x: f32, %y: f32): %sum = arith.addf %x, %y : f32 linalg.yield %sum : f32"
    operands = "ins(%a : tensor<8xf32>) outs(%a : tensor<8xf32>)"
    text = f"""
    func.func @main(%a: tensor<8xf32>) -> tensor<8xf32> {{
      %r = {generic(["(i mod 7) * 100000000", "i"], operands, body, ["parallel"])} -> tensor<8xf32>
      return %r : tensor<8xf32>
    }}"""
    function = tierce.compile(text, constants={0: counting(8)})
    with pytest.raises(tierce.Error, match="out of bounds"):
        function()


def test_kernels_are_not_shared_between_modules():
    function = """
    func.func @main(%a: tensor<99xf32>) -> tensor<99xf32> {
      %r = linalg.add ins(%a, %a : tensor<99xf32>, tensor<99xf32>) outs(%a : tensor<99xf32>) -> tensor<99xf32>
      return %r : tensor<99xf32>
    }"""
    result = tierce.compile(f"module @inner {{ {function} }} {function}")(counting(99))
    np.testing.assert_array_equal(result, 2 * counting(99))
