"""The GPU schedule against the interpreter, numpy and upstream's verifier, planned for devices large and small."""

import os
from functools import partial

import numpy as np
import pytest

import tierce
from benchmarks.measuring.accuracy import TOLERANCE, relative_error
from benchmarks.problems import Request, from_request
from benchmarks.workloads import WORKLOADS
from tests.backends.agreement import assert_agrees
from tests.backends.graphs import assert_graph_agrees, graph_for
from tests.backends.recorder import Recorder
from tierce import plugins
from tierce_gpu.schedule import tilings
from tierce_gpu.schedule.model import Model
from tierce_gpu.testing import require_device

# TIERCE_TEST_GRAPHS=5000 runs it for longer, and TIERCE_TEST_DEVICE=cuda on another back end.
SEEDS = range(int(os.environ.get("TIERCE_TEST_GRAPHS", "36")))
BACKENDS = os.environ.get("TIERCE_TEST_DEVICE", "spirv-cpu,vulkan,opencl,vulkan").split(",")
BACKEND = BACKENDS[0]
# One unit wants the largest tiles and a short grid; many want small tiles and split reductions.
PLANS = [
    {"units": 1, "grid": 16, "registers": 64},
    {"units": 132},
    {"units": 4, "subgroup": 0, "threads": 64, "memory": 16384},
]


@pytest.fixture
def plan(monkeypatch):
    real = Model.of
    return lambda **facts: monkeypatch.setattr(Model, "of", lambda limits: real(limits)._replace(**facts))


def check(text, *arguments, strict_fp=False):
    compile = partial(tierce.compile, backend=BACKEND)
    assert_agrees(compile, text, *arguments, tolerance=0 if strict_fp else 1e-4, strict_fp=strict_fp)


def floats(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_programs_agree_with_interp(plan, seed):
    plan(**PLANS[seed // 3 % 3])
    graph, backend = graph_for(seed), BACKENDS[seed % len(BACKENDS)]
    if backend != "spirv-cpu":
        require_device(backend)
    assert_graph_agrees(graph, backend)


@pytest.mark.parametrize("seed", range(6))
def test_upstream_accepts_the_ir_after_every_pass(seed):
    with plugins.registered(recorder := Recorder()):
        tierce.run_pipeline(tierce.parse(graph_for(seed).text()), "gpu-schedule")
    assert "gpu-generate-kernels" in recorder.texts.values()
    recorder.assert_upstream_accepts()


def check_workload(request, dynamic=False, backend=BACKEND):
    problem = from_request(request, dynamic=dynamic)
    function = tierce.compile(problem.dynamic_text or problem.text, backend, constants=problem.constants)
    assert relative_error([function(*problem.inputs)], problem.numpy_reference()) < TOLERANCE


@pytest.mark.parametrize(("sizes", "dynamic"), [([68, 72, 40, 12], False), ([67, 37, 35, 9], True)])
@pytest.mark.parametrize("name", WORKLOADS)
def test_workloads(name, sizes, dynamic):
    require_device("vulkan")
    parameters = [parameter for parameter, size in Request(name).defaults.items() if size > 7]
    check_workload(Request(name, dict(zip(parameters, sizes))), dynamic, "vulkan")


@pytest.mark.parametrize("tiling", [tilings.Tiling(128, 64, 8, 16, 8), *tilings.TILINGS[3::4]], ids=str)
def test_tilings_with_ragged_edges(plan, monkeypatch, tiling):
    require_device("vulkan")
    plan(units=1, registers=256, memory=32 * 1024)
    monkeypatch.setattr(tilings, "TILINGS", [tiling])
    check_workload(Request("matmul", {"m": 131, "n": 132, "k": 43}), backend="vulkan")


@pytest.mark.parametrize(
    "request_", ["matmul:m=1028,n=1024,k=4", "softmax:m=3,n=1031", "stencil:m=1027,n=1025", "conv_add:h=401,w=399,f=29"]
)
def test_the_versions_for_large_dynamic_sizes(plan, request_):
    require_device("vulkan")
    plan(registers=64, units=132)
    check_workload(Request.parse(request_), dynamic=True, backend="vulkan")


MATMUL = """func.func @main(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>, %c: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %d = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x?xf32>) outs(%c : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %d : tensor<?x?xf32>
}"""


def einsum(formula, sizes, element="f32", result="f32"):
    """A sum of products as one generic, whose factors are first extended to the result's type."""
    *operands, output = formula.replace("->", ",").split(",")
    loops, suffix = ", ".join(sizes), "i" if result[0] == "i" else "f"
    types = [f"tensor<{''.join(f'{sizes[i]}x' for i in each)}{element}>" for each in operands]
    total = f"tensor<{''.join(f'{sizes[i]}x' for i in output)}{result}>"
    maps = ", ".join(f"affine_map<({loops}) -> ({', '.join(each)})>" for each in (*operands, output))
    kinds = ", ".join('"parallel"' if loop in output else '"reduction"' for loop in sizes)
    extend = "bitcast" if element == result else "extsi" if suffix == "i" else "extf"
    return f"""func.func @main(%a: {types[0]}, %b: {types[1]}, %c: {total}) -> {total} {{
      %d = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
          ins(%a, %b : {", ".join(types)}) outs(%c : {total}) {{
      ^bb0(%x: {element}, %y: {element}, %sum: {result}):
        %wide_x = arith.{extend} %x : {element} to {result}
        %wide_y = arith.{extend} %y : {element} to {result}
        %product = arith.mul{suffix} %wide_x, %wide_y : {result}
        %next = arith.add{suffix} %sum, %product : {result}
        linalg.yield %next : {result}
      }} -> {total}
      return %d : {total}
    }}"""


@pytest.mark.parametrize(
    ("formula", "extents", "element", "result"),
    [
        ("km,nk->nm", [96, 40, 24], "f16", "f32"),
        ("mk,kn->mn", [33, 48, 16], "i8", "i32"),
        ("mk,kn->mn", [20, 1536, 12], "f64", "f64"),
        ("bjmk,kjbn->mbn", [3, 5, 17, 6, 9], "f32", "f32"),
        ("km,k->m", [5003, 37], "f32", "f32"),
        ("mk,k->m", [3, 40009], "i32", "i32"),
        ("ij,ji->", [300, 301], "f32", "f32"),
        ("imj,ij->m", [7, 100, 12], "i64", "i64"),
        ("bij,jbi->bij", [2, 70, 133], "f32", "f32"),
    ],
)
def test_sums_of_products(plan, formula, extents, element, result):
    plan(units=132)
    sizes = dict(zip(dict.fromkeys(filter(str.isalpha, formula)), extents, strict=True))
    types = [f"{name[0]}{int(name[1:]) // 8}" for name in (element, element, result)]
    shapes = [[sizes[loop] for loop in each] for each in formula.replace("->", ",").split(",")]
    a, b, c = (np.asarray(np.round(3 * floats(*shape)), type) for shape, type in zip(shapes, types))
    found = tierce.compile(einsum(formula, sizes, element, result), BACKEND)(a, b, c)
    np.testing.assert_array_equal(found, np.einsum(formula, a.astype(c.dtype), b.astype(c.dtype)) + c)


def test_the_least_workgroup_memory_holds_a_product_of_doubles(plan):
    plan(memory=8192, threads=32)
    a, b, c = (floats(*shape).astype(np.float64) for shape in ((19, 43), (43, 36), (19, 36)))
    check(einsum("mk,kn->mn", {"m": 19, "k": 43, "n": 36}, "f64", "f64"), a, b, c)


@pytest.mark.parametrize("formula", ["mn,mn->mn", "mk,kn->mn"])
def test_accesses_wider_than_the_usual_tile(plan, formula):
    plan(lanes=16, registers=32, units=1)
    sizes = {loop: size for loop, size in {"m": 7, "k": 3, "n": 256}.items() if loop in formula}
    shapes = [[sizes[loop] for loop in each] for each in formula.replace("->", ",").split(",")]
    check(einsum(formula, sizes, "i8", "i8"), *((3 * floats(*shape)).astype(np.int8) for shape in shapes))


def test_a_chain_of_three_ragged_products_is_one_kernel(plan):
    plan(units=1)
    x, square = "tensor<1001x27xf32>", "tensor<27x27xf32>"
    steps = [
        f"""%p{i} = linalg.matmul ins(%x{i}, %w : {x}, {square}) outs(%zeros : {x}) -> {x}
        %x{i + 1} = arith.addf %p{i}, %x0 : {x}"""
        for i in range(3)
    ]
    lines = "\n".join([f"%zeros = arith.constant dense<0.0> : {x}", *steps])
    text = f"func.func @main(%x0: {x}, %w: {square}) -> {x} {{ {lines}\n return %x3 : {x} }}"
    tierce.run_pipeline(module := tierce.parse(text), "gpu-schedule{device=units:1,registers:32}")
    assert str(module).count("gpu.launch_func") == 1
    check(text, floats(1001, 27), floats(27, 27))


def test_a_softmax_of_huge_products_sees_each_with_one_value():
    type = "tensor<4x96xf32>"
    text = f"""func.func @main(%x: {type}, %y: {type}) -> {type} {{
      %product = arith.mulf %x, %y : {type}
      %soft = linalg.softmax dimension(1) ins(%product : {type}) outs(%x : {type}) -> {type}
      return %soft : {type}
    }}"""
    check(text, 1e6 * floats(4, 96), 1e6 * floats(96, 4).T.copy())


def test_empty_and_mismatched_shapes():
    function = tierce.compile(MATMUL, BACKEND)
    with pytest.raises(tierce.Error, match="has size 5 in dimension 0"):
        function(floats(3, 4), floats(5, 2), floats(3, 2))
    for m, n, k in [(0, 4, 4), (4, 0, 3), (3, 5, 0), (8, 4, 0), (1, 1, 1)]:
        a, b, c = floats(m, k), floats(k, n), floats(m, n)
        np.testing.assert_allclose(function(a, b, c), a @ b + c, rtol=1e-6, strict=True)


def test_strict_fp_keeps_every_bit():
    check(MATMUL, floats(9, 70), floats(70, 11), floats(9, 11), strict_fp=True)
    check(DOT.replace("LENGTH", "999"), floats(999), floats(999), floats(), strict_fp=True)


DOT = """func.func @main(%x: memref<LENGTHxf32>, %y: memref<LENGTHxf32>, %sum: memref<f32>) {
  linalg.dot ins(%x, %y : memref<LENGTHxf32>, memref<LENGTHxf32>) outs(%sum : memref<f32>)
  return
}"""


@pytest.mark.parametrize("length", ["70001", "?"])
def test_a_split_sum_into_a_memref(plan, length):
    plan(units=132)
    check(DOT.replace("LENGTH", length), floats(70001), floats(70001), np.array(3, np.float32))


def test_strided_memrefs_that_start_inside_one_array():
    view = "memref<?x?xf32, strided<[?, ?], offset: ?>>"
    text = f"""func.func @main(%x: {view}, %y: memref<8x16xf32>, %z: {view}) {{
      linalg.add ins(%x, %y : {view}, memref<8x16xf32>) outs(%z : {view})
      return
    }}"""
    whole = floats(1024)
    x, y, z = whole[:128].reshape(8, 16), whole[1:129].reshape(8, 16), whole[512:768].reshape(8, 32)
    function = tierce.compile(text, BACKEND)
    for target in (z[:, :16], z[:, ::2], z[:, 3:19]):
        function(x, y, target)
        np.testing.assert_array_equal(target, x + y)


GATHER = """func.func @main(%table: tensor<10x8xi32>, %rows: tensor<5xi64>, %by: i32) -> tensor<5x8xi32> {
  %empty = tensor.empty() : tensor<5x8xi32>
  %found = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%rows : tensor<5xi64>) outs(%empty : tensor<5x8xi32>) {
  ^bb0(%row: i64, %out: i32):
    %i = arith.index_cast %row : i64 to index
    %j = linalg.index 1 : index
    %element = tensor.extract %table[%i, %j] : tensor<10x8xi32>
    %part = arith.divsi %element, %by : i32
    linalg.yield %part : i32
  } -> tensor<5x8xi32>
  return %found : tensor<5x8xi32>
}"""


def test_checks_on_data_fail_in_the_kernel_and_the_next_call_works():
    function, table = tierce.compile(GATHER, BACKEND), np.arange(80, dtype=np.int32).reshape(10, 8)
    for row in (10, -1, 2**30):
        with pytest.raises(tierce.Error, match="out of bounds") as caught:
            function(table, np.array([0, 1, row, 3, 4]), 2)
        assert ":8:" in str(caught.value) and "{}" not in caught.value.message
        assert BACKEND != "spirv-cpu" or str(row) in caught.value.message
    rows = np.array([9, 0, 3, 3, 1])
    with pytest.raises(tierce.Error, match="zero"):
        function(table, rows, 0)
    np.testing.assert_array_equal(function(table, rows, 2), table[rows] // 2)


def test_a_loop_that_starts_from_a_tensor_which_it_also_reads():
    text = """func.func @main(%x: tensor<64xf32>) -> tensor<64xf32> {
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %three = arith.constant 3 : index
      %start = arith.mulf %x, %x : tensor<64xf32>
      %end = scf.for %i = %zero to %three step %one iter_args(%sum = %start) -> tensor<64xf32> {
        %next = arith.addf %sum, %start : tensor<64xf32>
        scf.yield %next : tensor<64xf32>
      }
      return %end : tensor<64xf32>
    }"""
    check(text, floats(64))


def test_a_device_must_be_described_sensibly():
    for facts in ("cores:4", "units:many", "threads:2"):
        with pytest.raises(tierce.Error, match=r"expected NAME:NUMBER|at least threads:32"):
            tierce.run_pipeline(tierce.parse(MATMUL), f"gpu-schedule{{device={facts}}}")


def test_weights_move_to_the_device_once(monkeypatch):
    device, sizes = require_device("vulkan"), []
    upload = device.upload
    monkeypatch.setattr(device, "upload", lambda buffer, data: (sizes.append(len(data)), upload(buffer, data)))
    a, c, weights = floats(3, 20), floats(3, 12), [floats(20, 12), floats(12, 20).T.copy()]
    functions = [tierce.compile(MATMUL, "vulkan", constants={1: each}) for each in weights]
    for _ in range(3):
        for function, b in zip(functions, weights):
            np.testing.assert_allclose(function(a, c), a @ b + c, atol=1e-4)
    assert sizes.count(weights[0].nbytes) == 2
