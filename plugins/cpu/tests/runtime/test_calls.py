"""Arguments and results of compiled functions."""

import gc
import pickle
import sys

import ml_dtypes
import numpy as np
import pytest

import tierce

DOUBLE = """
func.func @main(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %y = arith.addf %x, %x : tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}"""


def identity(*types):
    arguments = ", ".join(f"%a{i}: {type}" for i, type in enumerate(types))
    names, listed = ", ".join(f"%a{i}" for i in range(len(types))), ", ".join(types)
    return tierce.compile(f"func.func @main({arguments}) -> ({listed}) {{ return {names} : {listed} }}")


def increment(type):
    return tierce.compile(f"""
    func.func @main(%m: {type}, %by: f32) {{
      affine.for %i = 0 to 4 {{
        affine.for %j = 0 to 3 {{
          %v = affine.load %m[%i, %j] : {type}
          %w = arith.addf %v, %by : f32
          affine.store %w, %m[%i, %j] : {type}
        }}
      }}
      return
    }}""")


class Exporter:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def grid():
    return np.arange(12, dtype=np.float32).reshape(4, 3)


def unaligned(array):
    shifted = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    shifted[...] = array
    return shifted


def read_only(array):
    array.flags.writeable = False
    return array


def sliced(array):
    return np.repeat(np.repeat(array, 2, 0), 3, 1)[::2, ::3]


def reversed_view(array):
    return array[::-1].copy()[::-1]


def unpickled(array):
    return pickle.loads(pickle.dumps(array))


LAYOUTS = [np.array, np.asfortranarray, unaligned, sliced, reversed_view, unpickled]


@pytest.fixture(scope="module")
def double():
    return tierce.compile(DOUBLE)


@pytest.mark.parametrize("arrange", [*LAYOUTS, read_only, Exporter, lambda array: array.astype(">f4")])
def test_tensors_may_be_laid_out_anyhow(double, arrange):
    assert np.array_equal(double(arrange(grid())), 2 * grid())


def test_zero_sizes(double):
    assert double(np.empty((0, 3), np.float32)).shape == (0, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "takes 1 argument, but was given 0"),
        ((grid(), grid()), "was given 2"),
        ((grid().astype(np.float64),), "dtype is float64"),
        ((grid().view(np.int32),), "dtype is int32"),
        ((grid().reshape(3, 4),), r"shape is \(3, 4\)"),
        ((grid().ravel(),), r"shape is \(12,\)"),
        ((None,), "not an array"),
        ((1.0,), "not an array"),
        ((np.ma.masked_array(grid()),), "masked"),
    ],
)
def test_bad_arguments(double, arguments, message):
    with pytest.raises(tierce.Error, match=message):
        double(*arguments)


def test_named_arguments_are_refused(double):
    with pytest.raises(tierce.Error, match="by position"):
        double(x=grid())


def test_no_python_runs_in_a_plain_call(double):
    events, x = [], grid()
    sys.setprofile(lambda frame, event, _: events.append(event))
    double(x)
    sys.setprofile(None)
    assert "call" not in events


def test_results_outlive_the_function_and_later_calls():
    function = tierce.compile(DOUBLE)
    first = function(grid())
    view = function(grid() + 1)[1:]
    for _ in range(3):
        function(grid() * 7)
    del function
    gc.collect()
    assert np.array_equal(first, 2 * grid())
    assert np.array_equal(view, 2 * grid()[1:] + 2)
    assert first.flags.writeable
    assert first.ctypes.data % 64 == 0


def test_references_are_balanced(double):
    x = grid()
    double(x)
    before = sys.getrefcount(x), sys.getrefcount(x.dtype)
    for _ in range(100):
        double(x)
    after = sys.getrefcount(x), sys.getrefcount(x.dtype)
    assert after == before


def test_scalars():
    function = identity("i1", "i8", "i5", "i64", "index", "f16", "bf16", "f32", "f64")
    given = (True, -128, -16, -(2**63), 2**63 - 1, np.float16(1.5), ml_dtypes.bfloat16(-3), 0.25, 0.1)
    results = function(*given)
    assert results == given
    assert [each.dtype.name for each in results[:3]] == ["bool", "int8", "int8"]
    assert function(0, 255, 31, 2**64 - 1, np.int32(4), 1.5, 2, 3, np.float32(4)) == (0, -1, -1, -1, 4, 1.5, 2, 3, 4)
    with pytest.raises(tierce.Error, match="256 does not fit"):
        function(0, 256, *given[2:])
    with pytest.raises(tierce.Error, match="was given a float"):
        function(0, 1.0, *given[2:])


@pytest.mark.parametrize(
    ("type", "value"),
    [
        ("tensor<f32>", np.array(2, np.float32)),
        ("tensor<3xi1>", np.array([True, False, True])),
        ("tensor<?xi4>", np.array([-8, 7, -1], np.int8)),
        ("tensor<2xbf16>", np.array([1, -2], ml_dtypes.bfloat16)),
        ("tensor<2xcomplex<f32>>", np.array([1j, -2], np.complex64)),
        ("memref<4x3xf32>", grid()),
        ("memref<*xf32>", grid().reshape(2, 2, 3)),
        ("memref<?x?xf32, strided<[?, ?], offset: ?>>", grid().T[::-1]),
        ("memref<3xvector<4xf32>>", grid().reshape(3, 4)),
        ("vector<4x3xf32>", grid()),
        ("vector<3xi1>", np.array([True, False, True])),
    ],
)
def test_a_returned_argument_is_a_copy(type, value):
    result = identity(type)(value)
    assert result.dtype == value.dtype
    assert np.array_equal(result, value)
    assert not np.shares_memory(result, value)


def test_one_buffer_returned_twice_and_a_global():
    function = tierce.compile("""
    memref.global @g : memref<2xi32> = dense<[1, 2]>
    func.func @main() -> (memref<2xi32>, memref<2xi32>, memref<2xi32>) {
      %g = memref.get_global @g : memref<2xi32>
      %a = memref.alloc() : memref<2xi32>
      memref.copy %g, %a : memref<2xi32> to memref<2xi32>
      return %a, %a, %g : memref<2xi32>, memref<2xi32>, memref<2xi32>
    }""")
    for _ in range(2):
        for result in function():
            assert result.tolist() == [1, 2]
            result[:] = 0


@pytest.mark.parametrize(
    "type",
    ["memref<4x3xf32>", "memref<?x?xf32, strided<[?, ?], offset: ?>>", "memref<4x3xf32, strided<[1, 7], offset: 5>>"],
)
def test_memrefs_are_written_in_place(type):
    function = increment(type)
    for arrange in LAYOUTS:
        function(array := arrange(grid()), 1.0)
        assert np.array_equal(array, grid() + 1)
    function(Exporter(array := grid()), 1.0)
    assert np.array_equal(array, grid() + 1)
    function(read_only(grid()), 0.0)
    with pytest.raises(tierce.Error, match="read-only"):
        function(array := read_only(grid()), 1.0)
    assert np.array_equal(array, grid())


@pytest.mark.parametrize("strides", ["0, 1", "1, 1"])
def test_a_layout_that_overlaps_itself_takes_only_an_array_that_it_can_hold(strides):
    function = identity(f"memref<4x3xf32, strided<[{strides}]>>")
    steps = [4 * int(each) for each in strides.split(",")]
    fitting = np.lib.stride_tricks.as_strided(grid(), (4, 3), steps).copy()
    assert np.array_equal(function(fitting), fitting)
    with pytest.raises(tierce.Error, match="has them in one place"):
        function(array := grid())
    assert np.array_equal(array, grid())


def test_aliased_memrefs_stay_aliased():
    function = tierce.compile("""
    func.func @main(%a: memref<2xf32>, %b: memref<2xf32>) -> f32 {
      %seven = arith.constant 7.0 : f32
      affine.store %seven, %a[0] : memref<2xf32>
      %v = affine.load %b[0] : memref<2xf32>
      return %v : f32
    }""")
    array = np.zeros(4, np.float32)
    assert function(array[::2], array[::2]) == 7
    with pytest.raises(tierce.Error, match="overlap"):
        function(array[::2], array[:2])


def test_a_tensor_does_not_change_with_a_memref():
    function = tierce.compile("""
    func.func @main(%a: memref<2xf32>, %t: tensor<2xf32>, %i: index) -> f32 {
      %seven = arith.constant 7.0 : f32
      memref.store %seven, %a[%i] : memref<2xf32>
      %v = tensor.extract %t[%i] : tensor<2xf32>
      return %v : f32
    }""")
    array = np.ones(2, np.float32)
    assert function(array, array, 0) == 1
    assert array[0] == 7


def test_a_type_that_numpy_lacks():
    with pytest.raises(tierce.Error, match="cannot be called from Python"):
        identity("i128")
