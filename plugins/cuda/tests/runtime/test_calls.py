"""Calls of the `cuda` back end, with the arrays of each library, against the mock driver."""

import gc
import re
from pathlib import Path
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest

import tierce
from tierce_cuda.runtime.arrays.dlpack import DeviceArray, Imported
from tierce_cuda.runtime.card import driver
from tierce_gpu.testing import one_launch

RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


def chain(count, rows="4"):
    """x times w, so many times, each a kernel of its own."""
    x, w = f"tensor<{rows}x3xf32>", "tensor<3x3xf32>"
    steps = "\n".join(
        f"%x{i + 1} = linalg.matmul ins(%x{i}, %w : {x}, {w}) outs(%x{i} : {x}) -> {x}" for i in range(count)
    )
    return f"func.func @main(%x0: {x}, %w: {w}) -> {x} {{\n{steps}\nreturn %x{count} : {x}\n}}"


def chained(x, w, count):
    return x @ np.linalg.matrix_power(w + np.eye(3), count)


def close(found, wanted):
    np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-4)


def test_without_a_driver(monkeypatch):
    def refuse(flags):
        raise RuntimeError("no libcuda")

    monkeypatch.setattr(driver, "import_module", lambda name: SimpleNamespace(cuInit=refuse))
    monkeypatch.setattr(driver, "load", driver.load.__wrapped__)
    with pytest.raises(tierce.Error, match=r"cannot run: NVIDIA's driver.*nvidia-smi"):
        tierce.compile(chain(1), "cuda")


def test_host_arrays_and_constants_that_move_once(mock):
    x, w = floats(4, 3), floats(3, 3)
    f = tierce.compile(chain(2), "cuda", constants={1: w})
    close(f(x), chained(x, w, 2))
    mock.calls.clear()
    close(f(np.asfortranarray(2 * x)), chained(2 * x, w, 2))
    assert (mock.calls["cuMemcpyHtoDAsync"], mock.calls["cuMemcpyDtoHAsync"], mock.calls["cuMemAlloc"]) == (1, 1, 0)


def test_many_kernels_replay_as_a_graph_on_the_callers_stream(mock, cupy):
    w, inputs = floats(3, 3), [floats(4, 3) for _ in range(4)]
    f, weights = tierce.compile(chain(5), "cuda"), cupy.array(w)
    results = [f(cupy.array(x), weights) for x in inputs]
    for x, result in zip(inputs, results):
        close(result.view, chained(x, w, 5))
    assert (mock.calls["cuGraphLaunch"], mock.calls["cuGraphInstantiate"], mock.calls["cuMemAlloc"]) == (3, 1, 1)
    assert set(mock.streams) == {mock.callers_stream}
    assert not any("Memcpy" in name or "Synchronize" in name for name in mock.calls)


def test_a_captured_stream_gets_launches_and_its_own_workspace(mock, cupy):
    f, x, w = tierce.compile(chain(4), "cuda"), floats(4, 3), floats(3, 3)
    f(cupy.array(x), cupy.array(w))
    mock.capturing = True
    close(f(cupy.array(-x), cupy.array(w)).view, chained(-x, w, 4))
    assert (mock.calls["cuGraphLaunch"], mock.calls["cuMemAllocAsync"], mock.calls["cuMemFreeAsync"]) == (0, 1, 1)


def test_dynamic_shapes_and_views(mock, cupy):
    f, w, whole = tierce.compile(chain(3, "?"), "cuda"), floats(3, 3), cupy.array(floats(9, 3))
    for rows in slice(4), slice(1, 6), slice(None, None, -2), slice(0), slice(4):
        close(f(whole[rows], cupy.array(w)).view, chained(whole.view[rows], w, 3))


def test_dlpack_results_belong_to_the_caller(mock):
    f, w = tierce.compile(chain(3), "cuda"), floats(3, 3)
    pairs = [(x := floats(4, 3), f(mock.array(x), mock.array(w))) for _ in range(3)]
    held = [(x, Imported(result, 0)) for x, result in pairs]
    del pairs
    for _ in range(3):
        f(mock.array(floats(4, 3)), mock.array(w))
    for x, taken in held:
        close(mock.view(DeviceArray(taken.address, (4, 3), x.dtype, 0)), chained(x, w, 3))
    assert mock.calls["cuMemAlloc"] == 5  # three results that are held, one that is reused, and the workspace


def test_bfloat16_goes_through_dlpack(mock):
    array = mock.array(floats(2, 5).astype(ml_dtypes.bfloat16))
    assert Imported(array, 0).layout[:3] == (ml_dtypes.bfloat16, (2, 5), (10, 2))


def test_results_that_are_arguments_constants_repeats_and_scalars(mock, cupy):
    text = """func.func @main(%x: tensor<?xf32>, %s: f32) -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<2xi32>, index) {
      %y = linalg.map ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) (%a: f32, %o: f32) {
        %m = arith.mulf %a, %s : f32
        linalg.yield %m : f32
      }
      %c = arith.constant dense<[3, 4]> : tensor<2xi32>
      %k0 = arith.constant 0 : index
      %n = tensor.dim %x, %k0 : tensor<?xf32>
      return %x, %y, %y, %c, %n : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<2xi32>, index
    }"""
    f = tierce.compile(text, "cuda")
    for scale in 2.0, 2.0, 0.0, -0.0:
        *arrays, size = f(x := cupy.array(floats(6)), scale)
        for found, wanted in zip(arrays, (x.view, x.view * scale, x.view * scale, np.int32([3, 4]))):
            assert found.view.tobytes() == wanted.tobytes()
        assert size == 6 and len({each.data.ptr for each in (x, *arrays)}) == 5


SHIFT = "%v = memref.load %a[%i] : memref<4xf32>\n%d = arith.addf %v, %v : f32\nmemref.store %d, %b[%i] : memref<4xf32>"


def test_memrefs_are_written_in_place_and_may_alias(mock, cupy):
    f = tierce.compile(one_launch("%a: memref<4xf32>, %b: memref<4xf32>", SHIFT, threads=4), "cuda")
    whole = cupy.array(np.arange(12, dtype=np.float32))
    f(whole[:4], whole[5:9])
    assert "ld.global.nc" in mock.last_ptx
    f(whole[1:5], whole[1:5])
    assert "ld.global.nc" not in mock.last_ptx
    f(whole[:4], whole[11:3:-2])
    assert whole.view.tolist() == [0, 2, 4, 6, 8, 12, 2, 8, 6, 4, 10, 0]


def test_host_code_that_reads_and_writes_the_arrays(mock, cupy):
    text = """func.func @main(%m: memref<4xf32>) -> (f32, memref<4xf32>) {
      %k1 = arith.constant 1 : index
      %k2 = arith.constant 2 : index
      %v = memref.load %m[%k1] : memref<4xf32>
      memref.store %v, %m[%k2] : memref<4xf32>
      %r = memref.alloc() : memref<4xf32>
      linalg.add ins(%m, %m : memref<4xf32>, memref<4xf32>) outs(%r : memref<4xf32>)
      return %v, %r : f32, memref<4xf32>
    }"""
    f = tierce.compile(text, "cuda")
    for start in 1, 5:
        value, doubled = f(array := cupy.array(np.arange(start, start + 4, dtype=np.float32)))
        assert value == start + 1 and array.view.tolist() == [start, start + 1, start + 1, start + 3]
        assert doubled.view.tolist() == (2 * array.view).tolist()


def test_a_failed_check_in_a_replayed_kernel(mock, cupy):
    text = """func.func @main(%table: tensor<5xf32>, %at: tensor<3xi32>) -> tensor<3xf32> {
      %e = tensor.empty() : tensor<3xf32>
      %y = linalg.map ins(%at : tensor<3xi32>) outs(%e : tensor<3xf32>) (%a: i32, %o: f32) {
        %i = arith.index_cast %a : i32 to index
        %v = tensor.extract %table[%i] : tensor<5xf32>
        linalg.yield %v : f32
      }
      return %y : tensor<3xf32>
    }"""
    f, table = tierce.compile(text, "cuda"), cupy.array(floats(5))
    with pytest.raises(tierce.Error, match=r"(?s):5:.*bounds"):
        f(table, cupy.array(np.int32([0, 5, 1])))
    assert f(table, cupy.array(np.int32([4, 0, 1]))).view.tolist() == table.view[[4, 0, 1]].tolist()
    assert "cuMemcpyDtoHAsync" not in mock.calls


def test_what_a_called_function_makes_is_no_constant(mock, cupy):
    text = """func.func private @make(%s: f32) -> memref<4xf32> attributes {no_inline} {
      %m = memref.alloc() : memref<4xf32>
      affine.for %i = 0 to 4 {
        memref.store %s, %m[%i] : memref<4xf32>
      }
      return %m : memref<4xf32>
    }
    func.func @main(%s: f32, %out: memref<4xf32>) {
      %m = func.call @make(%s) : (f32) -> memref<4xf32>
      linalg.add ins(%m, %m : memref<4xf32>, memref<4xf32>) outs(%out : memref<4xf32>)
      return
    }"""
    f, out = tierce.compile(text, "cuda"), cupy.array(floats(4))
    for value in 1.0, 2.0, 3.0, 1.0:
        f(value, out)
        assert out.view.tolist() == [2 * value] * 4


def test_printing_is_repeated(mock, capfd):
    f = tierce.compile(one_launch("", 'gpu.printf "at %d\\n", %t : index', threads=2), "cuda")
    f(), f()
    assert capfd.readouterr().out == "at 0\nat 1\n" * 2


def test_bad_arguments_leave_the_function_working(mock):
    f, x, w = tierce.compile(chain(3), "cuda"), floats(4, 3), floats(3, 3)
    weights = mock.array(w)
    for arguments, message in [
        ((mock.array(x, device=1), weights), "argument 0 of @main is on cuda:1, but .* compiled for cuda:0"),
        ((x, weights), "argument 0 of @main is in main memory"),
        ((mock.array(x[:2]), weights), r"shape is \(2, 3\)"),
        ((mock.array(x.astype(np.float64)), weights), "dtype is float64"),
        ((mock.array(x, skip=4), weights), "not aligned"),
        (("x", weights), "given a str"),
        ((weights,), "takes 2 arguments"),
    ]:
        with pytest.raises(tierce.Error, match=message):
            f(*arguments)
    given, room, mock.room = mock.array(x), mock.room, 0
    for arguments in (given, weights), (x, w):
        with pytest.raises(tierce.Error, match="out of memory"):
            f(*arguments)
    mock.room = room
    close(mock.view(f(given, weights)), chained(x, w, 3))


def test_a_dropped_function_frees_its_memory(mock, cupy):
    x = cupy.array(floats(4, 3))
    f = tierce.compile(chain(3), "cuda", constants={1: floats(3, 3)})
    f(x), f(x)
    del f
    assert mock.calls["cuMemFree"] == mock.calls["cuMemAlloc"] > 0
    gc.collect()
    assert mock.calls["cuModuleUnload"] == mock.calls["cuModuleLoadData"]


@pytest.mark.installs
def test_pytorch_tensors_and_their_views(mock, torch):
    f, x, w = tierce.compile(chain(3, "?"), "cuda"), floats(8, 3), floats(3, 3)
    rows, weights = torch.from_numpy(x).cuda(), torch.from_numpy(w).cuda()
    close(f(rows, weights).numpy(), chained(x, w, 3))
    close(f(rows[1::2], weights.T).numpy(), chained(x[1::2], w.T, 3))
    assert set(mock.streams) == {mock.callers_stream}
    with pytest.raises(tierce.Error, match=r"argument 1 .* pass its \.detach\(\)"):
        f(rows, weights.requires_grad_())


SCALE = """func.func @main(%s: tensor<f32>, %x: tensor<4xf32>) -> tensor<4xf32> {
  %all = linalg.broadcast ins(%s : tensor<f32>) outs(%x : tensor<4xf32>) dimensions = [0]
  %y = arith.mulf %all, %x : tensor<4xf32>
  return %y : tensor<4xf32>
}"""


@pytest.mark.installs
def test_a_tensor_of_rank_0_in_main_memory_is_read_on_every_call(mock, torch):
    f, x = tierce.compile(SCALE, "cuda"), torch.ones(4).cuda()
    assert [f(torch.tensor(scale), x).tolist() for scale in (2.0, 3.0)] == [[2] * 4, [3] * 4]


@pytest.mark.installs
def test_a_pytorch_without_cuda_beside_another_library(mock, cupy, torch, monkeypatch):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    f, x = tierce.compile(SCALE, "cuda"), cupy.array(np.ones(4, np.float32))
    assert [f(torch.tensor(scale), x).view.tolist() for scale in (2.0, 3.0)] == [[2] * 4, [3] * 4]


def test_tensor_maps_are_encoded_once_and_follow_the_arrays(mock, cupy, monkeypatch):
    mock.facts |= {"COMPUTE_CAPABILITY_MAJOR": 9, "COMPUTE_CAPABILITY_MINOR": 0}
    monkeypatch.setattr(mock.interpreter, "compile", lambda *given: given)
    monkeypatch.setattr(mock.interpreter, "launch", lambda *_: None)  # it has no tensor cores
    a, b, c = "tensor<64x32xf16>", "tensor<32x72xf16>", "tensor<64x72xf32>"
    text = f"""func.func @main(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
      %d = linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
      return %d : {c} }}"""
    f, sums = tierce.compile(text, "cuda"), cupy.array(floats(64, 72))
    left, right, other = (cupy.array(np.zeros(shape, np.float16)) for shape in ((64, 32), (32, 72), (64, 32)))
    f(left, right, sums), f(other, right, sums)
    encoded = [(left.data.ptr, [32, 64], [64], [64, 64]), (right.data.ptr, [72, 32], [144], [64, 64])]
    assert mock.tensor_maps == [*encoded, other.data.ptr, right.data.ptr]


@pytest.mark.installs
def test_the_manuals_example(mock, torch):
    if not (page := Path(__file__).parents[4] / "docs" / "cuda.md").exists():
        pytest.skip("the manual is not beside the package")
    (example,) = re.findall(r"^```python\n(# Needs a card.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    exec(example, {})
    assert set(mock.streams) == {mock.callers_stream}


def test_a_plan_copies_what_kernels_cannot_write_in_place(mock, cupy):
    text = """func.func @main(%x: tensor<4xf32>, %s: f32) -> (tensor<4xf32>, tensor<2xi32>) {
      %k1 = arith.constant 1 : index
      %zeros = arith.constant dense<0.0> : tensor<4xf32>
      %made = tensor.insert %s into %zeros[%k1] : tensor<4xf32>
      %y = arith.addf %x, %made : tensor<4xf32>
      %n = arith.fptosi %s : f32 to i32
      %pair = tensor.from_elements %n, %n : tensor<2xi32>
      return %y, %pair : tensor<4xf32>, tensor<2xi32>
    }"""
    f = tierce.compile(text, "cuda")
    f(cupy.array(floats(4)), 5.0)
    mock.calls.clear()
    y, pair = f(cupy.array(np.float32([1, 2, 3, 4])), 5.0)
    assert (y.view.tolist(), pair.view.tolist()) == ([1, 7, 3, 4], [5, 5])
    assert mock.calls["cuMemcpyDtoDAsync"] and not any("Synchronize" in name for name in mock.calls)


def test_a_library_that_is_out_of_memory(mock, cupy):
    def refuse(shape, dtype):
        raise MemoryError("the pool is full\nand more")

    f, cupy.empty = tierce.compile(chain(1), "cuda"), refuse
    with pytest.raises(tierce.Error, match=r"cannot allocate a result on the device: the pool is full"):
        f(cupy.array(floats(4, 3)), cupy.array(floats(3, 3)))


@pytest.mark.parametrize("rows", ["4", "?"])
def test_the_assembly_is_the_ptx_even_of_kernels_that_are_compiled_on_demand(mock, rows):
    assembly = tierce.compile(chain(1, rows), "cuda").assembly()
    assert ".visible .entry" in assembly and "fma.rn" in assembly
