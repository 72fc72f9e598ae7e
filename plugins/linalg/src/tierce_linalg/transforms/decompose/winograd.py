"""Spells each Winograd transform as two products with constant matrices, one for each spatial dimension.

The matrices are Toom and Cook's: they evaluate polynomials at a few small points and at infinity, or interpolate.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from tierce import ir
from tierce.ir import AffineDim, AffineMap
from tierce.rewrite import Builder, Rewriter
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.building import filled, generic, in_place_of
from tierce_std.dialects import arith, indexing
from tierce_std.dialects.mixed import Size, collapsed_shape, static_shape
from tierce_tensor.dialects import tensor

Matrix = list[list[Fraction]]
_POINTS = (0, 1, -1, 2, -2)


def _evaluation(points: Sequence[int], terms: int) -> Matrix:
    """For each point, and then infinity, what each coefficient of a polynomial adds to its value there."""
    finite = [[Fraction(point) ** power for power in range(terms)] for point in points]
    return [*finite, [Fraction(power == terms - 1) for power in range(terms)]]


def _interpolation(points: Sequence[int]) -> Matrix:
    """For each point, and then infinity, the coefficients of the polynomial that is 1 there and 0 at the others."""
    rows = []
    for own in (*points, None):
        row = [Fraction(1)] + [Fraction(0)] * len(points)
        for other in (point for point in points if point != own):
            scale = 1 if own is None else own - other
            row = [(lower - other * same) / scale for lower, same in zip([Fraction(0), *row], row, strict=False)]
        rows.append(row)
    return rows


def _apply(
    b: Builder, matrix: Matrix, source: ir.Value, row: str, init: ir.Value | Sequence[Size], step: int = 1
) -> ir.Value:
    """Accumulate the einsum `row` of a matrix and a tensor. `T` is position `k` of tile `t`; tiles lie `step` apart."""
    element = source.type.element
    type = ir.TensorType((len(matrix), len(matrix[0])), element)
    weights = arith.constant(b, ir.DenseElementsAttr.of(type, [float(x) for line in matrix for x in line]), type)
    operands = row.replace("->", ",").split(",")
    index: dict[str, ir.AffineExpr] = {letter: AffineDim(at) for at, letter in enumerate(operands[-1] + "k")}
    if "T" in row:
        index["T"] = index["t"] * step + index["k"]
    maps = [AffineMap.of(len(operands[-1]) + 1, [index[letter] for letter in each]) for each in operands]
    if isinstance(init, Sequence):
        init = filled(b, arith.constant(b, 0.0, element), init)
    return generic(b, [weights, source], init, maps, lambda x, y, z: b(arith.AddF(z, b(arith.MulF(x, y))))).result


def _unless_flat(matrix: Matrix, sizes: Sequence[Size]) -> list[Matrix]:
    """The matrix for each spatial dimension. One of size 1 is left as it is."""
    return [[[Fraction(1)]] if size == 1 else matrix for size in sizes]


def _transform_filter(b: Builder, op: linalg.Winograd, points: Sequence[int]) -> ir.Value:
    source = op.operands[0]
    filters, height, width, channels = indexing.sizes_of(b, source)
    rows, columns = _unless_flat(_evaluation(points, op.factors[1]), [height, width])
    half = _apply(b, rows, source, "ak,fkwc->awcf", [len(rows), width, channels, filters])
    return _apply(b, columns, half, "bk,akcf->abcf", [len(rows), len(columns), channels, filters])


def _transform_input(b: Builder, op: linalg.Winograd, points: Sequence[int]) -> ir.Value:
    source, output = op.operands
    *alphas, tiles_down, tiles_across, batch, channels = indexing.sizes_of(b, output)
    rows, columns = _unless_flat(_interpolation(points), alphas)
    down, across = (1 if alpha == 1 else op.factors[0] for alpha in alphas)
    sizes = [len(rows), tiles_down, indexing.dim(b, source, 2), batch, channels]
    half = _apply(b, rows, source, "ak,nTwc->atwnc", sizes, down)
    sizes = [len(rows), len(columns), tiles_down, tiles_across, batch, channels]
    return _apply(b, columns, half, "bk,aiTnc->abitnc", sizes, across)


def _transform_output(b: Builder, op: linalg.Winograd, points: Sequence[int]) -> ir.Value:
    source, output = op.operands
    *alphas, tiles_down, tiles_across, batch, filters = indexing.sizes_of(b, source)
    transposed = [list(line) for line in zip(*_evaluation(points, op.factors[0]), strict=True)]
    rows, columns = _unless_flat(transposed, alphas)
    leading = [batch, tiles_down, len(rows), tiles_across]
    half = _apply(b, rows, source, "hk,kbijnf->nihjbf", [*leading, alphas[1], filters])
    sizes, groups = [*leading, len(columns), filters], [[0], [1, 2], [3, 4], [5]]
    image = tensor.cast(b, output, output.type.with_shape(collapsed_shape(static_shape(sizes), groups)))
    tiles = _apply(b, columns, half, "wk,nihjkf->nihjwf", b(tensor.ExpandShape.build(image, groups, sizes)))
    return b(tensor.CollapseShape.build(tiles, groups))


_STEPS = {
    linalg.WinogradFilterTransform.name: _transform_filter,
    linalg.WinogradInputTransform.name: _transform_input,
    linalg.WinogradOutputTransform.name: _transform_output,
}


def decompose_winograd(op: linalg.Winograd, rewriter: Rewriter) -> None:
    """Replace any of the three transforms with two generics."""
    if not isinstance(op.result.type.element, ir.FloatType):
        raise op.error("needs a floating-point element type")
    b, (m, r) = in_place_of(op, rewriter), op.factors
    value = _STEPS[op.name](b, op, _POINTS[: m + r - 2])
    rewriter.replace(op, tensor.cast(b, value, op.result.type))
