"""MLIR 13 to 16 reprint and run programs; tierce must read what they print and compute what they compute."""

import math
import re
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import tierce
from tests.upstream.commands import run_tierce
from tierce.testing.upstream import absent, mlir_opt, tool

RELEASES = (13, 14, 15, 16)

# What differs between the releases, from the first in which it holds.
SPELLINGS = {
    "func": {13: "func", 15: "func.func"},
    "call": {13: "call", 15: "func.call"},
    "arith.": {13: "", 14: "arith."},
    "cf.": {13: "", 15: "cf."},
    "splat": {13: "splat", 15: "vector.splat"},
    "atomic_max": {13: 'atomic_rmw "maxs"', 14: 'memref.atomic_rmw "maxs"', 15: "memref.atomic_rmw maxs"},
    "add": {13: '"add"', 15: "<add>"},
    "max": {13: '"max"', 14: '"maxf"', 15: "<maxf>"},
    "fill": {13: "linalg.fill(%one, %m) : f32, memref<4x4xf32>", 15: "linalg.fill ins(%one : f32) outs(%m : memref<4x4xf32>)"},
    "row": {13: "memref<2x4xf32, offset: ?, strides: [4, 1]>", 16: "memref<2x4xf32, strided<[4, 1], offset: ?>>"},
    "empty": {13: "linalg.init_tensor [%c2, 4]", 16: "tensor.empty(%c2)"},
    "pad": {13: "linalg.pad_tensor", 14: "tensor.pad"},
    "pad_yield": {13: "linalg.yield", 14: "tensor.yield"},
    "expand": {13: "linalg.tensor_expand_shape", 14: "tensor.expand_shape"},
    "to_tensor": {13: "memref.tensor_load", 14: "bufferization.to_tensor"},
    "launch_id": {13: '"gpu.block_id"() {dimension = "x"} : () -> index', 14: "gpu.block_id x"},
}  # fmt: skip

BUFFERS = """
$func @square(%x: f32) -> f32 {
  %0 = $arith.mulf %x, %x : f32
  return %0 : f32
}
$func @main() {
  %c0 = $arith.constant 0 : index
  %c1 = $arith.constant 1 : index
  %c4 = $arith.constant 4 : index
  %one = $arith.constant 1.0 : f32
  %two = $arith.constant 2 : i32
  %seven = $arith.constant 7 : i32
  %m = memref.alloc() : memref<4x4xf32>
  %p = memref.alloc() : memref<4x4xf32>
  $fill
  affine.for %i = 0 to 4 {
    affine.for %j = 1 to 4 step 2 {
      %k = affine.apply affine_map<(i, j) -> (i * 4 + j)>(%i, %j)
      %n = $arith.index_cast %k : index to i32
      %x = $arith.sitofp %n : i32 to f32
      %y = $call @square(%x) : (f32) -> f32
      affine.store %y, %m[%i, %j] : memref<4x4xf32>
    }
  }
  linalg.generic {indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%m : memref<4x4xf32>) outs(%p : memref<4x4xf32>) {
  ^bb0(%x: f32, %y: f32):
    linalg.yield %x : f32
  }
  linalg.matmul ins(%m, %m : memref<4x4xf32>, memref<4x4xf32>) outs(%p : memref<4x4xf32>)
  %rows = memref.subview %p[%c1, 0] [2, 4] [1, 1] : memref<4x4xf32> to $row
  %v = vector.transfer_read %rows[%c1, %c1], %one : $row, vector<4xf32>
  vector.print %v : vector<4xf32>
  %s = $splat %one : vector<4xf32>
  %e = vector.extractelement %v[%two : i32] : vector<4xf32>
  %w = vector.insertelement %e, %s[%two : i32] : vector<4xf32>
  %o = vector.outerproduct %v, %w : vector<4xf32>, vector<4xf32>
  %t = vector.transpose %o, [1, 0] : vector<4x4xf32> to vector<4x4xf32>
  %r = vector.extract %t[1] : vector<4x4xf32>
  %mixed = vector.shuffle %r, %w [0, 6, 2, 5] : vector<4xf32>, vector<4xf32>
  vector.print %mixed : vector<4xf32>
  %sum = vector.reduction $add, %w : vector<4xf32> into f32
  %max = vector.reduction $max, %v : vector<4xf32> into f32
  %dot = vector.contract {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
      %s, %w, %max : vector<4xf32>, vector<4xf32> into f32
  vector.print %dot : f32
  %a = $arith.constant dense<[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]> : vector<6xf32>
  %flat = vector.flat_transpose %a {rows = 2 : i32, columns = 3 : i32} : vector<6xf32> -> vector<6xf32>
  vector.print %flat : vector<6xf32>
  %product = vector.matrix_multiply %a, %a {lhs_rows = 2 : i32, lhs_columns = 3 : i32, rhs_columns = 2 : i32} : (vector<6xf32>, vector<6xf32>) -> vector<4xf32>
  vector.print %product : vector<4xf32>
  %total = scf.parallel (%i) = (%c0) to (%c4) step (%c1) init (%sum) -> f32 {
    %x = memref.load %m[%i, %c1] : memref<4x4xf32>
    scf.reduce(%x) : f32 {
    ^bb0(%l: f32, %h: f32):
      %both = $arith.addf %l, %h : f32
      scf.reduce.return %both : f32
    }
  }
  %cell = memref.alloca() : memref<1xi32>
  memref.store %seven, %cell[%c0] : memref<1xi32>
  %before = $atomic_max %two, %cell[%c0] : (i32, memref<1xi32>) -> i32
  %after = memref.load %cell[%c0] : memref<1xi32>
  vector.print %after : i32
  %less = $arith.cmpf olt, %one, %total : f32
  $cf.cond_br %less, ^end(%total : f32), ^end(%one : f32)
^end(%last: f32):
  vector.print %last : f32
  memref.dealloc %m : memref<4x4xf32>
  memref.dealloc %p : memref<4x4xf32>
  return
}
"""

TENSORS = """
$func @main(%m: memref<2x4xf32>) -> tensor<?x2x3xf32> {
  %c2 = $arith.constant 2 : index
  %one = $arith.constant 1.0 : f32
  %t = $to_tensor %m : memref<2x4xf32>
  %empty = $empty : tensor<?x4xf32>
  %both = tensor.insert_slice %t into %empty[0, 0] [2, 4] [1, 1] : tensor<2x4xf32> into tensor<?x4xf32>
  %part = tensor.extract_slice %both[0, 0] [%c2, 4] [1, 1] : tensor<?x4xf32> to tensor<?x4xf32>
  %padded = $pad %part low[%c2, 1] high[0, 1] {
  ^bb0(%i: index, %j: index):
    $pad_yield %one : f32
  } : tensor<?x4xf32> to tensor<?x6xf32>
  %split = $expand %padded [[0], [1, 2]] : tensor<?x6xf32> into tensor<?x2x3xf32>
  return %split : tensor<?x2x3xf32>
}
"""

KERNELS = """
module attributes {gpu.container_module} {
  gpu.module @device {
    gpu.func @kernel(%x: f32) kernel {
      %0 = $launch_id
      gpu.return
    }
  }
  $func @host(%n: index, %x: f32) {
    gpu.launch_func @device::@kernel blocks in (%n, %n, %n) threads in (%n, %n, %n) args(%x : f32)
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n) threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) {
      gpu.terminator
    }
    return
  }
}
"""

LOWERINGS = {
    13: "convert-linalg-to-loops convert-vector-to-scf lower-affine convert-scf-to-std convert-vector-to-llvm convert-memref-to-llvm convert-std-to-llvm",
    14: "convert-linalg-to-loops convert-vector-to-scf lower-affine convert-scf-to-std convert-vector-to-llvm convert-memref-to-llvm convert-arith-to-llvm convert-std-to-llvm reconcile-unrealized-casts",
    15: "convert-linalg-to-loops convert-vector-to-scf lower-affine convert-scf-to-cf convert-vector-to-llvm convert-memref-to-llvm convert-arith-to-llvm convert-func-to-llvm reconcile-unrealized-casts",
    16: "convert-linalg-to-loops convert-vector-to-scf expand-strided-metadata lower-affine convert-scf-to-cf convert-vector-to-llvm convert-memref-to-llvm convert-arith-to-llvm convert-func-to-llvm reconcile-unrealized-casts",
}  # fmt: skip

FORMS = pytest.mark.parametrize("flags", [(), ("--mlir-print-op-generic",)], ids=["custom", "generic"])


def installed(release, name):
    path = Path(f"/usr/lib/llvm-{release}/{name}")
    if not path.exists():
        absent(f"install mlir-{release}-tools")
    return str(path)


def old(release, program, text, *flags):
    done = subprocess.run([installed(release, f"bin/{program}"), *flags], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def written(program, release):
    def spelling(match):
        return next(text for first, text in reversed(SPELLINGS[match[1]].items()) if first <= release)

    return re.sub(r"\$(arith\.|cf\.|\w+)", spelling, program)


@cache
def run_then(release, text):
    lowered = old(release, "mlir-opt", text, *(f"--{name}" for name in LOWERINGS[release].split()))
    # Debian's builds of this library exclude each other, and its printing functions have not changed.
    library = Path(tool("mlir-opt")).resolve().parent.parent / "lib/libmlir_c_runner_utils.so.22.1"
    flags = ["-O1", "--enable-matrix", "--entry-point-result=void", f"--shared-libs={library}"]
    return old(release, "mlir-cpu-runner", lowered, *flags)


def run_now(text):
    mlir_opt(str(tierce.parse(text)))
    return run_tierce("run", "-", "--backend=interp", "--entry-point-result=void", text=text)


@FORMS
@pytest.mark.parametrize("release", RELEASES)
def test_buffers_and_vectors(release, flags):
    text = written(BUFFERS, release)
    assert run_now(old(release, "mlir-opt", text, *flags)) == run_then(release, text)


@FORMS
@pytest.mark.parametrize("release", RELEASES)
def test_tensors(release, flags):
    text = old(release, "mlir-opt", written(TENSORS, release), *flags)
    mlir_opt(str(tierce.parse(text)))
    given = np.arange(8, dtype=np.float32).reshape(2, 4)
    wanted = np.pad(given, ((2, 0), (1, 1)), constant_values=1).reshape(4, 2, 3)
    np.testing.assert_array_equal(tierce.compile(text, backend="interp")(given), wanted)


@FORMS
@pytest.mark.parametrize("release", RELEASES)
def test_kernels(release, flags):
    printed = mlir_opt(str(tierce.parse(old(release, "mlir-opt", written(KERNELS, release), *flags))))
    assert "args(%arg1 : f32)" in printed and "gpu.launch blocks" in printed


STEPS = "{{strides = dense<2> : tensor<{0}xi64>, dilations = dense<1> : tensor<{0}xi64>}}"
GROUPS = " ins(%0, %1 : {0}, {1}) outs(%2 : {2})"
LIST = "(%0, %1, %2) {{{{{}}}}} : {{0}}, {{1}}, {{2}}"

# Ops that only MLIR 13 and earlier have, and the shapes of their operands.
RETIRED = [
    ("conv", LIST.format("strides = [2, 1], dilations = [1, 2]"), "2x2x3x2 1x5x4x3 1x2x2x2"),
    ("conv", LIST.format("padding = dense<[[1, 1]]> : tensor<1x2xi64>"), "3x2x3 1x4x2 1x4x3"),
    ("pooling_max", LIST.format("strides = [2, 1]"), "4x4 2x3 2x2"),
    ("pooling_min", LIST.format("dilations = [2, 1]"), "4x4 2x3 2x2"),
    ("pooling_sum", LIST.format("strides = [1, 1]"), "4x4 2x3 3x2"),
    ("copy", "(%0, %2) {{inputPermutation = affine_map<(i, j, k) -> (j, k, i)>}} : {0}, {2}", "3x4x2 1 2x3x4"),
    ("matmul_column_major", GROUPS, "4x2 3x4 3x2"),
    ("conv_1d_nwc", GROUPS, "1x5x2 3x4x2 1x2x3"),
    ("conv_1d_ncw", GROUPS, "1x2x5 3x2x4 1x3x2"),
    ("conv_2d_nhwc", GROUPS, "1x3x5x2 3x2x4x2 1x2x2x3"),
    (f"conv_2d_nchw {STEPS.format(2)}", GROUPS, "1x2x4x6 3x2x2x4 1x3x2x2"),
    ("conv_3d_ndhwc", GROUPS, "1x2x3x3x2 3x1x2x3x2 1x2x2x1x3"),
    ("conv_3d_ncdhw", GROUPS, "1x2x2x3x3 3x2x1x2x3 1x3x2x2x1"),
    (f"conv_1d_input_ncw_filter_wcf {STEPS.format(1)}", GROUPS, "1x2x6 4x2x3 1x3x2"),
    (f"conv_1d_input_nwc_filter_wcf {STEPS.format(1)}", GROUPS, "1x6x2 4x2x3 1x2x3"),
    (f"conv_2d_input_nchw_filter_hwcf {STEPS.format(2)}", GROUPS, "1x2x4x3 2x1x2x3 1x3x2x2"),
    (f"depthwise_conv_2d_input_nhwc_filter_hwcf {STEPS.format(2)}", GROUPS, "1x4x3x2 2x1x2x3 1x2x2x2x3"),
]


@pytest.mark.parametrize(("name", "operands", "shapes"), RETIRED, ids=[name.split()[0] for name, _, _ in RETIRED])
def test_retired_linalg_ops(name, operands, shapes):
    lines, shapes = [], shapes.split()
    types = [f"memref<{shape}xf32>" for shape in shapes]

    def loops(shape, body):
        count = len(sizes := shape.split("x"))
        opening = "".join(f"affine.for %i{i} = 0 to {size} {{\n" for i, size in enumerate(sizes))
        return opening + body.replace("INDICES", ", ".join(f"%i{i}" for i in range(count))) + "\n" + "}" * count

    for number, (shape, type) in enumerate(zip(shapes, types)):
        rank = shape.count("x") + 1
        dims, mixed = ", ".join(f"d{i}" for i in range(rank)), " + ".join(f"d{i} * {2 * i + 3}" for i in range(rank))
        element = f"""%k = affine.apply affine_map<({dims}) -> (({mixed} + {number}) mod 13 - 6)>(INDICES)
            %n = index_cast %k : index to i32
            %x = sitofp %n : i32 to f32
            memref.store %x, %{number}[INDICES] : {type}"""
        lines += [f"%{number} = memref.alloc() : {type}", loops(shape, element)]
    lines.append(f"linalg.{name}{operands.format(*types)}")
    lines.append(loops(shapes[2], f"%x = memref.load %2[INDICES] : {types[2]}\nvector.print %x : f32"))
    text = "func @main() {\n" + "\n".join(lines) + "\nreturn\n}"
    wanted = run_then(13, text)
    assert len(wanted.split()) == math.prod(map(int, shapes[2].split("x")))
    assert run_now(text) == wanted
    assert str(tierce.parse(old(13, "mlir-opt", text, "--mlir-print-op-generic"))).count("linalg.") > 0
