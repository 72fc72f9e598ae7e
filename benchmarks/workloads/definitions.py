"""The built-in workloads: shape parameters in; MLIR, a formula and a FLOP count out.

The formula is written once, over `operators.Operators`, and gives the float64 reference and the
PyTorch, JAX and ONNX programs. A FLOP count is of the arithmetic written, a math function being one.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from benchmarks.workloads.builder import Builder, Size, Tensor
from benchmarks.workloads.operators import Array

TO_NCHW, TO_NHWC = (0, 3, 1, 2), (0, 2, 3, 1)
ADD = "arith.addf %a, %b"
SUM = "arith.addf %a, %out"


@dataclass(frozen=True)
class Kernel:
    result: Tensor
    flops: int
    formula: Callable[..., Any]
    filter_to_oihw: Callable[[Array], Array] | None = None
    """Puts argument 1 in the layout that the formula takes. It is applied before any timing."""


WORKLOADS: dict[str, Callable[..., Kernel]] = {}


def workload(define: Callable[..., Kernel]) -> Callable[..., Kernel]:
    """Register a function of a builder and of sizes, each of which has a default."""
    WORKLOADS[define.__name__] = define
    return define


def _product(builder: Builder, left: Tensor, right: Tensor) -> Tensor:
    op = "matmul" if len(left.shape) == 2 else "batch_matmul"
    return builder.named(op, left, right, (*left.shape[:-1], right.shape[-1]))


def _softmax(builder: Builder, x: Tensor) -> Tensor:
    whole = "hij"[-len(x.shape) :]
    reduce, spread = f"{whole}->{whole[:-1]}", f"{whole},{whole[:-1]}->{whole}"
    peak = builder.generic(reduce, [x], "arith.maximumf %a, %out", start=-math.inf)
    powers = builder.generic(spread, [x, peak], "%shifted = arith.subf %a, %b; math.exp %shifted")
    return builder.generic(spread, [powers, builder.generic(reduce, [powers], SUM)], "arith.divf %a, %b")


def _convolve(builder: Builder, op: str, x: Tensor, weights: Tensor, window: int, stride: int) -> Tensor:
    channels_first = "nchw" in op
    image = x.shape[2:] if channels_first else x.shape[1:3]
    pixels = [builder.windows(size, window, stride) for size in image]
    rest = (weights.shape[0], *pixels) if channels_first else (*pixels, weights.shape[-1])
    return builder.named(op, x, weights, (x.shape[0], *rest), stride)


@workload
def matmul(builder: Builder, m: int = 1024, n: int = 1024, k: int = 1024) -> Kernel:
    result = _product(builder, builder.input(m, k), builder.input(k, n))
    return Kernel(result, 2 * m * n * k, lambda ops, a, b: a @ b)


@workload
def matmul_small(builder: Builder, m: int = 48, n: int = 80, k: int = 64) -> Kernel:
    return matmul(builder, m, n, k)


@workload
def matmul_chain(builder: Builder, m: int = 4096, k: int = 64) -> Kernel:
    x, weights = builder.input(m, Size(k)), builder.weight(k, k)
    result = _product(builder, _product(builder, x, weights), weights)
    return Kernel(result, 4 * m * k * k, lambda ops, x, w: x @ w @ w)


@workload
def linear_gelu(builder: Builder, m: int = 128, n: int = 3072, k: int = 768) -> Kernel:
    x, weights, bias = builder.input(m, Size(k)), builder.weight(k, n), builder.weight(n)
    body = f"""%x = {ADD}; %scaled = arith.mulf %x, {builder.scalar(0.5**0.5)}; %erf = math.erf %scaled;
        %gate = arith.addf %erf, {builder.scalar(1)}; %half = arith.mulf %x, {builder.scalar(0.5)};
        arith.mulf %half, %gate"""
    result = builder.generic("ij,j->ij", [_product(builder, x, weights), bias], body)
    return Kernel(result, m * n * (2 * k + 6), lambda ops, x, w, b: ops.gelu(ops.linear(x, w, b)))


@workload
def conv_add(
    builder: Builder,
    n: int = 1,
    h: int = 225,
    w: int = 225,
    c: int = 3,
    f: int = 32,
    window: int = 3,
    stride: int = 2,
) -> Kernel:
    x, weights = builder.input(n, h, w, Size(c)), builder.weight(window, window, c, f)
    convolved = _convolve(builder, "conv_2d_nhwc_hwcf", x, weights, window, stride)
    addend = builder.input(*convolved.extents[:-1], Size(f))
    result = builder.generic("nhwf,nhwf->nhwf", [convolved, addend], ADD)
    return Kernel(
        result,
        math.prod(result.extents) * (2 * window * window * c + 1),
        lambda ops, x, w, y: ops.transpose(ops.conv(ops.transpose(x, TO_NCHW), w, stride, 1), TO_NHWC) + y,
        lambda hwcf: hwcf.transpose(3, 2, 0, 1),
    )


@workload
def conv_relu(
    builder: Builder,
    n: int = 1,
    h: int = 58,
    w: int = 58,
    c: int = 64,
    f: int = 64,
    window: int = 3,
    stride: int = 1,
) -> Kernel:
    x, weights = builder.input(n, Size(c), h, w), builder.weight(f, c, window, window)
    convolved = _convolve(builder, "conv_2d_nchw_fchw", x, weights, window, stride)
    body = f"%biased = {ADD}; arith.maximumf %biased, {builder.scalar(0)}"
    result = builder.generic("nfhw,f->nfhw", [convolved, builder.weight(f)], body)
    flops = math.prod(result.extents) * (2 * window * window * c + 2)
    return Kernel(result, flops, lambda ops, x, w, b: ops.relu(ops.conv(x, w, stride, 1, b)))


@workload
def depthwise_relu6(
    builder: Builder, n: int = 1, h: int = 58, w: int = 58, c: int = 144, window: int = 3, stride: int = 1
) -> Kernel:
    x, weights = builder.input(n, h, w, Size(c)), builder.weight(window, window, c)
    convolved = _convolve(builder, "depthwise_conv_2d_nhwc_hwc", x, weights, window, stride)
    body = f"""%biased = {ADD}; %positive = arith.maximumf %biased, {builder.scalar(0)};
        arith.minimumf %positive, {builder.scalar(6)}"""
    result = builder.generic("nhwc,c->nhwc", [convolved, builder.weight(c)], body)
    return Kernel(
        result,
        math.prod(result.extents) * (2 * window * window + 3),
        lambda ops, x, w, b: ops.transpose(ops.relu6(ops.conv(ops.transpose(x, TO_NCHW), w, stride, c, b)), TO_NHWC),
        lambda hwc: hwc.transpose(2, 0, 1)[:, None],
    )


@workload
def softmax(builder: Builder, m: int = 1024, n: int = 1024) -> Kernel:
    return Kernel(_softmax(builder, builder.input(m, n)), 5 * m * n, lambda ops, x: ops.softmax(x))


@workload
def add_layernorm(builder: Builder, m: int = 512, n: int = 768) -> Kernel:
    x = builder.generic("ij,ij->ij", [builder.input(m, Size(n)), builder.input(m, Size(n))], ADD)
    mean = f"%mean = arith.divf %b, {builder.scalar(n)}"
    total = builder.generic("ij->i", [x], SUM)
    centred = builder.generic("ij,i->ij", [x, total], f"{mean}; arith.subf %a, %mean")
    squares = builder.generic("ij->i", [centred], "%square = arith.mulf %a, %a; arith.addf %square, %out")
    epsilon = 1e-5
    body = f"""{mean}; %variance = arith.addf %mean, {builder.scalar(epsilon)};
        %inverse = math.rsqrt %variance; %unit = arith.mulf %a, %inverse; %scaled = arith.mulf %unit, %c;
        arith.addf %scaled, %d"""
    result = builder.generic("ij,i,j,j->ij", [centred, squares, builder.weight(n), builder.weight(n)], body)
    return Kernel(result, 8 * m * n, lambda ops, x, y, g, b: ops.layer_norm(x + y, g, b, epsilon))


@workload
def attention(builder: Builder, heads: int = 12, length: int = 512, depth: int = 64) -> Kernel:
    queries, keys, values = (builder.input(heads, length, Size(depth)) for _ in range(3))
    dot = "%product = arith.mulf %a, %b; arith.addf %product, %out"
    scores = builder.generic("hid,hjd->hij", [queries, keys], dot)
    scale = depth**-0.5
    scores = builder.generic("hij->hij", [scores], f"arith.mulf %a, {builder.scalar(scale)}")
    result = _product(builder, _softmax(builder, scores), values)
    flops = heads * length * length * (4 * depth + 6)
    return Kernel(result, flops, lambda ops, q, k, v: ops.attention(q, k, v, scale))


@workload
def transpose_add(builder: Builder, m: int = 1024, n: int = 1024) -> Kernel:
    result = builder.generic("ij,ji->ij", [builder.input(m, n), builder.input(n, m)], ADD)
    return Kernel(result, m * n, lambda ops, a, b: a + ops.transpose(b, (1, 0)))


@workload
def pad_add(
    builder: Builder, m: int = 58, n: int = 1, top: int = 4, bottom: int = 2, left: int = 60, right: int = 67
) -> Kernel:
    x, addend = builder.input(m, n), builder.input(top + m + bottom, left + n + right)
    low, high = (top, left), (bottom, right)
    result = builder.generic("ij,ij->ij", [builder.pad(x, low, high, addend.shape), addend], ADD)
    return Kernel(result, math.prod(result.extents), lambda ops, x, y: ops.pad(x, low, high) + y)


@workload
def stencil(builder: Builder, m: int = 1024, n: int = 1024) -> Kernel:
    grid = builder.input(m + 2, n + 2)
    shape = [builder.windows(size, 3) for size in grid.shape]
    points = [(1, 1), (0, 1), (2, 1), (1, 0), (1, 2)]
    body = f"""%two = {ADD}; %three = arith.addf %two, %c; %four = arith.addf %three, %d;
        %five = arith.addf %four, %e; arith.mulf %five, {builder.scalar(0.2)}"""
    result = builder.generic("ij,ij,ij,ij,ij->ij", [builder.slice(grid, at, shape) for at in points], body)

    def formula(ops: object, grid: Any) -> Any:
        centre, *neighbours = (grid[i : i + m, j : j + n] for i, j in points)
        return sum(neighbours, centre) * 0.2

    return Kernel(result, 5 * m * n, formula)
