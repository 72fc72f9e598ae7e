"""A contraction's typical sizes in; the tile that one workgroup computes at a time out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tierce.ir import divide_up
from tierce_cuda.chips import WARP
from tierce_cuda.tensor_cores.products import Product
from tierce_cuda.tensor_cores.warpgroups.strided import LINE, LINE_BYTES, Strided

WARPGROUP = 4 * WARP
WARPGROUP_ROWS, WARP_ROWS = 64, 16
"""The rows of a tile whose sums each holds."""
PIECE_BYTES = WARP_ROWS * LINE_BYTES
"""Of the part of the result that a warp sends to the copy engine at once."""
_LINE_COST = 80
"""A row or a column of a stage takes as long to arrive as so many elements of the tile take to multiply."""
_LEAST_TILES_FOR_SHARING = 8


class Tiling(NamedTuple):
    warpgroups: int
    columns: int
    cluster: int = 1
    """So many workgroups, with rows that follow each other, share the copies of their columns."""

    @property
    def rows(self) -> int:
        return self.warpgroups * WARPGROUP_ROWS

    @property
    def stage_bytes(self) -> int:
        return (self.rows + self.columns) * LINE_BYTES


_TILINGS = Tiling(2, 256), Tiling(2, 192), Tiling(2, 128), Tiling(1, 128), Tiling(2, 64), Tiling(1, 64)
_SHARING = Tiling(2, 256, cluster=2)


def choose_tiling(product: Product, operands: Sequence[Strided]) -> Tiling:
    """A stage takes as long as its products or, for small tiles, as its bytes take to arrive."""
    batch, rows, columns = product.typical_sizes()

    def time(tiling: Tiling) -> int:
        tiles = batch * divide_up(rows, tiling.rows) * divide_up(columns, tiling.columns)
        stage = max(tiling.rows * tiling.columns, _LINE_COST * (tiling.rows + tiling.columns))
        return divide_up(tiles, product.kernel.model.units) * stage

    best = min(_TILINGS, key=time)
    # Lines that straddle those of the cache take twice the requests, and then sharing the copies pays.
    straddles = any(not each.strides[0].terms and each.strides[0].constant % LINE for each in operands)
    is_large = best.columns > _SHARING.columns // 2 and rows >= _LEAST_TILES_FOR_SHARING * best.rows
    return _SHARING if straddles and is_large else best
