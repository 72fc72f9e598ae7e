"""linalg against numpy, on each of the routes that a structured op can take."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import tierce
from tierce_interp.ops.linalg import structured

RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def type_of(array):
    return f"tensor<{''.join(f'{size}x' for size in array.shape)}f32>"


def run(body, *arrays, **options):
    """`body` calls the arguments %a, %b... and their types A, B..., and gives %r of the last type."""
    for letter, array in zip("ABCDEF", arrays):
        body = body.replace(f"${letter}", type_of(array))
    arguments = ", ".join(f"%{name}: {type_of(array)}" for name, array in zip("abcdef", arrays))
    result = type_of(arrays[-1])
    text = f"func.func @main({arguments}) -> {result} {{ {body} return %r : {result} }}"
    return tierce.compile(text, "interp", **options)(*arrays)


def convolve(image, filter, stride=1):
    windows = sliding_window_view(image, filter.shape[:2], (1, 2))[:, ::stride, ::stride]
    return np.einsum("nijchw,hwcf->nijf", windows.astype(np.float64), filter)


@pytest.mark.parametrize("strict_fp", [False, True])
def test_strided_convolution(strict_fp):
    image, filter, start = normal(2, 21, 19, 5), normal(3, 3, 5, 7), normal(2, 10, 9, 7)
    body = "%r = linalg.conv_2d_nhwc_hwcf {strides = dense<2> : tensor<2xi64>} ins(%a, %b : $A, $B) outs(%c : $C) -> $C"
    got = run(body, image, filter, start, strict_fp=strict_fp)
    np.testing.assert_allclose(got, start + convolve(image, filter, 2), atol=1e-4)


def test_strict_sums_keep_their_order():
    a, b, total = normal(40, 50), normal(50, 30), normal(40, 30)
    got = run("%r = linalg.matmul ins(%a, %b : $A, $B) outs(%c : $C) -> $C", a, b, total, strict_fp=True)
    for k in range(50):
        total = total + a[:, k, None] * b[k]
    assert got.tobytes() == total.tobytes()


@pytest.mark.parametrize("fewest", [1, 10**9])
def test_arrays_and_points_agree_on_an_ordered_reduction(fewest, monkeypatch):
    monkeypatch.setattr(structured, "FEWEST_IN_SECTION", fewest)
    source, other, expected = normal(7, 6), normal(3), normal(6)
    body = """%r = linalg.generic {iterator_types = ["reduction", "parallel"], indexing_maps = [
        affine_map<(k, i) -> (k, 5 - i)>, affine_map<(k, i) -> ((k + i) mod 3)>, affine_map<(k, i) -> (i)>]}
        ins(%a, %b : $A, $B) outs(%c : $C) {
      ^bb0(%x: f32, %y: f32, %total: f32):
        %k = linalg.index 0 : index
        %i = linalg.index 1 : index
        %z = tensor.extract %a[%k, %i] : $A
        %p = arith.mulf %total, %y : f32
        %q = arith.subf %x, %p : f32
        %s = arith.maximumf %q, %z : f32
        linalg.yield %s : f32
      } -> $C"""
    got = run(body, source, other, expected)
    for k in range(7):
        expected = np.maximum(source[k, ::-1] - expected * other[(k + np.arange(6)) % 3], source[k])
    assert got.tobytes() == expected.tobytes()


def test_pack_and_unpack():
    source, packed = normal(5, 7), np.zeros((3, 3, 3, 2), np.float32)
    layout = "outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [3, 2] into %b : $A -> $B"
    packed = run(f"%z = arith.constant 9.0 : f32 %r = linalg.pack %a padding_value(%z : f32) {layout}", source, packed)
    for (j, i, jj, ii), value in np.ndenumerate(packed):
        assert value == (source[2 * i + ii, 3 * j + jj] if 2 * i + ii < 5 and 3 * j + jj < 7 else 9)
    assert run(f"%r = linalg.unpack %a {layout}", packed, normal(5, 7)).tolist() == source.tolist()


def test_softmax():
    x = normal(3, 5) + np.float32(200)
    powers = np.exp(x.astype(np.float64))
    got = run("%r = linalg.softmax dimension(0) ins(%a : $A) outs(%b : $B) -> $B", x, x)
    np.testing.assert_allclose(got, powers / powers.sum(0), rtol=1e-6)


@pytest.mark.parametrize(("m", "r", "width"), [(2, 3, 3), (4, 3, 3), (2, 5, 5), (4, 3, 1)])
def test_winograd_steps_make_a_convolution(m, r, width):
    def step(name, source, output):
        body = f"%r = linalg.winograd_{name}_transform fmr(F_{m}_{r}) ins(%a : $A) outs(%b : $B) -> $B"
        return run(body, source, output)

    alphas, across = (m + r - 1, m + r - 1 if width > 1 else 1), (3 * m if width > 1 else 1)
    image, filter = normal(2, 2 * m + r - 1, across + width - 1, 3), normal(4, r, width, 3)
    start = normal(2, 2 * m, across, 4)
    filters = step("filter", filter, normal(*alphas, 3, 4))
    tiles = step("input", image, normal(*alphas, 2, 3 if width > 1 else 1, 2, 3))
    got = step("output", np.einsum("abijnc,abcf->abijnf", tiles, filters), start)
    np.testing.assert_allclose(got, start + convolve(image, filter.transpose(1, 2, 3, 0)), atol=1e-3)
