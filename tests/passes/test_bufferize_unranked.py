"""Tensors of unknown rank keep their values through bufferization, also where their buffers are not contiguous."""

import numpy as np
import pytest

import tierce

U, B = "tensor<*xi32>", "tensor<4x4xi32>"
# The choice of a rank at run time hides the casts. Both slices have gaps between their elements.
PROGRAM = f"""
func.func private @same(%u: {U}) -> {U} {{ return %u : {U} }}
func.func @copied(%u: {U}) -> {U} {{ return %u : {U} }}
func.func @main(%a: {B}, %flat: i1) -> tensor<4xi32> {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %shape = arith.constant dense<4> : tensor<1xindex>
  %column = tensor.extract_slice %a[0, 1] [4, 1] [1, 1] : {B} to tensor<4xi32>
  %corner = tensor.extract_slice %a[2, 2] [2, 2] [1, 1] : {B} to tensor<2x2xi32>
  %one = tensor.cast %column : tensor<4xi32> to {U}
  %other = tensor.cast %corner : tensor<2x2xi32> to {U}
  %u = arith.select %flat, %one, %other : {U}
  BODY
  %r = tensor.reshape %v(%shape) : ({U}, tensor<1xindex>) -> tensor<4xi32>
  return %r : tensor<4xi32>
}}"""
BODIES = {
    "reshaped": f"%v = func.call @same(%u) : ({U}) -> {U}",
    "returned": f"%v = func.call @copied(%u) : ({U}) -> {U}",
    "written through to_buffer": f"""
      %m = bufferization.to_buffer %u : {U} to memref<*xi32>
      %zero = arith.constant 0 : i32
      scf.if %flat {{
        %row = memref.cast %m : memref<*xi32> to memref<4xi32, strided<[?], offset: ?>>
        memref.store %zero, %row[%c0] : memref<4xi32, strided<[?], offset: ?>>
      }}
      %v = tensor.cast %u : {U} to {U}""",
    "bitcast": f"""
      %f = tensor.bitcast %u : {U} to tensor<*xf32>
      %v = tensor.bitcast %f : tensor<*xf32> to {U}""",
    "bitcast to a rank and back": f"""
      %any = tensor.cast %shape : tensor<1xindex> to tensor<?xindex>
      %row = tensor.reshape %u(%any) : ({U}, tensor<?xindex>) -> {U}
      %f = tensor.bitcast %row : {U} to tensor<4xf32>
      %v = tensor.bitcast %f : tensor<4xf32> to {U}""",
    "carried": f"""
      %v, %w = scf.for %i = %c0 to %c3 step %c1 iter_args(%x = %one, %y = %u) -> ({U}, {U}) {{
        %z = func.call @copied(%x) : ({U}) -> {U}
        scf.yield %y, %z : {U}, {U}
      }}""",
}


@pytest.mark.parametrize("name", BODIES)
def test_the_elements_arrive_in_order(name):
    text = PROGRAM.replace("BODY", BODIES[name])
    module = tierce.parse(text)
    tierce.run_pipeline(module, "one-shot-bufferize{protect-arguments},buffer-deallocation-pipeline")
    interpreted, compiled = tierce.compile(module, "interp"), tierce.compile(text)
    array = np.arange(16, dtype=np.int32).reshape(4, 4)
    for function in (interpreted, compiled):
        assert function(array, True).tolist() == [1, 5, 9, 13]
        assert function(array, False).tolist() == [10, 11, 14, 15]
    assert array.ravel().tolist() == list(range(16))
    assert not interpreted.leaks


def test_to_tensor_keeps_the_elements_of_its_time():
    text = """
    func.func @main(%m: memref<i32>, %n: memref<2xi32>, %first: i1) -> tensor<i32> {
      %one = memref.cast %m : memref<i32> to memref<*xi32>
      %other = memref.cast %n : memref<2xi32> to memref<*xi32>
      %u = arith.select %first, %one, %other : memref<*xi32>
      %t = bufferization.to_tensor %u : memref<*xi32> to tensor<*xi32>
      %zero = arith.constant 0 : i32
      memref.store %zero, %m[] : memref<i32>
      %r = tensor.cast %t : tensor<*xi32> to tensor<i32>
      return %r : tensor<i32>
    }"""
    assert tierce.compile(text)(np.array(7, np.int32), np.zeros(2, np.int32), True) == 7
